package queue

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// roomPoll is how often what can wait looks for room on its way to another router.
const roomPoll = 20 * time.Millisecond

// The follower is this router's end of its session with the leader, which may be this router too.
type follower struct {
	*Queue
	leader    *peer // nil while there is no session
	term      Term  // the latest that it has followed; earlier ones are refused
	known     extent
	reporting bool // it has yet to say that its report is complete
	timer     timer
}

func (n *claim) apply(q *Queue, from *peer) {
	f := &q.follower
	switch {
	case q.self.entry == 0 || n.entry != q.self.entry || n.term.Router != from.ID:
		// The leader will ask again when the directory tells it of our present entry.
	case n.term.precedes(f.term):
		q.tell(from, &outdated{f.term})
	default:
		if n.term.Epoch != f.term.Epoch {
			q.store(&mark{Mark: dq.Mark{Kind: lastEpoch, Value: n.term.Epoch}})
		}
		q.origin.tellRun() // to the leader that it was meant for
		f.leader, f.term, f.known, f.reporting = from, n.term, n.known, true
		q.syncClock(n.clock)
		q.adopt(n.settings, n.term.Epoch)
		f.report(n.session)
	}
}

func (f *follower) report(session int64) {
	f.toLeader(&report{session, f.clock(), f.acceptedIDs.extent()})
	f.marks.tellAll(f.Queue, f.leader)
	f.replicate(f.leader, &f.known) // a leader that already serves should know them soonest; flush sends any rest
	f.crew.report()
	for _, t := range f.origin.inOrder.From(0) {
		if t.stage != shelved || t.onShelf || t.holdsLine {
			f.origin.offer(t)
		}
	}
	if s := f.origin.stock; s != nil {
		s.told = tally{}
	}
}

func (f *follower) flush() {
	if f.leader == nil || !f.reporting {
		return
	}
	if !f.replicate(f.leader, &f.known) {
		f.timers.Arm(&f.timer, f, f.now()+roomPoll)
		return
	}
	f.reporting = false
	f.toLeader(new(reported))
}

// onTimer only has the queue flushed.
func (*follower) onTimer() {}

func (n *outdated) apply(q *Queue, _ *peer) {
	if q.leader != nil && q.leader.term.precedes(n.term) {
		q.election.Outdated(n.term.Epoch)
	}
}

// toLeader tells the leader, if there is one, after what the origin has gathered for that.
func (q *Queue) toLeader(n notice) {
	if q.origin.tellRun(); q.follower.leader != nil {
		q.tell(q.follower.leader, n)
	}
}
