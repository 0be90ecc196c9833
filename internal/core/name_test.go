package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestHomedAddressHasThreeSpellings(t *testing.T) {
	routers, _ := coretest.NewWorld(t).Chain(2)
	a, b := routers[0], routers[1]
	atA, atB := a.Consumer("_local/x").Credit(plenty), b.Consumer("_topo/0/R2/x").Credit(plenty)

	a.Sender("_local/x").Send("local")
	a.Sender("_topo/0/R2/x").Send("by topology")
	a.Sender("").SendMessage(addressedTo("amqp:/_edge/R2/x", "as an edge"))
	b.Sender("").SendMessage(addressedTo("_local/x", "local there"))
	atA.WantMessages("each router has its own", "local")
	atB.WantMessages("all lead to it", "by topology", "as an edge", "local there")

	a.Consumer("_topo/0/R2/x").WantRefused("it is another router's", wire.NotAllowed)
	a.Sender("_topo/0/R9/x").WantCredit("there is no such router", 0)
}

func TestVocabularyChangesNamesAndWording(t *testing.T) {
	noSuchNode := wire.Errorf("their:condition", "their words")
	speaks := func(c *coretest.Config) {
		c.Vocabulary = &core.Vocabulary{
			Product: "theirs", Version: "1.2", WaypointCapability: "their.waypoint", FallbackCapability: "their.fallback", TemporaryNames: true,
			Errors: map[core.Cause]*wire.Error{core.CauseUnavailableLink: noSuchNode},
		}
	}
	routers, _ := coretest.NewWorld(t).Chain(2, speaks, coretest.Rule("closed", func(r *core.Rule) { r.Unavailable = true }))
	a, b := routers[0], routers[1]

	assert.Subset(t, coretest.DecodeMap(t, a.Connect().Reply.Properties), map[string]any{"product": "theirs", "version": "1.2"})
	assert.Equal(t, *noSuchNode, a.Sender("closed").WantRefused("it is unavailable", noSuchNode.Condition))
	a.Sender("").SendMessage(addressedTo("closed", "one")).WantRejected("for this cause it has no words", wire.NotFound)

	source := a.Consumer("", coretest.Dynamic()).Credit(plenty)
	assert.Regexp(t, `^amqp:/_topo/0/R1/temp\.[0-9a-f]{32}$`, source.Address())
	b.Sender("").SendMessage(addressedTo(source.Address(), "reply"))
	source.WantMessages("it is reached by its name", "reply")
	a.Consumer(source.Address()).WantRefused("it is as private as any dynamic source", wire.UnauthorizedAccess)

	target := a.Sender("", coretest.Dynamic())
	assert.Regexp(t, `^amqp:/_\$temp\.[0-9a-f]{32}$`, target.Address())
	consumer := b.Consumer(target.Address()).Credit(plenty)
	target.Send("two")
	consumer.WantMessages("it is an ordinary address", "two")
}
