package core

// A tally keeps the [Counts] of an address or a consumer, in less than half the room for as long as all is accepted.
type tally struct {
	In, Out, Accepted uint64
	failures          *Counts // the rest; nil until there has been one
}

func (t *tally) add(v verdict, presettled bool) { t.addMany(1, v, presettled) }

func (t *tally) addMany(n int, v verdict, presettled bool) {
	switch {
	case v != accepted:
		t.failed().addMany(n, v, presettled)
	case !presettled:
		t.Accepted += uint64(n)
	}
}

// failed returns the counts of what was not accepted, to add to.
func (t *tally) failed() *Counts {
	if t.failures == nil {
		t.failures = &Counts{}
	}
	return t.failures
}

func (t *tally) total() (all Counts) {
	if t.failures != nil {
		all = *t.failures
	}
	all.In, all.Out, all.Accepted = t.In, t.Out, t.Accepted
	return all
}
