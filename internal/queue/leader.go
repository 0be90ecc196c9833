package queue

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The leader schedules for the member that was elected, and goes on for another of the same router.
type leader struct {
	*Queue
	claim     dq.Claim
	term      Term
	scheduler *dq.Scheduler
	timer     timer

	// Hand-outs are numbered through all rounds, for the fence.
	firstNumber, lastNumber int64

	recoverBy     time.Duration // until when reports are waited for; 0 once they are not
	hasQuorum     bool
	rosterChanged bool
	tallyChanged  bool
	needsRound    bool
	skipping      bool // what the scheduler discards, it does at an operator's word

	twins    twins
	verdicts []addressed // that are to be told
	decision dq.Decision
	pulse    pulse
}

type addressed struct {
	to dq.RouterID
	verdict
}

func newLeader(q *Queue, epoch int64) *leader {
	l := &leader{Queue: q, term: Term{Epoch: epoch, Router: q.self.ID}}
	l.hasQuorum = q.reachesQuorum()
	l.startRound()
	return l
}

// startRound forgets everything, and has every router report.
func (l *leader) startRound() {
	l.dropSessions()
	l.term.Round++
	l.scheduler, l.firstNumber = dq.NewScheduler(l.settings), l.lastNumber
	l.twins, l.verdicts, l.needsRound, l.rosterChanged = twins{}, nil, false, true
	l.recoverBy = l.now() + l.timing().Activation
	for _, m := range l.marks.sorted() {
		if !m.cleared {
			l.scheduler.SetMark(m.Mark, l.now())
		}
	}
}

func (l *leader) dropSessions() {
	if l.scheduler != nil && l.scheduler.Status().Switch != dq.Inactive {
		// Each key keeps its order by itself, so all can enter the new lanes.
		l.host.Report(Event{Kind: SwitchChanged, Switch: dq.Inactive.String()})
	}
	for _, p := range l.peers {
		p.session = nil
	}
}

func (l *leader) stop() {
	l.last.keep(l.term.Epoch, l.status(), l.now())
	l.dropSessions()
	l.timers.Disarm(&l.timer)
}

func (q *Queue) reachesQuorum() bool {
	return q.settings.Quorum <= 1 || q.host.Reach() >= q.settings.Quorum
}

// reviewQuorum starts afresh when the quorum is back, since the routers that make it may
// have had a scheduler of their own. They are in reach before the directory shows that.
func (l *leader) reviewQuorum() {
	had := l.hasQuorum
	if l.hasQuorum = l.reachesQuorum(); l.hasQuorum && !had {
		l.needsRound, l.settledAt = true, l.now()+meshSettling
	}
}

func (l *leader) flush() {
	l.reviewQuorum()
	if l.rosterChanged {
		l.endStaleSessions()
	}
	if l.needsRound {
		l.startRound()
	}
	if l.rosterChanged {
		l.rosterChanged = false
		l.openSessions()
	}
	if l.tallyChanged {
		l.tallyChanged = false
		l.scheduler.SetHorizon(l.horizon())
	}
	l.reviewRecovery()
	l.scheduler.Suspend(l.recoverBy != 0 || !l.hasQuorum)
	l.decide()
	l.replicateIDs()
	l.beat()
	if next, ok := l.scheduler.Deadline(); ok {
		l.timers.Arm(&l.timer, l, next)
	}
}

// onTimer only has the queue flushed.
func (*leader) onTimer() {}

func (l *leader) endStaleSessions() {
	for _, p := range l.peers {
		if p.session != nil && p.session.entry != p.entry {
			p.session.end()
		}
	}
}

func (l *leader) openSessions() {
	for _, p := range l.peers {
		if p.session == nil && p.entry != 0 {
			p.session = &session{leader: l, peer: p, id: l.host.NewID(), entry: p.entry}
			l.tell(p, &claim{l.term, p.session.id, p.entry, l.clock(), l.settings, l.acceptedIDs.extent()})
			l.marks.tellAll(l.Queue, p)
		}
	}
}

// reviewRecovery ends the wait for reports once all are in, but for those of silent routers.
func (l *leader) reviewRecovery() {
	if l.recoverBy == 0 || !l.isDue(&l.timer, l, l.settledAt) {
		return
	}
	awaited := slices.ContainsFunc(l.peers, func(p *peer) bool {
		return p.session != nil && !p.session.complete && !l.election.IsSilent(p.ID)
	})
	if !awaited || l.isDue(&l.timer, l, l.recoverBy) {
		l.recoverBy = 0
		l.pulse.changed, l.pulse.quietUntil = true, 0 // the other routers still show a recovery
		l.screenUnsorted()
	}
}

