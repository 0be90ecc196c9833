package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func routesFor(prefix string, edits ...func(*core.LinkRoute)) []core.LinkRoute {
	out := core.LinkRoute{Peering: core.Peering{Container: "broker"}, Match: prefix, IsPrefix: true}
	for _, edit := range edits {
		edit(&out)
	}
	in := out
	in.Inbound = true
	return []core.LinkRoute{in, out}
}

// brokerRoutes lead the prefix "q" and transactions to the container "broker".
func brokerRoutes() coretest.Option {
	return coretest.LinkRoutes(append(routesFor("q"), routesFor(core.CoordinatorAddress)[0])...)
}

// A routedWorld has a broker at its far router, and clients at its near one.
type routedWorld struct {
	*coretest.World
	near, far *coretest.Router
	broker    *coretest.Container
}

// onEveryPath runs a story within one router, across three, and from edge to edge. Only the far router has routes.
func onEveryPath(t *testing.T, story func(*testing.T, *routedWorld), options ...coretest.Option) {
	t.Helper()
	paths := map[string][]coretest.Option{
		"one router": nil,
		"mesh":       {coretest.Interior(), coretest.Interior(), coretest.Interior()},
		"edges":      {coretest.Edge(), coretest.Interior(), coretest.Edge()},
	}
	for name, roles := range paths {
		t.Run(name, func(t *testing.T) { story(t, newRoutedWorld(t, roles, options...)) })
	}
}

func newRoutedWorld(t coretest.T, roles []coretest.Option, options ...coretest.Option) *routedWorld {
	w := &routedWorld{World: coretest.NewWorld(t)}
	if roles == nil {
		w.far = w.NewRouter(append([]coretest.Option{brokerRoutes()}, options...)...)
		w.near = w.far
	} else {
		w.near = w.NewRouter(append([]coretest.Option{roles[0]}, options...)...)
		w.near.Config.LinkRoutes = nil
		w.near.Restart()
		middle := w.NewRouter(roles[1])
		w.far = w.NewRouter(append([]coretest.Option{roles[2], brokerRoutes()}, options...)...)
		w.Join(w.near, middle)
		w.Join(w.far, middle)
	}
	w.broker = w.far.Container("broker")
	w.Converge()
	return w
}

func (w *routedWorld) session(edits ...func(*wire.Begin)) *coretest.Session {
	return w.near.Connect().Begin(edits...).Routed()
}

// sender returns both ends of a link on which a client sends.
func (w *routedWorld) sender(s *coretest.Session, address string, options ...coretest.LinkOption) (*coretest.Sender, *coretest.Consumer) {
	client := s.Sender(address, options...)
	return client, w.broker.WantOffer("a route matches").Consume()
}

func (w *routedWorld) consumer(s *coretest.Session, address string, options ...coretest.LinkOption) (*coretest.Consumer, *coretest.Sender) {
	client := s.Consumer(address, options...)
	return client, w.broker.WantOffer("a route matches").Supply()
}

var txn = []byte("txn")

func toCoordinator(a *wire.Attach, _ *wire.Terminus) {
	a.Target = wire.Value(coretest.Composite(wire.CodeCoordinator, wire.AppendSymbol(nil, "amqp:local-transactions")))
}

// lastingSource asks for a source that outlasts its link.
func lastingSource(a *wire.Attach, node *wire.Terminus) {
	a.Source = wire.Value(coretest.Composite(wire.CodeSource, wire.AppendString(nil, node.Address), wire.AppendUint(nil, 2), wire.AppendSymbol(nil, "never")))
}

func dynamicBy(address string) coretest.LinkOption {
	return func(a *wire.Attach, _ *wire.Terminus) {
		b, start := wire.BeginMap(nil)
		properties := wire.EndCompound(wire.AppendString(wire.AppendSymbol(b, "signalbox:route"), address), start)
		a.Source = wire.Value(coretest.Composite(wire.CodeSource, wire.AppendString(nil, "secret"), nil, nil, nil, wire.AppendBool(nil, true), properties))
	}
}

func TestRoutedAttachIsAnsweredByTheContainer(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		s := w.near.Connect(func(o *wire.Open) { o.ContainerID = "app" }).Begin().Routed()
		client := s.Consumer("q.a?browse", coretest.LinkName("l"), lastingSource,
			coretest.SettleModes(wire.SendUnsettled, wire.SettleSecond), coretest.Property("priority", wire.AppendInt(nil, 7))).Credit(3)
		require.Nil(t, client.Reply, "only the container can answer")

		offer := w.broker.WantOffer("the route matches")
		want := *client.Request
		want.Name, want.MaxMessageSize = "l@app", 16<<20
		assert.Equal(t, &want, offer.Reply, "all that the client said")

		answer := wire.Readdress(want.Source, "q.b")
		sender := offer.Supply(func(a *wire.Attach) { a.Source = answer })
		assert.Equal(t, answer, client.Reply.Source)
		assert.Equal(t, wire.SendUnsettled, client.Reply.SenderSettleMode)
		sender.WantCredit("the client gave it before the answer", 3)
	})
}

