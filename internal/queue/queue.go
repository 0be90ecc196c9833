package queue

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/deadline"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// idleTime is how long a router with nothing in a queue keeps its part in it, in case more comes.
const idleTime = 10 * time.Second

// Options are what this router's own rule says of a queue.
type Options struct {
	Self     Router
	Alone    bool // the router has no mesh
	ID       stored.Queue
	Settings dq.Settings       // until a scheduler says otherwise
	Member   dq.MemberSettings // likewise, for the heartbeat and activation
	Linger   time.Duration

	Stored      bool // new tasks go to the ledger
	MaxStored   int64
	LetterBytes int // of stored tasks' dead letters that may be in memory, beyond one
}

// A Pool is what the queues of one router share. Its zero value is ready.
type Pool struct {
	// Now is the time since the Unix epoch. The owner keeps it current, and it never goes back.
	Now time.Duration

	tasks    buffer.FreeList[Task]
	delays   buffer.FreeList[delays]
	attempts buffer.FreeList[Attempt]
	jobs     buffer.FreeList[job]
	serial   int64 // of the last task

	lastPosition int64         // no two of a router's tasks have the same, whatever their queues
	skew         time.Duration // by which the fastest clock that we know of is ahead of ours

	// The notices that there is one of for each task, so that telling allocates nothing.
	offer  offer
	assign assign
	ended  ended
	run    run
	result result
	forget forget
	room   room
	codec  codec

	handout Handout // scratch
}

type (
	timer      = deadline.Timer[timerOwner]
	timerOwner interface{ onTimer() }
)

// A Queue is one router's part in a distributed queue.
type Queue struct {
	host    Host
	pool    *Pool
	options Options
	timers  deadline.Timers[timerOwner]
	woken   bool
	stopped bool

	draining, late bool // see Drain
	owesLanes      bool // a reload has changed our rule's count, and the queue has not taken it

	settings      dq.Settings
	settingsEpoch int64 // of the claim that they came with; 0 if they are our own rule's
	roster
	election  *dq.Election
	electAt   time.Duration // 0: not until something changes
	settledAt time.Duration // before which no round of ours is complete
	open      bool
	lastBusy  time.Duration

	origin      origin
	crew        crew
	follower    follower
	leader      *leader // nil unless this router schedules
	marks       marks
	acceptedIDs acceptedIDs
	last        lastKnown
}

// New returns a queue with no member. Its owner calls Flush at the end of each
// batch in which the queue has asked for that, and at the deadline that Flush returns.
func New(host Host, pool *Pool, options Options) *Queue {
	q := &Queue{host: host, pool: pool, options: options, settings: options.Settings, election: dq.NewElection(options.Self.ID)}
	q.initRoster()
	q.origin.Queue, q.crew.Queue, q.follower.Queue = q, q, q
	if options.Stored {
		q.origin.stock = newStock(&q.origin)
	}
	q.reviewOpen()
	q.wake()
	return q
}

func (q *Queue) now() time.Duration { return q.pool.Now }

// clock returns the queue's time, which gives positions. Routers keep it in step
// whatever their own clocks say, so that tasks from several line up as they arrived.
func (q *Queue) clock() time.Duration { return q.now() + q.pool.skew }

func (q *Queue) syncClock(theirs time.Duration) { q.pool.skew = max(q.pool.skew, theirs-q.now()) }

func (q *Queue) wake() {
	if !q.woken {
		q.woken = true
		q.host.Wake()
	}
}

// Flush does what is due, and once for a batch what would be wasteful to do for
// each task. It returns when it must next be called, and whether the queue has
// ended, after which it must not be used.
func (q *Queue) Flush() (next time.Duration, ended bool) {
	now := q.now()
	q.woken = true
	for q.timers.Next() <= now {
		q.timers.Pop().onTimer()
	}
	for q.woken {
		q.origin.tellRun()
		q.woken = false
		q.crew.tellRooms()
		if q.leader != nil {
			q.leader.flush() // even if it is about to step down, since failures may await its word
		}
		q.reviewPart()
		q.elect()
		q.origin.flush()
		q.follower.flush()
	}
	q.sendNotices()
	return q.deadline(), q.hasEnded()
}

func (q *Queue) deadline() time.Duration {
	next := q.timers.Next()
	if q.electAt != 0 {
		next = min(next, q.electAt)
	}
	if q.self.entry != 0 && !q.isBusy() {
		next = min(next, q.lastBusy+idleTime)
	}
	return next
}

// isBusy reports whether the router has something that a scheduler must hear of.
func (q *Queue) isBusy() bool {
	return !q.stopped && (q.crew.members.Len() > 0 || len(q.crew.debtors) > 0 || !q.origin.isEmpty() || q.marks.inForce > 0 || !q.acceptedIDs.isEmpty())
}

// reviewPart lists the router in the directory while it has a part in the queue.
func (q *Queue) reviewPart() {
	switch {
	case q.isBusy():
		q.lastBusy = deadline.Never
		if q.self.entry == 0 {
			q.self.entry = q.host.NewID()
			q.publish()
			q.rosterChanged()
		}
	case q.self.entry == 0:
	case q.lastBusy == deadline.Never && !q.stopped && !q.options.Alone:
		q.lastBusy = q.now()
	case q.stopped || q.options.Alone || q.now() >= q.lastBusy+idleTime:
		q.host.Withdraw(q.self.entry)
		q.self.entry, q.follower.leader = 0, nil
	}
}

// hasEnded leaves a stored queue to its owner, who knows whether senders may still come.
func (q *Queue) hasEnded() bool {
	return q.self.entry == 0 && len(q.peers) == 1 && !q.lingers() && q.electAt == 0 && q.origin.isEmpty()
}

// elect starts, renews or ends this router's scheduling.
func (q *Queue) elect() {
	claim, again := q.election.Decide(q.now(), q.timing().Activation)
	q.electAt = again
	if q.leader != nil && q.leader.claim == claim || q.leader == nil && claim.Epoch == 0 {
		return
	}
	if q.leader != nil && (claim.Epoch == 0 || q.leader.term.Epoch != q.election.FirstEpoch()) {
		q.leader.stop()
		q.leader = nil
	}
	if claim.Epoch != 0 {
		if q.leader == nil {
			q.leader = newLeader(q, q.election.FirstEpoch())
		}
		q.settingsEpoch, q.leader.claim = claim.Epoch, claim
		q.host.Report(Event{Kind: SchedulerChanged, Member: q.memberName(claim.Member), Epoch: claim.Epoch})
	}
	q.publish()
	q.wake()
}

// adopt takes over the settings of a scheduler, which its successors so inherit.
func (q *Queue) adopt(settings dq.Settings, epoch int64) {
	if epoch >= q.settingsEpoch && q.leader == nil {
		q.setSettings(settings)
		q.settingsEpoch = epoch
	}
}

// MeshChanged says that the routers in reach may be others.
func (q *Queue) MeshChanged() {
	if q.leader != nil && q.settings.Quorum > 0 {
		q.wake()
	}
}

// Stop gives every task that is not stored an outcome, as the router shuts down.
// Members that detach afterwards cost their tasks no attempt.
func (q *Queue) Stop() {
	q.stopped = true
	q.origin.giveUpAll("the router is shutting down")
	for _, t := range q.origin.inOrder.From(0) {
		if !t.isStored {
			q.DeadLettered(t.record.Position, false)
		}
	}
	q.wake()
}
