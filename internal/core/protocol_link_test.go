package core_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func forEachSettleMode(t *testing.T, test func(*testing.T, wire.SenderSettleMode, wire.ReceiverSettleMode)) {
	t.Helper()
	for snd, sndName := range []string{"unsettled", "settled", "mixed"} {
		for rcv, rcvName := range []string{"first", "second"} {
			t.Run(sndName+","+rcvName, func(t *testing.T) { test(t, wire.SenderSettleMode(snd), wire.ReceiverSettleMode(rcv)) })
		}
	}
}

func TestSendersSettleModesAreEchoedAndHonoured(t *testing.T) {
	forEachSettleMode(t, func(t *testing.T, snd wire.SenderSettleMode, rcv wire.ReceiverSettleMode) {
		r := coretest.New(t, coretest.LinkCapacity(1))
		c, s := r.Consumer("orders").Credit(1), r.Sender("orders", coretest.SettleModes(snd, rcv))
		require.Equal(t, snd, s.Reply.SenderSettleMode)
		require.Equal(t, rcv, s.Reply.ReceiverSettleMode)

		sent := s.Send("one")
		m := c.WantMessage("it has credit", "one")
		require.Equal(t, snd == wire.SendSettled, m.Presettled)
		sent.WantUnsettled("the consumer has not settled it")
		if snd != wire.SendSettled {
			m.Accept()
			sent.WantAccepted("the consumer accepted")
			require.Equal(t, rcv == wire.SettleFirst, sent.Settled, "in mode second the sender settles first")
			s.Session.Write(&wire.Disposition{Role: wire.Sender, First: sent.ID, Last: sent.ID, Settled: true})
		}
		s.WantCredit("the message is done with", 1)
	})
}

func TestConsumersSettleModesAreEchoedAndHonoured(t *testing.T) {
	forEachSettleMode(t, func(t *testing.T, snd wire.SenderSettleMode, rcv wire.ReceiverSettleMode) {
		r := coretest.New(t)
		c, s := r.Consumer("orders", coretest.SettleModes(snd, rcv)).Credit(2), r.Sender("orders")
		require.Equal(t, snd, c.Reply.SenderSettleMode)
		require.Equal(t, rcv, c.Reply.ReceiverSettleMode)

		sent := s.Send("unsettled")
		s.SendMessage(coretest.Message{Body: "presettled", Presettled: true})
		arrived := c.WantMessages("it has credit", "unsettled", "presettled")
		require.Equal(t, snd == wire.SendSettled, arrived[0].Presettled)
		require.Equal(t, snd != wire.SendUnsettled, arrived[1].Presettled)
		if snd != wire.SendSettled {
			sent.WantUnsettled("the consumer has not settled it")
		}
		for _, m := range arrived {
			if !m.Presettled {
				m.Accept()
				require.Equal(t, rcv == wire.SettleSecond, m.Confirmed, "only mode second awaits the router's settlement")
			}
		}
		sent.WantAccepted("the consumer accepted, or asked for a settled copy")
	})
}

func TestTransferMayOverrideModeSecond(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(1), r.Sender("orders", coretest.SettleModes(wire.SendMixed, wire.SettleSecond))
	frame := s.Frames(coretest.Message{Body: "one"}, 100)[0]
	transferOf(frame).ReceiverSettleMode = wire.Some(uint32(wire.SettleFirst))
	s.Peer.WriteFrames(frame)
	c.WantMessage("it has credit", "one").Accept()
	require.True(t, s.Latest().Settled)
}

func TestConsumerInModeSecondIsSettledWhateverTheSenderDoes(t *testing.T) {
	second := coretest.SettleModes(wire.SendUnsettled, wire.SettleSecond)
	for name, then := range map[string]func(*coretest.Sender){
		"never settles": func(*coretest.Sender) {},
		"settles early": func(s *coretest.Sender) { s.Session.Write(&wire.Disposition{Role: wire.Sender, Settled: true}) },
		"stops reading": func(s *coretest.Sender) { s.Peer.StopReading() },
		"detaches":      func(s *coretest.Sender) { s.Detach() },
		"hangs up":      func(s *coretest.Sender) { s.Peer.HangUp() },
	} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t)
			c, s := r.Consumer("orders", second).Credit(1), r.Sender("orders", second)
			s.Send("one")
			then(s)
			m := c.WantMessage("it has credit", "one")
			m.Release()
			require.True(t, m.Confirmed)
		})
	}
}

