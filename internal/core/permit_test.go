package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// staff are users who are named after their rights.
func staff() coretest.Option {
	eu := []string{"orders.eu"}
	return coretest.Users(
		coretest.User{Name: "nobody"},
		coretest.User{Name: "sender", Send: eu},
		coretest.User{Name: "receiver", Receive: eu},
		coretest.User{Name: "everywhere", Send: anyAddress, Receive: anyAddress},
		coretest.User{Name: "reader", Manage: access.ManageRead},
		coretest.User{Name: "writer", Manage: access.ManageWrite},
	)
}

var staffNames = []string{"nobody", "sender", "receiver", "everywhere", "reader", "writer", access.Anonymous}

// sessionOf is [coretest.Router.As] that also takes the client who does not authenticate.
func sessionOf(r *coretest.Router, user string) *coretest.Session {
	if user == access.Anonymous {
		return r.Connect().Begin()
	}
	return r.As(user)
}

// spellingsOf returns ways to write one and the same address.
func spellingsOf(name string) []string {
	return []string{name, "/" + name, "amqp:/" + name, "amqp://orders.eu/" + name, "amqps://host:5671/" + name + "/", name + "."}
}

// A spelling is what a client writes, and whether the pattern "orders.eu" covers it.
type spelling struct {
	written, address string // the second is how others reach it
	covered          bool
}

func everySpelling() (all []spelling) {
	for _, written := range spellingsOf("orders.eu") {
		all = append(all, spelling{written, "orders.eu", true})
	}
	for _, written := range spellingsOf("secret") {
		all = append(all, spelling{written, "secret", false})
	}
	// Each of these is an address of its own.
	for _, name := range []string{"orders/eu", "//orders.eu"} {
		all = append(all, spelling{name, name, true})
	}
	for _, name := range []string{
		"orders//eu", "orders..eu", "Orders.eu", "orders", "orders.eu.secret", "orders.eu/../secret",
		"amqp://orders.eu", "AMQP:/orders.eu", "orders%2Eeu", "//secret",
	} {
		all = append(all, spelling{name, name, false})
	}
	return all
}

// onOneRouterAndTwo tells a story whose parties are at near and far.
func onOneRouterAndTwo(t *testing.T, story func(t *testing.T, near, far *coretest.Router), options ...coretest.Option) {
	t.Helper()
	t.Run("one router", func(t *testing.T) {
		r := coretest.New(t, options...)
		story(t, r, r)
	})
	t.Run("two routers", func(t *testing.T) {
		r, _ := coretest.NewWorld(t).Chain(2, options...)
		story(t, r[0], r[1])
	})
}

func TestSendingNeedsASendPattern(t *testing.T) {
	onOneRouterAndTwo(t, func(_ *testing.T, near, far *coretest.Router) {
		for _, user := range staffNames {
			s := sessionOf(near, user)
			relay := s.Sender("")
			for _, to := range everySpelling() {
				why := fmt.Sprintf("%s sends to %q", user, to.written)
				c := far.As("everywhere").Consumer(to.address).Credit(3)
				far.Converge()
				relayed := relay.SendMessage(coretest.Message{To: to.written, Body: "relayed"}) // while no link here holds the address
				links := []*coretest.Sender{s.Sender(to.written), s.Sender(to.written + "?undelivered=release")}
				if user == "everywhere" || user == "sender" && to.covered {
					c.WantMessage(why, "relayed").Accept()
					for _, l := range links {
						l.Send("direct")
						c.WantMessage(why, "direct").Accept()
						l.Detach()
					}
				} else {
					relayed.WantRejected(why, wire.UnauthorizedAccess)
					relay.SendMessage(coretest.Message{To: to.written, Presettled: true})
					for _, l := range links {
						l.WantRefused(why, wire.UnauthorizedAccess)
					}
					c.WantIdle(why)
				}
				c.Peer.HangUp()
			}
			relay.WantAttached("it outlives its refusals")
			wantRoundTrip(s, "so does the session")
		}
	}, staff())
}

