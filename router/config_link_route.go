package router

import (
	"cmp"

	"github.com/signalbox-router/signalbox/internal/addr"
)

// A LinkRouteConfig has the links to some addresses passed on whole to a
// container, such as a broker, which then answers for them. While it has a
// container, the route applies on every router of the mesh.
type LinkRouteConfig struct {
	// Name is for management. It is optional, but no two routes have the same.
	Name string `toml:"name"`

	// Prefix or Pattern, but not both, says which addresses are routed. They are
	// written as those of an [AddressRule].
	Prefix  string `toml:"prefix"`
	Pattern string `toml:"pattern"`

	// Direction is [DirectionIn] for the links of senders, and [DirectionOut]
	// for those of receivers. It has no default.
	Direction Direction `toml:"direction"`

	// Connection names a listener or a connector with the role "container", and
	// Container is the container id of a peer on any such. At most one is set.
	// With neither, the route only keeps its addresses for containers on other routers.
	Connection string `toml:"connection"`
	Container  string `toml:"container"`

	// RemovePrefix is taken off the front of the address that the container
	// sees, and AddPrefix is then put there. Clients see neither change.
	AddPrefix    string `toml:"add_prefix"`
	RemovePrefix string `toml:"remove_prefix"`

	// Resumable, if false, refuses links whose terminus would outlast their
	// connection. The default is true.
	Resumable *bool `toml:"resumable"`
}

// resolveLinkRoutes keeps the routes in their order, and their prefixes and patterns as they were written.
func resolveLinkRoutes(s setting, routes []LinkRouteConfig) []LinkRouteConfig {
	var effective []LinkRouteConfig
	names := uniqueNames{}
	for i, route := range routes {
		names.take(s.index(i).field("name"), route.Name)
		effective = append(effective, route.resolve(s.index(i)))
	}
	return effective
}

func (r LinkRouteConfig) resolve(s setting) LinkRouteConfig {
	r.checkPattern(s)
	checkPeering(s, r.Connection, r.Container)
	checkExternalPrefix(s.field("add_prefix"), r.AddPrefix)
	checkExternalPrefix(s.field("remove_prefix"), r.RemovePrefix)
	r.Direction = resolveDirection(s.field("direction"), r.Direction)
	r.Resumable = new(*cmp.Or(r.Resumable, new(true)))
	return r
}

func checkExternalPrefix(s setting, prefix string) {
	if prefix != "" {
		if err := checkName(prefix); err != nil {
			s.errorf("%v", err)
		}
	}
}

func (r LinkRouteConfig) checkPattern(s setting) {
	prefix, pattern := s.field("prefix"), s.field("pattern")
	switch hasPrefix, hasPattern := given(prefix, r.Prefix), given(pattern, r.Pattern); {
	case prefix.failed(), pattern.failed():
	case hasPrefix && hasPattern:
		pattern.errorf("a link route has a prefix or a pattern, not both; another route starts with its own [[link_route]]")
	case hasPrefix:
		if _, err := normalPattern(r.Prefix, addr.ParsePrefix); err != nil {
			prefix.errorf("%v", err)
		}
	case hasPattern:
		if _, err := normalPattern(r.Pattern, addr.ParsePattern); err != nil {
			pattern.errorf("%v", err)
		}
	default:
		s.errorf("a link route needs a prefix or a pattern")
	}
}
