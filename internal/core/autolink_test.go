package core_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

var (
	toBroker   = core.AutoLink{Peering: core.Peering{Container: "broker"}, Address: "jobs", External: "queue"}
	fromBroker = core.AutoLink{Peering: toBroker.Peering, Address: "jobs", External: "queue", Phase: 1, Inbound: true}
)

func withAutoLinks(links ...core.AutoLink) coretest.Option {
	return func(c *coretest.Config) { c.AutoLinks, c.Role, c.Label = links, core.RoleContainer, "brokers" }
}

// A tetheredPeer is the other end of one auto link, frame by frame.
type tetheredPeer struct {
	*coretest.Peer
	t       *testing.T
	channel uint16
	attach  *wire.Attach // the router's last
}

func connectAs(t *testing.T, r *coretest.Router, container string) *tetheredPeer {
	t.Helper()
	p := &tetheredPeer{Peer: r.Dial(), t: t}
	p.Trust()
	p.Open(func(o *wire.Open) { o.ContainerID = container })
	p.WantHeader("it has connected", wire.HeaderAMQP)
	coretest.Want[*wire.Open](p.Peer, "it has connected")
	return p
}

// wantAttach answers a begin that comes first, and returns the address that the router asks for.
func (p *tetheredPeer) wantAttach(why string) string {
	p.t.Helper()
	f := p.WantFrame(why)
	if _, ok := f.Body.(*wire.Begin); ok {
		p.Write(f.Channel, &wire.Begin{RemoteChannel: wire.Some(uint32(f.Channel)), IncomingWindow: 1000, HandleMax: math.MaxUint32})
		f = p.WantFrame(why)
	}
	require.IsType(p.t, &wire.Attach{}, f.Body, why)
	p.channel, p.attach = f.Channel, f.Body.(*wire.Attach)
	var node wire.Terminus
	require.NoError(p.t, node.Decode(*p.attach.Node()))
	return node.Address
}

func (p *tetheredPeer) take() {
	answer := *p.attach
	answer.Role = !answer.Role
	p.Write(p.channel, &answer)
	if answer.Role == wire.Receiver {
		p.Write(p.channel, &wire.Flow{IncomingWindow: 1000, Handle: wire.Some(answer.Handle), LinkCredit: wire.Some(uint32(10))})
	}
}

func (p *tetheredPeer) refuse(description string) {
	p.Write(p.channel, &wire.Attach{Name: p.attach.Name, Handle: p.attach.Handle, Role: !p.attach.Role})
	p.detach(wire.Errorf(wire.NotFound, "%s", description))
}

func (p *tetheredPeer) detach(cause *wire.Error) {
	p.Write(p.channel, &wire.Detach{Handle: p.attach.Handle, Closed: true, Error: cause})
	coretest.Want[*wire.Detach](p.Peer, "the router answers")
}

func wantAutoLink(t *testing.T, r *coretest.Router, state core.LinkState, lastError string) {
	t.Helper()
	states := r.Core.AutoLinkStates()
	require.Len(t, states, 1)
	assert.Equal(t, state, states[0].State)
	assert.Equal(t, lastError, states[0].LastError)
	assert.Equal(t, state == core.LinkActive, states[0].LinkID != 0)
}

func TestOutboundAutoLinkIsAConsumer(t *testing.T) {
	r := coretest.New(t, withAutoLinks(toBroker))
	producer := r.Sender("jobs")
	connectAs(t, r, "another").WantSilence("the link is not for it")
	wantAutoLink(t, r, core.LinkInactive, "")

	broker := connectAs(t, r, "broker")
	assert.Equal(t, "queue", broker.wantAttach("its container has connected"))
	wantAutoLink(t, r, core.LinkAttaching, "")
	producer.WantCredit("the broker has not answered", 0)

	broker.take()
	wantAutoLink(t, r, core.LinkActive, "")
	first, second := producer.Send("one"), producer.Send("two")
	id := coretest.Want[*wire.Transfer](broker.Peer, "it consumes").DeliveryID.Value
	broker.Write(broker.channel, &wire.Disposition{Role: wire.Receiver, First: id, Last: id, Settled: true, State: wire.Accepted})
	first.WantAccepted("the broker has accepted it")

	broker.HangUp()
	second.WantRejected("the broker may have it", inDoubtCondition)
	wantAutoLink(t, r, core.LinkInactive, "")
	connectAs(t, r, "broker").wantAttach("it is back")
	require.NoError(t, r.Reload(withAutoLinks()))
}

