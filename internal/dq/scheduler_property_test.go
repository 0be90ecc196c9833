package dq_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/dq"
	_ "github.com/signalbox-router/signalbox/internal/rapidseed"
)

var (
	modelKeys     = []string{"a1", "a2", "b1", "b2", "c"}
	modelPatterns = []string{"a1", "b2", "c", "a*", "?2", "*"}
	modelMembers  = []dq.MemberID{{Router: 1, Link: 1}, {Router: 1, Link: 2}, {Router: 2, Link: 1}, {Router: 3, Link: 1}}
)

func TestSchedulerAgreesWithNaiveModel(t *testing.T) {
	t.Run("plain", rapid.MakeCheck(func(t *rapid.T) { runTwins(t, false) }))
	t.Run("ordered", rapid.MakeCheck(func(t *rapid.T) { runTwins(t, true) }))
}

// twins give each input to a scheduler and to the model.
type twins struct {
	*rapid.T
	*naiveQueue
	real     *dq.Scheduler
	position int64
	usesRuns bool // which must decide the same
}

func runTwins(t *rapid.T, ordered bool) {
	w := &twins{T: t, position: 100, naiveQueue: &naiveQueue{
		members: map[dq.MemberID]*naiveMember{}, keys: map[string]*naiveKey{"": {}}, holds: map[string]bool{},
	}}
	for _, key := range modelKeys {
		w.keys[key] = &naiveKey{}
	}
	if w.settings.Ordered = ordered; ordered {
		w.settings.Lanes = w.upTo(3)
	}
	w.drawSettings()
	w.usesRuns = oneOf(w, true, false)
	w.real = dq.NewScheduler(w.settings)
	// Few rare inputs in each run, so that they meet each other often.
	inputs := []func(){w.addTask, w.addTask, w.addTask, w.removeTask, w.retryTask, w.setMember, w.passTime}
	rare := []func(){w.failTask, w.adoptTask, w.removeMember, w.removeOrigin, w.suspend, w.failTask}
	if ordered {
		rare = append(rare, w.pin, w.setHorizon, w.reload, w.holdOrResume, w.changeLanes, w.changeLanes, w.setOrClearBlock)
		inputs = append(inputs, w.mend)
	}
	for range 5 {
		inputs = append(inputs, oneOf(w, rare...))
	}
	for range 150 {
		oneOf(w, inputs...)()
		w.compare()
	}
	w.requireNothingKept()
}

// upTo draws evenly, which rapid's integers do not.
func (w *twins) upTo(most int) int {
	return int(rapid.Uint64().Draw(w.T, "choice") * 0x9e3779b97f4a7c15 >> 33 % uint64(most+1))
}

func oneOf[T any](w *twins, values ...T) T { return values[w.upTo(len(values)-1)] }

func (w *twins) drawSettings() {
	w.settings.PackageMessages, w.settings.PackageBytes = oneOf(w, 3, 1, 2, 5), oneOf(w, 1000, 4)
	w.settings.PackageWait = oneOf(w, 0, 3*time.Second)
	w.settings.OnError, w.settings.MaxParked = oneOf(w, dq.Park, dq.Block, dq.Park, dq.Skip), oneOf(w, 3, 1000)
}

func (w *twins) compare() {
	var assigned []dq.Decision
	var events, failedKeys []string
	for d := (dq.Decision{}); w.real.Next(&d, w.now); {
		if d.Kind == dq.Assign {
			assigned = append(assigned, d)
			if w.usesRuns && d.Size == 1 && d.Lane < 0 {
				for _, position := range w.real.AppendRun(nil, &d) {
					d.Task.Position = position
					d.HandOut++
					assigned = append(assigned, d)
				}
			}
			continue
		}
		events = append(events, decisionText(d))
		if d.Kind == dq.Parked {
			failedKeys = append(failedKeys, d.Key)
		} else if d.Kind == dq.Marked && d.Mark.Kind == dq.Blocked {
			failedKeys = append(failedKeys, d.Mark.Name)
		}
	}
	w.takeTurns()
	w.settle(failedKeys)
	var want []dq.Decision
	for handOut := w.assign(); handOut != nil; handOut = w.assign() {
		want = append(want, handOut...)
	}
	require.ElementsMatch(w, w.events, events)
	w.events = nil
	require.Equal(w, want, assigned)
	require.Equal(w, w.status(), w.real.Status())
	for _, id := range modelMembers {
		handOuts, _ := w.load(id)
		require.Equal(w, handOuts, w.real.Running(id))
	}
	w.compareLanes()
}

