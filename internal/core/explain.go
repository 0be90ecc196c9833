package core

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// maxExplained bounds each list in an Explanation.
const maxExplained = 50

// An Explanation holds the facts that tell what an address does with messages,
// and why. Each list is cut short at 50; the AddressInfo has the full numbers.
type Explanation struct {
	AddressInfo // with only Name and Rule, if nothing uses the address

	Builtin bool // the router itself consumes
	Deleted bool // a dynamic address whose link is gone

	FallsBackTo string // its fallback, while that takes its messages

	ConsumerLinks, TapLinks []LinkInfo
	Next                    []NextCopy // of a message that has the rule's mode
	NextCopies              int

	Routers []string // the others that have consumers or taps; each can tell more of its own

	LinkRoutes []MatchingRoute // at most one for each direction
	AutoLinks  []AutoLinkState // this router's, of all stages

	// What holds traffic up.
	WaitedFor   []LinkInfo // consumers that cannot take the messages that wait for them
	HeldSenders []LinkInfo // without credit, or paused
	MemoryFull  bool       // the address has used its share
	Lingering   int        // messages that wait for a consumer to attach
	LingerLeft  time.Duration
}

// NextCopy says where one copy of the next message would go.
type NextCopy struct {
	Link  LinkInfo     // gets it, now or once it is ready; if Open, it is merely one of the scope
	Scope fanout.Scope // the links that it was chosen among
	Bias  fanout.Bias
	Open  bool // it would wait for whichever link of the scope is ready first
}

// A MatchingRoute says where the links of one direction are passed on to, so that the address never sees them.
type MatchingRoute struct {
	RoutePattern
	Containers int      // connections to this router
	Routers    []string // the others in reach that have some
}

// Explain describes the address with the given name, in any spelling, or one [Stage] of it.
func (c *Core) Explain(name string) (Explanation, error) {
	name, stage := SplitStage(name)
	name = string(c.respell([]byte(addr.Normalize(name))))
	if err := addr.Check(name); err != nil {
		return Explanation{}, err
	}
	name = stage.Of(name)
	defer c.end()
	e := c.explainAddress(name)
	e.LinkRoutes, e.AutoLinks = c.matchingRoutes(name), c.autoLinksOf(name)
	if e.Rule.HasFallback && stage != Fallback && e.Consumers == 0 && e.Queues == 0 {
		base, _ := SplitStage(name)
		if fallback := c.find([]byte(Fallback.Of(base))); fallback != nil && fallback.hasConsumer() {
			e.FallsBackTo = fallback.name
		}
	}
	return e, nil
}

func (c *Core) explainAddress(name string) Explanation {
	a := c.find([]byte(name))
	if a == nil {
		return Explanation{AddressInfo: AddressInfo{Name: name, Rule: c.rule(name)}, Deleted: isDynamic(name)}
	}
	e := Explanation{
		AddressInfo: a.info(), Builtin: a.isBuiltIn(), Deleted: a.isDeleted() && !a.hasConsumer(),
		MemoryFull: a.isFull(), Lingering: a.lingering.length(),
	}
	if !a.hasConsumer() && a.lingers() {
		e.LingerLeft = a.lingerUntil - c.now()
	}
	a.explainLinks(&e)
	choices := a.consumers.Peek(nil, a.rule.Mode, c.now())
	e.NextCopies = len(choices)
	for _, choice := range choices[:min(len(choices), maxExplained)] {
		e.Next = append(e.Next, NextCopy{choice.Link.Value.way.info(), choice.Scope, choice.Bias, choice.Open})
	}
	return e
}

func (c *Core) matchingRoutes(name string) (routes []MatchingRoute) {
	if _, stage := SplitStage(name); stage != 0 || !isMobile(name) {
		return nil
	}
	index := c.routeIndex()
	for _, inbound := range []bool{true, false} {
		if g, ok := index.table(inbound).Lookup(name); ok {
			written := slices.IndexFunc(index.patterns, func(p RoutePattern) bool { return index.byPattern[p] == g })
			routes = append(routes, g.explain(index.patterns[written]))
		}
	}
	return routes
}

func (g *routeGroup) explain(pattern RoutePattern) MatchingRoute {
	route, containers := MatchingRoute{RoutePattern: pattern}, map[*Conn]bool{}
	for _, x := range g.exits {
		switch {
		case x.peer == nil:
			containers[x.conn] = true
		case x.peer.Reachable() && len(route.Routers) < maxExplained && !slices.Contains(route.Routers, x.peer.ID()):
			route.Routers = append(route.Routers, x.peer.ID())
		}
	}
	route.Containers = len(containers)
	slices.Sort(route.Routers)
	return route
}

func (c *Core) autoLinksOf(staged string) []AutoLinkState {
	name, _ := SplitStage(staged)
	links := slices.DeleteFunc(c.AutoLinkStates(), func(l AutoLinkState) bool { return l.Address != name })
	return links[:min(len(links), maxExplained)]
}

// isFull reports whether the address has no room for its own senders, or for other routers.
func (a *address) isFull() bool {
	memory := &a.core.memory
	return memory.room(&a.account) <= 0 || a.remote != nil && memory.room(&a.remote.account) <= 0
}

func (a *address) explainLinks(e *Explanation) {
	add := func(list *[]LinkInfo, l listedLink) {
		if len(*list) < maxExplained {
			*list = append(*list, l.info())
		}
	}
	for link := range a.consumers.All() {
		add(&e.ConsumerLinks, link.Value.way)
		if _, waiting := link.Value.waitedForSince(); waiting {
			add(&e.WaitedFor, link.Value.way)
		}
	}
	for t := range a.allTaps {
		add(&e.TapLinks, t)
	}
	if a.remote != nil {
		for _, f := range a.remote.flows {
			if f.consumers+len(f.taps) > 0 && len(e.Routers) < maxExplained {
				e.Routers = append(e.Routers, f.peer.ID())
			}
		}
	}
	for _, s := range a.senders.From(0) {
		if s.paused || s.link.Credit() == 0 {
			add(&e.HeldSenders, s)
		}
	}
}
