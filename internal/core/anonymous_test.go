package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func addressedTo(to, body string) coretest.Message { return coretest.Message{To: to, Body: body} }

func TestAnonymousSenderIsRoutedByTo(t *testing.T) {
	r := coretest.New(t)
	s := r.Sender("")
	s.WantCredit("it gets credit regardless", 1000)
	orders, invoices := r.Consumer("orders").Credit(plenty), r.Consumer("invoices").Credit(plenty)

	sent := s.SendMessage(addressedTo("orders", "one"))
	s.SendMessage(addressedTo("invoices", "two"))
	invoices.WantMessages("it is addressed there", "two")
	acceptEach(orders.WantMessages("it is addressed there", "one"))
	sent.WantAccepted("the consumer accepted")

	r.Sender("orders").SendMessage(addressedTo("invoices", "three"))
	orders.WantMessages(`a link's target beats "to"`, "three")
}

func TestUnusableToRejectsOnlyItsMessage(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("?undelivered=release")
	cause := s.Send("nowhere").WantRejected(`it has no "to"`, wire.InvalidField)
	assert.Contains(t, cause.Description, `"to"`)
	s.SendMessage(coretest.Message{Raw: []byte("plain text")}).WantRejected(`it has no "to"`, wire.InvalidField)
	s.SendMessage(addressedTo("orders.*", "")).WantRejected("wildcards are reserved", wire.NotImplemented)
	s.SendMessage(addressedTo("orders?lb-mode=sorted", "")).WantRejected("options belong to links", wire.InvalidField)

	s.SendMessage(addressedTo("orders", "sound"))
	c.WantMessages("the link lives on", "sound")
}

func TestAnonymousMessagesDoNotLinger(t *testing.T) {
	r := coretest.New(t, coretest.Rule("brokered.#", func(r *core.Rule) { r.ReleaseUndelivered = true }))
	s := r.Sender("")
	s.SendMessage(addressedTo("nowhere", "")).WantRejected("there is no consumer", undeliveredCondition)
	s.SendMessage(addressedTo("brokered.x", "")).WantReleased(`the rule is that of "to"`)

	c, named := r.Consumer("orders"), r.Sender("orders")
	waiting, lingering := s.SendMessage(addressedTo("orders", "")), named.Send("")
	waiting.WantUnsettled("there is a consumer to wait for")
	c.Detach()
	waiting.WantRejected("its consumer has left", undeliveredCondition)
	s.SendMessage(addressedTo("orders", "")).WantRejected("there is no consumer", undeliveredCondition)
	lingering.WantUnsettled("its link has a target")
}

func TestStuckClientHoldsUpAnAnonymousSenderForASecond(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(4))
	stuck, slow := r.Consumer("stuck").Credit(1), r.Consumer("slow")
	s := r.Sender("")
	forStuck := sendNumbered(s, addressedTo("stuck", ""), 1, 2)
	r.Sleep(time.Hour)
	forStuck[1].WantUnsettled("the window is not full")

	forSlow := sendNumbered(s, addressedTo("slow", ""), 1, 2)
	r.Sleep(time.Second / 2)
	slow.Credit(1)
	r.Sleep(time.Second/2 - instant)
	s.WantCredit("the window has been full for less than a second", 0)

	r.Sleep(instant)
	forStuck[1].WantRejected("its address took nothing in that second", undeliveredCondition)
	forStuck[0].WantUnsettled("the consumer has it")
	forSlow[1].WantUnsettled("its address took something in that second")
	s.WantCredit("the stuck address holds no place any more", 2)

	stuck.WantMessage("it had credit for one", "1").Accept()
	forStuck[0].WantAccepted("it still gets its outcome")
}

func TestFullAddressDoesNotPauseAnAnonymousSenderForLong(t *testing.T) {
	for name, size := range map[string]int{"one frame": 2 * kib, "several frames": 200 * kib} {
		t.Run(name, func(t *testing.T) {
			r := newLimitedRouter(t, 2*mib)
			r.Consumer("stuck")
			healthy, s := r.Consumer("healthy").Credit(plenty), r.Sender("")
			var last *coretest.Sent
			for !s.Peer.Paused() {
				if s.Credit() == 0 {
					require.FailNow(t, "the sender should have credit to overshoot with")
				}
				last = s.SendMessage(coretest.Message{To: "stuck", Size: size})
			}
			s.SendMessage(addressedTo("healthy", "reply"))

			r.Sleep(time.Second - instant)
			healthy.WantIdle("the address may yet make room")
			r.Sleep(instant)
			last.WantRejected("its address is full, and took nothing for a second", undeliveredCondition)
			healthy.WantMessages("the link flows again", "reply")
		})
	}
}
