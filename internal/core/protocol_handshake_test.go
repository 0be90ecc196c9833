package core_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func saslFrame(p wire.Performative) coretest.Frame {
	return coretest.Frame{Type: wire.FrameSASL, Body: p}
}

func startSASL(p *coretest.Peer) {
	p.WriteFrames(coretest.Frame{Header: wire.HeaderSASL}, saslFrame(&wire.SASLInit{Mechanism: "ANONYMOUS"}))
}

func wantSASLOutcome(t *testing.T, p *coretest.Peer, code wire.SASLCode) {
	t.Helper()
	p.WantHeader("the client asked for SASL", wire.HeaderSASL)
	require.Equal(t, []string{"ANONYMOUS"}, coretest.Want[*wire.SASLMechanisms](p, "the server offers first").Mechanisms)
	require.Equal(t, code, coretest.Want[*wire.SASLOutcome](p, "the client chose a mechanism").Code)
}

// wantRoundTrip shows that a session is in working order, in both directions.
func wantRoundTrip(s *coretest.Session, why string) {
	c := s.Consumer("", coretest.Dynamic()).Credit(1)
	sent := s.Sender(c.Address()).Send("probe")
	c.WantMessage(why, "probe").Accept()
	sent.WantAccepted(why)
}

// sendSequence sends n messages whose bodies count from 0.
func sendSequence(s *coretest.Sender, n int) (sent []*coretest.Sent) {
	for _, body := range sequenceBodies(n) {
		sent = append(sent, s.Send(body))
	}
	return sent
}

func sequenceBodies(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

func TestNothingFollowsTheSASLOutcomeUntilTheClientsHeader(t *testing.T) {
	r := coretest.New(t, coretest.IdleTimeout(time.Second))
	p := r.Dial()
	p.WantSilence("the client speaks first")
	startSASL(p)
	wantSASLOutcome(t, p, wire.SASLOK)
	r.Sleep(9 * time.Second)
	p.WantSilence("the client has not sent its AMQP header")

	p.Open()
	p.WantHeader("the client has sent its own", wire.HeaderAMQP)
	wantRoundTrip(p.Begin(), "the connection is open")
}

func TestClientMayPipelineItsWholeHandshake(t *testing.T) {
	r := coretest.New(t)
	p := r.Dial()
	var s *coretest.Sender
	r.Batch(func() {
		startSASL(p)
		p.Open()
		s = p.Begin().Sender("")
	})
	wantSASLOutcome(t, p, wire.SASLOK)
	p.WantHeader("SASL has succeeded", wire.HeaderAMQP)
	s.WantCredit("nothing in the write was lost", 1000)
}

func TestSASLIsOptionalForAnonymousClients(t *testing.T) {
	r := coretest.New(t)
	with, without := r.Dial(), r.Dial()
	startSASL(with)
	with.Open()
	without.Open()
	without.WantHeader("the client skipped SASL", wire.HeaderAMQP)
	require.Contains(t, coretest.Want[*wire.Open](without, "it sent an open").OfferedCapabilities, "ANONYMOUS-RELAY")

	c := with.Begin().Consumer("orders").Credit(1)
	without.Begin().Sender("orders").Send("one")
	c.WantMessage("both kinds of client use one listener", "one")
}

func TestCreditPipelinedWithTheOpenIsUsedExactly(t *testing.T) {
	for name, counter := range map[string]wire.Optional{"zero": wire.Some(0), "null": {}} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t)
			first := r.Consumer("orders")
			s := r.Sender("orders")
			first.Detach()
			sendSequence(s, 40)

			var c *coretest.Consumer
			r.Batch(func() {
				c = r.Consumer("orders")
				flow := c.Flow(30)
				flow.NextIncomingID, flow.DeliveryCount = counter, counter
				c.Session.Write(flow)
			})
			arrived := c.WantMessages("the credit is 30", sequenceBodies(30)...)
			require.Zero(t, c.Session.Reply.NextOutgoingID)
			require.Zero(t, c.Reply.InitialDeliveryCount)
			require.Zero(t, arrived[0].ID)
		})
	}
}

