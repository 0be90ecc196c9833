package core_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A regime is what a reload changes in a fuzzed router. Its methods are a naive
// model of the router's decisions, so its patterns are whole addresses or "#".
type regime struct {
	users      []coretest.User
	mechanisms []core.Mechanism
	forbidden  linkopt.Set // on "turns" and "hasty"
}

var (
	anyAddress   = []string{"#"}
	anyMechanism = []core.Mechanism{core.External, core.Plain, core.Anonymous}

	policies = []regime{
		{mechanisms: anyMechanism},
		{mechanisms: anyMechanism, users: []coretest.User{
			{Name: "ann", Password: "one", Send: anyAddress, Receive: anyAddress, Manage: access.ManageRead},
			{Name: "bob", Password: "one", Send: []string{"plain", "turns"}, Receive: []string{"plain", "hasty"}, MaxConnections: 2},
			{Name: access.Anonymous, Send: []string{"plain"}, Receive: []string{"turns"}},
		}},
		{mechanisms: anyMechanism, forbidden: linkopt.SetOf("tap", "queue", "sorted"), users: []coretest.User{
			{Name: "ann", Password: "one", Send: []string{"turns", "hasty"}, Receive: anyAddress},
			{Name: "bob", Password: "two", Send: anyAddress, Receive: []string{"turns"}, Manage: access.ManageWrite},
		}},
		{mechanisms: []core.Mechanism{core.External}, users: []coretest.User{
			{Name: "ann", Password: "one", Send: anyAddress, Receive: anyAddress},
		}},
	}
)

func (p *regime) user(name string) coretest.User {
	if len(p.users) == 0 {
		return coretest.User{Name: name, Send: anyAddress, Receive: anyAddress, Manage: access.ManageRead}
	}
	if i := slices.IndexFunc(p.users, func(u coretest.User) bool { return u.Name == name }); i >= 0 {
		return p.users[i]
	}
	return coretest.User{}
}

// permits leaves out who may receive from a dynamic address, which goes by the connection.
func (p *regime) permits(user string, role core.LinkRole, address string) bool {
	u := p.user(user)
	patterns := u.Receive
	if role == core.RoleSender {
		patterns = u.Send
	}
	switch {
	case address == "" || address == core.ControlAddress || strings.HasPrefix(address, "$dynamic/"):
		return true
	case address == core.ManagementAddress || address == core.EventsAddress:
		return u.Manage >= access.ManageRead
	case (address == "turns" || address == "hasty") && p.forbidden != 0 && (role == core.RoleTap || role == core.RoleMember):
		return false
	}
	return slices.Contains(patterns, address) || slices.Contains(patterns, "#")
}

func (c *crowd) policy() *regime { return c.policies[len(c.policies)-1] }

// connect logs in, in any way, and goes on without waiting to hear whether it may.
func (c *crowd) connect() (p *coretest.Peer) {
	user := choose(c, "ann", "ann", "ann", "bob", "bob", "eve")
	switch c.number(6) {
	case 0, 1:
		p = c.router.Arrive(core.Arrival{CertificateName: user})
	case 2:
		p = c.router.Arrive(core.Arrival{CertificateName: user})
		p.SendSASL(core.External, choose(c, "", "ann"))
	case 3:
		p, user = c.router.Dial(), access.Anonymous
	default:
		p = c.router.Dial()
		p.SendPlain(user, choose(c, "one", "one", "two"))
	}
	p.Open(coretest.MaxFrameSize(choose[uint32](c, 512, 1<<16)), func(o *wire.Open) { o.ContainerID = user })
	c.peers, c.users[p] = append(c.peers, p), user
	return p
}

func (c *crowd) actAsOperator() {
	c.logins = append(c.logins, c.router.TakeLogins()...)
	switch n := c.number(64); {
	case n == 63:
		c.drain(choose(c, 0, time.Second, 25*time.Second))
	case n >= 52:
		c.reload(&policies[c.number(len(policies))])
	case n == 51 && len(c.logins) > 0:
		c.logins[0].Defer(errors.New("too many at once"))
		c.logins = c.logins[1:]
	default:
		for _, login := range c.logins {
			login.Check()
		}
		c.logins = nil
	}
}

func (c *crowd) reload(p *regime) {
	c.answerRequests() // that were admitted under the former policy
	next := &c.router.Config
	next.Rules = addr.Table[*core.Rule]{}
	for _, option := range append(fuzzedOptions(p), everywhere(func(*core.Rule) {})) {
		option(next)
	}
	c.policies = append(c.policies, p)
	c.router.Do(func(r *core.Core, now time.Time) {
		require.NoError(c.t, r.Reload(next.Settings, map[string]*core.Listener{next.Name: new(next.Listener)}, now))
	})
}

