package core_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestMeshCarriesEveryOutcomeUnchanged(t *testing.T) {
	b, start := wire.BeginMap(nil)
	details := wire.EndCompound(wire.AppendString(wire.AppendSymbol(b, "x-why"), "because"), start)
	outcomes := []*wire.State{
		wire.Accepted, wire.Released, wire.Rejected(nil),
		wire.Rejected(&wire.Error{Condition: "app:failed", Description: "no", Info: details}),
		wire.Rejected(&wire.Error{Condition: undeliveredCondition, Description: "a consumer may say this too"}),
		{Kind: wire.CodeModified},
		{Kind: wire.CodeModified, DeliveryFailed: true, UndeliverableHere: true, Annotations: details},
	}
	r, _ := chain(t, 3)
	c := r[2].Consumer("orders").Credit(plenty)
	for _, address := range []string{"orders", "orders?undelivered=release"} {
		sent := sendEach(r[0].Sender(address), numbers(1, len(outcomes))...)
		r[0].Batch(func() {
			for i, m := range c.Take() {
				m.Settle(outcomes[i])
			}
		})
		for i, want := range outcomes {
			assert.Equal(t, want, sent[i].Outcome)
		}
	}
}

func TestMeshCarriesAMessageByteForByte(t *testing.T) {
	r, cables := chain(t, 3)
	pieces := 0
	setAll(cables, coretest.Split(func(available int) int { pieces++; return min(available, 1+pieces*pieces%3000) }))
	c, s := r[2].Consumer("orders").Credit(plenty), r[0].Sender("orders")
	for _, m := range []coretest.Message{
		{Raw: messageWithEverySection(t)}, {Raw: []byte("opaque"), Format: 7}, {Raw: []byte{}},
		noisyMessage(4 * kib), noisyMessage(64 * kib), noisyMessage(700 * kib),
	} {
		for _, m.Presettled = range []bool{false, true} {
			s.SendMessage(m)
			got := c.WantAny("it has credit")
			require.True(t, bytes.Equal(m.Bytes(), got.Bytes), "a message of %d bytes was altered", len(m.Bytes()))
			assert.Equal(t, m.Format, got.Format)
			assert.Equal(t, m.Presettled, got.Presettled)
		}
	}
}

func TestMeshMergesTheOutcomesOfCopies(t *testing.T) {
	r, _ := chain(t, 3)
	consumers := oneOnEach("orders", r...)
	sent := sendEach(r[0].Sender("orders"), "1", "2", "3")
	local, near, far := consumers[0].Take(), consumers[1].Take(), consumers[2].Take()
	far[0].Reject("app:failed", "")
	local[0].Accept()
	sent[0].WantUnsettled("a copy is not settled")
	near[0].Accept()
	sent[0].WantRejected("a rejection beats all", "app:failed")

	local[1].Release()
	near[1].Accept()
	local[2].Release()
	near[2].Release()
	consumers[2].Detach()
	sent[1].WantAccepted("an acceptance beats a doubt")
	sent[2].WantRejected("a doubt beats a release", inDoubtCondition)
}

func TestMeshConsumerThatLeavesMakesInDoubtAndUndelivered(t *testing.T) {
	release := everywhere(func(r *core.Rule) { r.ReleaseUndelivered, r.Linger = true, time.Second })
	a, b, _ := pair(t, release, asIs)
	c := b.Consumer("orders").Credit(2)
	rejecting, releasing := a.Sender("orders?undelivered=reject"), a.Sender("orders")
	sent := []*coretest.Sent{rejecting.Send("1"), releasing.Send("2"), rejecting.Send("3"), releasing.Send("4")}
	c.Peer.HangUp()
	sent[0].WantRejected("the consumer had it", inDoubtCondition)
	assert.True(t, sent[1].WantModified("the consumer had it").DeliveryFailed)

	a.Sleep(time.Second - instant)
	sent[2].WantUnsettled("it lingers")
	a.Sleep(instant)
	sent[2].WantRejected("it lingered by the rule of its sender's router", undeliveredCondition)
	sent[3].WantReleased("no consumer had it")
}

func TestMeshNoConsumerNoCredit(t *testing.T) {
	r, _ := chain(t, 3)
	s := r[0].Sender("orders")
	s.WantCredit("there is no consumer anywhere", 0)
	first, last := r[1].Consumer("orders"), r[2].Consumer("orders")
	s.WantCredit("there is a consumer", 1000)
	first.Detach()
	assert.False(t, s.Draining(), "one is left")
	last.Detach()
	assert.True(t, s.Draining(), "the last has gone")
	s.GiveUpCredit()
	r[2].Consumer("orders")
	s.WantCredit("there is a consumer again", 1000)
}

