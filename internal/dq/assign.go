package dq

// A handOut is what a member was given at once. Only a package and an adoption need one: any other task stands for its own.
type handOut struct {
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
	var h *handOut
	if m.handOuts++; len(s.parcel) > 1 {
		h = s.freeHandOuts.Get()
		h.running = len(s.parcel)
	}
	for i, t := range s.parcel {
		s.start(t, m, h)
		if i > 0 {
			later := *d
			later.Task, later.Index = t.id, i
			s.decided.push(later)
		}
	}
	s.reviewMember(m)
	s.reviewTouched()
}

// AppendRun follows the Assign of a lone task without a lane. It makes the hand-outs that [Scheduler.Next] would make next, for
// as long as they are of untried plain tasks of the same origin and to the same member, and appends their positions.
// They are numbered on from d's. Many tasks so cost one choice of a member.
func (s *Scheduler) AppendRun(positions []int64, d *Decision) []int64 {
	if s.plain.len() == 0 || s.stranded.recheck || len(s.decided.decisions) > 0 {
		return positions
	}
	m, turns := s.members.favourite()
	if m == nil || m.id != d.Member {
		return positions
	}
	for range min(turns, maxRun) {
		t := s.oldestReady()
		if t == nil || t.key != nil || t.retry != nil || t.id.Origin != d.Task.Origin || s.beyondHorizon(t) {
			break
		}
		s.lastHandOut++
		m.handOuts++
		s.start(t, m, nil)
		positions = append(positions, t.id.Position)
	}
	s.reviewMember(m)
	return positions
}

// maxRun keeps the notice of a run short.
const maxRun = 1000

// start makes a waiting task run at m, as a part of h unless that is nil.
func (s *Scheduler) start(t *task, m *member, h *handOut) {
	s.stopWaiting(t)
	t.member, t.handOut = m, h
	m.messages++
	s.running++
	if k := t.key; k != nil {
		k.running++
		k.member = m.id
	}
}

// stopRunning takes t from its member.
func (s *Scheduler) stopRunning(t *task) {
	h, m := t.handOut, t.member
	t.member, t.handOut = nil, nil
	m.messages--
	s.running--
	if k := t.key; k != nil {
		k.running--
		s.touch(k)
	}
	if h == nil {
		m.handOuts--
	} else if h.running--; h.running == 0 {
		m.handOuts--
		s.endHandOut(h)
	}
	if m != s.relieved {
		s.reviewRelieved()
		s.relieved = m
	}
}

func (s *Scheduler) endHandOut(h *handOut) {
	for _, k := range h.stalled {
		k.stalls--
		s.touch(k)
	}
	if h.adopted {
		delete(s.adopted, h.adoption)
	}
	h.stalled, h.adopted = nil, false
	s.freeHandOuts.Put(h)
}
