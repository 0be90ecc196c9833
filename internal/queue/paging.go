package queue

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// wantedSpare is how many tasks that could run at once are kept resident.
	wantedSpare = 4096
	scanSize    = 1024

	// A key has few resident tasks, so that one which is parked, held or slow
	// crowds out no other; and once there are many keys, only its first.
	minPerKey = 32
	crowded   = 32 << 10

	// maxResident is reached only by that many keys which cannot go on. Later ones then wait too.
	maxResident = 128 << 10
	// minResident are allowed however short memory is.
	minResident = 64

	// residentCost is about the memory of a resident task, here and at the leader.
	residentCost = 768
)

// paging decides which stored tasks are resident.
//
// Invariant: each task of the main line up to the cursor is resident, unless its key's line has spilled.
type paging struct {
	cursor   int64
	synced   int64 // the position of the last task that is on disk
	scanning bool
	resident int // in the line
	spare    int // of those, the untried that wait for nothing but a member

	lines   map[string]*line
	spilled int     // of them
	hungry  []*line // that want a scan

	onShelf       int
	shelfCursor   int64
	scanningShelf bool
	sweptAt       time.Duration
	sweepRevives  bool

	memoryTimer timer
}

// A line is the resident tasks of one key.
//
// Invariant: while it has spilled, the leader knows of a task of it, and so lets no other origin's overtake.
type line struct {
	key      string
	resident int
	spilled  bool
	after    int64 // its tasks beyond this are not resident, if it has spilled
	scanning bool  // or hungry
	last     *Task // which has ended, and waits for the scan
}

func (p *paging) isCaughtUp() bool { return p.cursor >= p.synced }

// seenUpTo returns the position up to which every task in the line is resident.
func (p *paging) seenUpTo() int64 {
	seen := p.cursor
	if p.spilled > 0 {
		for _, l := range p.lines {
			if l.spilled {
				seen = min(seen, l.after)
			}
		}
	}
	return seen
}

func (s *stock) hasMemory() bool {
	return s.resident < minResident || s.resident < maxResident && s.host.Room() > 0
}

func (s *stock) perKey() int {
	if s.resident >= crowded {
		return 1
	}
	return max(minPerKey, 2*s.settings.PackageMessages)
}

func (s *stock) page() {
	if !s.scanning && !s.isCaughtUp() && s.wantsMore() {
		s.scanning = true
		s.host.Scan(stored.Scan{Line: stored.Main, After: s.cursor, Limit: scanSize})
	}
	for _, l := range s.hungry {
		s.host.Scan(stored.Scan{Line: stored.OfKey, Key: l.key, After: l.after, Limit: max(s.perKey()-l.resident, 1)})
	}
	clear(s.hungry)
	s.hungry = s.hungry[:0]
	// What is revived enters the line, so it must wait for room there.
	if !s.scanningShelf && s.shelved > s.onShelf && s.onShelf <= maxOnShelf/2 && s.shelfCursor < s.synced && (!s.sweepRevives || s.wantsMore()) {
		s.scanningShelf = true
		s.host.Scan(stored.Scan{Line: stored.Shelf, After: s.shelfCursor, Limit: maxOnShelf / 2})
	}
}

// wantsMore reports whether the line has use and memory for another scan's tasks.
func (s *stock) wantsMore() bool {
	if s.spare > wantedSpare-scanSize {
		return false
	}
	if !s.hasMemory() {
		s.timers.Arm(&s.memoryTimer, s, s.now()+time.Second)
		return false
	}
	return true
}

// onTimer only has the queue flushed, to look for memory again.
func (*stock) onTimer() {}

// Scanned takes in what a scan found. It follows [Queue.Written] for the writes before it.
func (q *Queue) Scanned(scan *stored.Scan) {
	s := q.origin.stock
	switch q.wake(); scan.Line {
	case stored.Main:
		s.scannedMain(scan)
	case stored.OfKey:
		s.scannedKey(scan)
	case stored.Shelf:
		s.scannedShelf(scan)
	}
}

func (s *stock) scannedMain(scan *stored.Scan) {
	s.scanning = false
	for i := range scan.Found {
		if r := &scan.Found[i]; r.Position > s.cursor {
			if !s.hasMemory() {
				return
			}
			if s.cursor = r.Position; s.tasks.Get(r.Position) == nil && !s.spills(r) {
				s.admitFound(r)
			}
		}
	}
	if len(scan.Found) < scan.Limit {
		s.cursor = s.synced
	}
}

