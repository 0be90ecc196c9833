package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dq"
)

// A taskQueue is what the clients know of a distributed queue.
type taskQueue struct {
	core.QueueRule
	jobs     *jobs
	index    int  // among the address's
	troubled bool // its members fail at tasks

	members  []*member // that it has ever had
	open     []*handout
	latest   map[string]*attempt // by key
	commands []command           // that were carried out
	resized  bool
}

func (q *taskQueue) String() string { return "queue " + q.Name }

func (j *jobs) addQueue(name string, declared bool) *taskQueue {
	q := &taskQueue{
		QueueRule: core.QueueRule{Name: name, Settings: dq.DefaultSettings(), Member: dq.DefaultMemberSettings()},
		jobs:      j, index: len(j.queues), troubled: !j.oneIn(4), latest: map[string]*attempt{},
	}
	if j.queues = append(j.queues, q); declared {
		q.drawRule()
	}
	return q
}

func (q *taskQueue) drawRule() {
	s, settings := q.jobs.run, &q.Settings
	settings.MaxAttempts, settings.RetryDelay = pick(s, 0, 0, 2, 3, 20), pick(s, time.Millisecond, 10*time.Millisecond, 100*time.Millisecond)
	settings.DeadLetter = pick(s, "", "", deadAddress)
	settings.DedupeWindow = pick(s, 0, 0, 0, 0, time.Second, 20*time.Second)
	settings.Quorum = pick(s, 0, 0, 0, 2)
	if s.oneIn(2) {
		q.Member.Heartbeat, q.Member.Activation = 300*time.Millisecond, time.Second
	}
	if q.Stored = s.oneIn(3) || q.jobs.aim == atEnd && !s.oneIn(3); q.Stored {
		q.MaxStored = pick[int64](s, 8*kib, 1<<30, 1<<30, 1<<30)
	}
	if settings.Ordered = !s.oneIn(3); settings.Ordered {
		settings.Lanes, settings.OnError = pick(s, 0, 0, 1, 2, 4), pick(s, dq.Park, dq.Block, dq.Skip)
		settings.PackageMessages, settings.PackageBytes = pick(s, 1, 1, 3, 10), pick(s, kib, mib)
		settings.PackageWait, settings.MaxParked = pick(s, 0, 0, 20*time.Millisecond), pick(s, 3, 10000, 10000)
	}
}

// redraw changes settings for a reload, within the bounds of those first drawn.
func (q *taskQueue) redraw(settings *dq.Settings) {
	s := q.jobs.run
	settings.RetryDelay = pick(s, time.Millisecond, 100*time.Millisecond)
	if !settings.Ordered {
		return
	}
	settings.PackageMessages, settings.PackageWait = pick(s, 1, settings.PackageMessages), pick(s, 0, 20*time.Millisecond)
	if s.oneIn(2) {
		settings.Lanes, q.resized = pick(s, 0, 1, 3, 8), true
	}
}

func (q *taskQueue) start() {
	j := q.jobs
	come := func() { j.withHost(q.addMember) }
	if !j.oneIn(8) {
		for range pick(j.run, 1, 2, 3, 4) {
			j.after(0, come)
		}
	}
	for range j.IntN(4) {
		j.sometime(come)
	}
	if q.Settings.Ordered || q.Stored {
		for range pick(j.run, 0, 2, 8) {
			j.sometime(q.intervene)
		}
	}
}

func (q *taskQueue) step() (moved bool) {
	for _, m := range q.members {
		m.noticeEnd()
	}
	for _, m := range q.members {
		moved = m.step() || moved
	}
	return moved
}

// ease leaves some queues without a willing member, so that their tasks are given up.
func (q *taskQueue) ease() {
	for _, m := range q.members {
		m.ease()
	}
	if q.Stored || q.jobs.oneIn(2) {
		q.jobs.withHost(q.addMember)
	}
	q.jobs.after(healTime, q.mendAll)
}

func (q *taskQueue) pending() string {
	for _, h := range q.open {
		if h.member.isLive() {
			return fmt.Sprintf("packages are whole: %v has %d of %d messages", h.member, len(h.attempts), h.size)
		}
	}
	return ""
}

func (q *taskQueue) liveMembers() []*member {
	return slices.DeleteFunc(slices.Clone(q.members), func(m *member) bool { return !m.isLive() })
}

// stayers returns the members that every router could know of by one moment, and that were still there at another.
func (q *taskQueue) stayers(from, to time.Duration) []*member {
	return slices.DeleteFunc(slices.Clone(q.members), func(m *member) bool {
		return m.joinedAt+warmUp > from || m.endedAt <= to || q.jobs.history.restarts(m.router, m.joinedAt) && m.joinedAt+healTime > from
	})
}

// hadOneMind reports whether the queue has had one scheduler at a time since a moment, which heard from every router.
func (q *taskQueue) hadOneMind(since time.Duration) bool {
	h := q.jobs.history.since(since)
	return !h.splits() && !slices.ContainsFunc(q.members, func(m *member) bool {
		// A member is scheduler at once if its router knows of no other.
		return m.joinedAt+healTime >= since && h.restarts(m.router, m.joinedAt) ||
			m.joinedAt+warmUp >= since && len(q.stayers(m.joinedAt, m.joinedAt)) == 0 && q.joinedBeside(m)
	})
}

// joinedBeside reports whether a member on another router joined at about the same time as m.
func (q *taskQueue) joinedBeside(m *member) bool {
	return slices.ContainsFunc(q.members, func(other *member) bool {
		return other.router != m.router && (other.joinedAt-m.joinedAt).Abs() < warmUp
	})
}

// remembers reports whether the holds, blocks and accepted ids of a moment must have lasted until now.
func (q *taskQueue) remembers(moment time.Duration) bool {
	h := q.jobs.history.since(moment)
	return q.hadOneMind(moment) && len(h.until(moment+warmUp)) == 0 && len(q.stayers(moment, q.jobs.now())) > 0
}

// checkScheduler expects every router to name the same scheduler, which no member outweighs.
func (q *taskQueue) checkScheduler() {
	live := q.liveMembers()
	var first string
	for _, r := range q.jobs.routers {
		known, ok := r.Core.Queue(jobsAddress, q.Name)
		if !ok {
			fail("one scheduler: %s does not know %v", r.Config.ID, q)
		}
		info := known.Info()
		view := fmt.Sprintf("%s of epoch %d", info.Scheduler, info.Epoch)
		if r == q.jobs.routers[0] {
			first = view
		}
		i := slices.IndexFunc(live, func(m *member) bool { return m.name == info.Scheduler })
		if view != first || info.Members != len(live) || i < 0 ||
			slices.ContainsFunc(live, func(m *member) bool { return m.settings.SchedulerWeight > live[i].settings.SchedulerWeight }) {
			fail("one scheduler: for %v with %v, %s has %d members and %s; the first router has %s", q, live, r.Config.ID, info.Members, view, first)
		}
	}
}
