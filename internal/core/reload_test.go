package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// reloadWith gives a router other rules, which it must take.
func reloadWith(t *testing.T, r *coretest.Router, options ...coretest.Option) {
	t.Helper()
	require.NoError(t, r.Reload(options...))
}

func forbidding(words ...string) coretest.Option {
	return everywhere(func(r *core.Rule) { r.ForbiddenOptions = linkopt.SetOf(words...) })
}

func TestReloadChangesTheModeOfAttachedSenders(t *testing.T) {
	fromNearAndFar(t, func(t *testing.T, origin, host *coretest.Router) {
		first, second := host.Consumer("orders?name=a").Credit(plenty), host.Consumer("orders?name=b").Credit(plenty)
		named, anonymous := origin.Sender("orders"), origin.Sender("")
		before := named.Send("1")

		reloadWith(t, origin, withBias(fanout.Sorted))
		named.Send("2")
		anonymous.SendMessage(coretest.Message{Body: "3", To: "orders"})
		acceptEach(first.WantMessages("it is the first in order", "1", "2", "3"))
		before.WantUnsettled("it still has two copies")
		acceptEach(second.WantMessages("the fanout is single now", "1"))
		before.WantAccepted("both accepted")
	})
}

func TestReloadChangesWhatHappensWithoutAConsumer(t *testing.T) {
	r := coretest.New(t)
	s := r.Sender("orders")
	s.WantCredit("there is no consumer", 0)

	reloadWith(t, r, everywhere(failWithoutConsumer))
	s.Send("1").WantRejected("no_consumer is fail", undeliveredCondition)
	reloadWith(t, r, everywhere(func(r *core.Rule) { r.FailWithoutConsumer, r.ReleaseUndelivered = true, true }))
	s.Send("2").WantReleased("undelivered is release")

	reloadWith(t, r, everywhere(func(r *core.Rule) { r.Linger = time.Second }))
	require.True(t, s.Draining(), "no_consumer is wait again")
	r.Consumer("orders").Detach()
	sent := s.Send("3")
	r.Sleep(time.Second - instant)
	sent.WantUnsettled("it lingers")
	r.Sleep(instant)
	sent.WantRejected("the new linger time has passed", undeliveredCondition)
}

func TestReloadLeavesWhatWasDecidedAtAttach(t *testing.T) {
	r := coretest.New(t)
	earlier := r.Consumer(jobs)
	reloadWith(t, r, withQueueAndRule(func(r *core.Rule) { r.StallTimeout = time.Second }))
	member := joinQueue(r)
	r.Sender(jobs).Send("1")
	wantAttempt(t, member, "it has joined the new queue", "1", 1).Accept()
	r.Sleep(time.Minute)
	require.Nil(t, earlier.Credit(1).WantMessage("it has no stall_timeout", "1").Annotation(taskAnnotation), "it is no member")
}

func TestReloadReachesEveryAddressAndLink(t *testing.T) {
	r := coretest.New(t)
	session := r.Connect().Begin()
	var senders []*coretest.Sender
	r.Batch(func() {
		for _, n := range numbers(1, beyondReviewPage) {
			senders = append(senders, session.Sender("orders."+n))
		}
	})
	grouped := r.Consumer("last?group=g")

	reloadWith(t, r, forbidding("tap"))
	require.True(t, r.Core.IsReviewing(), "others get the lock in between")
	reloadWith(t, r, everywhere(func(r *core.Rule) { r.FailWithoutConsumer, r.ForbiddenOptions = true, linkopt.SetOf("group") }))
	meanwhile := r.Consumer(fmt.Sprint("orders.", beyondReviewPage, "?group=g"))
	r.Converge()

	require.False(t, r.Core.IsReviewing())
	for _, s := range senders {
		require.Positive(t, s.Credit(), "the later reload counts, for %s too", s.Address())
	}
	grouped.WantDetached("its option is forbidden", wire.UnauthorizedAccess)
	meanwhile.WantDetached("no link slips in behind the review", wire.UnauthorizedAccess)
}