func TestReceivingNeedsAReceivePattern(t *testing.T) {
	for way, options := range map[string]struct {
		query string
		link  []coretest.LinkOption
	}{
		"consumer":            {},
		"named":               {query: "?name=orders.eu"},
		"group":               {query: "?group=orders.eu"},
		"tap":                 {query: "?tap=true"},
		"tap, by property":    {link: []coretest.LinkOption{textOption("tap", "true")}},
		"member":              {query: "?queue=q"},
		"member, by priority": {query: "?queue=q", link: []coretest.LinkOption{coretest.Property("priority", wire.AppendInt(nil, 9))}},
	} {
		t.Run(way, func(t *testing.T) {
			r := coretest.New(t, staff(), everywhere(func(rule *core.Rule) { rule.Linger = 0 }))
			others := r.As("everywhere")
			for _, user := range staffNames {
				s := sessionOf(r, user)
				for _, from := range everySpelling() {
					why := fmt.Sprintf("%s receives from %q", user, from.written)
					c := s.Consumer(from.written+options.query, options.link...)
					if user == "everywhere" || user == "receiver" && from.covered {
						wantToReceive(c, others, from.address, why)
					} else {
						c.WantRefused(why, wire.UnauthorizedAccess)
						require.Zero(t, r.Info().Addresses, "a refusal leaves nothing behind")
					}
					c.Detach()
					r.Sleep(time.Second)
				}
				wantRoundTrip(s, "the session outlives its refusals")
				s.Peer.HangUp()
			}
		})
	}
}

// wantToReceive has others send a message, and consume it too, in case c is a tap.
func wantToReceive(c *coretest.Consumer, others *coretest.Session, address, why string) {
	c.WantAttached(why)
	c.Credit(1)
	consumer, sender := others.Consumer(address).Credit(1), others.Sender(address)
	sender.Send("one")
	consumer.WantMessage(why, "one").Accept()
	if m := c.WantMessage(why, "one"); !m.Presettled {
		m.Accept()
	}
	consumer.Detach()
	sender.Detach()
}

func TestRefusalLeavesNoAddressOrQueue(t *testing.T) {
	onOneRouterAndTwo(t, func(t *testing.T, near, far *coretest.Router) {
		s := near.As("nobody")
		relay := s.Sender("")
		for _, name := range []string{"absent", jobs} {
			relay.SendMessage(coretest.Message{To: name}).WantRejected("it may send nowhere", wire.UnauthorizedAccess)
			s.Sender(name).WantRefused("it may send nowhere", wire.UnauthorizedAccess)
			s.Consumer(name).WantRefused("it may receive nothing", wire.UnauthorizedAccess)
		}
		assert.Zero(t, near.Info().Addresses+far.Info().Addresses+near.Ledger.Len())

		near.As("everywhere").Sender("").SendMessage(coretest.Message{To: jobs}).WantAccepted("it is stored")
		relay.SendMessage(coretest.Message{To: jobs}).WantRejected("the queue exists now", wire.UnauthorizedAccess)
		assert.Equal(t, 1, near.Ledger.Len())
	}, staff(), storedQueue())
}

func TestPlaceholderIsTheUsersNameAsOneWord(t *testing.T) {
	own := []string{"inbox.{user}.#"}
	var users []coretest.User
	for _, name := range []string{"ann", "ann.x", "#", "*", access.Anonymous} {
		users = append(users, coretest.User{Name: name, Send: own, Receive: own})
	}
	r := coretest.New(t, coretest.Users(users...))
	for _, u := range users {
		s := sessionOf(r, u.Name)
		for address, owner := range map[string]string{"inbox.ann.x": "ann", "inbox/anonymous": access.Anonymous, "inbox.anna": "", "inbox.{user}": ""} {
			for _, l := range []*coretest.Link{s.Sender(address).Link, s.Consumer(address).Link} {
				if why := u.Name + " uses " + address; u.Name == owner {
					l.WantAttached(why)
				} else {
					l.WantRefused(why, wire.UnauthorizedAccess)
				}
			}
		}
	}
}

