package ledgertest

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// sectorSize is how much is written whole or not at all.
const sectorSize = 512

// A node is a file or a directory, both as it is read and as it is on the platter.
type node struct {
	data, syncedData []byte
	dirty            []int // sectors, perhaps repeated

	names, syncedNames map[string]*node   // nil in a file
	steps              []map[string]*node // that lead from syncedNames to names
}

func newDir() *node { return &node{names: map[string]*node{}, syncedNames: map[string]*node{}} }

func (n *node) size() int64 {
	if n == nil {
		return 0
	}
	size := int64(len(n.data))
	for _, child := range n.names {
		size += child.size()
	}
	return size
}

func applyStep(names, step map[string]*node) {
	for name, n := range step {
		if n == nil {
			delete(names, name)
		} else {
			names[name] = n
		}
	}
}

// put copies p to an offset in data, which it extends with zeros as needed.
func put(data, p []byte, offset int) []byte {
	data = append(data, make([]byte, max(offset+len(p)-len(data), 0))...)
	copy(data[offset:], p)
	return data
}

func (n *node) write(p []byte, offset int) {
	if len(p) == 0 {
		return
	}
	n.data = put(n.data, p, offset)
	for sector := offset / sectorSize; sector*sectorSize < offset+len(p); sector++ {
		n.dirty = append(n.dirty, sector)
	}
}

// writeBack copies a sector of what is read to platter.
func (n *node) writeBack(platter []byte, sector int) []byte {
	start := sector * sectorSize
	return put(platter, n.data[start:min(start+sectorSize, len(n.data))], start)
}

func (n *node) sync() {
	for _, sector := range n.dirty {
		n.syncedData = n.writeBack(n.syncedData, sector)
	}
	for _, step := range n.steps {
		applyStep(n.syncedNames, step)
	}
	n.dirty, n.steps = nil, nil
}

// failSync writes a file's first few dirty sectors, and forgets that the others are dirty.
func (n *node) failSync() {
	for _, sector := range n.dirty[:min(len(n.dirty), len(n.data)%4)] {
		n.syncedData = n.writeBack(n.syncedData, sector)
	}
	n.dirty = nil
}

// survivor returns what a power cut leaves of n, and adds its size to used.
func (n *node) survivor(chance *rand.Rand, used *int64) *node {
	// Nothing, half or all of what is not synced: each makes its own kind of trouble.
	share := 0
	if chance != nil {
		share = chance.IntN(3)
	}
	survives := func() bool { return share == 2 || share == 1 && chance.IntN(2) == 0 }

	if n.names == nil {
		data := slices.Clone(n.syncedData)
		for _, sector := range n.dirty {
			if survives() {
				data = n.writeBack(data, sector)
			}
		}
		*used += int64(len(data))
		return &node{data: data, syncedData: slices.Clone(data)}
	}
	names := maps.Clone(n.syncedNames)
	for _, step := range n.steps {
		if survives() {
			applyStep(names, step)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		names[name] = names[name].survivor(chance, used)
	}
	return &node{names: names, syncedNames: maps.Clone(names)}
}