func (c *crowd) drain(timeout time.Duration) {
	if c.drainedBy.IsZero() {
		c.drainedBy = c.router.Now().Add(timeout + time.Second)
	}
	c.router.Do(func(r *core.Core, now time.Time) { r.Drain(timeout, now) })
}

func (c *crowd) answerRequests() {
	for r := c.router.Core; r.HasRequest(); {
		request, _ := r.NextRequest()
		require.True(c.t, c.policy().permits(request.From.User, core.RoleSender, core.ManagementAddress), "%q has reached management", request.From.User)
		c.router.Do(func(r *core.Core, now time.Time) { r.Answer(request, "", nil, now) })
	}
}

// signature is a body that says who sent it, and under which policy.
func (c *crowd) signature(p *coretest.Peer) string {
	return fmt.Sprintln(c.users[p], len(c.policies)-1)
}

// inspect checks what must hold whenever the router is at rest.
func (c *crowd) inspect() {
	c.answerRequests()
	r, p := c.router.Core, c.policy()
	for _, conn := range r.Connections(wholeListing, nil) {
		require.Equal(c.t, conn.Container, conn.User, "a client is another user than it logged in as")
		require.Contains(c.t, p.mechanisms, conn.Mechanism)
		require.True(c.t, conn.User == access.Anonymous || p.user(conn.User).Name != "", "%q is no user", conn.User)
	}
	for _, l := range r.Links(wholeListing, nil) {
		require.True(c.t, p.permits(l.Container, l.Role, l.Address), "%q has a %v on %q", l.Container, l.Role, l.Address)
	}
	for _, l := range c.consumers {
		if l != nil {
			for _, m := range l.Take() {
				c.wantPermitted(l, m)
				l.received = append(l.received, m)
			}
		}
	}
	c.wantCountersToRise()
	if !c.drainedBy.IsZero() && c.router.Now().After(c.drainedBy) {
		require.True(c.t, r.IsDrained(), "the drain_timeout has passed")
		require.Zero(c.t, r.Router().Connections)
	}
}

func (c *crowd) wantCountersToRise() {
	all := c.router.Core.Metrics()
	now := map[string][]uint64{"": {all.RefusedLogins, all.Denials, all.Reloads}}
	for _, m := range all.Rules {
		now[m.Rule] = append(m.Settlement.Buckets[:],
			m.In, m.BytesIn, m.Out, m.Accepted, m.Rejected, m.Released, m.Modified, m.Undelivered, m.InDoubt, m.Lost)
	}
	for rule, before := range c.counters {
		for i, n := range before {
			if len(now[rule]) == 0 || now[rule][i] < n {
				require.FailNow(c.t, "a counter has fallen", "those of the rule %q were %v, and are %v", rule, before, now[rule])
			}
		}
	}
	c.counters = now
}

// wantPermitted cannot tell when the router read what a client wrote, so any policy since then will do.
func (c *crowd) wantPermitted(l *crowdConsumer, m *coretest.Received) {
	address, _ := linkopt.Split(l.Address())
	address = addr.Normalize(address)
	wantAny := func(since int, what string, permits func(*regime) bool) {
		require.True(c.t, slices.ContainsFunc(c.policies[since:], permits), "%q arrived on %q, but its %s is not permitted", m.Body(), address, what)
	}
	wantAny(l.since, "receiver", func(p *regime) bool { return p.permits(c.users[l.Peer], core.RoleConsumer, address) })
	if address == core.EventsAddress {
		require.Contains(c.t, m.Body(), `"event"`, "only routers send events")
		return
	}
	var sender string
	var since int
	_, err := fmt.Sscan(m.Body(), &sender, &since)
	require.NoError(c.t, err)
	wantAny(since, "sender", func(p *regime) bool { return p.permits(sender, core.RoleSender, address) })
	if properties := m.Message().Properties; properties != nil && len(properties.UserID) > 0 {
		wantAny(since, "user-id", func(p *regime) bool { return len(p.users) == 0 || string(properties.UserID) == sender })
	}
}

// wantNothingCounted has every client hang up.
func (c *crowd) wantNothingCounted() {
	for _, p := range c.peers {
		p.HangUp()
	}
	for range 2 {
		c.router.Sleep(time.Hour)
		c.inspect()
	}
	require.Zero(c.t, c.router.Core.Gauges())
}
