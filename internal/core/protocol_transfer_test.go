package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// noisyMessage returns a message in which any misplaced byte would show.
func noisyMessage(size int) coretest.Message {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(body)
	return coretest.Message{Body: string(body)}
}

func transferOf(f coretest.Frame) *wire.Transfer { return f.Body.(*wire.Transfer) }

func TestContinuationFramesOfAnyShapeMakeIntactMessages(t *testing.T) {
	for name, reshape := range map[string]func([]coretest.Frame) []coretest.Frame{
		"with id and tag": func(frames []coretest.Frame) []coretest.Frame { return frames },
		"without id and tag": func(frames []coretest.Frame) []coretest.Frame {
			for _, f := range frames[1:] {
				transferOf(f).DeliveryID = wire.Optional{}
			}
			return frames
		},
		"an empty last frame": func(frames []coretest.Frame) []coretest.Frame {
			transferOf(frames[len(frames)-1]).More = true
			return append(frames, coretest.Frame{Body: coretest.Composite(wire.CodeTransfer, wire.AppendUint(nil, 0))})
		},
		"empty first and middle frames": func(frames []coretest.Frame) []coretest.Frame {
			empty := coretest.Frame{Body: frames[0].Body}
			return slices.Concat([]coretest.Frame{empty, frames[0], empty, {}}, frames[1:])
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t)
			c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
			m := noisyMessage(1000)
			for _, f := range reshape(s.Frames(m, 300)) {
				c.WantIdle("the message is incomplete")
				s.Peer.WriteFrames(f)
			}
			got := c.WantAny("the message is complete")
			require.Equal(t, m.Bytes(), got.Bytes)
			got.Accept()
			s.Latest().WantAccepted("the consumer accepted")
		})
	}
}

func TestTwoLinksMayInterleaveTheirFrames(t *testing.T) {
	r := coretest.New(t)
	c, session := r.Consumer("orders").Credit(2), r.Connect().Begin()
	a, b := session.Sender("orders"), session.Sender("orders")
	long, short := noisyMessage(30_000), noisyMessage(20_000)
	ofA := a.Frames(long, 1000)
	session.Peer.WriteFrames(ofA[0])
	ofB := b.Frames(short, 1000)
	for i, f := range ofB {
		session.Peer.WriteFrames(f, ofA[1+i])
	}
	session.Peer.WriteFrames(ofA[1+len(ofB):]...)

	first, second := c.WantAny("b completed first"), c.WantAny("a has completed too")
	require.Equal(t, short.Bytes(), first.Bytes)
	require.Equal(t, long.Bytes(), second.Bytes)
	first.Accept()
	second.Release()
	b.Latest().WantAccepted("each outcome finds its delivery")
	a.Latest().WantReleased("each outcome finds its delivery")
}

func TestSettledOnTheLastFrameAloneSettlesTheMessage(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
	frames := s.Frames(coretest.Message{Body: "one", Size: 100}, 30)
	transferOf(frames[len(frames)-1]).Settled = true
	s.Peer.WriteFrames(frames...)
	require.True(t, c.WantMessage("it is complete", "one").Presettled)
	s.Latest().WantUnsettled("the sender wants no outcome")
}

func TestLargeMessagesAreCutToEachReceiversFrameSize(t *testing.T) {
	r := coretest.New(t)
	const window = 100
	consumers := []*coretest.Consumer{
		r.Connect(coretest.MaxFrameSize(512)).Begin(coretest.Window(window)).Consumer("orders").Credit(3),
		r.Connect(coretest.MaxFrameSize(2048)).Begin(coretest.Window(window)).Consumer("orders").Credit(3),
	}
	s := r.Sender("orders")
	messages := []coretest.Message{noisyMessage(1_000_000), noisyMessage(10), noisyMessage(3000)}
	for _, m := range messages {
		s.SendMessage(m)
	}
	// The peer itself fails the test on a frame that is too large or overruns the window.
	for _, c := range consumers {
		for c.Session.Flow().IncomingWindow == 0 {
			c.Session.OpenWindow(window)
		}
		for id, m := range messages {
			got := c.WantAny("the window was kept open")
			require.Equal(t, m.Bytes(), got.Bytes)
			require.Equal(t, uint32(id), got.ID)
		}
	}
}

