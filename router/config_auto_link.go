package router

import (
	"cmp"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// A Direction is the way that messages flow on a link, as the router sees it.
type Direction string

// The directions.
const (
	DirectionIn  Direction = "in"  // from the link's other end to the router
	DirectionOut Direction = "out" // from the router
)

// An AutoLinkConfig is a link that the router attaches to a container, such as a broker, as soon
// as that connects. The container is then a sender or a consumer of the address like any other.
type AutoLinkConfig struct {
	// Name is for management to refer to the link by. It is optional.
	Name string `toml:"name"`

	// Address is the link's address in the mesh.
	Address string `toml:"address"`

	// ExternalAddress is the same at the container. The default is Address.
	ExternalAddress string `toml:"external_address"`

	// Direction is [DirectionOut] to send to the container, and [DirectionIn] to receive from it.
	Direction Direction `toml:"direction"`

	// Connection names a listener or a connector whose role is "container". Or else
	// Container is the container id of a peer of any of those. With neither, the link is idle.
	Connection string `toml:"connection"`
	Container  string `toml:"container"`

	// Phase is the one of the address that the link joins. The default is 0, except for
	// an inbound link that is no fallback, which has 1: the two then make a waypoint.
	Phase *int `toml:"phase"`

	// Fallback makes an outbound link the address's fallback. What an
	// inbound one sends reaches only consumers that are no fallback.
	Fallback bool `toml:"fallback"`
}

func resolveAutoLinks(s setting, links []AutoLinkConfig) []AutoLinkConfig {
	var effective []AutoLinkConfig
	names := uniqueNames{}
	for i, l := range links {
		names.take(s.index(i).field("name"), l.Name)
		effective = append(effective, l.resolve(s.index(i)))
	}
	return effective
}

func (l AutoLinkConfig) resolve(s setting) AutoLinkConfig {
	l.Direction = resolveDirection(s.field("direction"), l.Direction)
	checkPeering(s, l.Connection, l.Container)
	phase := 0
	if l.Direction == DirectionIn && !l.Fallback {
		phase = 1
	}
	l.Phase = resolvePhase(s.field("phase"), l.Phase, phase)
	l.ExternalAddress = cmp.Or(l.ExternalAddress, l.Address)
	if err := checkLength(l.ExternalAddress, addr.MaxLength); err != nil {
		s.field("external_address").errorf("%v", err)
	}
	address, name := s.field("address"), addr.Normalize(l.Address)
	switch err := addr.Check(name); {
	case l.Address == "":
		address.errorf("must be set")
	case err != nil:
		address.errorf("%v", err)
	case strings.Contains(name, "?"):
		address.errorf(`%s holds "?", which starts link options; put those of the container in external_address`, spell.Quote(l.Address))
	case isBuiltIn(name) || slices.ContainsFunc([]string{"_topo/", "_edge/", "_local/"}, func(p string) bool { return strings.HasPrefix(name, p) }):
		address.errorf("%s is a built-in or dynamic address, or belongs to one router; name an ordinary one", spell.Quote(l.Address))
	}
	return l
}

func resolveDirection(s setting, d Direction) Direction {
	if !given(s, d) {
		s.errorf(`must be set: "in" for messages that flow to the router, or "out" for those that flow from it`)
	}
	return word(s, d, DirectionIn, DirectionIn, DirectionOut)
}

func resolvePhase(s setting, phase *int, fallback int) *int {
	return new(amount(s, *cmp.Or(phase, &fallback), int(core.MaxPhase)))
}

// checkPeering checks the two keys of the table s that pick containers.
func checkPeering(s setting, connection, container string) {
	if connection != "" && container != "" {
		s.field("container").errorf("give a connection or a container, not both")
	}
}