func TestInboundAutoLinkReleasesWhatNoConsumerHad(t *testing.T) {
	phased := coretest.Rule("jobs", func(r *core.Rule) { r.ReceivePhase, r.Linger = 1, 0 })
	r := coretest.New(t, withAutoLinks(fromBroker), phased, func(c *coretest.Config) { c.ChecksUserID = true })
	broker := connectAs(t, r, "broker")
	broker.wantAttach("its container has connected")
	broker.take()
	broker.WantSilence("without a consumer it gets no credit")

	consumer := r.Consumer("jobs").Credit(1)
	assert.Positive(t, coretest.Want[*wire.Flow](broker.Peer, "there is a consumer").LinkCredit.Value)
	for id, body := range []string{"taken", "waiting"} {
		broker.WriteFrames(coretest.Frame{
			Channel: broker.channel, Body: &wire.Transfer{Handle: broker.attach.Handle, DeliveryID: wire.Some(uint32(id))},
			Payload: coretest.Message{Body: body, UserID: "the first sender"}.Bytes(),
		})
	}
	consumer.WantMessages("a broker passes on the user-id of others", "taken")
	consumer.Detach()
	doubted, undelivered := coretest.Want[*wire.Disposition](broker.Peer, "it was handed over"), coretest.Want[*wire.Disposition](broker.Peer, "it was not")
	assert.Equal(t, wire.CodeModified, doubted.State.Kind, "a broker would discard a rejected one")
	assert.Equal(t, wire.CodeReleased, undelivered.State.Kind, "a broker would discard a rejected one")
	require.NoError(t, r.Reload(withAutoLinks()))
}

func TestAutoLinkGivesItsContainerNoIllTypedState(t *testing.T) {
	r := coretest.New(t, withAutoLinks(fromBroker), coretest.Rule("jobs", func(r *core.Rule) { r.ReceivePhase, r.RelaysSettlement = 1, true }))
	broker := connectAs(t, r, "broker")
	broker.wantAttach("its container has connected")
	broker.take()
	consumer := relayedSession(r).Consumer("jobs").Credit(3)
	coretest.Want[*wire.Flow](broker.Peer, "there is a consumer")
	b, start := wire.BeginMap(nil)
	numbered := wire.EndCompound(wire.AppendNull(wire.AppendUlong(b, 1)), start)
	for id, tt := range []struct{ given, want *wire.State }{
		{wire.Rejected(errorKeyedBy(wire.AppendString)), wire.Rejected(errorKeyedBy(wire.AppendSymbol))},
		{&wire.State{Kind: wire.CodeModified, Annotations: numbered}, &wire.State{Kind: wire.CodeModified}},
		{noTransaction, failed},
	} {
		broker.WriteFrames(coretest.Frame{
			Channel: broker.channel, Body: &wire.Transfer{Handle: broker.attach.Handle, DeliveryID: wire.Some(uint32(id))},
			Payload: coretest.Message{Body: "one"}.Bytes(),
		})
		consumer.WantAny("it has credit").Give(settles(tt.given))
		assert.Equal(t, tt.want, coretest.Want[*wire.Disposition](broker.Peer, "the consumer has settled").State)
	}
	require.NoError(t, r.Reload(withAutoLinks()))
}

func TestFailedAutoLinkIsTriedAgain(t *testing.T) {
	r := coretest.New(t, withAutoLinks(toBroker))
	broker := connectAs(t, r, "broker")
	broker.wantAttach("its container has connected")
	shared := broker.channel
	for _, wait := range []time.Duration{2 * time.Second, 5 * time.Second, 5 * time.Second} {
		broker.refuse("no such queue")
		wantAutoLink(t, r, core.LinkFailed, "no such queue")
		r.Sleep(wait - time.Nanosecond)
		broker.WantSilence("it is too early")
		r.Sleep(time.Nanosecond)
		broker.wantAttach("the wait is over")
		assert.Equal(t, shared, broker.channel, "its failure harms no other link")
	}
	broker.take()
	wantAutoLink(t, r, core.LinkActive, "")

	broker.detach(nil)
	wantAutoLink(t, r, core.LinkFailed, "the container detached it")
	r.Sleep(2 * time.Second)
	broker.wantAttach("the wait is short again after a success")
	require.NoError(t, r.Reload(withAutoLinks()))
}