func TestReloadSendsNothingToThoseItDoesNotConcern(t *testing.T) {
	options := []coretest.Option{orderedQueue(laneCount(4)), coretest.Users(
		coretest.User{Name: "ann", Send: []string{"#"}, Receive: []string{"#"}}, coretest.User{Name: "bob", Receive: []string{"#"}})}
	fromNearAndFar(t, func(t *testing.T, origin, host *coretest.Router) {
		receiving, sending, removed := host.As("ann"), origin.As("ann"), host.As("bob")
		c, member := receiving.Consumer("orders").Credit(1), receiving.Consumer(jobs).Credit(plenty)
		receiving.Consumer("orders?tap=true").Credit(plenty)
		receiving.Consumer("", coretest.Dynamic()).Credit(1)
		sending.Sender("")
		sending.Sender("nobody")
		sent := append(sendEach(sending.Sender("orders"), "1", "2"), sendKeyed(sending.Sender(jobs), "a1", "a2")...)
		takeovers(host)
		receiving.Peer.Watch()
		sending.Peer.Watch()

		for _, r := range []*coretest.Router{origin, host} {
			reloadWith(t, r, orderedQueue(laneCount(4)), coretest.Rule("other", failWithoutConsumer),
				coretest.Users(coretest.User{Name: "ann", Send: []string{"#"}, Receive: []string{"#"}}))
		}
		host.Sleep(takeoverTime)
		removed.Peer.WantClosed("its user is gone", wire.UnauthorizedAccess)
		receiving.Peer.WantSilence("nothing has changed for it")
		sending.Peer.WantSilence("nothing has changed for it")
		require.Empty(t, takeovers(origin, host))
		require.Equal(t, []string{"1", "2", "a1", "a2"}, append(workOff(c.Credit(1)), workOff(member)...))
		wantAllAccepted(sent, "all goes on")
	}, options...)
}

func TestReloadDetachesWhatIsNoLongerPermitted(t *testing.T) {
	r := coretest.New(t, withQueue(), coretest.Users(coretest.User{Name: "ann", Send: []string{"#"}, Receive: []string{"#"}, Manage: access.ManageRead}))
	ann := r.As("ann")
	replies := ann.Consumer("", coretest.Dynamic())
	kept := []*coretest.Link{
		ann.Consumer("kept").Link, ann.Sender("kept").Link, replies.Link, ann.Sender(replies.Address()).Link, ann.Sender(core.ControlAddress).Link,
	}
	lost := []*coretest.Link{
		ann.Consumer("orders").Link, ann.Consumer("orders?tap=true").Link, ann.Consumer(jobs).Link, ann.Sender("orders").Link,
		ann.Consumer(core.EventsAddress).Link, ann.Sender(core.ManagementAddress).Link,
	}
	anonymous := ann.Sender("")
	for _, l := range lost {
		l.WantAttached("it is permitted")
	}

	reloadWith(t, r, withQueue(), coretest.Users(coretest.User{Name: "ann", Send: []string{"kept"}, Receive: []string{"kept"}}))
	for _, l := range kept {
		l.WantAttached("it is still permitted")
	}
	for _, l := range lost {
		l.WantDetached("it is permitted no more", wire.UnauthorizedAccess)
	}
	anonymous.SendMessage(coretest.Message{To: "orders"}).WantRejected("each message is checked", wire.UnauthorizedAccess)
}

func TestFirstUserEndsTheRightsOfAnonymousClients(t *testing.T) {
	r := coretest.New(t)
	kept, lost := r.Consumer("public"), r.Consumer("orders")
	reloadWith(t, r, coretest.Users(coretest.User{Name: "anonymous", Receive: []string{"public"}}))
	kept.WantAttached("the user anonymous may")
	lost.WantDetached("the router is open no more", wire.UnauthorizedAccess)

	reloadWith(t, r, coretest.Users())
	lost.Session.Consumer("orders").WantAttached("it is open again")
}

