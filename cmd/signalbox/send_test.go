package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSendTextAsStringAndTheRestAsData(t *testing.T) {
	r := startRouter(t, "")
	link := r.receiver("a", 10)
	sent := r.start(invocation{}, "send", "a", "héllo", "\xff", "--subject=s", "--key=k")
	text, binary := r.accept(link), r.accept(link)
	assert.Equal(t, "héllo", text.Value)
	assert.Equal(t, &amqp.MessageProperties{Subject: new("s"), GroupID: new("k")}, text.Properties)
	assert.Equal(t, [][]byte{{0xff}}, binary.Data)
	assert.Equal(t, 0, (<-sent).status)
}

func TestSendBodies(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for name, tt := range map[string]struct {
		input string
		flags []string
		want  []string
	}{
		"line ends":               {"a\r\n\n" + long + "\nb\rc", nil, []string{"a", "", long, "b\rc"}},
		"count repeats":           {"unread", []string{"a", "b", "--count=5"}, []string{"a", "b", "a", "b", "a"}},
		"count cuts input short":  {"a\nb\nc\n", []string{"--count=2"}, []string{"a", "b"}},
		"no input, so no message": {"", nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRouter(t, "")
			link := r.receiver("a", 10)
			sent := r.start(invocation{stdin: strings.NewReader(tt.input)}, append([]string{"send", "a"}, tt.flags...)...)
			for _, want := range tt.want {
				assert.Equal(t, want, r.accept(link).Value)
			}
			assert.Equal(t, 0, (<-sent).status)
		})
	}
}

func TestSendKeepsManyInFlightAndAccountsForEach(t *testing.T) {
	r := startRouter(t, "")
	link := r.receiver("a", 10)
	sent := r.start(invocation{}, "send", "a", "x", "--count=5")
	var held [5]*amqp.Message
	for i := range held {
		held[i] = r.next(link)
	}
	bad := &amqp.Error{Condition: "app:bad", Description: "no\ngood"}
	require.NoError(t, errors.Join(
		link.AcceptMessage(t.Context(), held[4]),
		link.ModifyMessage(t.Context(), held[3], nil),
		link.ReleaseMessage(t.Context(), held[2]),
		link.RejectMessage(t.Context(), held[1], bad),
		link.RejectMessage(t.Context(), held[0], bad),
	))
	got := <-sent
	assert.Equal(t, 1, got.status)
	assert.Equal(t, `signalbox: 4 of 5 not accepted: 2 rejected: no\ngood (app:bad); `+
		`1 released: no consumer kept it, so it is safe to send again; 1 modified: a consumer had it, and did not complete it`, got.lastLine())
}

func TestSendSaysThatItWaitsForAConsumer(t *testing.T) {
	t.Parallel()
	r := startRouter(t, "")
	notices := make(chan string, 2)
	sent := r.start(invocation{stderr: writerFunc(func(b []byte) error { notices <- string(b); return nil })}, "send", "a", "x")
	assert.Equal(t, "signalbox: waiting for a consumer of \"a\", or for room there; see 'signalbox why a'\n", <-notices)
	link := r.receiver("a", 1)
	assert.Contains(t, <-notices, "to take and settle messages")
	r.accept(link)
	assert.Equal(t, 0, (<-sent).status)
}

func TestSendSaysThatItWaitsForABusyQueue(t *testing.T) {
	t.Parallel()
	r := startRouter(t, "")
	member := r.receiver("a?queue=q", 1)
	notices := make(chan string, 2)
	sent := r.start(invocation{stderr: writerFunc(func(b []byte) error { notices <- string(b); return nil })}, "send", "a", "x")
	task := r.next(member)
	for notice := range notices {
		if strings.Contains(notice, "its consumers or workers are busy") {
			break
		}
	}
	require.NoError(t, member.AcceptMessage(t.Context(), task))
	assert.Equal(t, 0, (<-sent).status)
}

func TestSendNumbersItsMessageIDs(t *testing.T) {
	r := startRouter(t, "[[address]]\nprefix = 'a'\nqueue = { dedupe_window = '1h' }")
	member := r.receiver("a", 10)
	sent := r.start(invocation{}, "send", "a", "--message-id=m-{n}", "x", "y")
	assert.Equal(t, "m-1", r.accept(member).Properties.MessageID)
	assert.Equal(t, "m-2", r.accept(member).Properties.MessageID)
	assert.Equal(t, 0, (<-sent).status)
	assert.Equal(t, 0, r.run("send", "a", "--message-id=m-2", "y").status, "a duplicate is accepted, and no member has it")
}

func TestSendTimesOut(t *testing.T) {
	t.Parallel()
	got := startRouter(t, "").run("send", "a", "x", "y", "--timeout=1ms")
	assert.Equal(t, 1, got.status)
	assert.Equal(t, `signalbox: timed out after waiting 1ms for a consumer of "a"; see 'signalbox why a'; 2 of 2 not accepted: 2 not sent`, got.lastLine())
}

func TestSendInterruptedWhileItsInputIsIdle(t *testing.T) {
	t.Parallel()
	r := startRouter(t, "")
	link := r.receiver("a", 10)
	input, typed := io.Pipe()
	defer typed.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	sent := r.start(invocation{ctx: ctx, stdin: input}, "send", "a")
	fmt.Fprint(typed, "accepted\nheld\n")
	r.accept(link)
	r.next(link)
	interrupt()
	got := <-sent
	assert.Equal(t, 1, got.status)
	assert.Regexp(t, "^signalbox: interrupted; 1 of 2 not accepted: 1 in doubt: .*; any further input was not sent$", got.lastLine())
}

func TestSendGoesOnPastAnOversizeLineButNotAReadError(t *testing.T) {
	r := startRouter(t, "[router]\nmax_message_size = '64KiB'")
	link := r.receiver("a", 10)
	input := io.MultiReader(strings.NewReader(strings.Repeat("x", 70_000)+"\nsmall\ntorn"), iotest.ErrReader(errors.New("bad disk")))
	sent := r.start(invocation{stdin: input}, "send", "a")
	assert.Equal(t, "small", r.accept(link).Value)
	assert.Equal(t, "signalbox: cannot read the input: bad disk; 1 of 2 not accepted: "+
		"1 not sent: larger than the router's max_message_size of 65536 bytes; any further input was not sent", (<-sent).lastLine())
}

func TestSendPresettledByMode(t *testing.T) {
	r := startRouter(t, "")
	second, first := r.receiver("a?name=2", 10), r.receiver("a?name=1", 10)
	require.Equal(t, 0, r.run("send", "a", "to one", "--presettled", "--lb-mode=SORTED").status, "it waits for no outcome")
	require.Equal(t, 0, r.run("send", "a", "to all", "--presettled").status)
	assert.Equal(t, "to one", r.next(first).Value)
	assert.Equal(t, "to all", r.next(second).Value)
}