func (s *stock) scannedKey(scan *stored.Scan) {
	l := s.lines[scan.Key]
	more := len(scan.Found) == scan.Limit
	for i := range scan.Found {
		r := &scan.Found[i]
		if r.Position > s.cursor { // the main line's scans will come to it
			more = false
			break
		}
		if l.after = r.Position; s.tasks.Get(r.Position) == nil {
			s.admitFound(r)
		}
	}
	if l.scanning = false; !more {
		l.spilled = false
		s.spilled--
	}
	if t := l.last; t != nil {
		l.last = nil
		s.proceed(t)
	} else {
		s.reviewLine(l)
	}
}

func (s *stock) scannedShelf(scan *stored.Scan) {
	s.scanningShelf = false
	// One that was evicted meanwhile has set the cursor back, or is among those found.
	if s.shelfCursor == scan.After {
		if s.shelfCursor = s.synced; len(scan.Found) == scan.Limit {
			s.shelfCursor = scan.Found[len(scan.Found)-1].Position
		}
	}
	for i := range scan.Found {
		if r := &scan.Found[i]; s.tasks.Get(r.Position) == nil {
			s.putOnShelf(s.load(r))
		}
	}
}

// admitNew keeps a task that has just been stored resident, if it is its turn.
func (s *stock) admitNew(t *Task) {
	r := &t.record
	itsTurn := s.isCaughtUp() && s.spare < wantedSpare && s.hasMemory()
	if s.synced = r.Position; itsTurn {
		s.cursor = r.Position
	}
	if !itsTurn || s.spills(r) {
		s.forget(t)
		return
	}
	if len(s.members) == 0 || !t.message.MayStay() {
		t.dropMessage()
	}
	t.stage = waiting
	s.host.Charge(residentCost + len(r.Key))
	s.join(t)
	s.enter(t)
}

func (s *stock) admitFound(r *stored.Task) {
	t := s.load(r)
	s.join(t)
	if s.applyEarly(t) {
		return
	}
	s.enter(t)
	if t.stage == waiting && t.hasUsedItsAttempts() {
		s.exhaust(t, "its sender's router restarted")
	}
}

func (s *stock) load(r *stored.Task) *Task {
	t := s.newTask(r.Position)
	t.record, t.isStored = *r, true
	t.needDelays()
	s.host.Charge(residentCost + len(r.Key))
	if r.Since != 0 {
		t.record.Expires = 0
	}
	if r.Stage != stored.Live {
		cause, err := wire.ParseState(r.Cause)
		if err != nil || cause == nil || cause.Kind != wire.CodeRejected {
			cause = wire.Rejected(nil)
		}
		if t.stage, t.outcome = failed, cause; r.Stage == stored.Shelved {
			t.stage = shelved
		}
	}
	return t
}

// spills reports whether a task must stay on disk for now, because its key has enough that are resident.
func (s *stock) spills(r *stored.Task) bool {
	l := s.lines[r.Key]
	if l != nil && !l.spilled && s.settings.Ordered && l.resident >= s.perKey() {
		l.spilled, l.after = true, r.Position-1
		s.spilled++
	}
	return l != nil && l.spilled
}

// join counts a task that enters the line.
func (s *stock) join(t *Task) {
	t.inLine, t.isSpare = true, t.stage == waiting
	s.resident++
	if key := t.record.Key; key != "" {
		l := s.lines[key]
		if l == nil {
			if s.lines == nil {
				s.lines = map[string]*line{}
			}
			l = &line{key: key}
			s.lines[key] = l
		}
		t.isSpare = t.isSpare && (l.resident == 0 || !s.settings.Ordered)
		l.resident++
	}
	if t.isSpare {
		s.spare++
	}
}

// spend stops counting a task as spare.
func (s *stock) spend(t *Task) {
	if t.isSpare {
		t.isSpare = false
		s.spare--
	}
}

// mayLeaveLine reports whether t's key can do without it. If not, t proceeds after the next scan.
func (s *stock) mayLeaveLine(t *Task) bool {
	l := s.lines[t.record.Key]
	if l.resident > 1 || !l.spilled {
		return true
	}
	l.last = t
	s.feed(l)
	return false
}

// leave undoes join.
func (s *stock) leave(t *Task) {
	if !t.inLine {
		return
	}
	s.spend(t)
	t.inLine = false
	s.resident--
	if l := s.lines[t.record.Key]; l != nil {
		l.resident--
		s.reviewLine(l)
	}
}

func (s *stock) reviewLine(l *line) {
	if l.spilled && l.resident <= s.perKey()/2 {
		s.feed(l)
	} else if !l.spilled && l.resident == 0 {
		delete(s.lines, l.key)
	}
}

func (s *stock) feed(l *line) {
	if !l.scanning {
		l.scanning, s.hungry = true, append(s.hungry, l)
		s.wake()
	}
}

// evict ends a resident task's life in memory.
func (s *stock) evict(t *Task) {
	s.leave(t)
	s.takeOffShelf(t)
	s.host.Charge(-residentCost - len(t.record.Key))
	s.forget(t)
}
