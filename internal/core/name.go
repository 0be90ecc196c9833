package core

import (
	"bytes"
	"errors"
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Most addresses are mobile: their consumers may be on any router, and the directory says
// where. The name of a homed address says so itself, in one of three spellings.
const (
	routerPrefix = "_topo/0/" // and a router's id; the spelling in the core
	edgePrefix   = "_edge/"   // likewise
	localPrefix  = "_local/"  // the router that the client is connected to
)

// home returns the id of the only router that can take an address's messages, if its name says.
func home(name string) string {
	if router, isSource := splitDynamic(name); isSource {
		return router
	}
	router, _ := SplitHomed(name)
	return router
}

// SplitHomed returns the router that a name such as "_topo/0/A/x" points to, and the rest. For any other it returns no router.
func SplitHomed(name string) (router, rest string) {
	if rest, ok := strings.CutPrefix(name, routerPrefix); ok {
		if router, rest, ok = strings.Cut(rest, "/"); ok {
			return router, rest
		}
	}
	return "", name
}

// isMobile reports whether a name is an ordinary one, which may have a tenant, phases and a link route.
func isMobile(name string) bool {
	switch name {
	case ManagementAddress, ControlAddress, EventsAddress:
		return false
	}
	return home(name) == "" && !isDynamic(name)
}

// checkAddress returns why a normalised name cannot be that of an address.
func checkAddress(name string) *wire.Error {
	name, _ = SplitStage(name)
	switch err := addr.Check(name); {
	case errors.Is(err, addr.ErrWildcard):
		return wire.Errorf(wire.NotImplemented, "%v", err)
	case err != nil:
		return wire.Errorf(wire.InvalidField, "%v", err)
	}
	return nil
}

// checkAvailable returns why no link may have the address, which is empty for none.
func (c *Core) checkAvailable(name string) *wire.Error {
	if name != "" && c.isUnavailable(name) {
		return c.word(CauseUnavailableLink, errUnavailable(name))
	}
	return nil
}

func (c *Core) isUnavailable(name string) bool { return c.rule(name).Unavailable && isMobile(name) }

func errUnavailable(name string) *wire.Error {
	return wire.Errorf(wire.NotFound, "there is no address %q: the rule that matches it says available = false", name)
}

// qualify returns the core's name for what a client calls a normalised address.
// The result aliases that, or else lasts until the next call.
func (c *Conn) qualify(name []byte) []byte {
	if name = c.core.respell(name); c.tenant == "" || !isMobile(string(name)) {
		return name
	}
	return c.core.spell(name, c.tenant, "/")
}

// respell is qualify for no tenant.
func (c *Core) respell(name []byte) []byte {
	if len(name) == 0 || name[0] != '_' {
		return name
	}
	if rest, ok := bytes.CutPrefix(name, []byte(edgePrefix)); ok && bytes.IndexByte(rest, '/') > 0 {
		return c.spell(rest, routerPrefix)
	}
	if rest, ok := bytes.CutPrefix(name, []byte(localPrefix)); ok {
		return c.spell(rest, routerPrefix, c.settings.ID, "/")
	}
	return name
}

// spell returns a name behind some prefixes, in scratch.
func (c *Core) spell(name []byte, prefixes ...string) []byte {
	c.name = c.name[:0]
	for _, prefix := range prefixes {
		c.name = append(c.name, prefix...)
	}
	c.name = append(c.name, name...)
	return c.name
}
