package agent

import (
	"iter"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// An address is known by a key, whose first letter is its class.
const (
	classMobile     = 'M' // then its phase, or F for the fallback
	classLocal      = 'L'
	classInterior   = 'R' // stands for all that is on that router
	classEdge       = 'H' // likewise
	classPrefixIn   = 'C' // of link routes, like those that follow
	classPrefixOut  = 'D'
	classPatternIn  = 'E'
	classPatternOut = 'F'
)

// An addressRow is an address of any class.
type addressRow struct {
	core.Presence
	key                 string
	distribution        string
	containers, remotes int
}

func (a *agent) addressType() *entityType {
	key := func(r *addressRow) any { return r.key }
	zero := constant[addressRow](0)
	return &entityType{Type: schema.RouterAddress, table: &table[string, addressRow]{
		do: a.do, keys: addressKeys, describe: describeAddress, namesAreKeys: true,
		parse: func(key string) (string, bool) { return key, key != "" },
		columns: map[string]func(*addressRow) any{
			"name": key, "identity": key, "key": key,
			"distribution":      func(r *addressRow) any { return r.distribution },
			"inProcess":         func(r *addressRow) any { return countIf(r.IsBuiltIn) },
			"subscriberCount":   func(r *addressRow) any { return r.Consumers },
			"remoteCount":       func(r *addressRow) any { return r.remotes },
			"containerCount":    func(r *addressRow) any { return r.containers },
			"remoteHostRouters": func(r *addressRow) any { return r.Interiors },
			"priority":          func(r *addressRow) any { return priority(r.Rule) },

			"deliveriesIngress":              func(r *addressRow) any { return r.In },
			"deliveriesEgress":               func(r *addressRow) any { return r.Out - min(r.Transit, r.Out) },
			"deliveriesTransit":              func(r *addressRow) any { return r.Transit },
			"deliveriesRedirectedToFallback": func(r *addressRow) any { return r.ToFallback },
			"deliveriesToContainer":          func(r *addressRow) any { return r.In * uint64(countIf(r.IsBuiltIn)) },

			// The router does not count these by address.
			"deliveriesFromContainer": zero, "deliveriesIngressRouteContainer": zero,
			"deliveriesEgressRouteContainer": zero, "trackedDeliveries": zero,
		},
	}}
}

func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// addressKey returns the key of the address that the core has a name for.
func addressKey(c *core.Core, name string) string {
	switch home, rest := core.SplitHomed(name); {
	case home == "":
	case home == c.ID():
		return string(classLocal) + rest
	default:
		route, _ := c.RouteTo(home)
		return routerKey(home, route.Edge)
	}
	base, stage := core.SplitStage(name)
	if stage == core.Fallback {
		return string(classMobile) + "F" + base
	}
	return string(classMobile) + strconv.Itoa(int(stage)) + base
}

func routerKey(id string, isEdge bool) string {
	if isEdge {
		return string(classEdge) + id
	}
	return string(classInterior) + id
}

func routeKey(p core.RoutePattern) string {
	return string(rune(classPrefixIn+countIf(!p.In)+2*countIf(!p.IsPrefix))) + p.Text
}

// addressKeys yields those that the router knows of. An edge shows only what it uses itself.
func addressKeys(c *core.Core) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(addressKey(c, core.ManagementAddress)) || !yield(string(classLocal)+core.ManagementAddress) {
			return
		}
		for _, r := range c.Routers() {
			if !r.Self && r.Reachable && !c.IsEdge() && !yield(routerKey(r.ID, r.Edge)) {
				return
			}
		}
		for p := range c.RoutePatterns() {
			if !yield(routeKey(p)) {
				return
			}
		}
		for name := range c.AddressNames(!c.IsEdge()) {
			if !yield(addressKey(c, name)) {
				return
			}
		}
	}
}

func describeAddress(c *core.Core, key string) (r addressRow, ok bool) {
	switch class, rest := key[0], key[1:]; class {
	case classMobile:
		if name, valid := mobileName(rest); valid {
			r, ok = describeNamed(c, name)
		}
	case classLocal:
		r, ok = describeNamed(c, "_topo/0/"+c.ID()+"/"+rest)
	case classInterior, classEdge:
		r, ok = describeRouter(c, rest, class == classEdge)
	case classPrefixIn, classPrefixOut, classPatternIn, classPatternOut:
		r, ok = describeRoute(c, core.RoutePattern{
			Text: rest, IsPrefix: class <= classPrefixOut, In: class == classPrefixIn || class == classPatternIn,
		})
	}
	r.key = key
	return r, ok
}

// mobileName returns the core's name for what follows the class in a key.
func mobileName(rest string) (string, bool) {
	if name, ok := strings.CutPrefix(rest, "F"); ok {
		return core.Fallback.Of(name), true
	}
	if rest == "" || rest[0] < '0' || rest[0] > '9' {
		return "", false
	}
	return core.Stage(rest[0] - '0').Of(rest[1:]), true
}

// describeNamed counts subscribers as Dispatch's links would show them: an interior router has one for each
// of its edges that has consumers, and an edge has one for its uplink while it has messages to send there.
func describeNamed(c *core.Core, name string) (addressRow, bool) {
	p, ok := c.Presence(name)
	if !ok {
		return addressRow{}, false
	}
	r := addressRow{Presence: p, distribution: "closest"}
	if !p.IsBuiltIn {
		r.distribution = distribution(!p.Rule.Unavailable, p.Rule.Mode)
	}
	if c.IsEdge() {
		r.Consumers += countIf(p.Senders > 0 && !p.IsEmpty())
		r.Interiors = nil
	} else {
		r.Consumers += len(p.Edges)
		r.remotes = len(p.Interiors)
	}
	return r, true
}

func describeRouter(c *core.Core, id string, isEdge bool) (addressRow, bool) {
	route, ok := c.RouteTo(id)
	isOurEdge := route.Edge && route.NextHop == id
	r := addressRow{distribution: "closest", remotes: countIf(ok && !isOurEdge)}
	r.Consumers = countIf(isOurEdge)
	// A link may name a router that is not known, and so bring its address into being.
	return r, route.Edge == isEdge && (ok || c.HasAddressesOf(id))
}

func describeRoute(c *core.Core, pattern core.RoutePattern) (addressRow, bool) {
	p, ok := c.RoutePresence(pattern)
	r := addressRow{distribution: "linkBalanced", containers: p.Containers + len(p.Edges)}
	if !c.IsEdge() {
		r.Interiors, r.remotes = p.Interiors, len(p.Interiors)
	}
	return r, ok
}

// distribution returns the one that comes nearest, since there are more modes than Dispatch has words for.
func distribution(available bool, mode fanout.Mode) string {
	switch {
	case !available:
		return "unavailable"
	case mode.Fanout != fanout.Single:
		return "multicast"
	case mode.Bias == fanout.Closest || mode.Bias == fanout.DefaultBias:
		return "closest"
	}
	return "balanced"
}

func priority(rule *core.Rule) int {
	if rule == nil || rule.Priority == nil {
		return -1
	}
	return int(*rule.Priority)
}
