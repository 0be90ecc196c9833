package audit

import (
	"cmp"
	"slices"
	"strings"
)

// checkKeys checks the attempts of a queue against docs/ordered-queues.md.
// It takes each key to have one sender, and the queue a quorum of more than half.
func (q queueAudit) checkKeys(attempts []*delivery) {
	numbers := map[string][]int{} // by key, in the order sent
	for _, m := range q.sendings {
		if m.Try == 0 {
			numbers[m.Key] = append(numbers[m.Key], m.Number)
		}
	}
	byKey := map[string][]*delivery{}
	for _, d := range attempts {
		byKey[d.Key] = append(byKey[d.Key], d)
	}
	for key, attempts := range byKey {
		q.checkNoGap(numbers[key], attempts)
		q.checkExclusive(attempts)
		q.checkFences(attempts)
	}
}

// checkNoGap expects that work on a message begins only when the one before is complete. No fault excuses that.
func (q queueAudit) checkNoGap(numbers []int, attempts []*delivery) {
	completed := map[int]Time{}
	for _, d := range attempts {
		if i, _ := slices.BinarySearch(numbers, d.Number); i > 0 {
			if at, ok := completed[numbers[i-1]]; !ok || at > d.Began {
				q.report.violate(Disordered, "%v overtook #%d of the key %q", d, numbers[i-1], d.Key)
			}
		}
		if at, ok := completed[d.Number]; d.isAccepted() && (!ok || d.At < at) {
			completed[d.Number] = d.At
		}
	}
}

// checkExclusive expects one attempt at a time, with a higher fence than the last, but for those that were given up.
func (q queueAudit) checkExclusive(attempts []*delivery) {
	for i := 1; i < len(attempts); i++ {
		switch last, d := attempts[i-1], attempts[i]; {
		case d.Fence <= last.Fence:
			if !q.isStale(d) {
				q.report.violate(Disordered, "the fence of %v is not above that of %v", d, last)
			}
		case d.Began < last.At && last.Outcome != Overdue && !q.mayBeGivenUp(last, span{last.Began, d.Began}):
			q.report.violate(Disordered, "%v began during %v", d, last)
		}
	}
}

// checkFences expects that a store which heeds fences sees a key go back only within one package.
func (q queueAudit) checkFences(attempts []*delivery) {
	attempts = slices.SortedFunc(slices.Values(attempts), func(a, b *delivery) int { return cmp.Compare(a.Fence, b.Fence) })
	for i := 1; i < len(attempts); i++ {
		last, d := attempts[i-1], attempts[i]
		together := func(e *delivery) bool { return handOut(e) == handOut(last) }
		if d.Fence == last.Fence || d.of.At < last.of.At && !slices.ContainsFunc(d.of.deliveries, together) {
			q.report.violate(Disordered, "by their fences, %v follows %v", d, last)
		}
	}
}

// handOut returns the part of a fence that the messages of a package share.
func handOut(d *delivery) string { return d.Fence[:strings.LastIndexByte(d.Fence, '-')+1] }
