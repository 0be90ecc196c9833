package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestConsumersOutcomeTravelsBackUnchanged(t *testing.T) {
	details, start := wire.BeginMap(nil)
	details = wire.EndCompound(wire.AppendLong(wire.AppendSymbol(details, "x-opt-line"), 7), start)
	outcomes := map[string]*wire.State{
		"accepted":         wire.Accepted,
		"rejected":         wire.Rejected(&wire.Error{Condition: "shop:sold-out", Description: "none left", Info: details}),
		"rejected, no why": wire.Rejected(nil),
		"released":         wire.Released,
		"modified":         {Kind: wire.CodeModified, DeliveryFailed: true, UndeliverableHere: true, Annotations: details},
	}
	for name, outcome := range outcomes {
		for _, setting := range []string{"reject", "release"} {
			t.Run(name+"/"+setting, func(t *testing.T) {
				r := coretest.New(t)
				c := r.Consumer("orders").Credit(1)
				sent := r.Sender("orders?undelivered=" + setting).Send("one")
				m := c.WantMessage("it has credit", "one")

				r.Sleep(time.Hour)
				sent.WantUnsettled("the router never settles in a consumer's place")
				m.Settle(outcome)
				assert.Equal(t, outcome, sent.Outcome)
			})
		}
	}
}

func TestVanishedConsumerLeavesMessagesInDoubtOrUndelivered(t *testing.T) {
	departures := map[string]func(*coretest.Consumer){
		"detach":  func(c *coretest.Consumer) { c.Detach() },
		"end":     func(c *coretest.Consumer) { c.Session.End() },
		"close":   func(c *coretest.Consumer) { c.Peer.Close() },
		"hang up": func(c *coretest.Consumer) { c.Peer.HangUp() },
	}
	for name, leave := range departures {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, everywhere(func(r *core.Rule) { r.Linger = 0 }))
			c := r.Consumer("orders").Credit(1)
			sent := sendEach(r.Sender("orders"), "taken", "waiting")

			leave(c)
			sent[0].WantRejected("the consumer had it", inDoubtCondition)
			sent[1].WantRejected("no consumer had it", undeliveredCondition)
		})
	}
}

func TestUndeliveredSettingChoosesHowLossIsTold(t *testing.T) {
	for _, tt := range []struct {
		name, address          string
		ruleReleases, released bool
	}{
		{"by the rule", "orders", true, true},
		{"by the link", "orders?undelivered=release", false, true},
		{"the link beats the rule", "orders?undelivered=reject", true, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := coretest.New(t, everywhere(func(r *core.Rule) { r.Linger, r.ReleaseUndelivered = 0, tt.ruleReleases }))
			c := r.Consumer("orders").Credit(1)
			s := r.Sender(tt.address)
			sent := sendEach(s, "taken", "waiting")
			s.SendMessage(coretest.Message{Expiry: r.Now()}).WantRejected("a faulty message is rejected either way", expiredCondition)

			c.Detach()
			if tt.released {
				assert.True(t, sent[0].WantModified("the consumer had it").DeliveryFailed)
				sent[1].WantReleased("no consumer had it")
			} else {
				sent[0].WantRejected("the consumer had it", inDoubtCondition)
				sent[1].WantRejected("no consumer had it", undeliveredCondition)
			}
		})
	}
}

func TestCopiesGiveOneOutcome(t *testing.T) {
	// From the weakest to the strongest. A copy without a state is never taken.
	fates := []struct {
		name  string
		meet  func(c *coretest.Consumer)
		check func(sent *coretest.Sent)
	}{
		{"undelivered", nil, nil},
		{
			"released", func(c *coretest.Consumer) { c.WantAny("it has credit").Release() },
			func(s *coretest.Sent) { s.WantReleased("a consumer had it") },
		},
		{
			"modified", func(c *coretest.Consumer) { c.WantAny("it has credit").Modify(true, false) },
			func(s *coretest.Sent) { s.WantModified("a consumer may have acted on it") },
		},
		{
			"in doubt", func(c *coretest.Consumer) { c.Detach() },
			func(s *coretest.Sent) { s.WantRejected("a consumer may have acted on it", inDoubtCondition) },
		},
		{
			"accepted", func(c *coretest.Consumer) { c.WantAny("it has credit").Accept() },
			func(s *coretest.Sent) { s.WantAccepted("a consumer accepted, and none rejected") },
		},
		{
			"rejected", func(c *coretest.Consumer) { c.WantAny("it has credit").Reject("shop:no", "") },
			func(s *coretest.Sent) { s.WantRejected("a consumer rejected", "shop:no") },
		},
	}
	for i, first := range fates {
		for j, second := range fates {
			if i == 0 && j == 0 {
				continue // that message lingers
			}
			t.Run(first.name+" then "+second.name, func(t *testing.T) {
				r := coretest.New(t)
				consumers := []*coretest.Consumer{r.Consumer("orders").Credit(min(i, 1)), r.Consumer("orders").Credit(min(j, 1))}
				sent := r.Sender("orders").Send("one")
				for k, meet := range []func(*coretest.Consumer){first.meet, second.meet} {
					sent.WantUnsettled("not every copy is settled")
					if meet == nil {
						meet = (*coretest.Consumer).Detach
					}
					meet(consumers[k])
				}
				fates[max(i, j)].check(sent)
			})
		}
	}
}

