package audit

import (
	"cmp"
	"slices"
)

// checkLinks expects a cause for each end of a client's link, and a link at each rest.
func (s *streamAudit) checkLinks(c Client, events []Event) {
	for _, e := range events {
		if e.Kind == Detached && !s.mayDetach(c, span{e.At, e.At}) {
			s.report.violate(Unexplained, "%s lost its link at %v: %s", c.Name, brief(e.At), e.Detail)
		}
	}
	for _, rest := range s.rests {
		n, _ := slices.BinarySearchFunc(events, rest.At, func(e Event, t Time) int { return cmp.Compare(e.At, t) })
		if n == 0 || events[n-1].Kind != Attached {
			s.report.violate(Stuck, "%s had no link at the rest of %v", c.Name, brief(rest.At))
		}
	}
}

func (s *streamAudit) mayDetach(c Client, at span) bool {
	// An ordered queue that gives up a sender's tasks detaches it.
	givenUp := s.Ordered && !s.Stored && slices.Contains(s.Senders, c) && s.lostGroup(&sending{sender: c}, at)
	return givenUp || s.history.wasDropped(c.Name, at) || s.history.wereApart(c.Router, cmp.Or(s.Via, c.Router), at)
}

// checkProgress keeps a stream from passing by doing nothing: in each round most of what was
// sent has arrived, and once the faults were mended each sender has reached each group.
func (s *streamAudit) checkProgress() {
	var began Time
	for _, rest := range s.rests {
		sent, arrived := 0, 0
		reached := map[[2]string]bool{}
		for _, m := range s.sendings {
			if m.At < began || m.At > rest.At {
				continue
			}
			sent++
			arrived += min(len(m.deliveries), 1)
			for _, d := range m.deliveries {
				if m.At > rest.Mended {
					reached[[2]string{m.Sender, d.consumer.Group}] = true
				}
			}
		}
		if 2*arrived <= sent {
			s.report.violate(Stuck, "%d of %d messages to %s arrived in the round up to %v", arrived, sent, s.Name, brief(rest.At))
		}
		for _, sender := range s.Senders {
			for name, group := range s.groups {
				if !reached[[2]string{sender.Name, name}] {
					s.report.violate(Stuck, "nothing of %s reached %v after the faults were mended at %v", sender.Name, group, brief(rest.Mended))
				}
			}
		}
		began = rest.At
	}
	if s.tally.Undisturbed == 0 {
		s.report.violate(Vacuous, "a fault would have excused any message to %s", s.Name)
	}
	for _, c := range s.Consumers {
		if c.Tap && s.tapped[c.Name] == 0 {
			s.report.violate(Stuck, "the tap %s saw nothing", c.Name)
		}
	}
}
