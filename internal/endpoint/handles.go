package endpoint

// A handleTable finds a session's links by the handles that the peer chose. Nearly
// every peer counts from 0 and uses freed handles again, and so needs no map.
//
// Invariant: no key of sparse is an index of dense, which is at most about twice as long as the table was ever full.
type handleTable struct {
	dense  []roleLink
	sparse map[uint32]roleLink
	len    int
	above  uint64 // every handle that was ever put
}

// get returns the link with a handle, or nil.
func (t *handleTable) get(handle uint32) roleLink {
	if uint64(handle) < uint64(len(t.dense)) {
		return t.dense[handle]
	}
	return t.sparse[handle]
}

// put adds a link under a handle that is free.
func (t *handleTable) put(handle uint32, l roleLink) {
	const slack = 8
	t.len, t.above = t.len+1, max(t.above, uint64(handle)+1)
	switch end := uint64(len(t.dense)); {
	case uint64(handle) < end:
		t.dense[handle] = l
	case uint64(handle) == end && len(t.dense) < 2*t.len+slack:
		t.dense = appendDoubling(t.dense, l)
	case t.sparse == nil:
		t.sparse = map[uint32]roleLink{handle: l}
	default:
		t.sparse[handle] = l
	}
}

// remove frees a handle that is in use.
func (t *handleTable) remove(handle uint32) {
	if t.len--; uint64(handle) < uint64(len(t.dense)) {
		t.dense[handle] = nil
	} else {
		delete(t.sparse, handle)
	}
}

// mayHaveHad reports whether a handle is free, but no higher than one that the peer has used.
func (t *handleTable) mayHaveHad(handle uint32) bool {
	return t.get(handle) == nil && uint64(handle) < t.above
}
