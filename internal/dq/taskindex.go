package dq

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/idtable"
)

// A taskIndex finds tasks by id. Its zero value is empty.
type taskIndex struct {
	origins map[RouterID]*taskTable
	recent  *taskTable // the latest to be used: calls come in runs for one origin
	len     int
}

// A taskTable holds one origin's tasks by position.
type taskTable struct {
	idtable.Table[task]
	origin RouterID
	newest int64 // no position is greater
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
	return table.Get(id.Position)
}

func (x *taskIndex) add(t *task) {
	table := x.table(t.id.Origin)
	if table == nil {
		if x.origins == nil {
			x.origins = map[RouterID]*taskTable{}
		}
		table = &taskTable{origin: t.id.Origin}
		x.origins[table.origin] = table
	}
	table.Add(&t.indexed, t.id.Position, t)
	table.newest = max(table.newest, t.id.Position)
	x.len++
}

func (x *taskIndex) remove(t *task) {
	x.table(t.id.Origin).Remove(&t.indexed)
	x.len--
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