func (w *twins) compareLanes() {
	want, got := map[naiveLane][2]int{}, map[naiveLane][2]int{}
	for _, key := range modelKeys {
		lane, waiting := w.laneOf(key), len(w.waiting(key))
		if len(w.ofKey(key)) > 0 && (lane.number < 0 || !w.isAside(key) || w.isRunning(key)) {
			want[lane] = [2]int{want[lane][0] + waiting, want[lane][1] + len(w.ofKey(key)) - waiting}
		}
	}
	for _, l := range w.real.Lanes(100) {
		if l.Keys > 0 {
			got[naiveLane{l.Old, l.Lane, l.Key}] = [2]int{l.Waiting, l.Running}
		}
	}
	require.Equal(w, want, got, "waiting and running messages by lane")
}

func (w *twins) requireNothingKept() {
	for origin := range dq.RouterID(4) {
		w.real.RemoveOrigin(origin, w.now)
	}
	for _, id := range modelMembers {
		w.real.RemoveMember(id)
	}
	for _, key := range modelKeys {
		w.real.ClearMark(dq.Blocked, key, w.now)
		w.real.ClearMark(dq.Stopped, key, w.now)
		for range w.keys[key].pins {
			w.real.Unpin(key, w.now)
		}
	}
	require.Empty(w, w.real.Kept())
}

func (w *twins) drawTask() dq.Task {
	w.position++
	return dq.Task{
		ID:  dq.TaskID{Origin: oneOf[dq.RouterID](w, 1, 1, 1, 2, 3), Position: w.position - oneOf[int64](w, 0, 0, 0, 1, 4, 20)},
		Key: oneOf(w, append(modelKeys[:len(modelKeys):len(modelKeys)], "")...), Size: w.upTo(5), Stored: w.upTo(7) == 7,
	}
}

// drawID prefers a running task, and sometimes names one that is unknown.
func (w *twins) drawID() dq.TaskID {
	running := w.where(func(t *naiveTask) bool { return t.run != nil })
	if tasks := oneOf(w, running, running, running, w.tasks); len(tasks) > 0 {
		return oneOf(w, tasks...).ID
	}
	return dq.TaskID{Origin: 1, Position: 1}
}

func (w *twins) addTask() {
	task := w.drawTask()
	if w.usesRuns && task.Key == "" {
		w.real.AddRun(task.ID.Origin, []int64{task.ID.Position})
	} else {
		w.real.Add(task, w.now)
	}
	if w.find(task.ID) == nil {
		w.screen(w.add(task))
	}
}

func (w *twins) adoptTask() {
	task, member, number := w.drawTask(), oneOf(w, modelMembers...), int64(1+w.upTo(1))
	w.real.Adopt(task, member, number)
	t := w.find(task.ID)
	if t == nil {
		t = w.add(task)
	}
	if t.run != nil || t.failed {
		return
	}
	run := &naiveRun{member: member, adopted: number}
	for _, other := range w.tasks {
		if other.run != nil && other.ID.Origin == task.ID.Origin && other.run.member == member && other.run.adopted == number {
			run = other.run
		}
	}
	t.run, t.retry.NotBefore, t.linedUp = run, 0, false
}

func (w *twins) removeTask() {
	id := w.drawID()
	w.real.RemoveOne(id, w.now)
	if t := w.find(id); t != nil {
		w.remove(t)
	}
}

func (w *twins) retryTask() {
	id := w.drawID()
	r := dq.Retry{NotBefore: w.now + oneOf(w, 0, 2*time.Second, 5*time.Second), Avoid: oneOf(w, modelMembers...), OthersAtOnce: w.upTo(1) == 1}
	if w.upTo(2) == 2 {
		r.Refused = []dq.MemberID{oneOf(w, modelMembers...), r.Avoid}
	}
	w.real.Retry(id, r, w.now)
	if t := w.find(id); t != nil && !t.failed {
		if t.run != nil {
			t.run.retried = append(t.run.retried, t.Key)
		}
		r.Refused = append(r.Refused, t.retry.Refused...)
		t.run, t.retry, t.alone = nil, r, true
		w.screen(t)
	}
}

