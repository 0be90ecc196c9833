package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// groupOn returns a group with no limit and no ability, which may use some addresses from anywhere.
func groupOn(t *testing.T, addresses ...string) *policy.Group {
	t.Helper()
	const unlimited = policy.Unlimited
	g := &policy.Group{Name: "staff", MaxConnectionsPerUser: unlimited, MaxConnectionsPerHost: unlimited, MaxSenders: unlimited, MaxReceivers: unlimited}
	require.NoError(t, g.Hosts.Add(policy.AnyHost))
	for _, address := range addresses {
		require.NoError(t, g.Send.AddName(address))
		require.NoError(t, g.Receive.AddName(address))
	}
	return g
}

// vhostOf returns a virtual host that has every user in one group.
func vhostOf(name string, g *policy.Group) *policy.Vhost {
	return &policy.Vhost{Name: name, MaxConnections: policy.Unlimited, ByUser: map[string]*policy.Group{policy.AnyUser: g}}
}

// enforcing has clients that name no known virtual host go to the one called "main".
func enforcing(vhosts ...*policy.Vhost) coretest.Option {
	return func(c *coretest.Config) {
		c.Policy, c.Mechanisms = policy.New(vhosts, "main", false), []core.Mechanism{core.External, core.Anonymous}
	}
}

func atHost(name string) func(*wire.Open) { return func(o *wire.Open) { o.Hostname = name } }

func visit(r *coretest.Router, user, remote, hostname string) *coretest.Peer {
	p := r.Arrive(core.Arrival{TLS: true, CertificateName: user, Remote: remote})
	p.Open(atHost(hostname))
	return p
}

func TestVhostAdmitsByNameUserAndHost(t *testing.T) {
	g := groupOn(t)
	g.Hosts = policy.Hosts{}
	require.NoError(t, g.Hosts.Add("192.0.2.0/28"))
	shop := &policy.Vhost{Name: "shop", MaxConnections: 9, ByUser: map[string]*policy.Group{"ann": g}}
	r := coretest.New(t, enforcing(shop))

	visit(r, "ann", "192.0.2.1:1", "shop").WantOpen("she is in a group that may connect from there")
	for cause, p := range map[string]*coretest.Peer{
		`no virtual host "other"`:         visit(r, "ann", "192.0.2.1:2", "other"),
		`"bob" is in no group`:            visit(r, "bob", "192.0.2.1:3", "shop"),
		"may not connect from 192.0.2.99": visit(r, "ann", "192.0.2.99:4", "shop"),
	} {
		assert.Contains(t, p.WantClosed(cause, wire.ResourceLimitExceeded).Description, cause)
	}
	report := r.Core.PolicyReport(true)
	assert.Equal(t, policy.Counts{ConnectionsApproved: 1, ConnectionsDenied: 3}, report.Counts)
	assert.Equal(t, policy.Counts{ConnectionsApproved: 1, ConnectionsDenied: 2}, report.Vhosts[0].Counts)

	r = coretest.New(t, enforcing(shop), func(c *coretest.Config) { c.Vhost = "shop" })
	visit(r, "ann", "192.0.2.1:1", "other").WantOpen("the listener chooses the virtual host")
}

func TestVhostLimitsConnections(t *testing.T) {
	g := groupOn(t)
	g.MaxConnectionsPerUser, g.MaxConnectionsPerHost = 1, 2
	v := vhostOf("main", g)
	v.MaxConnections = 3
	r := coretest.New(t, enforcing(v))
	wantRefused := func(user, remote, limit string) {
		t.Helper()
		assert.Contains(t, visit(r, user, remote, "").WantClosed(limit, wire.ResourceLimitExceeded).Description, limit)
	}

	first := visit(r, "ann", "192.0.2.1:1", "")
	wantRefused("ann", "192.0.2.2:1", "max_connections_per_user of 1")
	visit(r, "bob", "192.0.2.1:2", "").WantOpen("the host may have two")
	wantRefused("cy", "192.0.2.1:3", "max_connections_per_host of 2")
	visit(r, "cy", "192.0.2.2:2", "").WantOpen("a refusal takes no seat")
	require.NoError(t, r.Reload(enforcing(v)))
	wantRefused("di", "192.0.2.3:1", "max_connections of 3")

	first.Close()
	visit(r, "ann", "192.0.2.1:4", "").WantOpen("she has freed her place under all three limits")
	assert.Len(t, r.Core.PolicyReport(true).Vhosts[0].Seats, 3)
}