func TestAnyoneMaySendToADynamicSourceAndOnlyItsCreatorReceive(t *testing.T) {
	onOneRouterAndTwo(t, func(_ *testing.T, near, far *coretest.Router) {
		creator := far.As("nobody")
		c := creator.Consumer("", coretest.Dynamic()).Credit(plenty)
		for _, written := range spellingsOf(c.Address()) {
			for _, user := range staffNames {
				s := sessionOf(near, user)
				s.Sender(written).Send("direct")
				s.Sender("").SendMessage(coretest.Message{To: written, Body: "relayed"})
				acceptEach(c.WantMessages(user+" knows the address", "direct", "relayed"))
				for _, query := range []string{"", "?tap=true", "?group=g", "?queue=q"} {
					s.Consumer(written+query).WantRefused("it is another connection, whatever its user", wire.UnauthorizedAccess)
				}
			}
			creator.Peer.Begin().Consumer(written + "?tap=true").WantAttached("it is the creator's connection")
		}
		alike := near.As("everywhere").Consumer(strings.ReplaceAll(c.Address(), "/", ".")).Credit(1)
		near.As("nobody").Sender(c.Address()).Send("private")
		alike.WantIdle("other separators make another address")
	}, staff())
}

func TestDynamicTargetIsForItsCreatorAndThoseWithAPattern(t *testing.T) {
	onOneRouterAndTwo(t, func(_ *testing.T, near, far *coretest.Router) {
		creator := far.As("nobody")
		target := creator.Sender("", coretest.Dynamic())
		far.Converge()
		for _, written := range spellingsOf(target.Address()) {
			for _, user := range []string{"nobody", "receiver", "writer"} {
				near.As(user).Consumer(written).WantRefused(user+" has no pattern for it", wire.UnauthorizedAccess)
			}
		}
		own, others := creator.Consumer(target.Address()).Credit(2), near.As("everywhere").Consumer(target.Address()).Credit(2)
		far.Converge()
		target.Send("one")
		near.As("nobody").Sender(target.Address()).Send("two")
		own.WantMessages("it made the address", "one", "two")
		others.WantMessages("its pattern matches", "one", "two")
	}, staff())
}

func TestAnyoneMayUseQueueControlOnItsOwnTasksOnly(t *testing.T) {
	r := coretest.New(t, staff())
	member := r.As("receiver").Consumer("orders.eu?queue=q").Credit(2)
	sender := r.As("sender").Sender("orders.eu")
	sender.Send("one")
	task := member.WantAny("it is the only member")
	start := coretest.Message{ApplicationProperties: map[string]any{"action": "start", "task": taskIDOf(task)}}
	for _, written := range spellingsOf(core.ControlAddress) {
		start.To = written
		for _, link := range []string{written, ""} {
			member.Session.Sender(link).SendMessage(start).WantAccepted("it needs no send pattern")
			r.As("receiver").Sender(link).SendMessage(start).WantRejected("another connection holds the task", wire.NotFound)
		}
		r.As("everywhere").Consumer(written+"?tap=true").WantRefused("nobody may listen in", wire.NotAllowed)
	}
	r.As("writer").Sender(core.ControlAddress).SendMessage(coretest.Message{ApplicationProperties: map[string]any{"action": "leave"}})
	task.Accept()
	sender.Send("two")
	member.WantMessage("another's leave is not its own", "two")
}

func mayManage(user string) bool { return user == "reader" || user == "writer" }

func TestEventsNeedTheRightToRead(t *testing.T) {
	r := coretest.New(t, staff())
	for _, user := range staffNames {
		s := sessionOf(r, user)
		for _, written := range spellingsOf(core.EventsAddress) {
			for _, query := range []string{"", "?tap=true", "?group=g"} {
				if c := s.Consumer(written + query); mayManage(user) {
					c.WantAttached(user + " may read")
				} else {
					c.WantRefused(user+" may not read, whatever its patterns", wire.UnauthorizedAccess)
				}
			}
			s.Sender(written).WantRefused("only routers send events", wire.NotAllowed)
			s.Sender("").SendMessage(coretest.Message{To: written}).WantRejected("only routers send events", wire.NotAllowed)
		}
	}
}

func TestEdgesClientsGetNoOtherRoutersEvents(t *testing.T) {
	w := coretest.NewWorld(t)
	interiors, _ := w.Chain(2)
	edge, otherEdge := w.NewRouter(coretest.Edge()), w.NewRouter(coretest.Edge())
	w.Join(edge, interiors[0])
	w.Join(otherEdge, interiors[1])
	atEdge := []*coretest.Consumer{edge.Consumer("$events").Credit(plenty), edge.Consumer("$events?tap=true").Credit(plenty)}
	atInterior := interiors[0].Consumer("$events").Credit(plenty)
	w.Converge()
	for i, r := range append(interiors, otherEdge) {
		r.Consumer(fmt.Sprintf("jobs%d?queue=q", i))
	}
	w.Converge()
	require.Len(t, takeEvents(t, atInterior, "scheduler-changed"), 3, "each queue has got a scheduler")
	for _, c := range atEdge {
		for _, m := range c.Take() {
			assert.Contains(t, m.Body(), `"router":"R3"`, "an edge cannot manage others")
		}
	}
}

