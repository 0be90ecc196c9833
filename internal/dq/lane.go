package dq

import (
	"math/bits"
	"slices"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// A laneSet is the lanes of one lane count, and the keys that use them.
type laneSet struct {
	lanes []lane            // empty where each key is its own lane
	keys  linked.List[*key] // each has a message
}

func newLaneSet(count int) *laneSet {
	set := &laneSet{lanes: make([]lane, count)}
	for i := range set.lanes {
		set.lanes[i].number = i
	}
	return set
}

// moveTo puts k in a set, or in none.
func (k *key) moveTo(set *laneSet) {
	if k.set != nil {
		k.set.keys.Remove(&k.inSet)
	}
	if k.set = set; set != nil {
		set.keys.PushBack(&k.inSet)
	}
}

// hashKey is FNV-1a with the finaliser of MurmurHash3, which spreads similar keys.
// It must never change: routers of different releases have to agree on lanes.
func hashKey(name string) uint64 {
	h := uint64(0xcbf29ce484222325)
	for i := range len(name) {
		h = (h ^ uint64(name[i])) * 0x100000001b3
	}
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}

// laneNumber maps a hash evenly onto count lanes.
func laneNumber(hash uint64, count int) int {
	number, _ := bits.Mul64(hash, uint64(count))
	return int(number)
}

// lane returns the lane that k belongs on. That is nil if k is its own lane, or needs none.
func (k *key) lane() *lane {
	if k.set == nil || len(k.set.lanes) == 0 || k.running == 0 && k.aside() {
		return nil
	}
	return &k.set.lanes[laneNumber(k.hash, len(k.set.lanes))]
}

// A lane lets the keys that hash to it have one hand-out at a time.
//
// Invariant: leader is its ready key with the oldest message, or nil while
// anything of the lane is running. Of its keys, only the leader has an offer.
type lane struct {
	number int
	tally
	member MemberID // stale when running is 0
	feeds  []*feed  // each has a key
	leader *key
}

// A feed is a lane's ready keys whose first messages have one source, so that
// filling a package never has to skip a key.
type feed struct {
	source source
	keys   line[key] // by the age of their first messages
	tally  tally
}

// A source is what the messages of a package have in common.
type source struct {
	origin RouterID
	alone  bool // these go in no package
}

func (t *task) source() source { return source{t.id.Origin, t.alone} }

// A tally counts keys and their messages.
type tally struct {
	keys, waiting, running int
	bytes                  int64 // of those waiting
}

func (t *tally) add(other *tally, sign int) {
	t.keys += sign * other.keys
	t.waiting += sign * other.waiting
	t.running += sign * other.running
	t.bytes += int64(sign) * other.bytes
}

// A share is what a key added to the counts of others at its last review.
type share struct {
	tally           tally
	lane            *lane
	feed            *feed
	aside           bool
	parkedOrStopped bool
}

// count adds a share to the counts that it belongs in, or with a sign of -1 takes it away.
func (s *Scheduler) count(sh *share, sign int) {
	if sh.lane != nil {
		sh.lane.add(&sh.tally, sign)
	}
	if sh.feed != nil {
		sh.feed.tally.add(&sh.tally, sign)
	}
	if sh.aside {
		s.setAside += sign * sh.tally.waiting
	}
	if sh.parkedOrStopped {
		s.parkedOrStopped += sign
	}
}

// seat puts k on its lane and in its feed, and renews the offers that this affects.
func (s *Scheduler) seat(k *key) {
	oldLane, oldFeed := k.share.lane, k.share.feed
	l, first := k.lane(), k.ready()
	var f *feed
	if l != nil && first != nil {
		f = s.feedOf(l, first.source())
		f.keys.put(&k.inFeed, byAge(first.id))
	} else {
		k.inFeed.leave()
	}
	s.recount(k, l, f)
	if oldFeed != nil && oldFeed.tally.keys == 0 {
		s.dropFeed(oldLane, oldFeed)
	}
	if l != oldLane {
		k.offer.leave()
		if oldLane != nil {
			s.chooseLeader(oldLane)
		}
	}
	switch {
	case l != nil:
		if k.running > 0 {
			l.member = k.member
		}
		s.chooseLeader(l)
	case first != nil:
		s.offer(k)
	default:
		k.offer.leave()
	}
}

func (s *Scheduler) recount(k *key, l *lane, f *feed) {
	sh := &k.share
	s.count(sh, -1)
	sh.tally = tally{keys: 1, waiting: k.waiting.len(), running: k.running, bytes: k.bytes}
	sh.lane, sh.feed = l, f
	sh.aside, sh.parkedOrStopped = k.aside(), k.is(KeyParked) || k.is(KeyStopped)
	s.count(sh, 1)
}

// offer enters k, which leads its lane, for the next hand-out.
func (s *Scheduler) offer(k *key) {
	s.offers.put(&k.offer, k.waiting.front().rank)
}

// chooseLeader goes by what the feeds say alone, since some of the lane's keys may still await their review.
func (s *Scheduler) chooseLeader(l *lane) {
	var oldest *standing[key]
	if l.running == 0 {
		for _, f := range l.feeds {
			if n := f.keys.front(); n != nil && (oldest == nil || n.rank.before(oldest.rank)) {
				oldest = n
			}
		}
	}
	if l.leader != nil && (oldest == nil || oldest.item != l.leader) {
		l.leader.offer.leave()
		l.leader = nil
	}
	if oldest != nil {
		l.leader = oldest.item
		s.offers.put(&l.leader.offer, oldest.rank)
	}
}

// feedOf returns a feed of l, which it makes if need be.
func (s *Scheduler) feedOf(l *lane, from source) *feed {
	for _, f := range l.feeds {
		if f.source == from {
			return f
		}
	}
	f := s.freeFeeds.Get()
	f.source = from
	l.feeds = append(l.feeds, f)
	return f
}

func (s *Scheduler) dropFeed(l *lane, f *feed) {
	i := slices.Index(l.feeds, f)
	l.feeds = slices.Delete(l.feeds, i, i+1)
	s.freeFeeds.Put(f)
}