func TestGroupLimitsLinks(t *testing.T) {
	g := groupOn(t, "*")
	g.MaxSenders, g.MaxReceivers = 1, 0
	r := coretest.New(t, enforcing(vhostOf("main", g)))
	p := r.Connect()
	first := p.Begin().Sender("a")
	first.WantAttached("it is the first")
	s := p.Begin()
	s.Sender("b").WantRefused("the limit spans sessions", wire.ResourceLimitExceeded)
	s.Consumer("a").WantRefused("0 admits none", wire.ResourceLimitExceeded)
	first.Detach()
	s.Sender("c").WantAttached("neither a detached link counts, nor a refused one")
	assert.Equal(t, policy.Counts{ConnectionsApproved: 1, SendersDenied: 1, ReceiversDenied: 1}, r.Core.PolicyReport(false).Counts)
}

func TestGroupLimitsFramesAndSessions(t *testing.T) {
	g := groupOn(t)
	g.MaxFrameSize, g.MaxSessions = 2048, 1
	r := coretest.New(t, enforcing(vhostOf("main", g)))
	p := r.Connect()
	assert.EqualValues(t, 2048, p.Reply.MaxFrameSize)
	assert.Zero(t, p.Reply.ChannelMax)
	p.Begin().WantActive("it may have one")
	p.Trust()
	p.Write(1, &wire.Begin{})
	p.WantClosed("the channel is above the channel-max", wire.FramingError)
	assert.EqualValues(t, 1, r.Core.PolicyReport(false).SessionsDenied)
}

func TestGroupAddressesHoldForEverySpelling(t *testing.T) {
	g := groupOn(t, "open")
	g.Abilities = policy.AnonymousSenders
	r := coretest.New(t, enforcing(vhostOf("main", g)))
	consumer := r.Consumer("open").Credit(100)
	anonymous := r.Sender("")
	for _, written := range spellingsOf("open") {
		r.Sender(written).WantAttached(written)
		anonymous.SendMessage(coretest.Message{To: written, Body: written})
		consumer.WantMessage("it is permitted", written).Accept()
	}
	for _, written := range append(spellingsOf("secret"), "_local/open", core.ManagementAddress) {
		r.Sender(written).WantRefused(written, wire.UnauthorizedAccess)
		r.Consumer(written).WantRefused(written, wire.UnauthorizedAccess)
		anonymous.SendMessage(coretest.Message{To: written}).WantRejected(written, wire.UnauthorizedAccess)
	}
}

func TestLinksNeedTheirAbility(t *testing.T) {
	capability := func(name string) coretest.LinkOption {
		return func(_ *wire.Attach, node *wire.Terminus) { node.Capabilities = wire.AppendSymbol(nil, name) }
	}
	for _, tt := range []struct {
		link    string
		ability policy.Abilities
		attach  func(*coretest.Router) *coretest.Link
	}{
		{"anonymous", policy.AnonymousSenders, func(r *coretest.Router) *coretest.Link { return r.Sender("").Link }},
		{"dynamic target", policy.AnonymousSenders, func(r *coretest.Router) *coretest.Link { return r.Sender("", coretest.Dynamic()).Link }},
		{"dynamic source", policy.DynamicSources, func(r *coretest.Router) *coretest.Link { return r.Consumer("", coretest.Dynamic()).Link }},
		{"waypoint option", policy.Waypoints, func(r *coretest.Router) *coretest.Link { return r.Sender("a?waypoint=1").Link }},
		{"waypoint capability", policy.Waypoints, func(r *coretest.Router) *coretest.Link {
			return r.Consumer("a", capability("signalbox:waypoint.2")).Link
		}},
		{"fallback option", policy.Fallbacks, func(r *coretest.Router) *coretest.Link { return r.Consumer("a?fallback=true").Link }},
		{"fallback capability", policy.Fallbacks, func(r *coretest.Router) *coretest.Link { return r.Sender("a", capability("signalbox:fallback")).Link }},
	} {
		with, without := groupOn(t, "*"), groupOn(t, "*")
		with.Abilities, without.Abilities = tt.ability, ^tt.ability
		tt.attach(coretest.New(t, enforcing(vhostOf("main", with)))).WantAttached(tt.link)
		tt.attach(coretest.New(t, enforcing(vhostOf("main", without)))).WantRefused(tt.link, wire.UnauthorizedAccess)
	}
}

