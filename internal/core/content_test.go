package core_test

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestMessageArrivesByteForByte(t *testing.T) {
	for _, size := range []int{0, 100, 4 * kib, 64*kib + 1, mib} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			body := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(body)
			message := amqp.NewMessage(body)
			message.Properties = &amqp.MessageProperties{MessageID: "m-1", Subject: new("quote")}
			message.ApplicationProperties = map[string]any{"price": 1.5}
			raw, err := message.MarshalBinary()
			require.NoError(t, err)

			r := coretest.New(t)
			prompt, late := r.Consumer("orders").Credit(1), r.Consumer("orders")
			r.Sender("orders").SendMessage(coretest.Message{Raw: raw})
			assert.True(t, bytes.Equal(raw, prompt.WantAny("it has credit").Bytes), "passed straight on")
			assert.True(t, bytes.Equal(raw, late.Credit(1).WantAny("it has credit now").Bytes), "kept first")
		})
	}
}

func TestBytesThatAreNoSectionsPassUnchanged(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	for _, m := range []coretest.Message{{Raw: []byte("plain text")}, {Raw: []byte{}}, {Raw: []byte("\x00\x53\x73\xff"), Format: 7}} {
		s.SendMessage(m)
		got := c.WantAny("the router needs nothing from it")
		assert.Equal(t, string(m.Raw), string(got.Bytes))
		assert.Equal(t, m.Format, got.Format)
	}
}

func TestMalformedHeadRejectsOnlyItsMessage(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	s.SendMessage(coretest.Message{Raw: []byte("\x00\x53\x73\xc0\x7f")}).WantRejected("its properties are cut short", wire.DecodeError)
	s.Send("sound")
	c.WantMessages("the link lives on", "sound")
}

func TestHeadIsReadAcrossFrames(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders").Credit(1)
	r.Sender("").SendMessage(coretest.Message{Body: "one", To: "orders", Annotations: amqp.Annotations{"x-opt-note": strings.Repeat("n", 300*kib)}})
	c.WantMessage(`"to" follows annotations of several chunks`, "one")
}

func TestMessageIsForwardedOnlyOnceWhole(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	frames := s.Frames(coretest.Message{Body: "aborted", Size: 20 * kib}, 8*kib)
	s.Peer.WriteFrames(frames[:2]...)
	c.WantIdle("the message is incomplete")
	s.Abort()
	c.WantIdle("the message was aborted")
	assert.Zero(t, r.Info().MemoryUsed)

	s.Peer.WriteFrames(s.Frames(coretest.Message{Body: "whole", Size: 20 * kib}, 8*kib)...)
	c.WantMessages("this one is complete", "whole")
}

func TestMessageOverConsumersMaxMessageSizeIsRejected(t *testing.T) {
	fitting := coretest.Message{Body: "fits", Size: 100}
	r := coretest.New(t)
	c := r.Consumer("orders", func(a *wire.Attach, _ *wire.Terminus) { a.MaxMessageSize = uint64(len(fitting.Bytes())) })
	s := r.Sender("orders")
	waited := s.SendMessage(coretest.Message{Size: 101})
	s.SendMessage(fitting)

	c.Credit(2).WantMessages("only that one fits", "fits")
	waited.WantRejected("it is a byte too large", wire.MessageSizeExceeded)
	s.SendMessage(coretest.Message{Size: 101}).WantRejected("it is a byte too large", wire.MessageSizeExceeded)
	c.WantAttached("the consumer did nothing wrong")
}
