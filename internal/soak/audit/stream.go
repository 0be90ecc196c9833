package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A sending is one try of a message, and all that became of it.
type sending struct {
	Event
	sender     Client
	link       int // which of its sender's links took it
	outcome    Outcome
	detail     string
	settledAt  Time
	deliveries []*delivery // by when they began
}

// flight is the time in which a fault can have touched the sending.
func (m *sending) flight() span {
	if m.outcome == Written {
		return span{m.At, m.settledAt + healing} // it may wait out an earlier fault
	}
	return span{m.At, m.settledAt}
}

func (m *sending) String() string {
	return fmt.Sprintf("%v (sent %v, %q %v)", m.ID, brief(m.At), m.outcome, brief(m.settledAt))
}

// A delivery is a sending in the hands of a consumer.
type delivery struct {
	Event
	consumer Client
	of       *sending
}

func (d *delivery) isAccepted() bool { return d.Outcome == Accepted || d.Outcome == Overdue }

func (d *delivery) String() string {
	return fmt.Sprintf("%v at %s (%v to %v, %q, fence %q)", d.ID, d.consumer.Name, brief(d.Began), brief(d.At), d.Outcome, d.Fence)
}

func brief(t Time) Time { return t.Round(time.Millisecond) }

// A streamAudit checks one stream.
type streamAudit struct {
	Stream
	history *history
	rests   []Rest
	report  *Report
	tally   Tally

	groups     map[string][]Client // without taps
	byID       map[ID]*sending
	sendings   []*sending  // each sender's in the order sent
	deliveries []*delivery // by when they began; without those to taps
	tapped     map[string]int
}

func newStreamAudit(stream Stream, h *history, rests []Rest, r *Report) *streamAudit {
	s := &streamAudit{
		Stream: stream, history: h, rests: rests, report: r, tally: Tally{Stream: stream.Name},
		groups: map[string][]Client{}, byID: map[ID]*sending{}, tapped: map[string]int{},
	}
	for _, c := range stream.Consumers {
		if !c.Tap {
			s.groups[c.Group] = append(s.groups[c.Group], c)
		}
	}
	return s
}

// read takes a client's events. The senders come first.
func (s *streamAudit) read(c Client, events []Event) {
	var links []Event
	for _, e := range events {
		switch e.Kind {
		case Attached, Detached:
			links = append(links, e)
		case Sent:
			m := &sending{Event: e, sender: c, link: len(links)}
			s.byID[e.ID], s.sendings = m, append(s.sendings, m)
		case Settled:
			if m := s.byID[e.ID]; m != nil {
				m.outcome, m.detail, m.settledAt = e.Outcome, e.Detail, e.At
			}
		case Handled:
			s.readDelivery(&delivery{Event: e, consumer: c, of: s.byID[e.ID]})
		}
	}
	s.checkLinks(c, links)
}

func (s *streamAudit) readDelivery(d *delivery) {
	switch {
	case d.of == nil:
		s.report.violate(Corrupt, "%v was never sent to %s", d, s.Name)
	case d.Checksum != d.of.Checksum || d.Key != d.of.Key:
		s.report.violate(Corrupt, "%v is not what was sent", d)
	case d.consumer.Tap:
		s.tapped[d.consumer.Name]++
	default:
		s.deliveries = append(s.deliveries, d)
	}
}

func (s *streamAudit) check() {
	slices.SortStableFunc(s.deliveries, func(a, b *delivery) int { return cmp.Compare(a.Began, b.Began) })
	for _, d := range s.deliveries {
		d.of.deliveries = append(d.of.deliveries, d)
	}
	for _, m := range s.sendings {
		s.count(m)
		s.checkOutcome(m)
	}
	if s.Queue {
		s.checkTasks()
	} else {
		s.checkMessages()
	}
	s.checkProgress()
}

func (s *streamAudit) count(m *sending) {
	s.tally.Sent++
	s.tally.Delivered += len(m.deliveries)
	if !s.anyDisturbed(m, s.Consumers, m.flight()) {
		s.tally.Undisturbed++
	}
	switch m.outcome {
	case Accepted:
		s.tally.Accepted++
	case InDoubt, LinkLost:
		s.tally.InDoubt++
	case Undelivered:
		s.tally.Undelivered++
	default:
	}
}

// disturbed reports whether a fault came between a sending and a consumer.
func (s *streamAudit) disturbed(m *sending, c Client, during span) bool {
	via := cmp.Or(s.Via, c.Router)
	return s.history.wasDropped(c.Name, during) ||
		s.history.wereApart(m.sender.Router, via, during) || s.history.wereApart(via, c.Router, during)
}

func (s *streamAudit) anyDisturbed(m *sending, consumers []Client, during span) bool {
	return slices.ContainsFunc(consumers, func(c Client) bool { return !c.Tap && s.disturbed(m, c, during) })
}

func (s *streamAudit) allDisturbed(m *sending, group []Client, during span) bool {
	return !slices.ContainsFunc(group, func(c Client) bool { return !s.disturbed(m, c, during) })
}

// lostGroup reports whether faults came between a sending and every consumer of some group.
func (s *streamAudit) lostGroup(m *sending, during span) bool {
	for _, group := range s.groups {
		if s.allDisturbed(m, group, during) {
			return true
		}
	}
	return false
}

// restAfter returns the time by which all that began at t must be over.
func (s *streamAudit) restAfter(t Time) (at Time, ok bool) {
	for _, rest := range s.rests {
		if rest.At >= t {
			return rest.At, true
		}
	}
	return 0, false
}
