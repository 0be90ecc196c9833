package core

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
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

// readAddress fills in the rest of an attachment. It checks only what holds for routed links too.
func (c *Conn) readAddress(at *attachment) *wire.Error {
	if refusal := c.checkRole(); refusal != nil {
		return refusal
	}
	if limit := c.core.settings.MaxLinks; c.core.links.Len() >= limit {
		return wire.Errorf(wire.ResourceLimitExceeded, "the router has reached its max_links of %d", limit)
	}
	spelled, query := linkopt.Split(at.Node.Address)
	if at.query = query; spelled != "" && !at.Node.Dynamic {
		if at.given = addr.Normalize(spelled); at.given == "" {
			return checkAddress(at.given)
		}
		// A copy, or the address would keep the client's spelling and options alive.
		at.name = string(c.qualify([]byte(at.given)))
	}
	return c.permitLink(at)
}

// readSenderOptions is for a link that is not routed.
func (c *Conn) readSenderOptions(at *attachment) (linkopt.Sender, *wire.Error) {
	options, refusal := parseOptions(at, linkopt.ParseSender)
	if refusal == nil {
		refusal = c.readStage(at, &options.Stage)
	}
	if refusal == nil {
		refusal = c.core.checkAvailable(at.name)
	}
	return options, refusal
}

// readReceiverOptions is likewise, and checks the link's source.
func (c *Conn) readReceiverOptions(at *attachment) (linkopt.Receiver, *wire.Error) {
	options, refusal := parseOptions(at, linkopt.ParseReceiver)
	if refusal == nil {
		refusal = c.checkSource(at)
	}
	if refusal == nil {
		refusal = c.readStage(at, &options.Stage)
	}
	if refusal == nil {
		refusal = c.core.checkAvailable(at.name)
	}
	return options, refusal
}

// checkSource returns why a receiver may not have the source that it asks for.
func (c *Conn) checkSource(at *attachment) *wire.Error {
	if at.Node.HasSelector() && !c.core.rule(at.name).IgnoresSelectors {
		return wire.Errorf(wire.NotImplemented, "selectors are not supported")
	}
	if at.Node.Dynamic {
		return nil
	}
	switch refusal, router := c.mayReceive(at.name), home(at.name); {
	case refusal != nil:
		return refusal
	case isDynamic(at.name):
		return c.mayReceiveDynamic(at.name)
	case router != "" && router != c.core.settings.ID:
		return c.core.word(CauseForbiddenNode, wire.Errorf(wire.NotAllowed, "only clients of the router %q can receive from %q", router, at.name))
	}
	return nil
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
	return c.permitStage(at, *chosen)
}

// parseOptions checks the address, and reads the options behind it and among the properties.
func parseOptions[Options any](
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
