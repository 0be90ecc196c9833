package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestDynamicSourceTakesReplies(t *testing.T) {
	r := coretest.New(t)
	session := r.Connect().Begin()
	c := session.Consumer("", coretest.Dynamic()).Credit(plenty)
	assert.Regexp(t, `^\$dynamic/R1/[0-9a-f]{32}$`, c.Address())
	assert.NotEqual(t, c.Address(), session.Consumer("", coretest.Dynamic()).Address())

	r.Sender(c.Address()).Send("by target")
	r.Sender("").SendMessage(addressedTo(c.Address(), "by to"))
	c.WantMessages("anyone may send to it", "by target", "by to")

	r.Consumer(c.Address()).WantRefused("it is another connection's", wire.UnauthorizedAccess)
	r.Consumer(c.Address()+"?tap=true").WantRefused("it is another connection's", wire.UnauthorizedAccess)
	session.Consumer(c.Address()).WantAttached("it is this connection's")
}

func TestDynamicAddressGoesWithItsLink(t *testing.T) {
	r := coretest.New(t)
	session := r.Connect().Begin()
	creator := session.Consumer("", coretest.Dynamic())
	name := creator.Address()
	second, tap, s := session.Consumer(name), session.Consumer(name+"?tap=true"), r.Sender(name)
	waiting := s.Send("one")

	creator.Detach()
	waiting.WantRejected("nothing lingers at an address that is gone", undeliveredCondition)
	second.WantDetached("the address is gone", wire.ResourceDeleted)
	tap.WantDetached("the address is gone", wire.ResourceDeleted)
	session.Consumer(name).WantRefused("the address is gone", wire.NotFound)

	assert.False(t, s.Draining(), "a server must not wait for a client that has died")
	s.Send("two").WantRejected("the address is gone", undeliveredCondition)
	s.Detach()
	r.Sender(name).Send("three").WantRejected("a later sender has credit too", undeliveredCondition)
}

func TestDynamicTargetIsATemporaryQueue(t *testing.T) {
	r := coretest.New(t)
	creator := r.Sender("", coretest.Dynamic())
	creator.WantCredit("there is no consumer yet", 0)
	c := r.Consumer(creator.Address()).Credit(1)
	sent := sendEach(r.Sender(creator.Address()), "taken", "waiting")
	c.WantMessages("any connection may receive from a dynamic target", "taken")

	creator.Peer.HangUp()
	c.WantDetached("the address is gone", wire.ResourceDeleted)
	sent[0].WantRejected("the consumer had it", inDoubtCondition)
	sent[1].WantRejected("no consumer had it", undeliveredCondition)
}
