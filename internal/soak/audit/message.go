package audit

import (
	"slices"
	"time"
)

// checkMessages checks a stream that has no queue against docs/delivery.md and docs/mesh.md.
func (s *streamAudit) checkMessages() {
	for _, m := range s.sendings {
		accepted := func(d *delivery) bool { return d.isAccepted() && d.At <= m.settledAt }
		if m.outcome == Accepted && !slices.ContainsFunc(m.deliveries, accepted) {
			s.report.violate(Lost, "no consumer had accepted %v; it went to %v", m, m.deliveries)
			continue
		}
		for name, group := range s.groups {
			s.checkCopies(m, name, group)
		}
	}
	if !s.Scarce {
		s.checkLinkOrder()
	}
}

// checkCopies expects one copy for a group. No fault explains a second.
func (s *streamAudit) checkCopies(m *sending, name string, group []Client) {
	copies := inGroup(m.deliveries, name)
	isOwed := m.outcome == Accepted || m.outcome == Rejected || m.outcome == Written
	switch {
	case len(copies) > 1:
		s.tally.Repeats += len(copies) - 1
		s.report.violate(Repeated, "%v", copies)
	case len(copies) == 0 && isOwed && !s.anyDisturbed(m, group, m.flight()):
		s.report.violate(Lost, "%v reached none of %v", m, group)
	}
}

func inGroup(deliveries []*delivery, group string) []*delivery {
	return slices.DeleteFunc(slices.Clone(deliveries), func(d *delivery) bool { return d.consumer.Group != group })
}

// checkLinkOrder expects a link's messages at each consumer in the order sent.
func (s *streamAudit) checkLinkOrder() {
	type way struct {
		sender, consumer string
		link             int
	}
	latest := map[way]*delivery{}
	for _, d := range s.deliveries {
		w := way{d.Sender, d.consumer.Name, d.of.link}
		switch ahead := latest[w]; {
		case ahead == nil || ahead.Number <= d.Number:
			latest[w] = d
		case !s.mayBeLate(d):
			s.report.violate(Disordered, "%v came after %v", d, ahead)
		}
	}
}

// takingBack is the least that a way is slow before a message is taken back from it.
const takingBack = 200 * time.Millisecond

// mayBeLate reports whether a message can have waited for another link, which left, or was skipped or outranked.
func (s *streamAudit) mayBeLate(d *delivery) bool {
	group, during := s.groups[d.consumer.Group], span{d.of.At, d.Began}
	wasSlow := func(m *sending) bool { return m.settledAt-m.At >= takingBack && m.flight().overlaps(during) }
	return s.anyDisturbed(d.of, group, during) ||
		s.TakesBack && (s.history.mayBeSlow(during) || slices.ContainsFunc(s.sendings, wasSlow))
}