func TestGroupDecidesOnUserIDs(t *testing.T) {
	v, proxies := vhostOf("main", groupOn(t, "a")), groupOn(t, "a")
	proxies.Abilities, v.ByUser["gateway"] = policy.UserIDProxy, proxies
	for _, othersAreChecked := range []bool{false, true} {
		r := coretest.New(t, enforcing(v), func(c *coretest.Config) { c.ChecksUserID = othersAreChecked })
		consumer := r.Consumer("a").Credit(9)
		ann := r.As("ann").Sender("a")
		ann.SendMessage(coretest.Message{UserID: "bob"}).WantRejected("she is not bob", wire.UnauthorizedAccess)
		ann.SendMessage(coretest.Message{UserID: "ann", Body: "own"})
		r.As("gateway").Sender("a").SendMessage(coretest.Message{UserID: "bob", Body: "proxied"})
		consumer.WantMessages("both are permitted", "own", "proxied")
	}
}

func TestOversizeMessageCostsItsConnection(t *testing.T) {
	fits := coretest.Message{Body: "fits", Size: 1000}
	small := groupOn(t, "a")
	small.MaxMessageSize = len(fits.Bytes())
	r := coretest.New(t, enforcing(vhostOf("main", small), vhostOf("large", groupOn(t, "a"))))
	consumer := r.Consumer("a").Credit(9)
	r.Connect(atHost("large")).Begin().Sender("a").SendMessage(coretest.Message{Body: "large", Size: 5000})
	sender := r.Sender("a")
	sender.SendMessage(fits)
	consumer.WantMessages("the limit binds only those who send", "large", "fits")

	sender.Peer.WriteFrames(sender.Frames(coretest.Message{Size: 1001}, 300)...)
	sender.Latest().WantRejected("it is one byte too long", wire.MessageSizeExceeded)
	sender.WantDetached("the error is the connection's", "")
	sender.Peer.WantClosed("its sender broke the policy", wire.ConnectionForced)
	consumer.WantIdle("no part of it is passed on")
	assert.EqualValues(t, 1, r.Core.PolicyReport(true).Vhosts[0].OversizeMessages)
}

func TestTenantIsTheVhostOrTheHostName(t *testing.T) {
	multiTenant := func(c *coretest.Config) { c.MultiTenant = true }
	shop := vhostOf("shop", groupOn(t, "a"))
	shop.Aliases = []string{"store"}
	r := coretest.New(t, multiTenant, enforcing(shop, vhostOf("main", groupOn(t, "a"))))
	ours, theirs := r.Connect(atHost("shop")).Begin().Consumer("a").Credit(1), r.Consumer("a").Credit(1)
	r.Connect(atHost("store")).Begin().Sender("a").Send("hello")
	ours.WantMessage("an alias is the same tenant, and the policy knows the address without it", "hello")
	theirs.WantIdle("it is another tenant's")

	r = coretest.New(t, multiTenant)
	r.Connect(atHost("shop/inner")).WantClosed("it would reach into another tenant", wire.InvalidField)
}

func TestGrantOfAnAuthServiceReplacesTheAddresses(t *testing.T) {
	for _, options := range [][]coretest.Option{nil, {enforcing(vhostOf("main", groupOn(t, "other")))}} {
		r := coretest.New(t, options...)
		p := r.Arrive(core.Arrival{Prelude: &core.Prelude{User: "ann", Mechanism: core.Plain, Grant: &core.Grant{Send: []string{"event/*"}}}})
		p.Open()
		s := p.Begin()
		s.Sender("event/x").WantAttached("it is granted")
		s.Consumer("", coretest.Dynamic()).WantAttached("replies need it")
		s.Consumer("event/x").WantRefused("only sending is granted", wire.UnauthorizedAccess)
		s.Sender("other").WantRefused("it is not granted", wire.UnauthorizedAccess)
	}
}