func TestIdleTimeoutIsTwiceWhatIsAdvertised(t *testing.T) {
	r := coretest.New(t, coretest.IdleTimeout(16*time.Second))
	punctual, silent := r.Connect(), r.Connect()
	require.Equal(t, 8*time.Second, punctual.Reply.IdleTimeout)

	r.Sleep(8 * time.Second)
	punctual.Write(0, nil)
	r.Sleep(8*time.Second - time.Nanosecond)
	silent.WantOpen("twice the advertised time has not passed")
	r.Sleep(time.Nanosecond)
	silent.WantClosed("twice the advertised time has passed", wire.ResourceLimitExceeded)

	for range 10 {
		punctual.Write(0, nil)
		r.Sleep(8 * time.Second)
	}
	punctual.WantOpen("it beats at the advertised time")
	require.True(t, silent.Released(), "a closed client that never hangs up is cut off")
}

func TestHeartbeatsGoOnWhileAClientIsHeldBack(t *testing.T) {
	r := coretest.New(t, coretest.IdleTimeout(16*time.Second), coretest.MemoryLimit(1<<20))
	c := r.Consumer("orders")
	p := r.Connect(func(o *wire.Open) { o.IdleTimeout = time.Second })
	wantBeats := func(why string, n int) {
		p.Watch()
		for range n {
			c.Peer.Write(0, nil)
			r.Sleep(500*time.Millisecond - time.Nanosecond)
			p.WantSilence("half of the client's idle time has not passed")
			r.Sleep(time.Nanosecond)
			require.Nil(t, p.WantFrame(why).Body)
		}
	}
	wantBeats("the client advertised 1s", 4)

	s := p.Begin().Sender("orders")
	for !p.Paused() {
		s.SendMessage(coretest.Message{Size: 50_000})
	}
	wantBeats("the router does not read the client, but still writes to it", 80)
	require.True(t, p.Paused())
	p.WantOpen("a silence of the router's making is no reason to close")
}

func TestConversationMayBeSplitAtAnyByte(t *testing.T) {
	target := wire.Terminus{Kind: wire.CodeTarget, Address: "orders"}
	var handshake, transfers []byte
	for _, f := range []coretest.Frame{
		{Header: wire.HeaderSASL}, saslFrame(&wire.SASLInit{Mechanism: "ANONYMOUS"}), {Header: wire.HeaderAMQP},
		{Body: &wire.Open{ContainerID: "c", MaxFrameSize: 512}}, {}, {Body: &wire.Begin{HandleMax: 1}},
		{Body: &wire.Attach{Name: "l", Target: target.Encode(), SenderSettleMode: wire.SendMixed}},
	} {
		handshake = append(handshake, f.Bytes()...)
	}
	// The second is large enough to be passed on before its frame is whole.
	messages := [][]byte{coretest.Message{Body: "small"}.Bytes(), coretest.Message{Body: strings.Repeat("large", 1000)}.Bytes()}
	for id, m := range messages {
		transfers = append(transfers, coretest.Frame{Body: &wire.Transfer{DeliveryID: wire.Some(uint32(id))}, Payload: m}.Bytes()...)
	}

	r := coretest.New(t)
	c := r.Consumer("orders").Credit(math.MaxInt32)
	converse := func(split func([]byte) [][]byte) {
		p := r.Dial()
		for _, piece := range append(split(handshake), split(transfers)...) {
			p.WriteBytes(piece)
		}
		for _, want := range messages {
			m := c.WantAny("all of it was written")
			require.Equal(t, want, m.Bytes)
			m.Accept()
		}
		p.HangUp()
	}
	converse(func(b []byte) [][]byte { return slices.Collect(slices.Chunk(b, 1)) })
	for at := range transfers {
		converse(func(b []byte) [][]byte { return [][]byte{b[:at%len(b)], b[at%len(b):]} })
	}
}

