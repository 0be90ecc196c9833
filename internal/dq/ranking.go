package dq

import (
	"cmp"
	"container/heap"
)

// A ranking is a heap of candidates, the best first whoever the incumbent is. Without it,
// a queue whose schedulers leave one after another would count all of its members each time.
//
// Entries that have left or changed stay until they reach the top.
type ranking []Candidate

// add takes the candidates, c included.
func (r *ranking) add(c Candidate, candidates map[MemberID]Candidate) {
	if len(*r) < 2*len(candidates) {
		heap.Push(r, c)
		return
	}
	*r = (*r)[:0]
	for _, present := range candidates {
		*r = append(*r, present)
	}
	heap.Init(r)
}

// first returns the zero Candidate if there is none.
func (r *ranking) first(candidates map[MemberID]Candidate) Candidate {
	for ; len(*r) > 0; heap.Pop(r) {
		if top := (*r)[0]; candidates[top.ID] == top {
			return top
		}
	}
	return Candidate{}
}

// compareNames is positive if a's name is the better. The unnamed come last.
func compareNames(a, b Candidate) int {
	if (a.Name == "") != (b.Name == "") {
		return cmp.Compare(len(a.Name), len(b.Name))
	}
	return cmp.Or(cmp.Compare(b.Name, a.Name), b.ID.Compare(a.ID))
}

func (r *ranking) Less(i, j int) bool {
	a, b := (*r)[i], (*r)[j]
	return cmp.Or(cmp.Compare(a.Weight, b.Weight), compareNames(a, b)) > 0
}

func (r *ranking) Len() int      { return len(*r) }
func (r *ranking) Swap(i, j int) { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *ranking) Push(c any)    { *r = append(*r, c.(Candidate)) }

func (r *ranking) Pop() any {
	*r = (*r)[:len(*r)-1]
	return nil
}