// wantRequest expects one from the user, and accepts it.
func wantRequest(t *testing.T, r *coretest.Router, user string) {
	t.Helper()
	r.Do(func(c *core.Core, now time.Time) {
		request, ok := c.NextRequest()
		require.True(t, ok, "%s should have a request from %s", r.Config.ID, user)
		require.Equal(t, core.Requester{User: user}, request.From)
		c.Answer(request, "", nil, now)
	})
}

func TestManagementNeedsTheRightToRead(t *testing.T) {
	r := coretest.New(t, staff())
	for _, user := range staffNames {
		s := sessionOf(r, user)
		for _, name := range []string{"$management", "_local/$management", "_topo/0/R1/$management"} {
			for _, written := range spellingsOf(name) {
				why := user + " sends to " + written
				relayed, link := s.Sender("").SendMessage(coretest.Message{To: written}), s.Sender(written+"?undelivered=release")
				if mayManage(user) {
					direct := link.Send("request")
					wantRequest(t, r, user)
					wantRequest(t, r, user)
					wantAllAccepted([]*coretest.Sent{relayed, direct}, why)
				} else {
					relayed.WantRejected(why, wire.UnauthorizedAccess)
					link.WantRefused(why, wire.UnauthorizedAccess)
				}
				s.Consumer(written+"?tap=true").WantRefused("nobody may listen in", wire.NotAllowed)
			}
		}
	}
	relay := r.As("everywhere").Sender("")
	for _, alike := range []string{"$Management", "//$management", "_local.$management", "_local//$management", "_topo.0.R1.$management", "_topo/0/r1/$management"} {
		relay.SendMessage(coretest.Message{To: alike}).WantRejected(alike+" is another address", "signalbox:undelivered")
	}
	assert.False(t, r.Core.HasRequest())
}

func TestRouterThatIsAskedDecidesByItsOwnUsers(t *testing.T) {
	w := coretest.NewWorld(t)
	near, transit := w.NewRouter(coretest.Interior(), staff()), w.NewRouter(coretest.Interior())
	far := w.NewRouter(coretest.Interior(), coretest.Users(
		coretest.User{Name: "nobody", Manage: access.ManageRead}, coretest.User{Name: "writer", Send: anyAddress}))
	w.Join(near, transit)
	w.Join(transit, far)
	w.Converge()
	for _, user := range staffNames {
		s := sessionOf(near, user)
		for _, written := range spellingsOf("_topo/0/R3/$management") {
			for _, link := range []string{written, ""} {
				sent := s.Sender(link).SendMessage(coretest.Message{To: written})
				if user == "nobody" {
					wantRequest(t, far, user)
					sent.WantAccepted("it may read there")
				} else {
					assert.Contains(t, sent.WantRejected(user+" may not read there", wire.UnauthorizedAccess).Description, `"R3"`)
				}
			}
			s.Consumer(written).WantRefused("nobody may take its requests", wire.NotAllowed)
		}
	}
	transit.Sender("_topo/0/R3/$management").SendMessage(coretest.Message{UserID: "nobody"}).
		WantRejected("a user-id that nobody has checked gives no right", wire.UnauthorizedAccess)
	assert.False(t, far.Core.HasRequest())
}

func TestEdgesClientsCannotManageOthersWhoeverTheyAre(t *testing.T) {
	w := coretest.NewWorld(t)
	interiors, _ := w.Chain(2, staff())
	edge := w.NewRouter(coretest.Edge(), staff())
	w.Join(edge, interiors[0])
	w.Converge()
	for _, id := range []string{"R1", "R2"} {
		edge.As("writer").Sender("_topo/0/"+id+"/$management").Send("request").WantRejected("it comes from an edge", wire.UnauthorizedAccess)
	}
	interiors[1].As("writer").Sender("_topo/0/R3/$management").Send("request")
	wantRequest(t, edge, "writer")
}
