package router

import (
	"maps"
	"slices"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A VhostConfig says what the clients that ask for one host name may do.
// A limit that is nil does not apply, and one of zero admits nothing.
type VhostConfig struct {
	// Name is compared with the host name in a client's open frame, or with its
	// listener's Vhost. The empty name is for clients that give none.
	Name string `toml:"name,always"`

	// Aliases are further names.
	Aliases []string `toml:"aliases"`

	// MaxConnections bounds the connections of all its clients to this router.
	MaxConnections *int `toml:"max_connections"`

	// MaxConnectionsPerUser and MaxConnectionsPerHost bound those of each user, and of each IP address.
	MaxConnectionsPerUser *int `toml:"max_connections_per_user"`
	MaxConnectionsPerHost *int `toml:"max_connections_per_host"`

	// MaxMessageSize replaces that of the [PolicyConfig]. Here too, zero is no limit.
	MaxMessageSize *int64 `toml:"max_message_size,size"`

	// DefaultGroup names the group of the users that no group lists. Without one they are refused.
	DefaultGroup string `toml:"default_group"`

	// Groups are by name. The one called "$connector" governs the connectors that name this virtual host.
	Groups map[string]UserGroupConfig `toml:"group"`
}

// A UserGroupConfig says what some users of a virtual host may do. What it does not allow is denied.
type UserGroupConfig struct {
	// Users are its members. A user is in one group at most; "*" is all that no group names.
	Users []string `toml:"users"`

	// Hosts are where they may connect from: IP addresses, networks such as
	// "10.0.0.0/8", ranges "first-last", "localhost", or "*" for anywhere.
	Hosts []string `toml:"hosts"`

	// Send and Receive are the addresses that they may use, as they spell them.
	// A final "*" matches any rest, and "{user}" stands for the user's name.
	Send    []string `toml:"send"`
	Receive []string `toml:"receive"`

	// SendPatterns and ReceivePatterns add the addresses that match patterns as
	// in an [AddressRule]. "{user}" may be the first word or the last.
	SendPatterns    []string `toml:"send_patterns"`
	ReceivePatterns []string `toml:"receive_patterns"`

	// Allow lists what else they may do.
	Allow []Ability `toml:"allow"`

	// These replace the virtual host's.
	MaxConnectionsPerUser *int   `toml:"max_connections_per_user"`
	MaxConnectionsPerHost *int   `toml:"max_connections_per_host"`
	MaxMessageSize        *int64 `toml:"max_message_size,size"`

	// MaxSenders and MaxReceivers bound the links of one connection.
	MaxSenders   *int `toml:"max_senders"`
	MaxReceivers *int `toml:"max_receivers"`

	// These replace the listener's, unless they are zero.
	MaxFrameSize       int   `toml:"max_frame_size,size"`
	MaxSessions        int   `toml:"max_sessions"`
	SessionWindowBytes int64 `toml:"session_window_bytes,size"`
}

// An Ability is something that a group may be allowed, beside using addresses.
type Ability string

// The abilities.
const (
	AllowDynamicSource    Ability = "dynamic_source"    // receivers with a dynamic source
	AllowAnonymousSender  Ability = "anonymous_sender"  // senders with no target address
	AllowUserIDProxy      Ability = "user_id_proxy"     // messages with another's user-id
	AllowWaypoint         Ability = "waypoint"          // links that act as a waypoint
	AllowFallback         Ability = "fallback"          // links that act as a fallback
	AllowLinkRoutes       Ability = "link_routes"       // link routes that lead to the connection itself
	AllowCloseConnections Ability = "close_connections" // through management, if the user may write there
)

var abilities = map[Ability]policy.Abilities{
	AllowDynamicSource:    policy.DynamicSources,
	AllowAnonymousSender:  policy.AnonymousSenders,
	AllowUserIDProxy:      policy.UserIDProxy,
	AllowWaypoint:         policy.Waypoints,
	AllowFallback:         policy.Fallbacks,
	AllowLinkRoutes:       policy.LinkRoutes,
	AllowCloseConnections: policy.CloseConnections,
}

func (v VhostConfig) resolve(s setting, names hostnames) VhostConfig {
	name := s.field("name")
	if s.report.Has(s.key) && !given(name, v.Name) {
		name.errorf(`must be set; name = "" is for clients that give no host name`)
	}
	names.claim(name, v.Name)
	for i, alias := range v.Aliases {
		names.claim(s.field("aliases").index(i), alias)
	}
	groups := slices.Sorted(maps.Keys(v.Groups))
	if v.DefaultGroup != "" && !slices.Contains(groups, v.DefaultGroup) {
		s.field("default_group").errorf("the virtual host has no group %s", spell.Quote(v.DefaultGroup))
	}
	return VhostConfig{
		Name:                  v.Name,
		Aliases:               slices.Sorted(slices.Values(v.Aliases)),
		MaxConnections:        optionalLimit(s.field("max_connections"), v.MaxConnections),
		MaxConnectionsPerUser: optionalLimit(s.field("max_connections_per_user"), v.MaxConnectionsPerUser),
		MaxConnectionsPerHost: optionalLimit(s.field("max_connections_per_host"), v.MaxConnectionsPerHost),
		MaxMessageSize:        optionalSize(s.field("max_message_size"), v.MaxMessageSize),
		DefaultGroup:          v.DefaultGroup,
		Groups:                resolveGroups(s.field("group"), v.Groups),
	}
}

func resolveGroups(s setting, groups map[string]UserGroupConfig) map[string]UserGroupConfig {
	if len(groups) == 0 {
		return nil
	}
	effective, groupOf := make(map[string]UserGroupConfig, len(groups)), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		effective[name] = groups[name].resolve(s.field(name))
		for _, user := range effective[name].Users {
			if other, twice := groupOf[user]; twice {
				s.field(name).field("users").errorf("%s is in the group %s already; a user has one group", spell.Quote(user), spell.Quote(other))
			}
			groupOf[user] = name
		}
	}
	return effective
}