func TestRoutedRefusalCarriesTheContainersError(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		client := w.session().Sender("q.a")
		offer := w.broker.WantOffer("the route matches")
		offer.Refuse(wire.Errorf(wire.NotFound, "no such queue"))
		assert.Equal(t, "no such queue", client.WantRefused("the container refused", wire.NotFound).Description)
		offer.WantDetached("its detach is answered", "")
		offer.Session.WantEnded("the session has no other link", "")
	})
}

func TestRoutedMessagesKeepTagsStatesAndSettlement(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		client, broker := w.sender(w.session(), "q.a")
		client.WantCredit("the container has given none", 0)
		broker.Credit(1000)
		client.WantCredit("it is the container's", 1000)

		message := coretest.Message{Body: "one", Size: 300_000, Format: 7}
		frames := client.Frames(message, 100_000)
		frames[0].Tag, frames[0].Body.(*wire.Transfer).State = []byte("tag"), inTransaction(txn)
		client.Peer.WriteFrames(frames...)
		sent, got := client.Latest(), broker.WantAny("it has credit")
		assert.Equal(t, message.Bytes(), got.Bytes)
		assert.Equal(t, []any{"tag", uint32(7), inTransaction(txn)}, []any{got.Tag, got.Format, got.State})
		sent.WantUpdates("the router has no say")

		outcome := inTransaction(txn)
		got.Give(coretest.Says(outcome))
		sent.WantUpdates("the container's state, unsettled", coretest.Says(outcome))
		sent.Give(coretest.Settles(nil))
		got.WantUpdates("the client settled first", coretest.Settles(nil))

		client.SendMessage(coretest.Message{Body: "two", Presettled: true})
		assert.True(t, broker.WantMessage("it has credit", "two").Presettled)
	})
}

func TestRoutedDrainIsAnsweredByTheSender(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		client, broker := w.consumer(w.session(), "q.a")
		client.Drain(5)
		require.True(t, broker.Draining())
		broker.Send("one")
		assert.Equal(t, 4, client.CreditLeft(), "the container has not answered")
		broker.GiveUpCredit()
		client.WantMessages("it came before the answer", "one")
		assert.Zero(t, client.CreditLeft())

		client.Drain(1 << 30)
		assert.Less(t, broker.Credit(), 1<<20, "no more than memory could hold")
		broker.GiveUpCredit()
		assert.Zero(t, client.CreditLeft(), "the container has nothing for the rest either")

		client.Credit(2)
		broker.WantCredit("the drains have left nothing behind", 2)
		assert.False(t, broker.Draining())
		client.Session.Write(client.Flow(0))
		broker.WantCredit("the client has taken it back", 0)
	})
}

func TestRoutedDetachIsAnsweredByTheOtherParty(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		client, broker := w.sender(w.session(), "q.a")
		broker.Credit(1)
		sent := client.Send("one")
		client.Session.Write(&wire.Detach{Handle: client.Handle()})
		broker.WantDetached("the client has", "")
		assert.False(t, broker.Closed || client.Ended, "it is not closed, and only the container can answer")

		broker.WantMessage("it came before the detach", "one").Accept()
		broker.Session.Write(&wire.Detach{Handle: broker.Handle(), Closed: true, Error: wire.Errorf(wire.NotAllowed, "no")})
		sent.WantUpdates("the outcome came before the answer", coretest.Settles(wire.Accepted))
		client.WantDetached("the container's answer", wire.NotAllowed)
		assert.True(t, client.Closed)
	})
}

func TestRoutedClientNeedNotWaitForASilentContainer(t *testing.T) {
	onEveryPath(t, func(_ *testing.T, w *routedWorld) {
		client := w.session().Sender("q.a")
		client.Detach()
		client.WantRefused("it gave up", "")
		w.broker.WantOffer("the route matches").WantDetached("the client gave up", "")
	})
}