// horizon returns the least of the origins', or 0.
func (l *leader) horizon() (least int64) {
	for _, p := range l.peers {
		if p.session != nil && l.settings.Ordered {
			if h := p.session.tally.horizon; h != 0 && (least == 0 || h < least) {
				least = h
			}
		}
	}
	return least
}

// decide carries out all that the scheduler has to say.
func (l *leader) decide() {
	for d, now := &l.decision, l.now(); ; {
		if len(l.verdicts) > 0 {
			l.tellVerdicts()
		}
		if !l.scheduler.Next(d, now) {
			return
		}
		switch d.Kind {
		case dq.Assign:
			l.assign(d)
		case dq.SetAside:
			l.rule(d.Task, setAside, nil)
		case dq.Discard:
			if l.skipping {
				l.rule(d.Task, skip, nil)
			} else {
				l.rule(d.Task, discard, nil)
			}
		case dq.Refuse:
			l.rule(d.Task, refuse, wire.Rejected(wire.Errorf(conditionKeyBlocked,
				"the key %.200q is blocked until it is resumed, since an earlier message failed: %s", d.Key, d.Cause)).Within(maxCause))
		case dq.Revive:
			l.rule(d.Task, revive, nil)
		case dq.Marked, dq.Unmarked:
			l.record(d.Mark, d.Kind == dq.Unmarked)
		case dq.Parked:
			l.host.Report(Event{Kind: KeyParked, Key: d.Key, Task: l.taskID(d.Task), Cause: d.Cause})
		case dq.Switched:
			l.host.Report(Event{Kind: SwitchChanged, Switch: d.Switch.String()})
		}
	}
}

// assign tells the origin of the package, or the run of hand-outs, of which d is the first decision.
func (l *leader) assign(d *dq.Decision) {
	n := &l.pool.assign
	n.member, n.number, n.lane, n.isPackage = d.Member, l.firstNumber+d.HandOut, d.Lane+1, d.Size > 1
	n.positions, l.lastNumber = append(n.positions[:0], d.Task.Position), n.number
	if n.isPackage {
		for len(n.positions) < d.Size && l.scheduler.Next(d, l.now()) {
			n.positions = append(n.positions, d.Task.Position)
		}
	} else if n.lane == 0 {
		n.positions = l.scheduler.AppendRun(n.positions, d)
		l.lastNumber += int64(len(n.positions) - 1)
	}
	origin := l.self
	if d.Task.Origin != origin.ID {
		origin = l.byID[d.Task.Origin]
	}
	l.pulse.changed = true
	l.tell(origin, n)
}

func (l *leader) rule(task dq.TaskID, r ruling, state *wire.State) {
	l.verdicts = append(l.verdicts, addressed{task.Origin, verdict{task.Position, r, state}})
	l.wake()
}

func (l *leader) tellVerdicts() {
	for i := 0; i < len(l.verdicts); i++ { //nolint:intrange // one may lead to another
		if p := l.byID[l.verdicts[i].to]; p != nil && p.session != nil {
			l.tell(p, &l.verdicts[i].verdict)
		}
	}
	l.verdicts = nil
}

// taskID is empty for a task whose router has gone.
func (l *leader) taskID(task dq.TaskID) string {
	if p := l.byID[task.Origin]; p != nil {
		return taskID(p.Name, task.Position)
	}
	return ""
}

// record makes a change of the scheduler's marks outlive it.
func (l *leader) record(changed *dq.Mark, cleared bool) {
	m := mark{Mark: *changed, cleared: cleared, stamp: l.clock(), task: l.taskID(changed.Task)}
	if former, ok := l.marks.byName[m.name()]; ok {
		m.stamp = max(m.stamp, former.stamp+1)
	}
	if m.Kind == dq.Blocked && !cleared {
		l.host.Report(Event{Kind: KeyBlocked, Key: m.Name, Task: m.task, Cause: m.Cause})
	}
	l.marks.keep(l.Queue, m)
	l.spread(&m, nil)
}

// spread tells a mark to every follower but the one that it came from.
func (l *leader) spread(m *mark, from *peer) {
	l.pulse.changed = true
	for _, p := range l.peers {
		if p.session != nil && p != from && p != l.self {
			l.tell(p, m)
		}
	}
}

// replicateIDs passes accepted ids on to the routers that might take over.
func (l *leader) replicateIDs() {
	if l.acceptedIDs.isEmpty() {
		return
	}
	for _, p := range l.peers {
		if s := p.session; s != nil && s.open && p.members > 0 && !l.replicate(p, &s.known) {
			l.timers.Arm(&l.timer, l, l.now()+roomPoll)
		}
	}
}
