package core

import (
	"cmp"
	"slices"
)

// NeighborInfo describes the links to one other router.
type NeighborInfo struct {
	ID                string
	Edge              bool
	Cost              int
	BytesIn, BytesOut uint64 // since each link came up
}

// Neighbors lists the routers to which a link is up, by id.
func (c *Core) Neighbors() []NeighborInfo {
	if c.mesh == nil {
		return nil
	}
	var all []NeighborInfo
	for _, l := range c.mesh.links.From(0) {
		if l.isUp() {
			all = append(all, l.info)
		}
	}
	slices.SortStableFunc(all, func(a, b NeighborInfo) int { return cmp.Compare(a.ID, b.ID) })
	merged := all[:0]
	for _, n := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].ID == n.ID { // both ends have dialled
			m := &merged[last]
			m.Cost, m.BytesIn, m.BytesOut = min(m.Cost, n.Cost), m.BytesIn+n.BytesIn, m.BytesOut+n.BytesOut
		} else {
			merged = append(merged, n)
		}
	}
	return merged
}
