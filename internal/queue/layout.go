package queue

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// This file gives the order of the fields of all that routers say about a queue.

func (n *claim) walk(c *codec) {
	n.term.walk(c)
	number(c, &n.session)
	number(c, &n.entry)
	moment(c, &n.clock)
	walkSettings(c, &n.settings)
	n.known.walk(c)
}

func (n *assign) walk(c *codec) {
	walkMember(c, &n.member)
	number(c, &n.number)
	number(c, &n.lane)
	c.flags(&n.isPackage)
	list(c, &n.positions, moment)
}

func (n *verdict) walk(c *codec) {
	moment(c, &n.position)
	number(c, &n.ruling)
	c.state(&n.state)
	c.require(n.ruling <= reviveAll && (n.state != nil || n.ruling != refuse && n.ruling != share), "a verdict")
}

func (n *outdated) walk(c *codec) { n.term.walk(c) }

func (n *report) walk(c *codec) {
	number(c, &n.session)
	moment(c, &n.clock)
	n.known.walk(c)
}

func (*reported) walk(*codec) {}

func (n *offer) walk(c *codec) {
	if c.reading {
		n.identity = stored.Identity{}
	}
	hasIdentity := n.identity != stored.Identity{}
	moment(c, &n.position)
	c.text(&n.key)
	number(c, &n.size)
	c.flags(&n.stored, &n.untried, &hasIdentity, &n.isRepeat)
	if hasIdentity {
		walkIdentity(c, &n.identity)
	}
	switch number(c, &n.stage); n.stage {
	case running:
		walkMember(c, &n.member)
		number(c, &n.number)
	case failed, shelved:
		c.text(&n.cause)
		moment(c, &n.since)
	default:
		c.require(n.stage == waiting, "a task's stage")
	}
}

func (n *ended) walk(c *codec) {
	moment(c, &n.position)
	switch number(c, &n.next); n.next {
	case nextGone:
		c.state(&n.state)
	case nextRetry:
		if c.reading {
			n.refused = nil // the scheduler may have kept the last
		}
		number(c, &n.pause)
		walkMember(c, &n.avoid)
		c.flags(&n.othersAtOnce)
		list(c, &n.refused, walkMember)
	default:
		c.require(n.next == nextFailed, "what follows an attempt")
		c.text(&n.cause)
	}
}

func (n *run) walk(c *codec) {
	c.flags(&n.gone)
	list(c, &n.positions, moment)
}

func (n *room) walk(c *codec) {
	number(c, &n.link)
	c.flags(&n.gone)
	number(c, &n.capacity.Weight)
	number(c, &n.capacity.Tasks)
	number(c, &n.capacity.Messages)
	number(c, &n.credit)
}

func (n *pin) walk(c *codec) {
	number(c, &n.id)
	c.text(&n.key)
}

func (n *tally) walk(c *codec) {
	number(c, &n.tasks)
	number(c, &n.shelved)
	number(c, &n.unoffered)
	number(c, &n.bytes)
	moment(c, &n.horizon)
}

// This is also a mark's form in the ledger, and so is fixed for ever: a new field needs a new notice.
func (m *mark) walk(c *codec) {
	number(c, &m.Kind)
	c.text(&m.Name)
	moment(c, &m.stamp)
	c.flags(&m.cleared)
	number(c, &m.Value)
	c.text(&m.Cause)
	c.text(&m.task)
	moment(c, &m.Since)
	c.require(m.Kind >= dq.Held && m.Kind < dq.LaneCount || m.Kind == dq.LaneCount && m.Value <= dq.MaxLanes || m.Kind == lastEpoch, "a mark")
}

func (n *remembered) walk(c *codec) {
	wide(c, &n.origin)
	number(c, &n.index)
	walkIdentity(c, &n.identity)
	number(c, &n.left)
}

func (n *result) walk(c *codec) {
	moment(c, &n.position)
	n.attempt.walk(c)
	number(c, &n.ending)
	c.state(&n.state)
	c.require(n.ending < endings && (n.state != nil) == (n.ending == rejected), "an attempt's ending")
}

func (n *holding) walk(c *codec) {
	moment(c, &n.position)
	n.attempt.walk(c)
	number(c, &n.count)
}

func (*greeted) walk(*codec) {}

func (n *forget) walk(c *codec) { moment(c, &n.position) }

func (t *Term) walk(c *codec) {
	number(c, &t.Epoch)
	wide(c, &t.Router)
	number(c, &t.Round)
}

func (a *attemptID) walk(c *codec) {
	number(c, &a.link)
	number(c, &a.epoch)
	number(c, &a.number)
}

func (e *extent) walk(c *codec) {
	list(c, (*[]reach)(e), func(c *codec, r *reach) {
		wide(c, &r.origin)
		number(c, &r.index)
	})
}

func (h *Handout) walk(c *codec) {
	moment(c, &h.Position)
	number(c, &h.Member.Link)
	h.Term.walk(c)
	number(c, &h.Number)
	number(c, &h.Attempt)
	c.flags(&h.Stored, &h.DeadLetter)
	c.text(&h.Key)
	number(c, &h.Lane)
	number(c, &h.Index)
	number(c, &h.Size)
	c.require(h.Attempt > 0 && h.Index < h.Size, "a hand-out")
}

// A part is a router's entry in the directory, which says that it has a part in the queue.
type part struct {
	// If it schedules.
	epoch    int64
	member   int64
	settings dq.Settings
}

func (p *part) walk(c *codec) {
	if number(c, &p.epoch); p.epoch != 0 {
		number(c, &p.member)
		walkSettings(c, &p.settings)
	}
}

// memberSettings are a member's entry in the directory.
type memberSettings dq.MemberSettings

func (s *memberSettings) walk(c *codec) {
	number(c, &s.SchedulerWeight)
	number(c, &s.Heartbeat)
	number(c, &s.Activation)
	number(c, &s.Weight)
	number(c, &s.AcceptTime)
	number(c, &s.CompleteTime)
	number(c, &s.Tasks)
	c.flags(&s.ConfirmStart)
	c.require(s.Heartbeat >= time.Millisecond && s.Activation > s.Heartbeat, "a member's heartbeat or activation")
}

func walkSettings(c *codec, s *dq.Settings) {
	number(c, &s.MaxAttempts)
	number(c, &s.RetryDelay)
	c.text(&s.DeadLetter)
	number(c, &s.DedupeWindow)
	number(c, &s.Quorum)
	c.flags(&s.Ordered)
	number(c, &s.Lanes)
	number(c, &s.PackageMessages)
	number(c, &s.PackageBytes)
	number(c, &s.PackageWait)
	number(c, &s.OnError)
	number(c, &s.MaxParked)
	c.require(s.RetryDelay > 0 && s.Lanes <= dq.MaxLanes && s.PackageMessages > 0 && s.OnError >= dq.Block && s.OnError <= dq.Skip,
		"a queue's setting")
}

func walkMember(c *codec, m *dq.MemberID) {
	wide(c, &m.Router)
	number(c, &m.Link)
}

func walkIdentity(c *codec, id *stored.Identity) {
	switch {
	case !c.reading:
		c.b = append(c.b, id[:]...)
	case len(c.b) < len(id):
		c.fail(errShort)
	default:
		c.b = c.b[copy(id[:], c.b):]
	}
}
