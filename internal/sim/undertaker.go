package sim

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// An undertaker receives dead letters.
type undertaker struct {
	client
	jobs *jobs
	in   *coretest.Consumer
}

func (j *jobs) addUndertaker(r *coretest.Router) {
	u := &undertaker{client: j.newClient("undertaker", len(j.undertakers), r), jobs: j}
	u.in = u.connect().Consumer(deadAddress).Credit(ampleCredit)
	u.link, j.undertakers, j.clients = u.in.Link, append(j.undertakers, u), append(j.clients, &u.client)
}

func (u *undertaker) step() (moved bool) {
	j := u.jobs
	for _, got := range u.in.Take() {
		decoded := got.Message()
		t, failure := j.identify(got, decoded), annotation(decoded, "failure", "")
		j.tracef("%v gets m%d: %s", u, t.number, failure)
		if failure == "" || annotation(decoded, "original-address", "") != jobsAddress ||
			!slices.ContainsFunc(j.queues, func(q *taskQueue) bool { return q.Settings.DeadLetter != "" && q.mayHaveFailed(t) }) {
			fail("only what has failed is dead-lettered, with its cause: %v has %v", t, decoded.Annotations)
		}
		outcome := wire.Accepted
		if !j.eased && j.oneIn(5) {
			outcome = wire.Released
		}
		t.letters, moved = append(t.letters, outcome), true
		got.Settle(outcome)
	}
	return moved
}