func TestReloadTakesAwayOnlyWhatThePolicyNoLongerPermits(t *testing.T) {
	before := groupOn(t, "*")
	before.Abilities = policy.AnonymousSenders | policy.DynamicSources
	r := coretest.New(t, enforcing(vhostOf("shop", before), vhostOf("old", before)), func(c *coretest.Config) { c.MultiTenant = true })
	p, old := r.Connect(atHost("shop")), r.Connect(atHost("old"))
	s := p.Begin()
	kept := []*coretest.Link{s.Sender("a").Link, s.Consumer("_local/b").Link, s.Sender(core.ManagementAddress).Link, s.Consumer("", coretest.Dynamic()).Link}
	lost := []*coretest.Link{s.Sender("c").Link, s.Consumer("c").Link, s.Sender("").Link}

	after := groupOn(t, "a", "_local/b", core.ManagementAddress)
	after.Abilities = policy.DynamicSources
	require.NoError(t, r.Reload(enforcing(vhostOf("shop", after))))
	old.WantClosed("its virtual host is gone", wire.ResourceLimitExceeded)
	for _, l := range kept {
		l.WantAttached("it is still permitted")
	}
	for _, l := range lost {
		l.WantDetached("it is not permitted any more", wire.UnauthorizedAccess)
	}

	require.NoError(t, r.Reload(func(c *coretest.Config) { c.Policy = nil }))
	s.Sender("d").WantAttached("nothing is enforced")
	require.NoError(t, r.Reload(enforcing(vhostOf("shop", after))))
	p.WantClosed("it has no virtual host", wire.ConnectionForced)
}

func TestDuplicateLinkNamesKeepBothLinks(t *testing.T) {
	r := coretest.New(t, func(c *coretest.Config) { c.DuplicateLinkNames = true })
	consumer := r.Consumer("a").Credit(9)
	s, name := r.Connect().Begin(), coretest.LinkName("same")
	first, second := s.Sender("a", name), s.Sender("a", name)
	first.Send("first")
	first.Detach()
	s.Sender("a", name).Send("third")
	second.Send("second")
	consumer.WantMessages("no link has ended another", "first", "third", "second")
}

func TestConnectorHasTheGroupForConnectors(t *testing.T) {
	dial := func(vhost string) *coretest.Peer {
		v := vhostOf("brokers", groupOn(t, "*"))
		v.Connectors, v.MaxConnections = groupOn(t, "a"), 0
		r := coretest.New(t, enforcing(v, vhostOf("clients", groupOn(t, "*"))), func(c *coretest.Config) { c.Outgoing, c.Vhost = true, vhost })
		p := r.Arrive(core.Arrival{Prelude: &core.Prelude{Mechanism: core.Anonymous}})
		p.Open()
		return p
	}
	s := dial("brokers").Begin()
	s.Sender("a").WantAttached("its group permits it, and it needs no seat")
	s.Sender("b").WantRefused("the groups of users do not count", wire.UnauthorizedAccess)
	dial("").Begin().Sender("b").WantAttached("a connector that names no virtual host has none")
	dial("clients").WantClosed("there is no group for connectors", wire.ResourceLimitExceeded)
}

func TestDeniedAbilitiesTravelWithARequest(t *testing.T) {
	g := groupOn(t, "*")
	g.Abilities = policy.LinkRoutes
	w := coretest.NewWorld(t)
	a, b := w.NewRouter(coretest.Interior(), coretest.ID("A"), enforcing(vhostOf("main", g))), w.NewRouter(coretest.Interior(), coretest.ID("B"))
	w.Join(a, b)
	w.Converge()
	a.As("ann").Sender("_topo/0/B/$management").Send("request")
	b.Do(func(c *core.Core, now time.Time) {
		request, ok := c.NextRequest()
		require.True(t, ok)
		assert.Equal(t, core.Requester{User: "ann", Denied: policy.CloseConnections}, request.From)
		c.Answer(request, "", nil, now)
	})
}