func (w *twins) failTask() {
	id := w.drawID()
	w.real.Fail(id, "broken", w.now)
	if t := w.find(id); t != nil && !t.failed {
		t.run, t.retry, t.failed = nil, dq.Retry{}, true
		if t.Key == "" || w.settings.OnError == dq.Skip {
			w.giveUp(t)
		} else {
			w.screen(t)
		}
	}
}

func (w *twins) removeOrigin() {
	origin, want := oneOf[dq.RouterID](w, 2, 3), false
	for _, t := range w.where(func(t *naiveTask) bool { return t.ID.Origin == origin }) {
		want = want || t.Key != "" && t.run != nil
		w.remove(t)
	}
	require.Equal(w, want, w.real.RemoveOrigin(origin, w.now))
}

func (w *twins) setMember() {
	id := oneOf(w, modelMembers...)
	c := dq.Capacity{Weight: oneOf[uint32](w, 1, 1, 0, 7), Tasks: 1 + w.upTo(2), Messages: oneOf(w, 100, 0, 2, 3)}
	w.real.SetMember(id, c)
	if w.members[id] == nil {
		w.members[id] = &naiveMember{}
	}
	w.members[id].Capacity = c
}

func (w *twins) removeMember() {
	id := oneOf(w, modelMembers...)
	w.real.RemoveMember(id)
	delete(w.members, id)
}

// passTime also checks that nothing falls due before the deadline.
func (w *twins) passTime() {
	w.now += time.Second
	if deadline, ok := w.real.Deadline(); !ok || deadline > w.now {
		require.Empty(w, w.assign(), "due before the deadline")
	}
}

func (w *twins) suspend() {
	w.suspended = !w.suspended
	w.real.Suspend(w.suspended)
	for _, key := range modelKeys {
		w.screenKey(key)
		w.settleKey(key)
	}
}

func (w *twins) pin() {
	key := oneOf(w, modelKeys...)
	if k := w.keys[key]; w.upTo(3) == 3 {
		w.real.Pin(key)
		k.pins++
	} else {
		w.real.Unpin(key, w.now)
		k.pins = max(k.pins-1, 0)
	}
}

func (w *twins) setHorizon() {
	w.horizon = oneOf(w, 0, w.position-3, w.position+3)
	w.real.SetHorizon(w.horizon)
}

func (w *twins) reload() {
	maxParked := w.settings.MaxParked
	w.drawSettings()
	w.settings.MaxParked = maxParked
	w.real.Configure(w.settings)
}

func (w *twins) holdOrResume() {
	pattern := oneOf(w, modelPatterns...)
	if w.upTo(1) == 0 {
		w.resume(pattern)
		return
	}
	keys, err := w.real.Hold(pattern, w.now)
	require.NoError(w, err)
	if !w.holds[pattern] {
		w.emitMark(dq.Marked, dq.Held, pattern, 0)
	}
	wereHeld := w.keysLike(pattern, w.isHeld)
	w.holds[pattern] = true
	held := w.keysLike(pattern, w.isHeld)
	require.Len(w, held, keys)
	for _, key := range held {
		if !slices.Contains(wereHeld, key) {
			w.screenKey(key)
		}
	}
}

func (w *twins) keysLike(pattern string, test func(key string) bool) []string {
	return slices.DeleteFunc(slices.Clone(modelKeys), func(key string) bool { return !dq.Matches(pattern, key) || !test(key) })
}