func TestAutoLinkThatEndsItsSessionGetsOneOfItsOwn(t *testing.T) {
	bad, later := toBroker, toBroker
	bad.External, later.External = "missing", "later"
	r := coretest.New(t, withAutoLinks(toBroker, bad, later))
	broker := connectAs(t, r, "broker")
	broker.wantAttach("its container has connected")
	first := *broker
	broker.wantAttach("the bad link is next")
	broker.wantAttach("the last is behind it")
	first.take()
	broker.Write(broker.channel, &wire.End{Error: wire.Errorf(wire.NotFound, "no such queue")})
	coretest.Want[*wire.End](broker.Peer, "the router answers")

	r.Sleep(2 * time.Second)
	channels := map[string]uint16{}
	for range 3 {
		address := broker.wantAttach("all are tried again")
		channels[address] = broker.channel
	}
	assert.Equal(t, channels["queue"], channels["later"], "a broker allows few sessions")
	assert.NotEqual(t, channels["queue"], channels["missing"], "its next failure must not end the others")
	require.NoError(t, r.Reload(withAutoLinks()))
}

func TestBrokerKeepsAMessageThatIsTooLargeForOneConsumer(t *testing.T) {
	r := coretest.New(t, withAutoLinks(fromBroker))
	broker := connectAs(t, r, "broker")
	broker.wantAttach("its container has connected")
	broker.take()
	r.Consumer("jobs?waypoint=2", func(a *wire.Attach, _ *wire.Terminus) { a.MaxMessageSize = 10 }).Credit(1)
	coretest.Want[*wire.Flow](broker.Peer, "there is a consumer")
	broker.WriteFrames(coretest.Frame{
		Channel: broker.channel, Body: &wire.Transfer{Handle: broker.attach.Handle, DeliveryID: wire.Some(uint32(0))},
		Payload: coretest.Message{Size: 100}.Bytes(),
	})
	assert.Equal(t, wire.CodeModified, coretest.Want[*wire.Disposition](broker.Peer, "the consumer cannot take it").State.Kind)
	require.NoError(t, r.Reload(withAutoLinks()))
}

func TestAutoLinkIsNotUsedUnlessItsContainerNamesANode(t *testing.T) {
	r := coretest.New(t, withAutoLinks(toBroker))
	broker := connectAs(t, r, "broker")
	broker.wantAttach("its container has connected")
	broker.attach.Target = (&wire.Terminus{Kind: wire.CodeTarget}).Encode()
	broker.take()
	r.Sender("jobs").WantCredit("the container knows nothing of the link", 0)
	wantAutoLink(t, r, core.LinkFailed, "the container answered with no address, so the link is not used")

	require.NoError(t, r.Reload(withAutoLinks()))
	coretest.Want[*wire.Detach](broker.Peer, "the link was removed")
}

func TestAutoLinksFollowAReload(t *testing.T) {
	byListener := toBroker
	byListener.Peering = core.Peering{Connection: "brokers"}
	nobodyMay := coretest.Users(coretest.User{Name: "anonymous"})
	r := coretest.New(t, withAutoLinks(), nobodyMay)
	brokers := []*tetheredPeer{connectAs(t, r, "one"), connectAs(t, r, "two")}

	require.NoError(t, r.Reload(withAutoLinks(byListener)))
	for _, b := range brokers {
		b.wantAttach("every container of the listener gets the link")
		b.take()
	}
	require.NoError(t, r.Reload(withAutoLinks(toBroker, byListener)))
	for _, b := range brokers {
		b.WantSilence("its link is unchanged, and needs no right of the container's")
	}
	require.NoError(t, r.Reload(withAutoLinks()))
	for _, b := range brokers {
		detach := coretest.Want[*wire.Detach](b.Peer, "the link was removed")
		assert.Equal(t, &wire.Detach{Handle: b.attach.Handle, Closed: true}, detach)
	}
	assert.Zero(t, r.Info().Addresses)
}

func TestOnlyAContainerGetsAutoLinks(t *testing.T) {
	r := coretest.New(t, withAutoLinks(toBroker), func(c *coretest.Config) { c.Role = core.RoleClient })
	connectAs(t, r, "broker").WantSilence("any client can call itself so")
	require.NoError(t, r.Reload(withAutoLinks()))
}
