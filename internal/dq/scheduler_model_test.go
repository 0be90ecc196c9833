package dq_test

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// A naiveQueue is the scheduler's rules with no index: it finds each answer by looking at everything.
type naiveQueue struct {
	settings  dq.Settings
	now       time.Duration
	suspended bool
	horizon   int64
	tasks     []*naiveTask // by age
	members   map[dq.MemberID]*naiveMember
	keys      map[string]*naiveKey
	holds     map[string]bool
	switching bool
	oldLanes  int
	handOuts  int64
	turns     int
	events    []string // every decision but Assign
}

type naiveTask struct {
	dq.Task
	added   time.Duration
	run     *naiveRun // nil while it waits
	retry   dq.Retry
	failed  bool
	alone   bool
	aside   bool
	linedUp bool
	spared  bool
}

type naiveRun struct {
	member  dq.MemberID
	adopted int64    // 0 unless it was
	retried []string // keys
}

type naiveMember struct {
	dq.Capacity
	standing naiveStanding
	turn     int // when its standing last changed
}

type naiveStanding struct {
	available bool
	weight    uint32
	handOuts  int
}

type naiveKey struct {
	pins        int
	parked      *naiveTask
	stopped     bool
	blockedFrom *int64
	newest      dq.TaskID
	lastOld     *dq.TaskID // its stop entry
}

func (q *naiveQueue) where(test func(*naiveTask) bool) []*naiveTask {
	return slices.DeleteFunc(slices.Clone(q.tasks), func(t *naiveTask) bool { return !test(t) })
}

func (q *naiveQueue) find(id dq.TaskID) *naiveTask {
	if found := q.where(func(t *naiveTask) bool { return t.ID == id }); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (q *naiveQueue) ofKey(key string) []*naiveTask {
	return q.where(func(t *naiveTask) bool { return t.Key == key })
}

func (q *naiveQueue) waiting(key string) []*naiveTask {
	return q.where(func(t *naiveTask) bool { return t.Key == key && t.run == nil })
}

func (q *naiveQueue) isRunning(key string) bool { return len(q.ofKey(key)) > len(q.waiting(key)) }

func (q *naiveQueue) isHeld(key string) bool {
	matches := func(pattern string) bool { return dq.Matches(pattern, key) }
	return len(q.ofKey(key)) > 0 && slices.ContainsFunc(slices.Collect(maps.Keys(q.holds)), matches)
}

func (q *naiveQueue) isAside(key string) bool {
	return key != "" && (q.keys[key].parked != nil || q.keys[key].stopped || q.isHeld(key))
}

func (q *naiveQueue) isOld(t *naiveTask) bool {
	last := q.keys[t.Key].lastOld
	return last != nil && t.ID.Compare(*last) <= 0
}

func (q *naiveQueue) load(id dq.MemberID) (handOuts, messages int) {
	runs := map[*naiveRun]bool{}
	for _, t := range q.where(func(t *naiveTask) bool { return t.run != nil && t.run.member == id }) {
		runs[t.run] = true
		messages++
	}
	return len(runs), messages
}

// takeTurns sends a member whose standing has changed to the back.
func (q *naiveQueue) takeTurns() {
	for id, m := range q.members {
		handOuts, messages := q.load(id)
		standing := naiveStanding{handOuts < m.Tasks && messages < m.Messages, m.Weight, handOuts}
		if standing != m.standing {
			q.turns++
			m.standing, m.turn = standing, q.turns
		}
	}
}

func (q *naiveQueue) memberFor(t *naiveTask) (dq.MemberID, bool) {
	var able []dq.MemberID
	for id, m := range q.members {
		paused := t.retry.NotBefore > q.now && (!t.retry.OthersAtOnce || id == t.retry.Avoid)
		if m.standing.available && !paused && !slices.Contains(t.retry.Refused, id) {
			able = append(able, id)
		}
	}
	if len(able) == 0 {
		return dq.MemberID{}, false
	}
	if len(able) > 1 {
		able = slices.DeleteFunc(able, func(id dq.MemberID) bool { return id == t.retry.Avoid })
	}
	return slices.MinFunc(able, func(x, y dq.MemberID) int {
		a, b := q.members[x], q.members[y]
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.standing.handOuts, b.standing.handOuts), cmp.Compare(a.turn, b.turn))
	}), true
}

type naiveLane struct {
	old    bool
	number int
	key    string
}

func (q *naiveQueue) laneOf(key string) naiveLane {
	old, count := q.keys[key].lastOld != nil, q.settings.Lanes
	if old {
		count = q.oldLanes
	}
	if count == 0 {
		return naiveLane{old, -1, key}
	}
	return naiveLane{old, dq.LaneOf(key, count), ""}
}

