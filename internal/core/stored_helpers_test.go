package core_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	notStoredCondition wire.Condition = "signalbox:not-stored"

	// beyondResident is more tasks than a router keeps in memory for members that are not ready.
	beyondResident = 4500
)

// onDisk is settle = "stored", with the defaults that go with it.
func onDisk(q *core.QueueRule) { q.Stored, q.MaxStored, q.Settings.OnError = true, 10<<30, dq.Park }

// storedQueue declares one stored queue on jobs.
func storedQueue(edits ...func(*core.QueueRule)) coretest.Option {
	return withQueue(append([]func(*core.QueueRule){onDisk}, edits...)...)
}

// store sends a keyed message for each body, all of which must be accepted, and leaves.
func store(r *coretest.Router, bodies ...string) { storeSized(r, 0, bodies...) }

func storeSized(r *coretest.Router, size int, bodies ...string) {
	s := r.Sender(jobs)
	for len(bodies) > 0 {
		var sent []*coretest.Sent
		n := min(len(bodies), max(s.Credit(), 1))
		r.Batch(func() {
			for _, body := range bodies[:n] {
				sent = append(sent, s.SendMessage(coretest.Message{Body: body, GroupID: keyOf(body), Size: size}))
			}
		})
		r.Sleep(2 * r.Ledger.CommitDelay)
		// Only a failure is worth the cost of an expectation, of which there would be thousands.
		isAccepted := func(s *coretest.Sent) bool { return s.Outcome != nil && s.Outcome.Kind == wire.CodeAccepted }
		wantAllAccepted(slices.DeleteFunc(sent, isAccepted), "it is stored")
		bodies = bodies[n:]
	}
	s.Peer.HangUp()
}

func wantStored(t *testing.T, r *coretest.Router, why string, n int) {
	t.Helper()
	require.Equal(t, n, r.Ledger.Len(), "the tasks in the ledger: %s", why)
}

// completeAll has a new member on r accept tasks until the given ledgers are empty, for a minute at most.
func completeAll(r *coretest.Router, origins ...*coretest.Router) (bodies []string) {
	member := startReflex(r.World, joinQueue(r, "tasks=100"), (*coretest.Received).Accept)
	for range 600 {
		if slices.ContainsFunc(origins, func(o *coretest.Router) bool { return o.Ledger.Len() > 0 }) {
			r.Converge()
		}
	}
	return member.bodies
}
