package audit

import "slices"

// What a router may have at the last rest beyond what it had at the first.
const (
	spareHeap       = 4 << 20 // free lists keep what the largest backlog needed
	spareGoroutines = 16      // four for each neighbour to which it happens to have a second link
	spareFiles      = 6
)

// maxCached is the sum of the limits of what [Sample.Cached] counts.
const maxCached = (32 + 24) << 20

// maxTables is the limit of the cache that [Sample.Tables] counts. Each start of a router may add a small one.
const maxTables = 256

// checkRests expects routers that hold nothing at a rest, and no more at the last than at the first.
// A start hides a leak, so some router must have run through all of them.
func checkRests(r *Report, plan Plan, rests []Rest) {
	routers := len(plan.Interiors) + len(plan.Edges)
	if len(rests) < 2 || slices.ContainsFunc(rests, func(rest Rest) bool { return len(rest.Samples) != routers }) {
		r.violate(Vacuous, "the run needs two rests or more, each with a sample of every router")
		return
	}
	for _, rest := range rests {
		for _, s := range rest.Samples {
			if s.Cached > maxCached {
				r.violate(Leak, "%s had %d bytes in its caches at the rest of %v", s.Router, s.Cached, brief(rest.At))
			}
			if s.Tables > maxTables {
				r.violate(Leak, "%s had %d tables of its ledger open at the rest of %v", s.Router, s.Tables, brief(rest.At))
			}
			if s.Buffered != 0 || s.Tasks != 0 {
				r.violate(Unsettled, "%s held %d bytes of messages and knew of %d tasks at the rest of %v", s.Router, s.Buffered, s.Tasks, brief(rest.At))
			}
		}
	}
	survivor := false
	for i, first := range rests[0].Samples {
		last := rests[len(rests)-1].Samples[i]
		survivor = survivor || last.Started == first.Started
		flat := func(what string, first, last, spare int) {
			if last > first+spare {
				r.violate(Leak, "%s went from %d to %d %s", rests[0].Samples[i].Router, first, last, what)
			}
		}
		flat("bytes of heap", first.Heap, last.Heap, spareHeap)
		flat("goroutines", first.Goroutines, last.Goroutines, spareGoroutines)
		flat("open files", first.Files, last.Files, spareFiles)
		flat("links", first.Links, last.Links, 0)
	}
	if !survivor {
		r.violate(Vacuous, "no router ran from the first rest to the last")
	}
}