func TestRefusedLinkGetsNullTerminusThenDetach(t *testing.T) {
	r := coretest.New(t)
	private := r.Consumer("", coretest.Dynamic()).Address()
	coordinator := func(a *wire.Attach, _ *wire.Terminus) {
		a.Target = wire.Value(coretest.Composite(wire.CodeCoordinator))
	}
	notTerminus := func(a *wire.Attach, _ *wire.Terminus) { a.Source = wire.AppendString(nil, "orders") }
	swapped := func(_ *wire.Attach, node *wire.Terminus) { node.Kind = wire.CodeTarget }
	selector := func(_ *wire.Attach, node *wire.Terminus) {
		b, start := wire.BeginMap(nil)
		b = wire.AppendDescriptor(wire.AppendSymbol(b, "any-name"), wire.CodeSelector)
		node.Filter = wire.EndCompound(wire.AppendString(b, "colour = 'red'"), start)
	}
	session := r.Connect().Begin()
	for _, c := range []struct {
		why    string
		attach func() *coretest.Link
		want   wire.Condition
	}{
		{"another's dynamic source", func() *coretest.Link { return session.Consumer(private).Link }, wire.UnauthorizedAccess},
		{"a coordinator", func() *coretest.Link { return session.Sender("", coordinator).Link }, wire.NotImplemented},
		{"a selector", func() *coretest.Link { return session.Consumer("orders", selector).Link }, wire.NotImplemented},
		{"a source that is none", func() *coretest.Link { return session.Consumer("", notTerminus).Link }, wire.InvalidField},
		{"a target for a source", func() *coretest.Link { return session.Consumer("orders", swapped).Link }, wire.InvalidField},
		{"an unknown option", func() *coretest.Link { return session.Consumer("orders?grop=a").Link }, wire.InvalidField},
	} {
		session.Peer.Watch()
		var l *coretest.Link
		r.Batch(func() {
			l = c.attach()
			flow := session.Flow()
			flow.Handle, flow.LinkCredit, flow.Echo = wire.Some(l.Handle()), wire.Some(10), true
			session.Write(flow)
		})
		coretest.Want[*wire.Attach](session.Peer, "a refusal starts with an attach")
		require.True(t, coretest.Want[*wire.Detach](session.Peer, "the detach follows at once").Closed)
		session.Peer.WantSilence("the flow behind the attach is ignored")
		require.NotEmpty(t, l.WantRefused(c.why, c.want).Description)

		l.Detach()
		session.Peer.WantSilence("the client's detach was the answer to ours")
		wantRoundTrip(session, "the session's other links go on")
	}
}

func TestDetachIsMirroredAndFreesTheName(t *testing.T) {
	for _, closed := range []bool{true, false} {
		t.Run(fmt.Sprint("closed=", closed), func(t *testing.T) {
			session := coretest.New(t).Connect().Begin()
			name := coretest.LinkName("again")
			for range 2 {
				c, s := session.Consumer("orders", name).Credit(1), session.Sender("orders", name)
				s.Send("one")
				c.WantMessage("the name is free", "one").Accept()
				for _, l := range []*coretest.Link{s.Link, c.Link} {
					session.Peer.Watch()
					session.Write(&wire.Detach{Handle: l.Handle(), Closed: closed})
					require.Equal(t, &wire.Detach{Handle: l.Reply.Handle, Closed: closed}, coretest.Want[*wire.Detach](session.Peer, "the client detached"))
				}
			}
		})
	}
}

func TestOnlySameNameAndRoleOnOneConnectionSteals(t *testing.T) {
	r := coretest.New(t)
	name, container := coretest.LinkName("shared"), func(o *wire.Open) { o.ContainerID = "shared" }
	here, there := r.Connect(container).Begin(), r.Connect(container).Begin()
	victim, twin := here.Consumer("orders", name).Credit(2), there.Consumer("orders", name).Credit(2)
	s := here.Sender("orders", name)
	first := s.Send("one")
	victim.WantMessage("a sender of the same name steals nothing", "one")
	twin.WantMessage("nor does another connection", "one").Release()

	thief := here.Peer.Begin().Consumer("orders", name).Credit(1)
	victim.WantDetached("its connection attached its name and role again", wire.LinkStolen)
	first.WantRejected("the stolen link had not settled it", "signalbox:in-doubt")
	victim.Detach()
	s.Send("two")
	thief.WantMessage("the victim's detach does not touch it", "two")
	twin.WantMessage("the other connection is untouched", "two")

	here.Consumer("orders", name)
	thief.WantDetached("the name had passed to it", wire.LinkStolen)
}

func TestEndAndCloseAreAnsweredWithoutDetaches(t *testing.T) {
	r := coretest.New(t)
	p := r.Connect()
	sessions := []*coretest.Session{p.Begin(), p.Begin()}
	for _, s := range sessions {
		reply := s.Consumer("", coretest.Dynamic()).Credit(1).Address()
		s.Consumer(reply)
		s.Sender(reply).Send("unsettled")
	}
	p.Watch()
	sessions[0].End()
	require.Nil(t, coretest.Want[*wire.End](p, "the client ended the session").Error)
	p.WantSilence("its links end with it")
	require.Equal(t, 3, r.Info().Links)

	p.Close()
	coretest.Want[*wire.Close](p, "the client closed")
	p.WantSilence("sessions and links end with their connection")
	p.WantClosed("the client closed", "")
	require.Zero(t, r.Info().Links)
}

func TestSpellingsOfAnAddressMeetAndAreEchoed(t *testing.T) {
	spellings := []string{"/metrics/host", "metrics/host", "metrics/host/", "amqp:/metrics/host", "amqp://example.com/metrics/host"}
	for _, from := range spellings {
		for _, to := range spellings {
			r := coretest.New(t)
			c, s := r.Consumer(from).Credit(2), r.Sender(to)
			require.Equal(t, from, c.Address())
			require.Equal(t, to, s.Address())
			s.Send("by link")
			r.Sender("").SendMessage(coretest.Message{Body: "by to", To: to})
			c.WantMessages(from+" is "+to, "by link", "by to")
		}
	}
}

func TestCreditThatFollowsItsOwnDetachIsIgnored(t *testing.T) {
	r := coretest.New(t)
	session := r.Connect().Begin()
	gone, other := session.Consumer("replies"), session.Consumer("orders").Credit(1)
	late := gone.Flow(1)
	gone.Detach()
	session.Peer.Trust()
	session.Peer.Write(session.Channel, late)

	r.Sender("orders").Send("one")
	other.WantMessage("go-amqp does this, so the session goes on", "one")
}