func TestLongPerformativeIsAwaitedWhole(t *testing.T) {
	s := coretest.New(t).Connect().Begin()
	attach := &wire.Attach{Name: "long"}
	coretest.Property("padding", wire.AppendBinary(nil, make([]byte, 20_000)))(attach, nil)
	s.Peer.Watch()
	for piece := range slices.Chunk(coretest.Frame{Body: attach}.Bytes(), 3000) {
		s.Peer.WantSilence("the frame is incomplete")
		s.Peer.WriteBytes(piece)
	}
	require.Equal(t, "long", coretest.Want[*wire.Attach](s.Peer, "the frame is complete").Name)
}

func TestForeignProtocolIsAnsweredWithOurHeader(t *testing.T) {
	for _, header := range []string{"AMQP\x00\x00\x09\x01", "AMQP\x02\x01\x00\x00", "GET / HTTP/1.1\r\n\r\n", "\x16\x03\x01\x02\x00\x01\x00\x01"} {
		p := coretest.New(t).Dial()
		p.WriteBytes([]byte(header))
		p.WantHeader("the client must learn what is spoken here", wire.HeaderAMQP)
		p.WantSilence("it would understand no frame")
		require.True(t, p.AtEOF(), "%q", header)
	}
}

func TestAnotherVersionOfSASLIsAnsweredWithOurs(t *testing.T) {
	p := coretest.New(t).Dial()
	p.WriteBytes([]byte("AMQP\x03\x01\x01\x00"))
	p.WantHeader("the layer is spoken here, in one version", wire.HeaderSASL)
	require.True(t, p.AtEOF())
}

func TestIdleTimeoutThatCannotBeKeptIsRefused(t *testing.T) {
	r := coretest.New(t)
	r.Connect(func(o *wire.Open) { o.IdleTimeout = 5 * time.Millisecond }).WantOpen("a heartbeat every 10 ms will do")
	r.Connect(func(o *wire.Open) { o.IdleTimeout = 4 * time.Millisecond }).WantClosed("heartbeats would come too late", wire.InvalidField)
}

func TestFailedSASLAdmitsNothingThatWasPipelined(t *testing.T) {
	for name, init := range map[string]wire.Performative{
		"a mechanism that is not offered": &wire.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00user\x00secret")},
		"no mechanism":                    coretest.Composite(wire.CodeSASLInit),
	} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t)
			p := r.Dial()
			r.Batch(func() {
				p.WriteFrames(coretest.Frame{Header: wire.HeaderSASL}, saslFrame(init))
				p.Open()
			})
			wantSASLOutcome(t, p, wire.SASLFailed)
			p.WantSilence("the open was not acted on")
			require.True(t, p.AtEOF())
			require.Zero(t, r.Info().Connections)
		})
	}
}

func TestBadFirstFrameIsAnsweredWithOpenAndClose(t *testing.T) {
	for name, c := range map[string]struct {
		frame coretest.Frame
		want  wire.Condition
	}{
		"begin":             {coretest.Frame{Body: &wire.Begin{}}, wire.IllegalState},
		"a SASL frame":      {saslFrame(&wire.SASLInit{Mechanism: "ANONYMOUS"}), wire.FramingError},
		"no performative":   {coretest.Frame{Body: coretest.Raw{0x45}}, wire.DecodeError},
		"no container id":   {coretest.Frame{Body: coretest.Composite(wire.CodeOpen)}, wire.DecodeError},
		"a tiny frame size": {coretest.Frame{Body: &wire.Open{MaxFrameSize: 511}}, wire.InvalidField},
	} {
		t.Run(name, func(t *testing.T) {
			p := coretest.New(t).Dial()
			p.WriteFrames(coretest.Frame{Header: wire.HeaderAMQP}, c.frame)
			p.WantHeader("the client sent its own", wire.HeaderAMQP)
			coretest.Want[*wire.Open](p, "there is no close without an open")
			p.WantClosed("its first frame was no valid open", c.want)
		})
	}
}
