package router

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/signalbox-router/signalbox/internal/policy"
)

// This file turns an effective Config into the policy that the core enforces.

func (c Config) enforcesPolicy() bool { return c.Policy != nil && *c.Policy.Enforce }

// corePolicy returns nil if there is none to enforce.
func (c Config) corePolicy() *policy.Policy {
	if !c.enforcesPolicy() {
		return nil
	}
	vhosts := make([]*policy.Vhost, len(c.Vhosts))
	for i, v := range c.Vhosts {
		v.MaxMessageSize = cmp.Or(v.MaxMessageSize, &c.Policy.MaxMessageSize)
		vhosts[i] = v.compile()
	}
	return policy.New(vhosts, c.Policy.DefaultVhost, c.Policy.NamePatterns)
}

func (c Config) checksUserID() bool {
	if c.Policy != nil && c.Policy.CheckUserID != nil {
		return *c.Policy.CheckUserID
	}
	return c.authenticates()
}

func (v VhostConfig) compile() *policy.Vhost {
	vhost := &policy.Vhost{Name: v.Name, Aliases: v.Aliases, MaxConnections: firstLimit(v.MaxConnections), ByUser: map[string]*policy.Group{}}
	var fallback *policy.Group
	for name, g := range v.Groups {
		group := g.compile(name, v)
		for _, user := range g.Users {
			vhost.ByUser[user] = group
		}
		if name == policy.ConnectorGroup {
			vhost.Connectors = group
		}
		if name == v.DefaultGroup && name != "" {
			fallback = group
		}
	}
	vhost.ByUser[policy.AnyUser] = cmp.Or(vhost.ByUser[policy.AnyUser], fallback)
	return vhost
}

func (g UserGroupConfig) compile(name string, v VhostConfig) *policy.Group {
	group := &policy.Group{
		Name:                  name,
		MaxConnectionsPerUser: firstLimit(g.MaxConnectionsPerUser, v.MaxConnectionsPerUser),
		MaxConnectionsPerHost: firstLimit(g.MaxConnectionsPerHost, v.MaxConnectionsPerHost),
		MaxSenders:            firstLimit(g.MaxSenders),
		MaxReceivers:          firstLimit(g.MaxReceivers),
		MaxMessageSize:        int(min(*cmp.Or(g.MaxMessageSize, v.MaxMessageSize), math.MaxInt)),
		MaxFrameSize:          g.MaxFrameSize,
		MaxSessions:           g.MaxSessions,
		SessionWindow:         int(min(g.SessionWindowBytes, math.MaxInt)),
	}
	addAll := func(add func(string) error, texts []string) {
		for _, text := range texts {
			_ = add(text) // Effective has parsed it before
		}
	}
	addAll(group.Hosts.Add, g.Hosts)
	addAll(group.Send.AddName, g.Send)
	addAll(group.Send.AddPattern, g.SendPatterns)
	addAll(group.Receive.AddName, g.Receive)
	addAll(group.Receive.AddPattern, g.ReceivePatterns)
	for _, a := range g.Allow {
		group.Abilities |= abilities[a]
	}
	return group
}

// firstLimit returns the first that is set.
func firstLimit(limits ...*int) int {
	if limit := cmp.Or(limits...); limit != nil {
		return *limit
	}
	return policy.Unlimited
}

// checkPolicy returns why a router cannot run with the policy, and a warning
// for each setting that is valid but may not do what it seems to.
func (c Config) checkPolicy() (warnings []string, _ error) {
	if p := c.Policy; p != nil && p.imported != p.ImportDir {
		return nil, fmt.Errorf("policy.import_dir: the virtual hosts of %s have not been read; call Config.ImportVhosts", p.ImportDir)
	}
	warnf := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	named := c.namedVhosts()
	enforced := c.corePolicy()
	if enforced == nil {
		if len(c.Vhosts)+len(named) > 0 {
			warnf("virtual hosts have no effect, since the policy is not enforced")
		}
		return warnings, nil
	}
	if len(c.Vhosts) == 0 {
		warnf("every client is refused, since the policy is enforced and there is no virtual host")
	}
	for _, name := range named {
		if _, err := enforced.Find(name); err != nil {
			warnf("%v, so the listeners and connectors that name it refuse every connection", err)
		}
	}
	largest := c.Policy.MaxMessageSize
	for _, v := range c.Vhosts {
		for _, name := range slices.Sorted(maps.Keys(v.Groups)) {
			g := v.Groups[name]
			largest = max(largest, *cmp.Or(g.MaxMessageSize, v.MaxMessageSize, &largest))
			if len(g.Hosts) == 0 && name != policy.ConnectorGroup {
				warnf(`the group %q of the virtual host %q admits nobody, since it has no hosts: "*" is anywhere`, name, v.Name)
			}
		}
	}
	if largest > c.Router.MaxMessageSize {
		warnf("the policy allows messages of %d bytes, but the router's max_message_size of %d applies as well", largest, c.Router.MaxMessageSize)
	}
	return warnings, nil
}

// namedVhosts returns the names that listeners and connectors give, sorted and each once.
func (c Config) namedVhosts() (names []string) {
	for _, l := range c.Listeners {
		names = append(names, l.Vhost)
	}
	for _, connector := range c.Connectors {
		names = append(names, connector.Vhost)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
