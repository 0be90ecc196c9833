package core_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestMeshAnonymousSenderIsRoutedByTo(t *testing.T) {
	r, _ := chain(t, 3)
	s := r[0].Sender("")
	s.SendMessage(addressedTo("orders", "early")).WantRejected("there is no consumer", undeliveredCondition)
	c := r[2].Consumer("orders").Credit(1)
	sent := sendNumbered(s, addressedTo("/orders", ""), 1, 2)
	c.WantMessage("it is addressed there", "1").Accept()
	sent[0].WantAccepted("the consumer accepted")
	c.Detach()
	sent[1].WantRejected("an anonymous sender's messages do not linger", undeliveredCondition)
}

func TestMeshDynamicSourceIsReachableAtOnce(t *testing.T) {
	r, cables := chain(t, 3)
	setAll(cables, coretest.Delay(10*time.Millisecond))
	c := r[2].Consumer("", coretest.Dynamic()).Credit(plenty)
	sent := []*coretest.Sent{r[0].Sender(c.Address()).Send("by target"), r[0].Sender("").SendMessage(addressedTo(c.Address(), "by to"))}
	r[0].Sleep(20 * time.Millisecond)
	acceptEach(c.WantMessages("no news of it had to cross the mesh first", "by target", "by to"))
	r[0].Sleep(20 * time.Millisecond)
	sent[0].WantAccepted("the consumer accepted")
	sent[1].WantAccepted("the consumer accepted")

	r[0].Consumer(c.Address()).WantRefused("it is another connection's", wire.UnauthorizedAccess)
	r[0].Consumer(c.Address()+"?tap=true").WantRefused("it is another connection's", wire.UnauthorizedAccess)
}

func TestMeshDynamicSourceGoesWithItsLink(t *testing.T) {
	r, _ := chain(t, 3)
	c := r[2].Consumer("", coretest.Dynamic()).Credit(1)
	s := r[0].Sender(c.Address())
	sent := sendEach(s, "taken", "waiting")
	c.Detach()
	sent[0].WantRejected("the consumer had it", inDoubtCondition)
	sent[1].WantRejected("nothing lingers at an address that is gone", undeliveredCondition)
	assert.False(t, s.Draining(), "a server must not wait for a client that has died")
	s.Send("late").WantRejected("the address is gone", undeliveredCondition)

	r[2].Crash()
	r[0].Sleep(2 * leaveAfter)
	s.Send("later").WantRejected("its router is gone too", undeliveredCondition)
	r[0].Sender("$dynamic/nobody/00").Send("one").WantRejected("there is no such router", undeliveredCondition)
}

func TestMeshDynamicTargetIsATemporaryQueue(t *testing.T) {
	r, _ := chain(t, 3)
	creator := r[0].Sender("", coretest.Dynamic())
	creator.WantCredit("there is no consumer yet", 0)
	c := r[2].Consumer(creator.Address()).Credit(2)
	r[0].Sleep(time.Minute)
	creator.Send("first")
	sent := sendEach(r[1].Sender(creator.Address()), "taken", "waiting")
	c.WantMessages("any router's clients may use it", "first", "taken")

	creator.Peer.HangUp()
	c.WantDetached("the address is gone", wire.ResourceDeleted)
	sent[0].WantRejected("the consumer had it", inDoubtCondition)
	sent[1].WantRejected("no consumer had it", undeliveredCondition)
}

func TestMeshDynamicTargetAdmitsAReceiverAheadOfItsNews(t *testing.T) {
	r, cables := chain(t, 2)
	cables[0].Set(coretest.Delay(100 * time.Millisecond))
	creator := r[0].Sender("", coretest.Dynamic())
	c, mistaken := r[1].Consumer(creator.Address()).Credit(1), r[1].Consumer(creator.Address()+"0")
	r[0].Sleep(5 * time.Second)
	mistaken.WantDetached("no news of its address came", wire.ResourceDeleted)
	creator.Send("one")
	r[0].Sleep(time.Second)
	c.WantMessage("its address was confirmed", "one")
}

// answerRequest answers the router's next management request, which must have the given body.
func answerRequest(t *testing.T, r *coretest.Router, body, replyTo, reply string) {
	t.Helper()
	r.Do(func(c *core.Core, now time.Time) {
		request, ok := c.NextRequest()
		require.True(t, ok, "%s should have a request", r.Config.ID)
		assert.Equal(t, coretest.Message{Body: body}.Bytes(), request.Message)
		c.Answer(request, replyTo, coretest.Message{Body: reply}.Bytes(), now)
	})
}

func TestMeshManagementIsReachedByRouterID(t *testing.T) {
	r, _ := chain(t, 3)
	edge, _ := branch(r[2], coretest.Edge(), coretest.ID("E"))
	replies := r[0].Consumer("", coretest.Dynamic()).Credit(plenty)
	for _, to := range append(r, edge) {
		sent := r[0].Sender("_topo/0/" + to.Config.ID + "/$management").Send("request")
		sent.WantUnsettled("it is not answered")
		answerRequest(t, to, "request", replies.Address(), to.Config.ID)
		sent.WantAccepted("it is answered")
		replies.WantMessages("the reply finds its way back", to.Config.ID)
	}
	cause := r[0].Sender("_topo/0/R9/$management").Send("request").WantRejected("there is no such router", undeliveredCondition)
	assert.Contains(t, cause.Description, `"R9"`)
	r[0].Consumer("_topo/0/R3/$management").WantRefused("it is no client's to receive", wire.NotAllowed)
}

func TestMeshEdgesClientsManageOnlyTheirOwnRouter(t *testing.T) {
	r, _ := chain(t, 2)
	edge, _ := branch(r[0], coretest.Edge(), coretest.ID("E"))
	sibling, _ := branch(r[1], coretest.Edge(), coretest.ID("F"))
	for _, to := range append(r, sibling) {
		edge.Sender("_topo/0/"+to.Config.ID+"/$management").Send("request").WantRejected("it comes from an edge", wire.UnauthorizedAccess)
		assert.False(t, to.Core.HasRequest())
	}
	edge.Sender("_topo/0/E/$management").Send("request")
	answerRequest(t, edge, "request", "", "")
}

// An entry that its neighbours could not read would cost a router all its links.
func TestMeshListsTheLargestConsumerThatARouterAdmits(t *testing.T) {
	r, _ := chain(t, 2)
	longest := strings.Repeat("x", addr.MaxLength)
	session := r[1].Connect(func(o *wire.Open) { o.ContainerID = longest }).Begin()
	c := session.Consumer(longest, textOption("name", longest), textOption("group", longest)).Credit(math.MaxUint32)
	r[0].Sender(longest).Send("one")
	c.WantMessage("its entry could be read", "one")
}

func TestMeshLateJoinerLearnsFiftyThousandAddresses(t *testing.T) {
	const addresses = 50_000
	r, _ := chain(t, 2)
	var consumers []*coretest.Consumer
	for len(consumers) < addresses {
		session := r[0].Connect().Begin()
		r[0].Batch(func() {
			for _, name := range numbers(len(consumers), len(consumers)+99) {
				consumers = append(consumers, session.Consumer("device."+name))
			}
		})
	}
	late, _ := branch(r[1])
	known := 0
	for _, name := range numbers(0, addresses) {
		e, err := late.Core.Explain("device." + name)
		require.NoError(t, err)
		known += e.Consumers
	}
	assert.Equal(t, addresses, known)
	assert.Zero(t, late.Info().Addresses, "an entry is no address until something uses it")
	late.Sender("device.49999").Send("one")
	consumers[49_999].Credit(1).WantMessage("the last entry leads to it", "one")
}
