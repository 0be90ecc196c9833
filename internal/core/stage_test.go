package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestStagedNamesReadBack(t *testing.T) {
	for stage := range core.Fallback + 1 {
		name, got := core.SplitStage(stage.Of("a.b"))
		assert.Equal(t, "a.b", name)
		assert.Equal(t, stage, got)
	}
	for _, other := range []string{"a?phase=0", "a?phase=10", "a?phase=", "a?fallbacks", "a?"} {
		name, stage := core.SplitStage(other)
		assert.Equal(t, other, name)
		assert.Zero(t, stage)
	}
}

// onOneRouterAndAcrossTwo gives a story the router of its senders, and that of its consumers.
func onOneRouterAndAcrossTwo(t *testing.T, rule coretest.Option, story func(near, far *coretest.Router)) {
	t.Helper()
	r := coretest.New(t, rule)
	story(r, r)
	routers, _ := coretest.NewWorld(t).Chain(2, rule)
	story(routers[0], routers[1])
}

func capability(name string) coretest.LinkOption {
	return func(_ *wire.Attach, node *wire.Terminus) { node.Capabilities = wire.AppendSymbol(nil, name) }
}

func TestWaypointsStandBetweenSendersAndConsumers(t *testing.T) {
	onOneRouterAndAcrossTwo(t, coretest.Rule("jobs", func(r *core.Rule) { r.ReceivePhase = 2 }), func(near, far *coretest.Router) {
		consumer := far.Consumer("jobs").Credit(plenty)
		producer := near.Sender("jobs")
		producer.WantCredit("the consumer reads another phase", 0)

		first := far.Consumer("jobs?waypoint").Credit(plenty)
		second := near.Consumer("jobs", capability("signalbox:waypoint.2")).Credit(plenty)
		producer.Send("by target")
		near.Sender("").SendMessage(addressedTo("jobs", "by to"))
		first.WantMessages("senders feed phase 0", "by target", "by to")

		far.Sender("jobs", capability("signalbox:waypoint")).Send("from the first")
		second.WantMessages("the first waypoint feeds the second", "from the first")
		consumer.WantIdle("nothing has reached its phase")

		near.Sender("jobs?waypoint=2").Send("from the second")
		near.Sender("?waypoint=2").SendMessage(addressedTo("jobs", "anonymously"))
		consumer.WantMessages("the last waypoint feeds the consumers", "from the second", "anonymously")
		first.WantIdle("no message comes back")
	})
}

func TestNoClientCanSpellAPhase(t *testing.T) {
	r := coretest.New(t, coretest.Rule("jobs", func(r *core.Rule) { r.ReceivePhase = 1 }))
	consumer := r.Consumer("jobs").Credit(plenty)
	r.Sender("").SendMessage(addressedTo("jobs?phase=1", "shortcut")).WantRejected("it would pass the waypoint by", wire.InvalidField)
	r.Sender("jobs?phase=1").WantRefused("it is no link option", wire.InvalidField)
	consumer.WantIdle("nothing was sent")
}

func TestPhasesHaveThePermissionsOfTheirName(t *testing.T) {
	users := coretest.Users(coretest.User{Name: "anonymous", Send: []string{"jobs"}, Receive: []string{"jobs"}})
	rule := coretest.Rule("#", func(r *core.Rule) { r.SendPhase, r.ReceivePhase = 3, 3 })
	r := coretest.New(t, users, rule)
	consumer, producer := r.Consumer("jobs").Credit(plenty), r.Sender("jobs")
	assert.NoError(t, r.Reload(rule))
	producer.Send("one")
	r.Sender("").SendMessage(addressedTo("jobs", "two"))
	consumer.WantMessages("both links outlast the review", "one", "two")
	r.Consumer("other").WantRefused("it is not permitted in any phase", wire.UnauthorizedAccess)
}

func withFallback() coretest.Option {
	return coretest.Rule("jobs", func(r *core.Rule) { r.HasFallback, r.Linger = true, 0 })
}

