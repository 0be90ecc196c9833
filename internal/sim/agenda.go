package sim

import (
	"slices"
	"sort"
	"time"
)

// An agenda holds what is to happen, by time and then in the order of its adding.
type agenda []event

type event struct {
	at time.Duration
	do func()
}

func (a *agenda) add(at time.Duration, do func()) {
	i := sort.Search(len(*a), func(i int) bool { return (*a)[i].at > at })
	*a = slices.Insert(*a, i, event{at, do})
}

func (a *agenda) next() (at time.Duration, ok bool) {
	if len(*a) == 0 {
		return 0, false
	}
	return (*a)[0].at, true
}

func (a *agenda) doDue(now time.Duration) (did bool) {
	for len(*a) > 0 && (*a)[0].at <= now {
		do := (*a)[0].do
		*a, did = (*a)[1:], true
		do()
	}
	return did
}
