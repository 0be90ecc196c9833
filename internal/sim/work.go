package sim

import (
	"slices"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

var (
	tryAgain = &wire.State{Kind: wire.CodeModified, DeliveryFailed: true}
	notHere  = &wire.State{Kind: wire.CodeModified, UndeliverableHere: true}
)

// annotation returns one of the router's, or the given value if the message has none of its type.
func annotation[V int64 | string](m *amqp.Message, name string, absent V) V {
	if v, ok := m.Annotations["x-opt-signalbox-"+name].(V); ok {
		return v
	}
	return absent
}

// identify returns the task that a message is, and expects it to be as it was sent.
func (j *jobs) identify(got *coretest.Received, decoded *amqp.Message) *task {
	number, ok := numberIn(got.Bytes)
	if !ok || number >= len(j.tasks) || j.tasks[number].sent == nil {
		fail("only what was sent arrives: %.100q was not", got.Bytes)
	}
	t := j.tasks[number]
	if string(decoded.GetData()) != bodyOf(number, t.size) || decoded.Properties.MessageID != uint64(t.original.number) {
		fail("tasks arrive as they were sent: %v has changed", t)
	}
	return t
}

// receive makes an attempt of a message, and a part of its hand-out.
func (m *member) receive(got *coretest.Received) *attempt {
	decoded, now := got.Message(), m.run.now()
	a := &attempt{
		handout: m.partial, task: m.queue.jobs.identify(got, decoded), got: got,
		id: annotation(decoded, "task", ""), fence: annotation(decoded, "fence", ""), number: int(annotation[int64](decoded, "attempt", 0)),
	}
	size, lane := int(annotation[int64](decoded, "package-size", 1)), int(annotation[int64](decoded, "lane", -1))
	if handedAt := min(now, m.deafAt); a.handout == nil {
		a.handout = &handout{
			member: m, size: size, lane: lane, arrivedAt: now, handedAt: handedAt,
			acceptBy: deadlineAfter(handedAt, m.settings.AcceptTime), completeBy: deadlineAfter(handedAt, m.settings.CompleteTime),
		}
	}
	m.run.tracef("got: %v, id %s, fence %q, lane %d, %d of %d", a, a.id, a.fence, lane, len(a.attempts)+1, size)
	if index := int(annotation[int64](decoded, "package-index", 0)); index != len(a.attempts) || size != a.size || lane != a.lane {
		fail("a package comes in one run: %v is number %d of %d on lane %d, after %v", a, index, size, lane, a.attempts)
	}
	a.attempts, m.partial = append(a.attempts, a), a.handout
	if m.holding++; len(a.attempts) == size {
		m.partial = nil
	}
	return a
}

func (m *member) begin(h *handout) {
	first := h.attempts[0]
	if m.settings.AcceptTime != 0 && (!m.fussy || !m.run.oneIn(5)) {
		m.whenHeard(func() { m.giveSign(first) })
	}
	if m.queue.strikeOrigin(first) {
		m.run.after(outlast, func() { m.workOn(first) })
	} else {
		m.workOn(first)
	}
}

// giveSign confirms the start, or else renews the complete time.
func (m *member) giveSign(a *attempt) {
	if a.outcome != nil {
		return
	}
	a.got.Progress()
	switch now := m.run.now(); {
	case a.overdueAt() <= now:
	case a.acceptBy != never:
		a.acceptBy = never
	default:
		a.completeBy = deadlineAfter(now, m.settings.CompleteTime)
	}
}

func (m *member) workOn(a *attempt) {
	s, limit := m.run, max(m.settings.AcceptTime, m.settings.CompleteTime)
	takes := s.upTo(m.pace)
	switch {
	case m.fussy && s.oneIn(40):
		s.tracef("%v hangs at m%d", m, a.task.number)
		m.hung = append(m.hung, a)
		return
	case m.fussy && s.oneIn(15):
		takes += s.upTo(2 * limit)
	}
	if takes > 100*time.Millisecond && s.oneIn(3) {
		s.after(takes/2, func() { m.whenHeard(func() { m.giveSign(a) }) })
	}
	s.after(takes, func() { m.whenHeard(func() { m.finish(a, m.drawOutcome(a)) }) })
}

func (m *member) drawOutcome(a *attempt) *wire.State {
	if !m.fussy || m.run.IntN(5) < 3 {
		return wire.Accepted
	}
	return pick(m.run, wire.Released, wire.Released, tryAgain, tryAgain, notHere,
		wire.Rejected(wire.Errorf(refusal, "%v refuses m%d", m, a.task.number)))
}

// finish settles a message, releases the later ones of its key if it has failed, and goes on with its package.
func (m *member) finish(a *attempt, outcome *wire.State) {
	if !m.isLive() {
		return
	}
	m.settle(a, outcome)
	for _, later := range a.attempts {
		if !a.isAccepted() && later.outcome == nil && later.task.key == a.task.key {
			m.settle(later, wire.Released)
		}
	}
	if i := slices.IndexFunc(a.attempts, func(next *attempt) bool { return next.outcome == nil }); i >= 0 {
		m.workOn(a.attempts[i])
	} else {
		m.queue.open = slices.DeleteFunc(m.queue.open, func(h *handout) bool { return h == a.handout })
	}
	m.renewCredit()
	m.queue.strikeAtEnd(a)
}

func (m *member) settle(a *attempt, outcome *wire.State) {
	if a.outcome, a.settledAt = outcome, m.run.now(); a.overdueAt() > a.settledAt {
		a.acceptBy = never
	}
	m.run.tracef("settled: %v", a)
	m.hasDeclined = m.hasDeclined || outcome == notHere
	m.holding--
	a.got.Settle(outcome)
}
