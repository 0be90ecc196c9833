package queue

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A notice is what one role says to another. Notices cross each other, so one
// whose subject has gone, or whose sender is no longer listened to, is ignored.
type notice interface {
	record
	kind() kind
	// apply acts on it. It must not keep the notice.
	apply(q *Queue, from *peer)
}

type kind uint8

const (
	kindClaim kind = iota + 1
	kindAssign
	kindVerdict
	kindOutdated
	kindReport
	kindReported
	kindOffer
	kindEnded
	kindRoom
	kindPin
	kindTally
	kindMark
	kindRemembered
	kindResult
	kindHolding
	kindGreeted
	kindForget
	kindRun
)

// blank returns a notice to read into, or nil for an unknown kind.
func (p *Pool) blank(k kind) notice {
	switch k {
	case kindAssign:
		return &p.assign
	case kindOffer:
		return &p.offer
	case kindEnded:
		return &p.ended
	case kindRun:
		return &p.run
	case kindRoom:
		return &p.room
	case kindResult:
		return &p.result
	case kindForget:
		return &p.forget
	case kindClaim:
		return new(claim)
	case kindVerdict:
		return new(verdict)
	case kindOutdated:
		return new(outdated)
	case kindReport:
		return new(report)
	case kindReported:
		return new(reported)
	case kindPin:
		return new(pin)
	case kindTally:
		return new(tally)
	case kindMark:
		return new(mark)
	case kindRemembered:
		return new(remembered)
	case kindHolding:
		return new(holding)
	case kindGreeted:
		return new(greeted)
	}
	return nil
}

// maxNoticesSize is the size at which notices leave without waiting for the end of the batch.
const maxNoticesSize = 16 << 10

// tell sends a notice. One to this router is applied at once, so the leader
// speaks only when it is flushed, and otherwise only takes note.
func (q *Queue) tell(to *peer, n notice) {
	if q.wake(); to == q.self {
		n.apply(q, to)
	} else {
		q.note(to, n)
	}
}

// note is tell for another router, during a flush that need not go round again.
func (q *Queue) note(to *peer, n notice) {
	c := &q.pool.codec
	*c = codec{b: append(to.notices, byte(n.kind()))}
	n.walk(c)
	if to.notices, c.b = c.b, nil; len(to.notices) >= maxNoticesSize {
		q.sendNoticesTo(to)
	}
}

// tellUnlisted is tell for a router that has been heard from, but whose entry may not have come yet.
func (q *Queue) tellUnlisted(to dq.RouterID, n notice) {
	p := peer{Router: Router{ID: to}}
	q.note(&p, n)
	q.sendNoticesTo(&p)
}

func (q *Queue) sendNoticesTo(p *peer) {
	if len(p.notices) > 0 {
		q.host.Tell(p.ID, p.notices)
		p.notices = p.notices[:0]
	}
}

func (q *Queue) sendNotices() {
	q.dropPeers(func(p *peer) bool {
		q.sendNoticesTo(p)
		// A greeting may come before its router's entry, and is not repeated.
		return p.entry == 0 && p.members == 0 && p.session == nil && p != q.follower.leader && (!p.greeted || !q.origin.awaitsCrews())
	})
}

// Hear acts on another router's notices. An error means that they are garbled.
func (q *Queue) Hear(from Router, notices []byte) error {
	p := q.peer(from)
	q.election.Heard(from.ID, q.now())
	q.wake()
	for len(notices) > 0 {
		k, c := kind(notices[0]), &q.pool.codec
		n := q.pool.blank(k)
		if n == nil {
			return fmt.Errorf("a queue's notice is of the unknown kind %d", k)
		}
		*c = codec{b: notices[1:], reading: true}
		if n.walk(c); c.err != nil {
			return fmt.Errorf("a queue's notice of kind %d: %w", k, c.err)
		}
		notices, c.b = c.b, nil
		n.apply(q, p)
	}
	return nil
}

// From the leader.

// A claim asks a router to follow, and to report.
type claim struct {
	term     Term
	session  int64
	entry    int64 // the router's own, as the leader saw it
	clock    time.Duration
	settings dq.Settings
	known    extent
}