func TestSettlingWithoutAnOutcomeAccepts(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders").Credit(1)
	sent := r.Sender("orders").Send("one")
	c.WantAny("it has credit").Settle(nil)
	sent.WantAccepted("the consumer settled")
}

func TestSettlingWithAnUnknownStateLeavesDoubt(t *testing.T) {
	const transactionalState wire.Code = 0x34
	r := coretest.New(t)
	c := r.Consumer("orders").Credit(1)
	sent := r.Sender("orders").Send("one")
	c.WantAny("it has credit").Settle(&wire.State{Kind: transactionalState})
	sent.WantRejected("the state may hold any outcome", "signalbox:in-doubt")
}

func TestPresettledCopyIsAcceptedOnceWritten(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders", coretest.SettleModes(wire.SendSettled, wire.SettleFirst)).Credit(2)
	s := r.Sender("orders")

	c.Peer.StopReading()
	written := s.Send("one")
	written.WantUnsettled("the copy has not left the router")
	c.Peer.ResumeReading()
	assert.True(t, c.WantMessage("it reads again", "one").Presettled)
	written.WantAccepted("the consumer asked for pre-settled copies")

	c.Peer.StopReading()
	lost := s.Send("two")
	c.Peer.HangUp()
	lost.WantRejected("the write failed", inDoubtCondition)
}

func TestPresettledCopyThatIsCutShortIsInDoubt(t *testing.T) {
	r := coretest.New(t)
	c := r.Connect().Begin(coretest.Window(1)).Consumer("orders", coretest.SettleModes(wire.SendSettled, wire.SettleFirst)).Credit(1)
	sent := r.Sender("orders").SendMessage(coretest.Message{Size: 200 * kib})
	sent.WantUnsettled("only its first frame has been written")
	c.Detach()
	sent.WantRejected("its last frame never was", inDoubtCondition)
}

func TestReceivedStateIsNotPassedOn(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders").Credit(1)
	sent := r.Sender("orders").Send("one")
	m := c.WantAny("it has credit")

	c.Session.Write(&wire.Disposition{Role: wire.Receiver, First: m.ID, Last: m.ID, State: wire.Received})
	sent.WantUnsettled("received is no outcome")
	m.Release()
	sent.WantReleased("the outcome that follows counts")
}

func TestSendersMessagesOutliveIt(t *testing.T) {
	departures := map[string]func(*coretest.Sender){
		"detach":  func(s *coretest.Sender) { s.Detach() },
		"close":   func(s *coretest.Sender) { s.Peer.Close() },
		"hang up": func(s *coretest.Sender) { s.Peer.HangUp() },
	}
	for name, leave := range departures {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t)
			c, s := r.Consumer("orders"), r.Sender("orders")
			r.Batch(func() {
				s.Send("one")
				s.SendMessage(presettled("two"))
				leave(s)
			})
			r.Sleep(time.Hour)
			acceptEach(c.Credit(2).WantMessages("they were written before their sender left", "one", "two"))
			assert.Zero(t, r.Info().MemoryUsed)
		})
	}
}

func TestLinkEndedByRouterHasItsMessagesInDoubtAndDelivered(t *testing.T) {
	r := coretest.New(t, coretest.MaxMessageSize(kib))
	c, s := r.Consumer("orders"), r.Sender("orders")
	waiting := s.Send("one")

	s.SendMessage(coretest.Message{Size: 2 * kib}).WantRejected("it is too large", wire.MessageSizeExceeded)
	s.WantDetached("it sent a message that is too large", wire.MessageSizeExceeded)
	waiting.WantRejected("its true outcome can no longer be told", inDoubtCondition)
	c.Credit(2).WantMessages("it was admitted", "one")
}

func TestShutdownGivesEveryMessageAnOutcome(t *testing.T) {
	r := coretest.New(t)
	busy, leaver := r.Consumer("orders").Credit(1), r.Consumer("invoices")
	session := r.Connect().Begin()
	orders, invoices := session.Sender("orders"), session.Sender("invoices?undelivered=release")
	leaver.Detach()
	sent, lingering := sendEach(orders, "taken", "waiting"), invoices.Send("lingering")
	request := session.Sender(core.ManagementAddress).Send("request")
	orders.SendMessage(presettled("lost"))

	r.Do((*core.Core).Shutdown)
	sent[0].WantRejected("a consumer has it", inDoubtCondition)
	sent[1].WantRejected("no consumer had it", undeliveredCondition)
	lingering.WantReleased("no consumer had it")
	request.WantRejected("nobody had taken it", undeliveredCondition)
	assert.Equal(t, []int{1}, reportedLosses(r))
	for _, p := range []*coretest.Peer{session.Peer, busy.Peer, leaver.Peer} {
		p.WantClosed("the router has shut down", wire.ConnectionForced)
	}
	assert.True(t, r.Dial().AtEOF(), "a latecomer is turned away")
	assert.Zero(t, r.Info().MemoryUsed)
}