func (w *twins) resume(pattern string) {
	wereHeld := w.keysLike("*", w.isHeld)
	maps.DeleteFunc(w.holds, func(hold string, _ bool) bool {
		if dq.Matches(pattern, hold) {
			w.emitMark(dq.Unmarked, dq.Held, hold, 0)
		}
		return dq.Matches(pattern, hold)
	})
	freed := slices.DeleteFunc(wereHeld, w.isHeld)
	for _, key := range w.keysLike(pattern, func(key string) bool { return w.keys[key].blockedFrom != nil }) {
		w.emitMark(dq.Unmarked, dq.Blocked, key, *w.keys[key].blockedFrom)
		w.keys[key].blockedFrom = nil
		freed = append(freed, key)
	}
	slices.Sort(freed)
	keys, err := w.real.Resume(pattern, w.now)
	require.Len(w, slices.Compact(freed), keys)
	require.Equal(w, len(w.events) == 0, err != nil)
}

// mend is what an operator does about keys that are held up.
func (w *twins) mend() {
	pattern := oneOf(w, modelPatterns...)
	oneOf(w, w.retryKeys, w.skipKeys, w.resume)(pattern)
}

func (w *twins) retryKeys(pattern string) {
	matched := w.keysLike(pattern, func(key string) bool { return w.keys[key].parked != nil || w.keys[key].stopped })
	for _, key := range matched {
		if t := w.keys[key].parked; t != nil {
			t.failed, t.alone = false, true
			w.emit(dq.Decision{Kind: dq.Revive, Task: t.ID})
			w.unpark(key)
		}
		if w.keys[key].stopped {
			w.keys[key].stopped = false
			w.emitMark(dq.Unmarked, dq.Stopped, key, 0)
		}
	}
	keys, err := w.real.RetryKeys(pattern, w.now)
	require.Len(w, matched, keys)
	require.Equal(w, keys == 0, err != nil)
}

func (w *twins) skipKeys(pattern string) {
	matched := w.keysLike(pattern, func(key string) bool { return w.keys[key].parked != nil })
	for _, key := range matched {
		w.giveUp(w.keys[key].parked)
	}
	keys, err := w.real.SkipKeys(pattern, w.now)
	require.Len(w, matched, keys)
	require.Equal(w, keys == 0, err != nil)
}

func (w *twins) setOrClearBlock() {
	key := oneOf(w, modelKeys...)
	k, from := w.keys[key], w.position-int64(w.upTo(10))
	if k.blockedFrom != nil {
		w.real.ClearMark(dq.Blocked, key, w.now)
		k.blockedFrom = nil
		return
	}
	w.real.SetMark(dq.Mark{Kind: dq.Blocked, Name: key, Value: from}, w.now)
	k.blockedFrom = &from
	for _, t := range w.waiting(key) {
		t.spared = false
	}
	w.screenKey(key)
}

func (w *twins) changeLanes() {
	if w.upTo(7) == 7 {
		w.clearStops()
		return
	}
	lanes, how := w.upTo(3), oneOf(w, dq.BySwitch, dq.BySwitch, dq.BySwitch, dq.BySwitch, dq.Direct, dq.Forced)
	err := w.real.SetLanes(lanes, how, w.now)
	if how == dq.BySwitch && w.switching || how == dq.Direct && len(w.tasks) > 0 {
		require.Error(w, err)
		return
	}
	require.NoError(w, err)
	w.emitMark(dq.Marked, dq.LaneCount, "", int64(lanes))
	for _, k := range w.keys {
		k.lastOld = nil
	}
	if how == dq.BySwitch && lanes != w.settings.Lanes {
		w.switching, w.oldLanes = true, w.settings.Lanes
		w.emit(dq.Decision{Kind: dq.Switched, Switch: dq.Started})
		w.emit(dq.Decision{Kind: dq.Switched, Switch: dq.Active})
		for _, key := range modelKeys {
			w.keys[key].lastOld = new(w.keys[key].newest)
		}
	}
	w.settings.Lanes = lanes
}

func (w *twins) clearStops() {
	keys, err := w.real.ClearStops(w.now)
	require.Equal(w, w.switching, err == nil)
	stopped := w.keysLike("*", func(key string) bool { return w.keys[key].lastOld != nil })
	require.Len(w, stopped, keys)
	for _, key := range stopped {
		w.keys[key].lastOld, w.keys[key].stopped = nil, true
		w.emitMark(dq.Marked, dq.Stopped, key, 0)
		w.screenKey(key)
	}
}
