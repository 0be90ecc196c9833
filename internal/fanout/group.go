package fanout

import "github.com/signalbox-router/signalbox/internal/linked"

// A group is the links that give one group name.
type group[T any] struct {
	pool[T]
	name  string
	place linked.Node[*group[T]]
}

// groups are the named groups of a set.
type groups[T any] struct {
	order linked.List[*group[T]] // oldest first

	// byName is nil until there are two groups, as a map would double the size
	// of a small set.
	byName map[string]*group[T]
}

func (gs *groups[T]) find(name string) *group[T] {
	if first := gs.order.Front(); first != nil && first.Value.name == name {
		return first.Value
	}
	return gs.byName[name]
}

func (gs *groups[T]) findOrAdd(name string) *group[T] {
	if g := gs.find(name); g != nil {
		return g
	}
	g := &group[T]{name: name}
	g.place.Value = g
	// The first group needs no entry: it stays first for as long as it lives.
	if gs.order.Len() > 0 {
		if gs.byName == nil {
			gs.byName = make(map[string]*group[T])
		}
		gs.byName[name] = g
	}
	gs.order.PushBack(&g.place)
	return g
}

func (gs *groups[T]) remove(g *group[T]) {
	gs.order.Remove(&g.place)
	delete(gs.byName, g.name)
}
