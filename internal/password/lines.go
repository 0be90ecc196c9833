package password

import (
	"fmt"
	"net/netip"
	"slices"
)

// Limits on unfinished checks. Identical ones from one source count once.
const (
	maxChecks          = 4096
	maxChecksPerSource = 128

	// maxGuesses is for one user at one source. It leaves room for the other
	// users behind the address of somebody who guesses.
	maxGuesses = 8
)

var (
	errRouterBusy = fmt.Errorf("%w: the limit is %d for the router; try again later", ErrBusy, maxChecks)
	errSourceBusy = fmt.Errorf("%w: the limit is %d for one source address; try again later", ErrBusy, maxChecksPerSource)
	errGuessing   = fmt.Errorf("%w: the limit is %d for one user from one source address; try again later", ErrBusy, maxGuesses)
)

// A check is one comparison, which one of its callers makes for all of them.
type check struct {
	claim
	callers int
	hasSlot bool
	turn    chan struct{} // gets one value with the slot, for the caller that is to compare
	done    chan struct{} // closed once result is set
	result  error
}

func (k *check) isDone() bool {
	select {
	case <-k.done:
		return true
	default:
		return false
	}
}

// lines hold the unfinished checks, and serve their sources in turn.
//
// Invariant: order holds the keys of bySource, and no line is empty.
type lines struct {
	bySource map[netip.Prefix][]*check // oldest first
	order    []netip.Prefix            // the next to be served first
	total    int
}

// join adds a caller to the check of that claim, which it makes if there is none.
func (l *lines) join(cl claim) (*check, error) {
	line, guesses := l.bySource[cl.source], 0
	for _, k := range line {
		if k.claim == cl {
			k.callers++
			return k, nil
		}
		if k.account == cl.account {
			guesses++
		}
	}
	switch {
	case guesses == maxGuesses:
		return nil, errGuessing
	case len(line) == maxChecksPerSource:
		return nil, errSourceBusy
	case l.total == maxChecks && !l.displace(len(line)+1):
		return nil, errRouterBusy
	}
	if l.bySource == nil {
		l.bySource = map[netip.Prefix][]*check{}
	}
	if len(line) == 0 {
		l.order = append(l.order, cl.source)
	}
	k := &check{claim: cl, callers: 1, turn: make(chan struct{}, 1), done: make(chan struct{})}
	l.bySource[cl.source] = append(line, k)
	l.total++
	return k, nil
}

// displace refuses the newest check of the longest line, if that is longer than
// length, so that a few sources cannot keep all others out.
func (l *lines) displace(length int) bool {
	var longest []*check
	for _, line := range l.bySource {
		if len(line) > max(length, len(longest)) && !line[len(line)-1].hasSlot {
			longest = line
		}
	}
	if longest != nil {
		l.finish(longest[len(longest)-1], errRouterBusy)
	}
	return longest != nil
}

// giveTurn gives a slot to the next check, and reports whether one was waiting.
func (l *lines) giveTurn() bool {
	for i, source := range l.order {
		for _, k := range l.bySource[source] {
			if !k.hasSlot {
				k.hasSlot = true
				k.turn <- struct{}{}
				l.order = append(slices.Delete(l.order, i, i+1), source)
				return true
			}
		}
	}
	return false
}

// sharing returns k, and the checks of the same password that other sources wait with.
func (l *lines) sharing(k *check) []*check {
	same := []*check{k}
	for _, line := range l.bySource {
		for _, other := range line {
			if other.secret == k.secret && !other.hasSlot {
				same = append(same, other)
			}
		}
	}
	return same
}

func (l *lines) finish(k *check, result error) {
	k.result = result
	close(k.done)
	l.total--
	if l.bySource[k.source] = without(l.bySource[k.source], k); len(l.bySource[k.source]) == 0 {
		delete(l.bySource, k.source)
		l.order = without(l.order, k.source)
	}
}

func without[T comparable](list []T, member T) []T {
	i := slices.Index(list, member)
	return slices.Delete(list, i, i+1)
}
