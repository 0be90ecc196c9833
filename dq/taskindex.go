package dq

import (
	"maps"
	"slices"
)

// A taskIndex finds tasks by id. Its zero value is empty.
type taskIndex struct {
	origins map[RouterID]map[int64]*task
	len     int
}

func (x *taskIndex) find(id TaskID) *task { return x.origins[id.Origin][id.Position] }

func (x *taskIndex) add(t *task) {
	tasks := x.origins[t.id.Origin]
	if tasks == nil {
		if x.origins == nil {
			x.origins = map[RouterID]map[int64]*task{}
		}
		tasks = map[int64]*task{}
		x.origins[t.id.Origin] = tasks
	}
	tasks[t.id.Position] = t
	x.len++
}

func (x *taskIndex) remove(t *task) {
	delete(x.origins[t.id.Origin], t.id.Position)
	x.len--
}

// of returns the tasks of an origin, from the oldest.
func (x *taskIndex) of(origin RouterID) []*task {
	return slices.SortedFunc(maps.Values(x.origins[origin]), func(a, b *task) int { return a.id.Compare(b.id) })
}

// dropOrigin frees what was kept for an origin, which must have no task left.
func (x *taskIndex) dropOrigin(origin RouterID) { delete(x.origins, origin) }
