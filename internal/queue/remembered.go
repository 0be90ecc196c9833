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

// memory holds the identities of the messages that were accepted within the dedupe_window.
//
// Each origin numbers its own, so two routers need only compare the last
// numbers to know what to send each other, also after a partition.
type memory struct {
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

func (m *memory) isEmpty() bool { return m.size == 0 }

func (m *memory) has(id stored.Identity, now time.Duration) bool { return m.until[id] > now }

func (m *memory) extent() extent {
	e := make(extent, len(m.logs))
	for i, l := range m.logs {
		e[i] = reach{l.origin, l.last}
	}
	return e
}

// remember notes one of our own, and tells the leader before that hears of the task's end.
func (q *Queue) remember(id stored.Identity, until time.Duration) {
	q.memory.last++
	n := remembered{reach{q.self.ID, q.memory.last}, id, until - q.now()}
	q.addToMemory(&n)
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
	q.addToMemory(n)
}

func (q *Queue) addToMemory(n *remembered) {
	m := &q.memory
	i := slices.IndexFunc(m.logs, func(l *log) bool { return l.origin == n.origin })
	if i < 0 {
		i, m.logs = len(m.logs), append(m.logs, &log{origin: n.origin})
	}
	if m.until == nil {
		m.until = map[stored.Identity]time.Duration{}
	}
	if l, until := m.logs[i], q.now()+n.left; n.index > l.last {
		l.last = n.index
		l.entries.Append(n.index, logEntry{n.identity, until})
		m.until[n.identity] = max(m.until[n.identity], until)
		m.size++
	}
	if m.size > stored.MaxRemembered {
		m.dropOldest(func(time.Duration) bool { return m.size > stored.MaxRemembered })
	}
	q.timers.Arm(&m.timer, (*forgetting)(q), q.now()+sweepInterval)
	q.wake()
}

// dropOldest drops entries, the soonest to expire first, while it must.
func (m *memory) dropOldest(must func(until time.Duration) bool) {
	for m.size > 0 {
		var oldest *log
		var index int64
		var entry logEntry
		for _, l := range m.logs {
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
		if m.size--; m.until[entry.identity] <= entry.until {
			delete(m.until, entry.identity)
		}
	}
}

// forgetting is a Queue as its memory's timer sees it.
type forgetting Queue

func (f *forgetting) onTimer() {
	q, m := (*Queue)(f), &f.memory
	m.dropOldest(func(until time.Duration) bool { return until <= q.now() })
	m.logs = slices.DeleteFunc(m.logs, func(l *log) bool { return l.entries.Len() == 0 })
	if m.isEmpty() {
		m.until = nil
	} else {
		q.timers.Arm(&m.timer, f, q.now()+sweepInterval)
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
	for _, l := range q.memory.logs {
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
