package dq

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/idtable"
)

// A taskIndex finds tasks by id. Its zero value is empty.
type taskIndex struct {
	origins map[RouterID]*taskTable
	recent  *taskTable // the latest to be used: calls come in runs for one origin
}

// A taskTable holds one origin's tasks by position.
type taskTable struct {
	idtable.Table[task]
	origin RouterID
}

func (x *taskIndex) table(origin RouterID) *taskTable {
	if x.recent == nil || x.recent.origin != origin {
		x.recent = x.origins[origin]
	}
	return x.recent
}

// open is table for an origin that may have had no task yet.
func (x *taskIndex) open(origin RouterID) *taskTable {
	if x.table(origin) == nil {
		if x.origins == nil {
			x.origins = map[RouterID]*taskTable{}
		}
		x.recent = &taskTable{origin: origin}
		x.origins[origin] = x.recent
	}
	return x.recent
}

func (x *taskIndex) find(id TaskID) *task {
	if table := x.table(id.Origin); table != nil {
		return table.Get(id.Position)
	}
	return nil
}

func (x *taskIndex) len() (n int) {
	for _, table := range x.origins {
		n += table.Len()
	}
	return n
}

// of returns the tasks of an origin, from the oldest.
func (x *taskIndex) of(origin RouterID) []*task {
	table := x.table(origin)
	if table == nil {
		return nil
	}
	return slices.SortedFunc(table.All(), func(a, b *task) int { return a.id.Compare(b.id) })
}

// dropOrigin frees what was kept for an origin, which must have no task left.
func (x *taskIndex) dropOrigin(origin RouterID) {
	delete(x.origins, origin)
	x.recent = nil
}