func TestFallbackTakesMessagesOnlyWithoutAConsumer(t *testing.T) {
	onOneRouterAndAcrossTwo(t, withFallback(), func(near, far *coretest.Router) {
		producer, anonymous := near.Sender("jobs"), near.Sender("")
		producer.WantCredit("nobody is there", 0)
		fallback := far.Consumer("jobs?fallback").Credit(plenty)
		sent := producer.Send("one")
		anonymous.SendMessage(addressedTo("jobs", "two"))
		fallback.WantMessages("it is enough to give senders credit", "one", "two")[0].Accept()
		sent.WantAccepted("the fallback's outcome is the sender's")

		consumer := far.Consumer("jobs").Credit(plenty)
		producer.Send("three")
		consumer.WantMessages("an ordinary consumer goes first", "three")
		fallback.WantIdle("it stands by")

		consumer.Detach()
		producer.Send("four")
		producer.Detach()
		anonymous.SendMessage(addressedTo("jobs", "five"))
		fallback.WantMessages("the consumer has gone", "four", "five")
	})
}

func TestExplanationNamesTheFallbackOnlyWhileThatTakesMessages(t *testing.T) {
	onOneRouterAndAcrossTwo(t, withFallback(), func(near, far *coretest.Router) {
		fallsBackTo := func() string {
			e, err := near.Core.Explain("jobs")
			assert.NoError(t, err)
			return e.FallsBackTo
		}
		assert.Empty(t, fallsBackTo(), "the fallback has no consumer either")
		far.Consumer("jobs?fallback").Credit(plenty)
		assert.Equal(t, "jobs?fallback", fallsBackTo())
		far.Consumer("jobs").Credit(plenty)
		assert.Empty(t, fallsBackTo(), "an ordinary consumer goes first")
	})
}

func TestReplayNeverReturnsToTheFallback(t *testing.T) {
	onOneRouterAndAcrossTwo(t, withFallback(), func(near, far *coretest.Router) {
		fallback := far.Consumer("jobs", capability("signalbox:fallback")).Credit(plenty)
		replay := near.Sender("jobs?fallback")
		replay.WantCredit("only an ordinary consumer would do", 0)
		near.Sender("?fallback").SendMessage(addressedTo("jobs", "early")).WantRejected("there is none", undeliveredCondition)

		consumer := far.Consumer("jobs").Credit(plenty)
		replay.Send("kept")
		consumer.WantMessages("there is one now", "kept")
		fallback.WantIdle("it gets nothing back")
	})
}

func TestFallbackFollowsAReload(t *testing.T) {
	r := coretest.New(t)
	fallback, producer := r.Consumer("jobs?fallback").Credit(plenty), r.Sender("jobs")
	producer.WantCredit("the rule gives the address no fallback", 0)

	assert.NoError(t, r.Reload(withFallback()))
	producer.Send("one")
	fallback.WantMessages("now it does", "one")

	assert.NoError(t, r.Reload())
	assert.True(t, producer.Draining(), "and now it does not")
}

func TestUnavailableAddressTakesNoLinkAndNoMessage(t *testing.T) {
	closed, open := coretest.Rule("#", func(r *core.Rule) { r.Unavailable = true }), coretest.Rule("open", func(*core.Rule) {})
	r := coretest.New(t, closed, open)
	assert.Contains(t, r.Sender("other").WantRefused("it is unavailable", wire.NotFound).Description, "available = false")
	r.Consumer("other").WantRefused("it is unavailable", wire.NotFound)
	r.Sender("").SendMessage(addressedTo("other", "one")).WantRejected("it is unavailable", wire.NotFound)

	r.Sender(core.ManagementAddress).WantAttached("no rule governs it")
	replies := r.Consumer("", coretest.Dynamic()).Credit(plenty)
	r.Sender("").SendMessage(addressedTo(replies.Address(), "two"))
	replies.WantMessages("dynamic addresses still work", "two")

	consumer, producer := r.Consumer("open"), r.Sender("open")
	consumer.WantAttached("its own rule makes it available")
	assert.NoError(t, r.Reload(closed))
	consumer.WantDetached("that rule is gone", wire.NotFound)
	producer.WantDetached("that rule is gone", wire.NotFound)
}