// mayGo reports whether t's key and lane let it go.
func (q *naiveQueue) mayGo(t *naiveTask) bool {
	if t.run != nil || t.Key == "" {
		return t.run == nil
	}
	inTheWay := func(other *naiveTask) bool {
		return other.run != nil &&
			(other.Key != "" && q.laneOf(other.Key) == q.laneOf(t.Key) || slices.Contains(other.run.retried, t.Key))
	}
	return q.waiting(t.Key)[0] == t && !t.failed && q.keys[t.Key].pins == 0 && !q.isAside(t.Key) &&
		!slices.ContainsFunc(q.tasks, inTheWay)
}

// pack returns what could go with first, within the limits of count and bytes.
func (q *naiveQueue) pack(first *naiveTask) (pack []*naiveTask, full bool) {
	if first.Key == "" || first.alone {
		return []*naiveTask{first}, true
	}
	bytes := 0
	for _, t := range q.where(func(t *naiveTask) bool { return q.mayJoin(t, first) }) {
		if bytes += t.Size; bytes > q.settings.PackageBytes && t != first {
			return pack, true
		}
		if pack = append(pack, t); len(pack) == q.settings.PackageMessages || bytes >= q.settings.PackageBytes {
			return pack, true
		}
	}
	return pack, false
}

func (q *naiveQueue) mayJoin(t, first *naiveTask) bool {
	if t.run != nil || t.Key == "" || q.laneOf(t.Key) != q.laneOf(first.Key) {
		return false
	}
	waiting := q.waiting(t.Key)
	differs := func(other *naiveTask) bool {
		return other.ID.Origin != first.ID.Origin || other.alone || other.failed || q.isOld(other) != q.isOld(first)
	}
	return q.mayGo(waiting[0]) && !slices.ContainsFunc(waiting[:slices.Index(waiting, t)+1], differs)
}

func (q *naiveQueue) beyondHorizon(t *naiveTask) bool {
	return q.settings.Ordered && q.horizon != 0 && t.ID.Position >= q.horizon
}

// assign makes the next hand-out, if there is one.
func (q *naiveQueue) assign() []dq.Decision {
	gathering := map[naiveLane]bool{}
	for _, t := range q.tasks {
		id, ok := q.memberFor(t)
		if !ok || q.suspended || q.beyondHorizon(t) || !q.mayGo(t) || t.Key != "" && gathering[q.laneOf(t.Key)] {
			continue
		}
		pack, full := q.pack(t)
		if !full && q.now < t.added+q.settings.PackageWait {
			gathering[q.laneOf(t.Key)] = true
			continue
		}
		_, held := q.load(id)
		return q.handOut(slices.DeleteFunc(pack[:min(len(pack), q.members[id].Messages-held)], q.beyondHorizon), id)
	}
	return nil
}

func (q *naiveQueue) handOut(pack []*naiveTask, id dq.MemberID) (decisions []dq.Decision) {
	q.handOuts++
	run := &naiveRun{member: id}
	for i, t := range pack {
		d := dq.Decision{Kind: dq.Assign, Task: t.ID, Member: id, HandOut: q.handOuts, Lane: -1, Index: i, Size: len(pack)}
		if t.Key != "" {
			d.Lane = q.laneOf(t.Key).number
		}
		t.run, t.retry.NotBefore = run, 0
		decisions = append(decisions, d)
	}
	q.takeTurns()
	return decisions
}

func (q *naiveQueue) add(task dq.Task) *naiveTask {
	if !q.settings.Ordered {
		task.Key = ""
	}
	if k := q.keys[task.Key]; len(q.ofKey(task.Key)) == 0 || task.ID.Compare(k.newest) > 0 {
		k.newest = task.ID
	}
	t := &naiveTask{Task: task, added: q.now}
	q.tasks = append(q.tasks, t)
	slices.SortFunc(q.tasks, func(a, b *naiveTask) int { return a.ID.Compare(b.ID) })
	return t
}

func (q *naiveQueue) remove(t *naiveTask) {
	q.tasks = q.where(func(other *naiveTask) bool { return other != t })
	if q.keys[t.Key].parked == t {
		q.unpark(t.Key)
	}
	q.takeTurns()
}

func (q *naiveQueue) unpark(key string) {
	q.keys[key].parked = nil
	for _, t := range q.ofKey(key) {
		t.linedUp = false
	}
}

func (q *naiveQueue) emit(d dq.Decision) { q.events = append(q.events, decisionText(d)) }

func (q *naiveQueue) emitMark(kind dq.DecisionKind, mark dq.MarkKind, name string, value int64) {
	q.emit(dq.Decision{Kind: kind, Mark: &dq.Mark{Kind: mark, Name: name, Value: value}})
}

