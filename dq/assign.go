package dq

// A handOut is what a member was given at once: a task, or a package.
type handOut struct {
	member   *member
	running  int      // its messages that have not ended
	stalled  []*key   // those with a retried message, which go on only when all have ended
	adoption adoption // its entry in Scheduler.adopted, if adopted
	adopted  bool
}

// An adoption names a hand-out that an earlier scheduler made.
type adoption struct {
	origin  RouterID
	member  MemberID
	handOut int64
}

// assign makes the next hand-out, if there is one, and fills d with its first decision.
func (s *Scheduler) assign(d *Decision) bool {
	s.reviewRelieved()
	for !s.suspended && s.members.available > 0 {
		t := s.oldestReady()
		if s.stranded.recheck && s.rescue(t) {
			continue
		}
		if t == nil || s.beyondHorizon(t) {
			break
		}
		switch m := s.members.choose(t.wishes()); {
		case m == nil:
			s.strand(t)
		case !s.packable(t):
			s.parcel = append(s.parcel[:0], t)
			s.handOut(d, m)
			return true
		case !s.awaitPackage(t):
			s.gather(t, min(s.settings.PackageMessages, m.capacity.Messages-m.messages), s.beyondHorizon)
			s.handOut(d, m)
			return true
		}
	}
	return false
}

// oldestReady returns the oldest task that nothing but a member is lacking for, or nil.
func (s *Scheduler) oldestReady() *task {
	plain, offer := s.plain.front(), s.offers.front()
	switch {
	case offer != nil && (plain == nil || offer.rank.before(plain.rank)):
		return offer.item.waiting.first()
	case plain != nil:
		return plain.item
	}
	return nil
}

// handOut gives the parcel to m. The first decision goes to d, and the rest are queued.
func (s *Scheduler) handOut(d *Decision, m *member) {
	s.lastHandOut++
	first := s.parcel[0]
	*d = Decision{Kind: Assign, Task: first.id, Member: m.id, HandOut: s.lastHandOut, Lane: -1, Size: len(s.parcel)}
	if first.key != nil && first.key.share.lane != nil {
		d.Lane = first.key.share.lane.number
	}
	h := s.newHandOut(m)
	for i, t := range s.parcel {
		s.start(t, h)
		if i > 0 {
			later := *d
			later.Task, later.Index = t.id, i
			s.decided.push(later)
		}
	}
	s.reviewMember(m)
	s.reviewTouched()
}

func (s *Scheduler) newHandOut(m *member) *handOut {
	h := s.freeHandOuts.Get()
	h.member = m
	m.handOuts++
	return h
}

// start makes a waiting task run as a part of h.
func (s *Scheduler) start(t *task, h *handOut) {
	s.stopWaiting(t)
	t.handOut = h
	h.running++
	h.member.messages++
	s.running++
	if k := t.key; k != nil {
		k.running++
		k.member = h.member.id
	}
}

// stopRunning takes t out of its hand-out.
func (s *Scheduler) stopRunning(t *task) {
	h, m := t.handOut, t.handOut.member
	t.handOut = nil
	m.messages--
	s.running--
	if k := t.key; k != nil {
		k.running--
		s.touch(k)
	}
	if h.running--; h.running == 0 {
		s.endHandOut(h)
	}
	if m != s.relieved {
		s.reviewRelieved()
		s.relieved = m
	}
}

func (s *Scheduler) endHandOut(h *handOut) {
	h.member.handOuts--
	for _, k := range h.stalled {
		k.stalls--
		s.touch(k)
	}
	if h.adopted {
		delete(s.adopted, h.adoption)
	}
	h.member, h.stalled, h.adopted = nil, nil, false
	s.freeHandOuts.Put(h)
}