func TestMessagesAroundTheFrameSizeArriveIntact(t *testing.T) {
	for _, frameSize := range []int{512, 4096} {
		r := coretest.New(t)
		c := r.Connect(coretest.MaxFrameSize(uint32(frameSize))).Begin().Consumer("orders").Credit(200)
		s := r.Sender("orders")
		for size := frameSize - 100; size < frameSize+50; size++ {
			m := noisyMessage(size)
			m.Format = 0x80013700 // the widest encoding of a transfer
			s.SendMessage(m)
			got := c.WantAny("it has credit")
			require.Equal(t, m.Bytes(), got.Bytes)
			require.Equal(t, m.Format, got.Format)
		}
	}
}

func TestAbortedMessageLeavesNoTrace(t *testing.T) {
	for _, written := range []int{1, 5} {
		t.Run(fmt.Sprint("after frame ", written), func(t *testing.T) {
			r := coretest.New(t, coretest.LinkCapacity(1))
			c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
			s.Peer.WriteFrames(s.Frames(noisyMessage(100_000), 10_000)[:written]...)
			s.WantCredit("the message has used it", 0)
			s.Abort()
			c.WantIdle("the message was aborted")
			s.WantCredit("the message was aborted", 1)
			s.Latest().WantUnsettled("an abort settles by itself")
			require.Zero(t, r.Info().MemoryUsed)
			s.Send("next")
			c.WantMessages("the link goes on", "next")
		})
	}
}

func TestResumedDeliveryIsIgnored(t *testing.T) {
	for name, pieceSize := range map[string]int{"in one frame": 100_000, "in several": 10_000} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, coretest.LinkCapacity(1))
			c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
			frames := s.Frames(noisyMessage(30_000), pieceSize)
			frames[0].Body.(*wire.Transfer).Resume = true // later frames need not repeat it
			s.Peer.WriteFrames(frames...)
			c.WantIdle("the router knows no delivery of an earlier link")
			s.WantCredit("nothing came of the delivery", 1)
			s.Send("next")
			c.WantMessages("the link goes on", "next")
		})
	}
}

func TestMessageCutOffByADroppedSocketLeavesNoTrace(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
	frames := s.Frames(noisyMessage(100_000), 40_000)
	s.Peer.WriteBytes(append(frames[0].Bytes(), frames[1].Bytes()[:20_000]...))
	require.Positive(t, r.Info().MemoryUsed, "half a message counts against the memory_limit")
	s.Peer.HangUp()
	c.WantIdle("the message never completed")
	require.Zero(t, r.Info().MemoryUsed)
	r.Sender("orders").Send("next")
	c.WantMessages("its one credit is unused", "next")
}

func TestTransfersWrittenWithDetachAndCloseAllArrive(t *testing.T) {
	for _, presettled := range []bool{false, true} {
		for _, creditBefore := range []int{0, 100} {
			r := coretest.New(t)
			c, s := r.Consumer("orders").Credit(creditBefore), r.Sender("orders")
			r.Batch(func() {
				for _, body := range sequenceBodies(100) {
					s.SendMessage(coretest.Message{Body: body, Size: 10_000, Presettled: presettled})
				}
				s.Detach()
				s.Peer.Close()
				s.Peer.HangUp()
			})
			r.Sleep(time.Minute)
			c.Credit(100-creditBefore).WantMessages("they were written before the close", sequenceBodies(100)...)
		}
	}
}

func TestAcceptWrittenWithDetachReachesTheSender(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders").Credit(2)
	sent := sendSequence(r.Sender("orders"), 2)
	r.Batch(func() {
		c.WantMessage("it has credit", "0").Accept()
		c.Detach()
	})
	sent[0].WantAccepted("the outcome came before the detach")
	sent[1].WantRejected("the consumer left without settling it", "signalbox:in-doubt")
}