func TestRoutedMessageThatIsCutShortIsAborted(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		s := w.session()
		client, broker := w.consumer(s, "q.a")
		client.Credit(5)
		ordinary := s.Consumer("plain").Credit(1)
		broker.Peer.WriteFrames(broker.Frames(coretest.Message{Size: 1000}, 100)[0])
		w.near.Sender("plain").SendMessage(coretest.Message{Body: "other", Presettled: true})
		ordinary.WantIdle("not every client can take interleaved messages")

		broker.Abort()
		assert.Equal(t, 1, client.Aborted)
		ordinary.WantMessage("the session is free again", "other")

		broker.Peer.WriteFrames(broker.Frames(coretest.Message{Size: 1000}, 100)[0])
		w.broker.HangUp()
		assert.Equal(t, 2, client.Aborted)
		client.WantDetached("the container has gone", wire.DetachForced)
	})
}

func TestRoutedMessagesThatCouldHarmTheContainerAreRejected(t *testing.T) {
	onEveryPath(t, func(_ *testing.T, w *routedWorld) {
		client, broker := w.sender(w.near.Connect().Begin(), "q.a")
		broker.Credit(1)
		client.SendMessage(coretest.Message{Raw: []byte{}}).WantRejected("it is empty", wire.DecodeError)
		frames := client.Frames(coretest.Message{Body: "one"}, 1000)
		frames[0].Tag = []byte(strings.Repeat("x", 33))
		client.Peer.WriteFrames(frames...)
		client.Latest().WantRejected("its tag is too long", wire.InvalidField)
		broker.WantIdle("neither has passed")
		client.WantCredit("neither has used the container's", 1)
	})
}

func TestLostClientLeavesMessagesAndSubscriptionsWithTheContainer(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		s := w.session()
		client, durable := w.consumer(s, "q.a", lastingSource)
		_, passing := w.consumer(s, "q.b")
		client.Credit(3)
		settled, held := durable.Send("one"), durable.Send("two")
		w.broker.WriteFrames(durable.Frames(coretest.Message{Size: 1000}, 100)[0])
		w.Batch(func() {
			client.WantAny("it has credit").Accept()
			s.Peer.HangUp()
		})
		settled.WantUpdates("the client said so before it went", coretest.Settles(wire.Accepted))
		held.WantUpdates("only the client could have settled it")
		durable.Latest().WantUpdates("a rejection would have it discarded")
		durable.WantDetached("the client has gone", wire.DetachForced)
		passing.WantDetached("likewise", wire.DetachForced)
		assert.Equal(t, []bool{false, true}, []bool{durable.Closed, passing.Closed}, "closing would end a subscription")
	})
}

func TestContainerThatEndsASessionEndsOnlyItsLinks(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		s := w.session()
		first, firstFar := w.sender(s, "q.a")
		other, otherFar := w.sender(w.session(), "q.a")
		require.NotSame(t, firstFar.Session, otherFar.Session, "each client session has its own")

		var second *coretest.Sender
		w.Batch(func() {
			firstFar.Session.Write(&wire.End{Error: wire.Errorf(wire.InternalError, "disk")})
			second = s.Sender("q.a")
		})
		first.WantDetached("the session's error is passed on", wire.InternalError)
		w.broker.WantOffer("a new session is begun").Consume()
		second.WantAttached("it is on the new session")
		other.WantAttached("it had a session of its own")
	})
}

func TestDischargeCannotOvertakeItsTransactionsWork(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		w.broker.Window = 0
		s := w.session()
		control, coordinator := w.sender(s, "", toCoordinator)
		sender, queue := w.sender(s, "q.in")
		consumer, source := w.consumer(s, "q.out")
		require.Equal(t, control.Request.Target, coordinator.Reply.Target)
		require.Same(t, coordinator.Session, queue.Session, "a broker may tie a transaction to a session")
		coordinator.Credit(1)
		queue.Credit(1)

		sender.Send("work")
		consumer.Credit(1)
		taken := source.Send("taken") // credit does not wait behind the message
		consumer.WantAny("it has credit").Give(coretest.Settles(inTransaction(txn)))
		control.Send("discharge")
		taken.WantUpdates("nor does an outcome", coretest.Settles(inTransaction(txn)))

		queue.Session.OpenWindow(1)
		queue.WantMessage("it came first", "work")
		coordinator.WantIdle("the window is used up")
		queue.Session.OpenWindow(1)
		coordinator.WantMessage("now it is its turn", "discharge")
	})
}

