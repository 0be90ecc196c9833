package core

import "github.com/signalbox-router/signalbox/internal/fanout"

// A group is the links that count as one consumer.
type group struct {
	name   string
	links  int
	shared sharedBacklogs // for whichever of them is ready first
}

func (a *address) joinGroup(name string) *group {
	g := &a.ungrouped
	if name != "" {
		if g = a.groups[name]; g == nil {
			if a.groups == nil {
				a.groups = map[string]*group{}
			}
			g = &group{name: name}
			a.groups[name] = g
		}
	}
	g.links++
	return g
}

func (a *address) leaveGroup(g *group) {
	if g.links--; g.links == 0 {
		delete(a.groups, g.name)
	}
}

// sharedBacklogs hold the deliveries that any of several consumers may take. Each is nil until one has waited in it.
type sharedBacklogs struct {
	open    *backlog
	nearest *backlog // only for those at the lowest cost; apart, so as not to hold up the others
}

// of returns the backlog in which a delivery with the given bias is to wait.
func (s *sharedBacklogs) of(bias fanout.Bias) *backlog {
	b := &s.open
	if bias == fanout.Closest {
		b = &s.nearest
	}
	if *b == nil {
		*b = &backlog{}
	}
	return *b
}

// appendTo appends those that exist.
func (s *sharedBacklogs) appendTo(list []*backlog) []*backlog {
	if s.open != nil {
		list = append(list, s.open)
	}
	if s.nearest != nil {
		list = append(list, s.nearest)
	}
	return list
}

// supplyNearest follows a change in which links of group g, or of the address,
// are the closest: those that now are may be ready, with deliveries waiting.
func (a *address) supplyNearest(g *group) {
	for i, shared := range [...]*sharedBacklogs{&a.any, &g.shared} {
		for !shared.nearest.isEmpty() {
			choice, ok := a.consumers.ChooseAgain(sharedScopes[i], g.name, fanout.Closest, a.core.now())
			if !ok || choice.Open {
				break
			}
			choice.Link.Value.way.supply()
		}
	}
}