// An assign tells an origin to send tasks to a member.
type assign struct {
	member    dq.MemberID
	number    int64 // of the first hand-out
	lane      int   // from 1; 0: none
	isPackage bool  // else each task is a hand-out of its own, with the next number
	positions []int64
}

// A verdict tells an origin what else is to become of a task.
type verdict struct {
	position int64
	ruling   ruling
	state    *wire.State // for refuse and share
}

type ruling uint8

const (
	setAside  ruling = iota // it will wait long, so its sender may go on
	discard                 // it has failed, and leaves the line
	skip                    // as discard, or off the shelf, by an operator's word
	revive                  // it has failed, and starts afresh
	refuse                  // its key is blocked
	share                   // it repeats another, and has that one's outcome
	skipAll                 // skip, for the whole shelf
	reviveAll               // revive, for the whole shelf
)

// To the leader. All but outdated count only after a report.

// outdated answers a leader whose term is earlier than one that the router has followed.
type outdated struct{ term Term }

// A report opens a session. What the router has follows, up to a reported.
type report struct {
	session int64
	clock   time.Duration
	known   extent
}

type reported struct{}

// An offer tells the leader of a task.
type offer struct {
	position        int64
	key             string
	size            int
	identity        stored.Identity
	stored, untried bool
	isRepeat        bool  // its origin knows that the identity was accepted, which the leader may have yet to learn
	stage           stage // waiting, running, failed or shelved

	member dq.MemberID // if it is running; none if the member's crew counts it
	number int64
	cause  string // if it has failed
	since  time.Duration
}

// An ended says that a task's attempt is over, or that the task is.
type ended struct {
	position int64
	next     next
	state    *wire.State // of one that is gone and has an identity: the outcome that its twins share
	cause    string      // of one that has failed

	// Of one that is to be retried.
	pause        time.Duration
	avoid        dq.MemberID
	othersAtOnce bool
	refused      []dq.MemberID
}

type next uint8

const (
	nextGone next = iota
	nextRetry
	nextFailed
)

// A run stands for the offers of many tasks that wait, or for the notices that many are gone. None has a key or an identity.
type run struct {
	gone      bool
	positions []int64
}

// A room says what a member can take.
type room struct {
	link     int64
	gone     bool
	capacity dq.Capacity
	credit   int // up to its task limit, for operators
}

// A pin says that a member works on a key, whatever its origin says. Without a key it says that this is over.
type pin struct {
	id  int64
	key string
}

// A tally says what an origin has in its ledger.
type tally struct {
	tasks, shelved int
	unoffered      int // of the tasks that are not shelved
	bytes          int64
	horizon        int64 // the position from which it has not offered all; 0: it has
}

// Between a crew and an origin.

// A result says how an attempt ended.
type result struct {
	position int64
	attempt  attemptID
	ending   ending
	state    *wire.State // of a rejection
}

// A holding tells an origin that has been out of reach of an attempt that still runs.
type holding struct {
	position int64
	attempt  attemptID
	count    int // the attempt's number
}

// greeted follows a crew's holdings and kept results.
type greeted struct{}

// A forget says that an origin needs a task's result no more.
type forget struct{ position int64 }

func (*claim) kind() kind      { return kindClaim }
func (*assign) kind() kind     { return kindAssign }
func (*verdict) kind() kind    { return kindVerdict }
func (*outdated) kind() kind   { return kindOutdated }
func (*report) kind() kind     { return kindReport }
func (*reported) kind() kind   { return kindReported }
func (*offer) kind() kind      { return kindOffer }
func (*ended) kind() kind      { return kindEnded }
func (*run) kind() kind        { return kindRun }
func (*room) kind() kind       { return kindRoom }
func (*pin) kind() kind        { return kindPin }
func (*tally) kind() kind      { return kindTally }
func (*mark) kind() kind       { return kindMark }
func (*remembered) kind() kind { return kindRemembered }
func (*result) kind() kind     { return kindResult }
func (*holding) kind() kind    { return kindHolding }
func (*greeted) kind() kind    { return kindGreeted }
func (*forget) kind() kind     { return kindForget }