func (q *naiveQueue) giveUp(t *naiveTask) {
	if t.failed {
		q.emit(dq.Decision{Kind: dq.Discard, Task: t.ID})
	} else {
		q.emit(dq.Decision{Kind: dq.Refuse, Task: t.ID})
	}
	q.remove(t)
}

func (q *naiveQueue) mayPark(t *naiveTask) bool {
	return t.Stored || len(q.where(func(t *naiveTask) bool { return t.linedUp && !t.Stored })) < q.settings.MaxParked
}

func (q *naiveQueue) isBlocked(t *naiveTask) bool {
	from := q.keys[t.Key].blockedFrom
	return from != nil && t.ID.Position >= *from
}

func (q *naiveQueue) blockFrom(t *naiveTask, spare bool) {
	if !q.isBlocked(t) {
		q.keys[t.Key].blockedFrom = &t.ID.Position
		q.emitMark(dq.Marked, dq.Blocked, t.Key, t.ID.Position)
	}
	for _, other := range q.waiting(t.Key) {
		other.spared = spare && other.linedUp
	}
}

func (q *naiveQueue) setAside(t *naiveTask) {
	t.linedUp = q.keys[t.Key].parked != nil
	if !t.aside {
		t.aside = true
		q.emit(dq.Decision{Kind: dq.SetAside, Task: t.ID})
	}
}

// screen applies the state of its key to a waiting task.
func (q *naiveQueue) screen(t *naiveTask) {
	blocked := q.isBlocked(t) && !t.spared
	overflows := q.keys[t.Key].parked != nil && !t.linedUp && !q.mayPark(t)
	switch {
	case (blocked || overflows) && q.suspended:
	case blocked || overflows:
		if !q.isBlocked(t) {
			q.blockFrom(t, true)
		}
		q.giveUp(t)
	case q.isAside(t.Key):
		q.setAside(t)
	}
}

func (q *naiveQueue) screenKey(key string) {
	for _, t := range q.waiting(key) {
		q.screen(t)
	}
}

// settleKey applies on_error, and drops the key's stop entry if that is due.
func (q *naiveQueue) settleKey(key string) {
	k := q.keys[key]
	for !q.suspended && k.parked == nil && !q.isRunning(key) && len(q.ofKey(key)) > 0 && q.ofKey(key)[0].failed {
		switch t := q.ofKey(key)[0]; {
		case q.settings.OnError == dq.Skip:
			q.giveUp(t)
		case q.settings.OnError == dq.Park && q.mayPark(t):
			k.parked = t
			q.emit(dq.Decision{Kind: dq.Parked, Task: t.ID})
			for _, t := range q.ofKey(key) {
				q.setAside(t)
			}
		default:
			q.blockFrom(t, false)
			q.screenKey(key)
		}
	}
	if !slices.ContainsFunc(q.ofKey(key), q.isOld) || q.isAside(key) && !q.isRunning(key) {
		k.lastOld = nil
	}
}

// settle goes through the keys in first before the others: the rules leave open
// which of two that fail at once gets the last room to park.
func (q *naiveQueue) settle(first []string) {
	for _, key := range slices.Concat(first, modelKeys) {
		q.settleKey(key)
	}
	if q.switching && q.status().StopEntries == 0 {
		q.switching = false
		q.emit(dq.Decision{Kind: dq.Switched, Switch: dq.Inactive})
	}
}

func (q *naiveQueue) status() dq.Status {
	count := func(test func(*naiveTask) bool) int { return len(q.where(test)) }
	countKeys := func(test func(string) bool) int {
		return len(modelKeys) - len(slices.DeleteFunc(slices.Clone(modelKeys), test))
	}
	status := dq.Status{
		Waiting:     count(func(t *naiveTask) bool { return t.run == nil }),
		Running:     count(func(t *naiveTask) bool { return t.run != nil }),
		Pausing:     count(func(t *naiveTask) bool { return t.retry.NotBefore > q.now }),
		SetAside:    count(func(t *naiveTask) bool { return t.run == nil && q.isAside(t.Key) }),
		Lanes:       q.settings.Lanes,
		StopEntries: countKeys(func(key string) bool { return q.keys[key].lastOld != nil }),
		ParkedKeys:  countKeys(func(key string) bool { return q.keys[key].parked != nil || q.keys[key].stopped }),
		BlockedKeys: countKeys(func(key string) bool { return q.keys[key].blockedFrom != nil }),
		HeldKeys:    countKeys(q.isHeld),
	}
	if q.switching {
		status.Switch = dq.Active
	}
	return status
}