func TestRoutedLinksTakeContainersInTurnUnlessTheyMayTransact(t *testing.T) {
	spread := func(options ...coretest.Option) []int {
		w := newRoutedWorld(t, nil, options...)
		second := w.far.Container("broker")
		p := w.near.Connect()
		for range 4 {
			p.Begin().Routed().Sender("q.a")
		}
		return []int{len(w.broker.TakeOffers()), len(second.TakeOffers())}
	}
	assert.Equal(t, []int{2, 2}, spread(coretest.LinkRoutes(routesFor("q")...)))
	assert.Equal(t, []int{4, 0}, spread())
}

func TestRoutedLinkPrefersTheNearestContainer(t *testing.T) {
	w := coretest.NewWorld(t)
	routers, _ := w.Chain(3, coretest.LinkRoutes(routesFor("q")...))
	brokers := []*coretest.Container{routers[0].Container("broker"), routers[1].Container("broker"), routers[2].Container("broker")}
	for _, nearest := range brokers {
		w.Converge()
		routers[0].Connect().Begin().Routed().Sender("q")
		routers[0].Connect().Begin().Routed().Sender("q")
		assert.Len(t, nearest.TakeOffers(), 2)
		nearest.HangUp()
	}
	w.Converge()
	routers[0].Sender("q").WantRefused("the route leads nowhere", wire.NotFound)
	routers[0].Sender("qq").WantAttached("it is an ordinary address")
	routers[0].Sender("", toCoordinator).WantRefused("no route leads to a coordinator", wire.NotImplemented)
}

func TestExternalPrefixesAreUndoneInTheAnswer(t *testing.T) {
	routes := routesFor("q", func(r *core.LinkRoute) { r.RemovePrefix, r.AddPrefix = "q.", "/queues/" })
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		client, broker := w.sender(w.session(), "q.a")
		assert.Equal(t, []string{"q.a", "/queues/a"}, []string{client.Address(), (&coretest.Offer{Link: broker.Link}).Asked().Address})

		dynamic := w.session().Consumer("", dynamicBy("q.replies"))
		offer := w.broker.WantOffer("its property chooses the route")
		assert.Empty(t, offer.Asked().Address, "no route covers the one that the client slipped in")
		offer.Supply(func(a *wire.Attach) { a.Source = wire.Readdress(a.Source, "/queues/tmp") })
		assert.Equal(t, "q.tmp", dynamic.Address(), "others reach it by the same route")
	}, coretest.LinkRoutes(routes...))
}

func TestRemovingAPrefixNeverMakesALinkAnonymous(t *testing.T) {
	w := newRoutedWorld(t, nil, coretest.LinkRoutes(routesFor("q", func(r *core.LinkRoute) { r.RemovePrefix = "q." })...))
	for address, want := range map[string]string{"q.": "q.", "q.?x=1": "q.?x=1", "/q.": "q.", "q.a?x=1": "a?x=1"} {
		client, broker := w.sender(w.session(), address)
		assert.Equal(t, want, (&coretest.Offer{Link: broker.Link}).Asked().Address)
		assert.Equal(t, address, client.Address())
	}
}

func TestRoutedLinksOfATenantCarryItsName(t *testing.T) {
	w := newRoutedWorld(t, nil, coretest.LinkRoutes(routesFor("acme/q")...))
	w.near.Config.MultiTenant = true
	client := w.near.Connect(func(o *wire.Open) { o.Hostname = "acme" }).Begin().Routed().Sender("/q.a")
	offer := w.broker.WantOffer("the route matches the full name")
	assert.Equal(t, "acme/q.a", offer.Asked().Address)
	offer.Consume()
	assert.Equal(t, "/q.a", client.Address())
}

func TestRoutedLinkNamesStayApartAtTheContainer(t *testing.T) {
	w := newRoutedWorld(t, nil)
	attach := func(options ...coretest.LinkOption) *coretest.Consumer {
		s := w.near.Connect(func(o *wire.Open) { o.ContainerID = "app" }).Begin().Routed()
		return s.Consumer("q.a", append(options, coretest.LinkName("l"))...)
	}
	attach()
	attach()
	assert.NotEqual(t, w.broker.WantOffer("the first").Reply.Name, w.broker.WantOffer("the second").Reply.Name)
	attach(lastingSource).WantRefused("under another name it would be another subscription", wire.ResourceLocked)
}

func TestRouteMayRefuseResumableLinks(t *testing.T) {
	routes := routesFor("q", func(r *core.LinkRoute) { r.RefusesResumable = true })
	onEveryPath(t, func(_ *testing.T, w *routedWorld) {
		w.session().Consumer("q.a", lastingSource).WantRefused("it would outlast its connection", wire.NotAllowed)
		client, _ := w.consumer(w.session(), "q.a")
		client.WantAttached("it would not")
	}, coretest.LinkRoutes(routes...))
}