func TestReloadClosesThoseWhosePasswordIsGone(t *testing.T) {
	ann, bob, eve := coretest.User{Name: "ann", Password: "a"}, coretest.User{Name: "bob", Password: "b"}, coretest.User{Name: "eve", Password: "e"}
	r := coretest.New(t, coretest.Users(ann, bob, eve))
	logIn := func(u coretest.User) *coretest.Peer {
		p := r.Dial()
		p.SendPlain(u.Name, u.Password)
		r.TakeLogins()[0].Check()
		p.Open()
		p.WantOpen("its password is right")
		return p
	}
	same, changed, removed := logIn(ann), logIn(bob), logIn(eve)
	late := r.Dial()
	late.SendPlain(bob.Name, bob.Password)
	underWay := r.TakeLogins()[0]

	bob.Password = "another"
	reloadWith(t, r, coretest.Users(ann, bob))
	same.WantOpen("nothing has changed for it")
	changed.WantClosed("it knew only the former password", wire.UnauthorizedAccess)
	removed.WantClosed("its user is gone", wire.UnauthorizedAccess)
	underWay.Check()
	require.True(t, late.Gone(), "the former password was being checked")
}

func TestReloadEnforcesClientOptions(t *testing.T) {
	r := coretest.New(t)
	kept := []*coretest.Link{r.Consumer("a?name=x").Link, r.Sender("a?undelivered=release").Link, r.Consumer("b?queue=q").Link}
	lost := []*coretest.Link{
		r.Consumer("a?group=g").Link, r.Consumer("a?tap=true").Link, r.Sender("a?lb-mode=sorted").Link, r.Consumer("b?queue=q&weight=9").Link,
	}
	reloadWith(t, r, forbidding("group", "tap", "lb-mode", "sorted", "weight"))
	for _, l := range kept {
		l.WantAttached("its options are allowed")
	}
	for _, l := range lost {
		require.Contains(t, l.WantDetached("an option is forbidden", wire.UnauthorizedAccess).Description, "client_options")
	}
}

func TestConnectionsFollowTheirListener(t *testing.T) {
	secure := core.Arrival{TLS: true}
	for name, tt := range map[string]struct {
		arrival core.Arrival
		edit    coretest.Option
		closed  wire.Condition
	}{
		"unchanged":              {core.Arrival{WebSocket: true}, asIs, ""},
		"removed":                {secure, func(c *coretest.Config) { c.Name = "other" }, wire.ConnectionForced},
		"TLS is needed":          {core.Arrival{}, func(c *coretest.Config) { c.TLS = true }, wire.UnauthorizedAccess},
		"TLS is needed, and had": {secure, func(c *coretest.Config) { c.TLS = true }, ""},
		"no WebSocket":           {core.Arrival{WebSocket: true}, func(c *coretest.Config) { c.WebSocket = false }, wire.ConnectionForced},
		"no WebSocket, nor had":  {secure, func(c *coretest.Config) { c.WebSocket = false }, ""},
		"nobody anonymous":       {secure, coretest.Mechanisms(core.Plain), wire.UnauthorizedAccess},
		"fewer connections":      {secure, func(c *coretest.Config) { c.MaxConnections = 0 }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, func(c *coretest.Config) { c.Name, c.WebSocket = "main", true })
			p := r.Arrive(tt.arrival)
			p.Open()
			if reloadWith(t, r, tt.edit); tt.closed == "" {
				p.WantOpen("it would still be admitted")
			} else {
				p.WantClosed("it would not be admitted now", tt.closed)
			}
		})
	}
}

func TestReloadChangesTheWindowOfAttachedSenders(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(2), func(c *coretest.Config) { c.Name = "main" })
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	reloadWith(t, r, coretest.LinkCapacity(4))
	s.WantCredit("the window has grown", 4)

	reloadWith(t, r, coretest.LinkCapacity(1))
	sendEach(s, numbers(1, 4)...)
	acceptEach(c.WantMessages("credit is never taken back", numbers(1, 4)...))
	s.WantCredit("the window has shrunk", 1)
}