func TestMeshNewConsumerGetsLingeringMessagesInOrder(t *testing.T) {
	modes := []fanout.Mode{{Fanout: fanout.Multiple}, {Fanout: fanout.Group}}
	for _, bias := range everyBias {
		modes = append(modes, singleMode(bias))
	}
	for _, mode := range modes {
		t.Run(mode.String(), func(t *testing.T) {
			r, _ := chain(t, 3, withMode(mode))
			old, s := r[2].Consumer("orders").Credit(1), r[0].Sender("orders")
			s.Send("taken")
			s.Send("1")
			s.SendMessage(presettled("2"))
			old.Detach()
			sent := s.Send("3")

			r[0].Sleep(coretest.DefaultLinger - instant)
			c := r[1].Consumer("orders")
			s.Send("4")
			r[0].Sleep(time.Minute)
			acceptEach(c.Credit(plenty).WantMessages("it attached in time", "1", "2", "3", "4"))
			sent.WantAccepted("the new consumer accepted")
		})
	}
}

// News of the successor may overtake the messages that come back from the link before it.
func TestMeshSuccessorGetsEachMessageOnceOverASlowLink(t *testing.T) {
	for _, mode := range []fanout.Mode{{Fanout: fanout.Multiple}, singleMode(fanout.Spread), singleMode(fanout.Sorted)} {
		t.Run(mode.String(), func(t *testing.T) {
			r, cables := chain(t, 2, withMode(mode))
			old, s := r[1].Consumer("orders").Credit(1), newTrickle(r[0], "orders")
			s.Send("taken")
			cables[0].Set(coretest.Delay(20 * time.Millisecond))
			s.run(100 * time.Millisecond)
			old.Detach()
			s.run(10 * time.Millisecond)
			c := startAcceptor(r[1], "orders")
			s.run(100 * time.Millisecond)
			r[0].Sleep(time.Second)
			assert.ElementsMatch(t, numbers(1, len(s.sent)), c.bodies)
		})
	}
}

func TestMeshDeliversWhatASenderWroteBeforeItLeft(t *testing.T) {
	r, _ := chain(t, 3)
	c, s := r[2].Consumer("orders"), r[0].Sender("orders")
	sendNumbered(s, coretest.Message{Size: 50 * kib}, 1, 5)
	s.Peer.HangUp()
	r[0].Sleep(time.Minute)
	c.Credit(plenty).WantMessages("they outlive their sender", numbers(1, 5)...)
}

func TestMeshMessageExpiresWhereverItWaits(t *testing.T) {
	const life = 5 * time.Second
	for name, mode := range map[string]string{"at the consumer's router": "none", "at the sender's router": "spread"} {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 3)
			c, s := r[2].Consumer("orders"), r[0].Sender("orders?lb-mode="+mode)
			s.Send("before")
			sent := []*coretest.Sent{s.SendMessage(coretest.Message{TTL: life}), s.SendMessage(coretest.Message{Expiry: r[0].Now().Add(life)})}
			s.Send("after")

			r[0].Sleep(life - instant)
			sent[0].WantUnsettled("it has not expired")
			sent[1].WantUnsettled("it has not expired")
			r[0].Sleep(instant)
			sent[0].WantRejected("its ttl has passed", expiredCondition)
			sent[1].WantRejected("its time has come", expiredCondition)
			c.Credit(plenty).WantMessages("these do not expire", "before", "after")
		})
	}
}

func TestMeshMessageThatComesBackKeepsItsExpiry(t *testing.T) {
	r, _ := chain(t, 3)
	c := r[2].Consumer("orders")
	sent := r[0].Sender("orders").SendMessage(coretest.Message{TTL: 3 * time.Second})
	r[0].Sleep(time.Second)
	c.Detach()
	r[0].Sleep(time.Second)
	r[1].Consumer("orders")
	r[0].Sleep(time.Second - instant)
	sent.WantUnsettled("it has not expired")
	r[0].Sleep(instant)
	sent.WantRejected("its ttl runs from its arrival", expiredCondition)
}

func TestMeshMessageAboveARoutersLimitIsRejectedAlone(t *testing.T) {
	for name, small := range map[string]int{"transit": 1, "egress": 2} {
		t.Run(name, func(t *testing.T) {
			w := coretest.NewWorld(t)
			r := []*coretest.Router{w.NewRouter(coretest.Interior())}
			for i := 1; i <= 2; i++ {
				next, _ := branch(r[i-1], coretest.MaxMessageSize(map[bool]int{true: 10 * kib, false: mib}[i == small]))
				r = append(r, next)
			}
			c, s := r[2].Consumer("orders").Credit(plenty), r[0].Sender("orders")
			s.Send("before")
			for _, size := range []int{11 * kib, 500 * kib} {
				cause := s.SendMessage(coretest.Message{Size: size}).WantRejected("a router on its way refuses it", wire.MessageSizeExceeded)
				assert.Contains(t, cause.Description, "max_message_size")
			}
			s.Send("after")
			c.WantMessages("the link lives on", "before", "after")
		})
	}
}

func TestMeshMessageAboveItsConsumersLimitIsRejected(t *testing.T) {
	r, _ := chain(t, 2)
	c := r[1].Consumer("orders", func(a *wire.Attach, _ *wire.Terminus) { a.MaxMessageSize = kib }).Credit(1)
	s := r[0].Sender("orders")
	s.SendMessage(coretest.Message{Size: 2 * kib}).WantRejected("the consumer would not take it", wire.MessageSizeExceeded)
	s.Send("small")
	c.WantMessages("its credit is unspent", "small")
}
