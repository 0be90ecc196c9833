package core

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/addr"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// An attachment is what a client asks for with a link.
type attachment struct {
	*endpoint.Request
	sends bool   // the client does
	given string // its address, normalised and without options; empty if it has none, or is dynamic
	name  string // the same as the core knows it, with the tenant
	query string // the options behind it
}

// readAttachment checks only what holds for routed links too.
func (c *Conn) readAttachment(r *endpoint.Request, sends bool) (*attachment, *wire.Error) {
	if refusal := c.checkRole(); refusal != nil {
		return nil, refusal
	}
	if limit := c.core.settings.MaxLinks; c.core.links.Len() >= limit {
		return nil, wire.Errorf(wire.ResourceLimitExceeded, "the router has reached its max_links of %d", limit)
	}
	at := &attachment{Request: r, sends: sends}
	spelled, query := linkopt.Split(r.Node.Address)
	if at.query = query; spelled != "" && !r.Node.Dynamic {
		if at.given = addr.Normalize(spelled); at.given == "" {
			return nil, checkAddress(at.given)
		}
		at.name = string(c.qualify([]byte(at.given)))
	}
	return at, c.permitLink(at)
}

// readOptions is for a link that is not routed.
func readOptions[Options any](
	at *attachment, parse func(query string, properties []linkopt.Property) (Options, error),
) (options Options, refusal *wire.Error) {
	if at.name != "" {
		if refusal := checkAddress(at.name); refusal != nil {
			return options, refusal
		}
	}
	properties, err := optionProperties(at.Properties)
	if err == nil {
		options, err = parse(at.query, properties)
	}
	if err != nil {
		return options, wire.Errorf(wire.InvalidField, "%v", err)
	}
	return options, nil
}

// readStage adds what the terminus's capabilities say to the link's options, and returns why the link may not have that stage.
func (c *Conn) readStage(at *attachment, chosen *linkopt.Stage) *wire.Error {
	words := c.core.settings.Vocabulary
	for capability := range at.Node.Capabilities.Symbols() {
		number, isWaypoint := strings.CutPrefix(capability, words.WaypointCapability)
		switch {
		case capability == words.FallbackCapability:
			chosen.Fallback = true
		case isWaypoint && number == "":
			chosen.Waypoint = 1
		case isWaypoint && len(number) == 2 && ".1" <= number && number <= ".9":
			chosen.Waypoint = number[1] - '0'
		}
	}
	if refusal := c.permitStage(at, *chosen); refusal != nil {
		return refusal
	}
	return c.core.checkAvailable(at.name)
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

// optionProperties picks the link options from an attach's properties.
func optionProperties(properties wire.Value) ([]linkopt.Property, error) {
	var options []linkopt.Property
	for items := properties.Map(); items.More(); {
		key, _ := items.Next().Text()
		value := items.Next()
		name, isOption := strings.CutPrefix(string(key), linkopt.Prefix)
		if !isOption {
			continue
		}
		text, ok := optionText(value)
		if !ok {
			return nil, fmt.Errorf("the link property %.80q must be a string, an integer or a boolean", key)
		}
		options = append(options, linkopt.Property{Key: name, Value: text})
	}
	return options, nil
}

func optionText(v wire.Value) (string, bool) {
	if text, ok := v.Text(); ok {
		return string(text), true
	}
	if n, ok := v.Uint(); ok {
		return strconv.FormatUint(n, 10), true
	}
	if n, ok := v.Int(); ok {
		return strconv.FormatInt(n, 10), true
	}
	b, ok := v.Bool()
	return strconv.FormatBool(b), ok
}