func TestRoutedSessionsAreSharedOnceChannelsRunOut(t *testing.T) {
	w := newRoutedWorld(t, nil)
	w.broker.HangUp()
	w.broker = w.far.Container("broker", func(o *wire.Open) { o.ChannelMax = 5 })
	sessions := map[*coretest.Session]int{}
	for i := range 10 {
		client, broker := w.sender(w.session(), "q.a")
		broker.Credit(1)
		client.Send(fmt.Sprint(i))
		broker.WantMessage("it has a link of its own", fmt.Sprint(i))
		sessions[broker.Session]++
	}
	assert.Len(t, sessions, 2, "four channels are left for others")
}

func TestRoutedLinksNeedRightsAndTheirOwnUserID(t *testing.T) {
	users := func(send ...string) coretest.Option {
		return coretest.Users(coretest.User{Name: "ann", Send: send}, coretest.User{Name: "anonymous"})
	}
	w := newRoutedWorld(t, nil, users("q.a"))
	s := w.near.As("ann").Routed()
	s.Sender("q.b").WantRefused("the user may not send there", wire.UnauthorizedAccess)
	s.Sender("", toCoordinator).WantRefused("nor to the coordinator", wire.UnauthorizedAccess)

	client, broker := w.sender(s, "q.a")
	broker.Credit(10)
	for _, size := range []int{10, 300_000} {
		forged := client.SendMessage(coretest.Message{UserID: "bob", Size: size}).TakeUpdates()
		require.Len(t, forged, 1)
		assert.Equal(t, wire.UnauthorizedAccess, forged[0].State.Error.Condition)
		client.SendMessage(coretest.Message{Body: "own", UserID: "ann", Size: size})
		broker.WantMessages("only the user's own is completed", "own")
	}

	require.NoError(t, w.near.Reload(users()))
	client.WantDetached("the right has gone", wire.UnauthorizedAccess)
	broker.WantDetached("likewise", wire.UnauthorizedAccess)
}

func TestReloadChangesRoutesForNewLinksOnly(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		old, _ := w.sender(w.session(), "q.a")
		require.NoError(t, w.far.Reload(coretest.LinkRoutes(routesFor("r")...)))
		w.Converge()
		old.WantAttached("it was routed before")
		w.near.Sender("q.a").WantAttached("it is an ordinary address now")
		client, _ := w.sender(w.session(), "r.a")
		client.WantAttached("the new route applies")
	})
}

func TestConnectionRouteEndsWithItsConnection(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		pattern := core.RoutePattern{Text: "own.*", In: true}
		w.far.Do(func(c *core.Core, now time.Time) {
			var id int64
			for _, conn := range c.Connections(core.Page{Limit: 10}, nil) {
				if conn.Container == "broker" {
					id = conn.ID
				}
			}
			route := core.ConnectionRoute{Name: "mine", Pattern: pattern.Text, Inbound: true}
			added, err := c.AddConnectionRoute(id, route, now)
			require.NoError(t, err)
			assert.Equal(t, []core.ConnectionRoute{added}, c.ConnectionRoutes(id))
			_, err = c.AddConnectionRoute(id, route, now)
			assert.ErrorContains(t, err, `named "mine" already`)
			_, err = c.AddConnectionRoute(0, route, now)
			assert.ErrorIs(t, err, core.ErrNoConnection)
		})
		w.Converge()
		client, _ := w.sender(w.session(), "own.a")
		client.WantAttached("the route leads to the connection")

		w.broker.HangUp()
		w.Converge()
		w.near.Do(func(c *core.Core, _ time.Time) {
			_, known := c.RoutePresence(pattern)
			assert.False(t, known)
		})
	})
}

func TestBothHalvesOfARoutedLinkAreListed(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		client, broker := w.sender(w.session(), "q.a")
		broker.Credit(2)
		client.Send("one")
		client.Send("two")
		broker.WantAny("it has credit").Accept()
		w.near.Do(func(c *core.Core, _ time.Time) {
			links := c.Links(core.Page{Limit: 10}, nil)
			require.Len(t, links, 2)
			in, out := links[0], links[1]
			assert.Equal(t, []any{core.RoleSender, "q.a", out.ID, 1, core.Counts{In: 2, Accepted: 1}}, []any{in.Role, in.Address, in.Peer, in.Unsettled, in.Counts})
			assert.Equal(t, []any{core.RoleConsumer, "q.a", in.ID, 1, core.Counts{Out: 2, Accepted: 1}}, []any{out.Role, out.Address, out.Peer, out.Unsettled, out.Counts})
		})
	})
}
