package dq

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// A taskIndex finds tasks by id. Its zero value is empty.
type taskIndex struct {
	origins map[RouterID]*taskTable
	recent  *taskTable // the latest to be used: calls come in runs for one origin
	len     int
}

func (x *taskIndex) table(origin RouterID) *taskTable {
	if x.recent == nil || x.recent.origin != origin {
		x.recent = x.origins[origin]
	}
	return x.recent
}

func (x *taskIndex) find(id TaskID) *task {
	table := x.table(id.Origin)
	if table == nil || id.Position > table.newest {
		return nil
	}
	t := *table.chain(id.Position)
	for t != nil && t.id.Position != id.Position {
		t = t.chained
	}
	return t
}

func (x *taskIndex) add(t *task) {
	table := x.table(t.id.Origin)
	if table == nil {
		table = x.addOrigin(t.id.Origin)
	}
	table.link(t)
	table.newest = max(table.newest, t.id.Position)
	x.len++
	if table.len++; 2*table.len > len(table.chains) {
		table.resize(2 * len(table.chains))
	}
}

func (x *taskIndex) remove(t *task) {
	table := x.table(t.id.Origin)
	link := table.chain(t.id.Position)
	for *link != t {
		link = &(*link).chained
	}
	*link = t.chained
	x.len--
	if table.len--; len(table.chains) > maxIdleChains && 16*table.len < len(table.chains) {
		table.resize(len(table.chains) / 2)
	}
}

// of returns the tasks of an origin, from the oldest.
func (x *taskIndex) of(origin RouterID) []*task {
	var tasks []*task
	if table := x.table(origin); table != nil {
		for _, t := range table.chains {
			for ; t != nil; t = t.chained {
				tasks = append(tasks, t)
			}
		}
	}
	slices.SortFunc(tasks, func(a, b *task) int { return a.id.Compare(b.id) })
	return tasks
}

func (x *taskIndex) addOrigin(origin RouterID) *taskTable {
	if x.origins == nil {
		x.origins = map[RouterID]*taskTable{}
	}
	table := &taskTable{origin: origin, seed: rand.Uint64(), newest: math.MinInt64, chains: make([]*task, minChains)}
	x.origins[origin] = table
	return table
}

// dropOrigin frees what was kept for an origin, which must have no task left.
func (x *taskIndex) dropOrigin(origin RouterID) {
	delete(x.origins, origin)
	x.recent = nil
}

const (
	minChains     = 16
	maxIdleChains = 1 << 14 // what a table keeps after a burst
)

// A taskTable is a hash table of one origin's tasks, chained through the tasks
// themselves. Built-in maps took half of a plain task's time, and never shrink.
type taskTable struct {
	origin RouterID
	seed   uint64  // so that no choice of positions makes long chains; it shows in no result
	newest int64   // no position is greater
	chains []*task // a power of two
	len    int
}

func (table *taskTable) chain(position int64) **task {
	high, low := bits.Mul64(uint64(position)^table.seed, 0x9e3779b97f4a7c15)
	return &table.chains[(high^low)&uint64(len(table.chains)-1)]
}

func (table *taskTable) link(t *task) {
	chain := table.chain(t.id.Position)
	t.chained, *chain = *chain, t
}

func (table *taskTable) resize(chains int) {
	old := table.chains
	table.chains = make([]*task, chains)
	for _, t := range old {
		for t != nil {
			next := t.chained
			table.link(t)
			t = next
		}
	}
}
