package dq

import "slices"

// packable reports whether t may go with other messages.
func (s *Scheduler) packable(t *task) bool {
	return t.key != nil && !t.alone && s.settings.PackageMessages > 1
}

// awaitPackage puts off the lane whose oldest message is first, if its package
// should wait for more, and reports whether it did. Any change to the lane renews its offer.
func (s *Scheduler) awaitPackage(first *task) bool {
	until := first.added + s.settings.PackageWait
	if until <= s.now || s.packageIsFull(first) {
		return false
	}
	s.gathering.put(&first.key.offer, byTime(until))
	return true
}

func (s *Scheduler) packageIsFull(first *task) bool {
	// Counting all that could go spares a trial for each message that is added.
	most := &first.key.share.tally
	if f := first.key.share.feed; f != nil {
		most = &f.tally
	}
	if most.waiting < s.settings.PackageMessages && most.bytes < int64(s.settings.PackageBytes) {
		return false
	}
	full := s.gather(first, s.settings.PackageMessages, func(*task) bool { return false })
	for _, t := range slices.Backward(s.parcel) {
		t.key.waiting.put(&t.place, byAge(t.id))
		s.touch(t.key)
	}
	s.reviewTouched()
	return full
}

// gather moves a package of at most limit messages from their keys' lines to the
// parcel: from first on, by age, the leading messages of its source in each key of
// its lane, up to one that is out of reach. It reports whether the package is full.
func (s *Scheduler) gather(first *task, limit int, outOfReach func(*task) bool) (full bool) {
	s.parcel = s.parcel[:0]
	room := int64(s.settings.PackageBytes)
	for t := first; t != nil && !outOfReach(t); t = takeForPackage(t) {
		if room -= int64(t.size); room < 0 && t != first {
			return true
		}
		s.parcel = append(s.parcel, t)
		if len(s.parcel) == limit || room <= 0 {
			t.place.leave()
			return true
		}
	}
	return false
}

// takeForPackage takes t from its key's line, and returns the next message for its
// package, or nil. The key must be reviewed afterwards.
func takeForPackage(t *task) *task {
	k, f := t.key, t.key.share.feed
	t.place.leave()
	next := k.waiting.first()
	if next != nil && (next.source() != t.source() || next.failure != nil || k.stop.detains(next)) {
		next = nil
	}
	if f == nil {
		return next
	}
	if next != nil {
		f.keys.put(&k.inFeed, byAge(next.id))
	} else {
		k.inFeed.leave()
	}
	if k = f.keys.first(); k == nil {
		return nil
	}
	return k.waiting.first()
}
