package audit

import "slices"

// checkOutcome expects that a sending has an outcome by the next rest, and that this is true.
func (s *streamAudit) checkOutcome(m *sending) {
	rest, rested := s.restAfter(m.At)
	if m.outcome == "" || !rested || m.settledAt > rest {
		s.report.violate(Unsettled, "%v had no outcome at the rest of %v; it went to %v", m, brief(rest), m.deliveries)
		return
	}
	switch m.outcome {
	case Accepted, Written:
		// What these promise depends on the kind of address.
	case LinkLost:
		// The link's end needs a cause.
	case Rejected:
		if !s.wasRejected(m) {
			s.report.violate(FalseOutcome, "no consumer rejected %v", m)
		}
	case Undelivered:
		if len(m.deliveries) > 0 && !s.Queue || slices.ContainsFunc(m.deliveries, (*delivery).isAccepted) {
			s.report.violate(FalseOutcome, "%v went to %v", m, m.deliveries)
		}
		if !s.lostGroup(m, m.flight()) {
			s.report.violate(Unexplained, "%v had a consumer in reach: %s", m, m.detail)
		}
	case InDoubt:
		if !s.mayBeInDoubt(m) {
			s.report.violate(Unexplained, "no fault touched %v, which went to %v: %s", m, m.deliveries, m.detail)
		}
	default:
		s.report.violate(Unexplained, "%v: %s", m, m.detail)
	}
}

// wasRejected reports whether a consumer rejected a sending, or an earlier try whose outcome it may share.
func (s *streamAudit) wasRejected(m *sending) bool {
	if slices.ContainsFunc(m.deliveries, func(d *delivery) bool { return d.Outcome == Rejected }) {
		return true
	}
	earlier := s.byID[ID{m.Sender, m.Number, m.Try - 1}]
	return s.Dedupes && earlier != nil && s.wasRejected(earlier)
}

func (s *streamAudit) mayBeInDoubt(m *sending) bool {
	if s.Queue {
		return s.lostGroup(m, m.flight()) // while it has a member, a queue tries again
	}
	if len(m.deliveries) == 0 {
		return s.anyDisturbed(m, s.Consumers, m.flight())
	}
	// A consumer's outcome would have won.
	return !slices.ContainsFunc(m.deliveries, func(d *delivery) bool { return !s.disturbed(m, d.consumer, m.flight()) })
}
