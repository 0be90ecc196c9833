package main

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/linkopt"
)

func numberedLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func TestRecvPrintsWhatSendSends(t *testing.T) {
	r := startRouter(t, "")
	text := numberedLines(4999) + "\x1b\xff\n"
	for _, presettled := range []string{"--presettled=false", "--presettled"} {
		received := r.start(invocation{}, "recv", "a", "--count=5000")
		assert.Equal(t, 0, (<-r.start(invocation{stdin: strings.NewReader(text)}, "send", "a", presettled)).status)
		assert.Equal(t, commandResult{0, text, ""}, <-received)
	}
}

func TestRecvTakesNoMoreThanItsCount(t *testing.T) {
	r := startRouter(t, "")
	text := numberedLines(300)
	sent := r.start(invocation{stdin: strings.NewReader(text)}, "send", "a")
	var printed strings.Builder
	for _, count := range []string{"1", "149", "150"} {
		printed.WriteString(r.run("recv", "a", "--count", count).stdout)
	}
	assert.Equal(t, text, printed.String())
	assert.Equal(t, 0, (<-sent).status, "none was left in doubt")
}

// stalledRecv starts a recv that holds three messages, and is stuck writing the first until resume is closed.
func stalledRecv(ctx context.Context, r *testRouter, laterWrites error) (resume chan struct{}, received, sent <-chan commandResult) {
	resume = make(chan struct{})
	var result error
	stdout := writerFunc(func([]byte) (err error) {
		<-resume
		err, result = result, laterWrites
		return err
	})
	received = r.start(invocation{ctx: ctx, stdout: stdout}, "recv", "a")
	sent = r.start(invocation{}, "send", "a", "1", "2", "3")
	r.awaitWhy("a", "3 unsettled messages")
	return resume, received, sent
}

func TestRecvPrintsWhatItHasWhenInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	resume, received, sent := stalledRecv(ctx, startRouter(t, ""), nil)
	interrupt()
	close(resume)
	assert.Equal(t, commandResult{0, "1\n2\n3\n", ""}, <-received)
	assert.Equal(t, 0, (<-sent).status)
}

func TestRecvReleasesWhatItCannotWrite(t *testing.T) {
	resume, received, sent := stalledRecv(t.Context(), startRouter(t, ""), syscall.EPIPE)
	close(resume)
	assert.Equal(t, commandResult{1, "1\n", "signalbox: cannot print: broken pipe; the messages that were not printed were not accepted\n"}, <-received)
	assert.Contains(t, (<-sent).lastLine(), "2 of 3 not accepted: 2 released")
}

func TestRecvTimeoutFailsOnlyShortOfACount(t *testing.T) {
	r := startRouter(t, "")
	assert.Equal(t, commandResult{0, "", "signalbox: no message came for 1ms; see 'signalbox why a'\n"}, r.run("recv", "a", "--timeout=1ms"))
	assert.Equal(t, commandResult{1, "", "signalbox: timed out with 0 of 2 messages, as none came for 1ms; see 'signalbox why a'\n"},
		r.run("recv", "a", "--timeout=1ms", "--count=2"))
}

func TestRecvLinkOptionsAndJSON(t *testing.T) {
	r := startRouter(t, "")
	tap := r.start(invocation{}, "recv", "a", "--tap", "--name=audit", "--json", "--count=1")
	member := r.start(invocation{}, "recv", "a", "--group=g", "--name=w1", "--count=1")
	r.awaitWhy("a", `tap: "audit"`)
	r.awaitWhy("a", `consumer: "w1" in group "g"`)
	assert.Equal(t, 0, r.run("send", "a", "two\nlines", "--subject=s").status)
	assert.Equal(t, commandResult{0, `{"body":"two\nlines","properties":{"subject":"s"}}` + "\n", ""}, <-tap)
	assert.Equal(t, commandResult{0, "two\nlines\n", ""}, <-member)
}

func TestRecvAsAMemberTakesNoMoreTasksThanItsCount(t *testing.T) {
	r := startRouter(t, "[[address]]\nprefix = 'a'\nqueue = { name = 'q', ordered = true, package_messages = 4 }")
	sent := r.start(invocation{}, "send", "a", "--key=k", "1", "2", "3", "4", "5", "6")
	options := strings.Fields("--queue=q --tasks=8 --weight=2 --accept-time=1m --complete-time=2m --confirm-start --scheduler-weight=3 --heartbeat=1s --activation=3s")
	assert.Equal(t, commandResult{0, "1\n2\n", ""}, r.run(append([]string{"recv", "a", "--count=2"}, options...)...))
	assert.Equal(t, commandResult{0, "3\n4\n5\n", ""}, r.run("recv", "a", "--count=3"))
	last := r.run("recv", "a", "--count=1", "--json").stdout
	assert.Contains(t, last, `"body":"6"`)
	assert.Regexp(t, `"annotations":{"x-opt-signalbox-attempt":1,"x-opt-signalbox-fence":"[0-9a-f-]+",.*"x-opt-signalbox-task":"`, last)
	assert.Equal(t, 0, (<-sent).status)
}

func TestRecvPrintsEvents(t *testing.T) {
	r := startRouter(t, "")
	received := r.start(invocation{}, "recv", "$events", "--count=1")
	r.awaitWhy("$events", "has credit 1")
	r.receiver("a?queue=q&name=w1", 1)
	got := <-received
	assert.Equal(t, 0, got.status)
	assert.Regexp(t, `^{"event":"scheduler-changed",.*"address":"a","queue":"q","member":"w1",.*}\n$`, got.stdout)
}

func TestRecvFailsWhenTheRouterStops(t *testing.T) {
	r := startRouter(t, "")
	received := r.start(invocation{}, "recv", "a")
	r.awaitWhy("a", "has credit 100")
	require.NoError(t, r.router.Shutdown(t.Context()))
	got := <-received
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stderr, "closed the connection: the router is shutting down")
}

func TestRecvEscapesOnATerminal(t *testing.T) {
	var screen strings.Builder
	require.NoError(t, printer{out: &screen, terminal: true}.print(amqp.NewMessage([]byte("é\x1b[2J\n\xff"))))
	assert.Equal(t, `é\x1b[2J\n\xff`+"\n", screen.String())
}

func TestRecvHasAFlagForEachLinkOption(t *testing.T) {
	flags := newRecvCommand().Flags()
	for _, key := range linkopt.Keys() {
		_, err := linkopt.ParseReceiver(key+"=1", nil) // a value that suits each of a receiver's
		assert.Equal(t, err == nil, flags.Lookup(key) != nil, key)
	}
}