func messageWithEverySection(t *testing.T) []byte {
	t.Helper()
	b, err := (&amqp.Message{
		Header:              &amqp.MessageHeader{Durable: true, Priority: 7, TTL: time.Hour, FirstAcquirer: true, DeliveryCount: 2},
		DeliveryAnnotations: amqp.Annotations{"x-opt-hop": "one"},
		Annotations:         amqp.Annotations{"x-opt-list": []any{int64(1), "two"}, int64(7): true},
		Properties: &amqp.MessageProperties{
			MessageID: amqp.UUID{1}, UserID: []byte("user"), To: new("orders"), Subject: new("quote"), ReplyTo: new("replies"),
			CorrelationID: uint64(9), ContentType: new("text/plain"), ContentEncoding: new("gzip"),
			AbsoluteExpiryTime: new(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)), CreationTime: new(time.Unix(1, 0)),
			GroupID: new("key"), GroupSequence: new(uint32(3)), ReplyToGroupID: new("other"),
		},
		ApplicationProperties: map[string]any{"price": 1.5},
		Data:                  [][]byte{[]byte("several"), {}, []byte("sections")},
		Footer:                amqp.Annotations{"x-opt-hash": []byte{1, 2}},
	}).MarshalBinary()
	require.NoError(t, err)
	return b
}

func TestEveryEncodingOfAMessageArrivesUnchanged(t *testing.T) {
	const (
		narrow = "\x00\x53\x73\xc0\x0b\x03\x40\x40\xa1\x06orders"
		wide   = "\x00\x80\x00\x00\x00\x00\x00\x00\x00\x73\xd0\x00\x00\x00\x11\x00\x00\x00\x03\x40\x40\xb1\x00\x00\x00\x06orders"
	)
	longHead := coretest.Message{To: "orders", Annotations: amqp.Annotations{"x-opt-long": make([]byte, 300_000)}}
	r := coretest.New(t)
	c, anonymous, named := r.Consumer("orders").Credit(100), r.Sender(""), r.Sender("orders")
	for name, raw := range map[string]string{
		"every section":   string(messageWithEverySection(t)),
		"narrow":          "\x00\x53\x70\x45" + narrow + "\x00\x53\x75\xa0\x01x",
		"wide":            wide + "\x00\x53\x75\xb0\x00\x00\x00\x01x",
		"symbolic":        "\x00\xa3\x10amqp:header:list\x45\x00\xb3\x00\x00\x00\x14amqp:properties:list" + narrow[3:] + "\x00\xa3\x11amqp:amqp-value:*\x40",
		"sequences":       narrow + "\x00\x53\x76\x45\x00\x53\x76\xc0\x02\x01\x41",
		"no body":         narrow,
		"unreadable body": narrow + "\x00\x53\x77\xff\xff",
		"a long head":     string(longHead.Bytes()),
	} {
		for _, s := range []*coretest.Sender{anonymous, named} {
			for _, pieceSize := range []int{7, 100_000} {
				s.Peer.WriteFrames(s.Frames(coretest.Message{Raw: []byte(raw)}, pieceSize)...)
				require.Equal(t, []byte(raw), c.WantAny(name).Bytes, name)
			}
		}
	}
	named.SendMessage(coretest.Message{Raw: []byte{}})
	require.Empty(t, c.WantAny("even a message of no bytes is passed on").Bytes)
}

func TestPerformativesMayHaveSymbolicDescriptorsAndExtendedHeaders(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders")
	sent := r.Sender("orders").Send("one")
	symbolic := func(name string, p wire.Performative) []byte {
		const numericDescriptor, extension = 3, "\xff\xff\xff\xff"
		body := slices.Concat([]byte(extension+"\x00"), wire.AppendSymbol(nil, name), p.Append(nil)[numericDescriptor:])
		frame := coretest.Frame{Body: coretest.Raw(body)}.Bytes()
		frame[4]++ // the data offset
		return frame
	}
	c.Peer.WriteBytes(symbolic("amqp:flow:list", c.Flow(1)))
	c.WantMessage("the flow was understood", "one")
	c.Peer.WriteBytes(symbolic("amqp:disposition:list", coretest.Composite(wire.CodeDisposition,
		[]byte("\x56\x01"), []byte("\x70\x00\x00\x00\x00"), nil, []byte("\x56\x01"), []byte("\x00\xa3\x12amqp:released:list\xc0\x01\x00"))))
	sent.WantReleased("the disposition was understood")
}
