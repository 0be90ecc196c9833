package router

import (
	"cmp"

	"github.com/signalbox-router/signalbox/addr"
	"github.com/signalbox-router/signalbox/internal/spell"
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

// A Direction is the way that messages take, as the router sees it.
type Direction string

// The directions.
const (
	DirectionIn  Direction = "in"
	DirectionOut Direction = "out"
)

// resolveLinkRoutes keeps the routes in their order, and their prefixes and patterns as they were written.
func resolveLinkRoutes(s setting, routes []LinkRouteConfig) []LinkRouteConfig {
	var effective []LinkRouteConfig
	named := map[string]setting{}
	for i, route := range routes {
		at := s.index(i)
		effective = append(effective, route.resolve(at))
		if first, twice := named[route.Name]; twice {
			at.field("name").errorf("%s is also the name of the link route %s", spell.Quote(route.Name), first.place())
		} else if route.Name != "" {
			named[route.Name] = at.field("name")
		}
	}
	return effective
}

func (r LinkRouteConfig) resolve(s setting) LinkRouteConfig {
	r.checkPattern(s)
	for _, text := range []struct{ key, value string }{
		{"name", r.Name}, {"connection", r.Connection}, {"container", r.Container},
		{"add_prefix", r.AddPrefix}, {"remove_prefix", r.RemovePrefix},
	} {
		if at := s.field(text.key); given(at, text.value) && !at.failed() {
			if err := checkName(text.value); err != nil {
				at.errorf("%v", err)
			}
		}
	}
	if r.Connection != "" && r.Container != "" {
		s.field("container").errorf("a link route has a connection or a container, not both")
	}
	direction := s.field("direction")
	if !given(direction, r.Direction) {
		s.errorf(`a link route needs a direction: "in" routes senders, and "out" receivers`)
	}
	r.Direction = word(direction, r.Direction, DirectionIn, DirectionIn, DirectionOut)
	r.Resumable = new(*cmp.Or(r.Resumable, new(true)))
	return r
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
