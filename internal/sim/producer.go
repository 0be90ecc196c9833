package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// A producer sends tasks as soon as it has credit.
type producer struct {
	client
	jobs *jobs
	out  *coretest.Sender

	presettles  int // of three tasks
	obeysDrains bool

	queued, unsettled []*task
	ended             bool
}

func (j *jobs) addProducer(r *coretest.Router) *producer {
	p := &producer{
		client: j.newClient("producer", len(j.producers), r), jobs: j, presettles: pick(j.run, 0, 0, 0, 1, 3), obeysDrains: j.oneIn(2),
	}
	r.Config.LinkCapacity = pick(j.run, 2, 10, 1000, 1000)
	p.out = p.connect().Sender(jobsAddress)
	p.link, j.producers, j.clients = p.out.Link, append(j.producers, p), append(j.clients, &p.client)
	j.tracef("%v attaches with a capacity of %d", p, r.Config.LinkCapacity)
	return p
}

func (p *producer) planBursts() {
	j := p.jobs
	for range 2 + j.IntN(5) {
		j.sometime(func() { p.burst(pick(j.run, 1, 2, 5, 12)) })
	}
	// A key with this many does not stay in memory if it is stored.
	if j.oneIn(15) {
		j.sometime(func() { p.burst(pick(j.run, 80, 200)) })
	}
	if j.oneIn(8) {
		j.sometime(p.leave)
	}
}

func (p *producer) burst(n int) {
	j := p.jobs
	if j.eased {
		return
	}
	for range n {
		t := &task{key: pick(j.run, j.keys...), size: j.drawSize(), presettled: j.IntN(3) < p.presettles}
		if j.oneIn(40) {
			t.ttl = pick(j.run, 10*time.Millisecond, time.Second)
		}
		if len(j.tasks) > 0 && j.oneIn(10) {
			t.original = pick(j.run, j.tasks...).original
			t.key = t.original.key
		}
		p.queue(t)
	}
}

func (j *jobs) drawSize() int {
	const headroom = kib // for the sections ahead of the filler
	switch {
	case j.oneIn(100), j.heavy && j.oneIn(4):
		return j.IntN(min(maxFillerSize, j.maxMessageSize()-headroom))
	case j.oneIn(12):
		return j.IntN(12 * kib)
	}
	return j.IntN(100)
}

func (p *producer) queue(t *task) *task {
	j := p.jobs
	if t.number, t.producer = len(j.tasks), p; t.original == nil {
		t.original = t
	}
	t.original.copies = append(t.original.copies, t)
	j.tasks, p.queued = append(j.tasks, t), append(p.queued, t)
	return t
}

func (p *producer) step() (moved bool) {
	if p.run.trace != nil {
		p.collectOutcomes()
	}
	if !p.isLive() {
		p.noticeEnd()
		return false
	}
	if p.out.Draining() && p.obeysDrains && p.out.Credit() > 0 {
		p.out.GiveUpCredit()
		return true
	}
	for ; len(p.queued) > 0 && p.out.Credit() > 0; p.queued, moved = p.queued[1:], true {
		p.send(p.queued[0])
	}
	return moved
}

func (p *producer) noticeEnd() {
	if p.ended {
		return
	}
	p.ended = true
	p.run.tracef("%v has ended: %v", p, p.link.Error)
	if !p.left && p.run.inSpan() {
		p.jobs.returnLater(p.router, func(r *coretest.Router) { p.jobs.addProducer(r).planBursts() })
	}
}

func (p *producer) send(t *task) {
	j := p.jobs
	j.tracef("sent: %v, %d bytes, ttl %v, pre-settled %v", t, t.size, t.ttl, t.presettled)
	m := coretest.Message{Body: bodyOf(t.number, t.size), ID: uint64(t.original.number), GroupID: t.key, TTL: t.ttl, Presettled: t.presettled}
	p.link.Peer.WriteFrames(p.out.Frames(m, pick(j.run, 9*kib, 120*kib))...)
	t.sent, t.sentAt, t.prompt = p.out.Latest(), j.now(), j.roomy && p.router.Running()
	if j.byKey[t.key] = append(j.byKey[t.key], t); !t.presettled {
		p.unsettled = append(p.unsettled, t)
	}
}

func (p *producer) collectOutcomes() {
	p.unsettled = slices.DeleteFunc(p.unsettled, func(t *task) bool {
		if t.sent.Outcome != nil && p.run.trace != nil {
			p.run.tracef("%v learns that m%d is %s", p, t.number, describe(t.sent.Outcome))
		}
		return t.sent.Outcome != nil
	})
}

func (p *producer) pending() string {
	isStaffed := func(q *taskQueue) bool { return len(q.liveMembers()) > 0 }
	switch p.collectOutcomes(); {
	case !p.isLive():
	case len(p.unsettled) > 0:
		return fmt.Sprintf("every task is settled: %v is not", p.unsettled[0])
	case len(p.queued) > 0 && slices.ContainsFunc(p.jobs.queues, isStaffed):
		return fmt.Sprintf("credit comes back: %v cannot be sent", p.queued[0])
	}
	return ""
}
