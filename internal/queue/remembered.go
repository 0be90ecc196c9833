package queue

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// sweepInterval is how often ids that have expired are dropped. They stop counting at once.
const sweepInterval = time.Second

// acceptedIDs are the identities of the messages that were accepted within the dedupe_window.
//
// Each origin numbers its own, so two routers need only compare the last
// numbers to know what to send each other, also after a partition.
type acceptedIDs struct {
	until map[stored.Identity]time.Duration
	logs  []*log
	size  int
	last  int64 // the number of our own last
	timer timer
}

// A log is what one origin has accepted.
type log struct {
	origin  dq.RouterID
	last    int64
	entries idlist.List[logEntry]
}

type logEntry struct {
	identity stored.Identity
	until    time.Duration
}

// An extent says how far a router has each log.
type extent []reach

type reach struct {
	origin dq.RouterID
	index  int64
}

// remembered is a notice of one entry.
type remembered struct {
	reach
	identity stored.Identity
	left     time.Duration
}

func (e *extent) of(origin dq.RouterID) *int64 {
	i := slices.IndexFunc(*e, func(r reach) bool { return r.origin == origin })
	if i < 0 {
		i, *e = len(*e), append(*e, reach{origin: origin})
	}
	return &(*e)[i].index
}

func (ids *acceptedIDs) isEmpty() bool { return ids.size == 0 }

func (ids *acceptedIDs) has(id stored.Identity, now time.Duration) bool { return ids.until[id] > now }

func (ids *acceptedIDs) extent() extent {
	e := make(extent, len(ids.logs))
	for i, l := range ids.logs {
		e[i] = reach{l.origin, l.last}
	}
	return e
}

// remember notes one of our own, and tells the leader before that hears of the task's end.
func (q *Queue) remember(id stored.Identity, until time.Duration) {
	q.acceptedIDs.last++
	n := remembered{reach{q.self.ID, q.acceptedIDs.last}, id, until - q.now()}
	q.addID(&n)
	if f := &q.follower; f.leader != nil && f.leader != q.self && !f.reporting {
		q.tell(f.leader, new(n))
	}
}

func (n *remembered) apply(q *Queue, from *peer) {
	known := &q.follower.known
	if s := from.session; s != nil && s.open {
		known = &s.known
	} else if from != q.follower.leader {
		return
	}
	theirs := known.of(n.origin)
	*theirs = max(*theirs, n.index)
	q.addID(n)
}

func (q *Queue) addID(n *remembered) {
	ids := &q.acceptedIDs
	i := slices.IndexFunc(ids.logs, func(l *log) bool { return l.origin == n.origin })
	if i < 0 {
		i, ids.logs = len(ids.logs), append(ids.logs, &log{origin: n.origin})
	}
	if ids.until == nil {
		ids.until = map[stored.Identity]time.Duration{}
	}
	if l, until := ids.logs[i], q.now()+n.left; n.index > l.last {
		l.last = n.index
		l.entries.Append(n.index, logEntry{n.identity, until})
		ids.until[n.identity] = max(ids.until[n.identity], until)
		ids.size++
	}
	if ids.size > stored.MaxRemembered {
		ids.dropOldest(func(time.Duration) bool { return ids.size > stored.MaxRemembered })
	}
	q.timers.Arm(&ids.timer, (*forgetting)(q), q.now()+sweepInterval)
	q.wake()
}

// dropOldest drops entries, the soonest to expire first, while it must.
func (ids *acceptedIDs) dropOldest(must func(until time.Duration) bool) {
	for ids.size > 0 {
		var oldest *log
		var index int64
		var entry logEntry
		for _, l := range ids.logs {
			for i, e := range l.entries.From(0) {
				if oldest == nil || e.until < entry.until {
					oldest, index, entry = l, i, e
				}
				break
			}
		}
		if !must(entry.until) {
			return
		}
		oldest.entries.Remove(index)
		if ids.size--; ids.until[entry.identity] <= entry.until {
			delete(ids.until, entry.identity)
		}
	}
}

// forgetting is a Queue as the timer of its accepted ids sees it.
type forgetting Queue

func (f *forgetting) onTimer() {
	q, ids := (*Queue)(f), &f.acceptedIDs
	ids.dropOldest(func(until time.Duration) bool { return until <= q.now() })
	ids.logs = slices.DeleteFunc(ids.logs, func(l *log) bool { return l.entries.Len() == 0 })
	if ids.isEmpty() {
		ids.until = nil
	} else {
		q.timers.Arm(&ids.timer, f, q.now()+sweepInterval)
	}
}

// replicate tells a router the entries beyond what it is known to have, and
// reports whether that is all. There may be a million, so it goes by the room there is.
func (q *Queue) replicate(to *peer, known *extent) (done bool) {
	const burst = 4096 // a batch's worth, which keeps the lock short
	if to == q.self {
		return true
	}
	sent := 0
	for _, l := range q.acceptedIDs.logs {
		theirs := known.of(l.origin)
		for index, e := range l.entries.From(*theirs + 1) {
			if sent == burst || sent%256 == 0 && !q.host.HasRoom(to.ID) {
				return false
			}
			q.note(to, &remembered{reach{l.origin, index}, e.identity, e.until - q.now()})
			*theirs = index
			sent++
		}
	}
	return true
}

// rememberAccepted keeps the identity of a task for the dedupe_window.
func (o *origin) rememberAccepted(t *Task) {
	if id := t.record.Identity; id != (stored.Identity{}) {
		until := o.now() + o.settings.DedupeWindow
		o.remember(id, until)
		if t.isStored {
			o.host.Write(stored.Write{Op: stored.Remember, Task: stored.Task{Identity: id, Expires: int64(until)}}, nil)
		}
	}
}