func (g UserGroupConfig) resolve(s setting) UserGroupConfig {
	var trial policy.Group
	return UserGroupConfig{
		Users:                 checkedSet(s.field("users"), g.Users, checkName),
		Hosts:                 checkedSet(s.field("hosts"), g.Hosts, trial.Hosts.Add),
		Send:                  checkedSet(s.field("send"), g.Send, checkName, trial.Send.AddName),
		Receive:               checkedSet(s.field("receive"), g.Receive, checkName, trial.Receive.AddName),
		SendPatterns:          checkedSet(s.field("send_patterns"), g.SendPatterns, checkName, trial.Send.AddPattern),
		ReceivePatterns:       checkedSet(s.field("receive_patterns"), g.ReceivePatterns, checkName, trial.Receive.AddPattern),
		Allow:                 resolveAbilities(s.field("allow"), g.Allow),
		MaxConnectionsPerUser: optionalLimit(s.field("max_connections_per_user"), g.MaxConnectionsPerUser),
		MaxConnectionsPerHost: optionalLimit(s.field("max_connections_per_host"), g.MaxConnectionsPerHost),
		MaxMessageSize:        optionalSize(s.field("max_message_size"), g.MaxMessageSize),
		MaxSenders:            optionalLimit(s.field("max_senders"), g.MaxSenders),
		MaxReceivers:          optionalLimit(s.field("max_receivers"), g.MaxReceivers),
		MaxFrameSize:          size(s.field("max_frame_size"), g.MaxFrameSize, 0, wire.MinMaxFrameSize, endpoint.MaxMaxFrameSize),
		MaxSessions:           count(s.field("max_sessions"), g.MaxSessions, 0, endpoint.MaxMaxSessions),
		SessionWindowBytes:    size(s.field("session_window_bytes"), g.SessionWindowBytes, 0, 1, maxMemoryLimit),
	}
}

func resolveAbilities(s setting, allowed []Ability) []Ability {
	var effective []Ability
	for i, a := range allowed {
		if a = word(s.index(i), a, "", slices.Sorted(maps.Keys(abilities))...); a != "" {
			effective = append(effective, a)
		}
	}
	slices.Sort(effective)
	return slices.Compact(effective)
}
