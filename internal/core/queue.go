package core

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// queues is what a core's distributed queues share.
type queues struct {
	all   idlist.List[*taskQueue]
	woken []*taskQueue // to be flushed at the end of the batch
	pool  queue.Pool

	tasks    buffer.FreeList[task]
	attempts buffer.FreeList[attempt]
	parcels  buffer.FreeList[taskParcel]

	// Scratch, for one task.
	submission   queue.Submission
	handout      queue.Handout
	stamper      stamper
	lastHead     lastHead
	label, bytes []byte
}

// A taskQueue is a distributed queue as the core sees it, and its [queue.Host].
// Every router has one for each queue in the mesh. It holds its address.
type taskQueue struct {
	*queue.Queue
	id      int64
	address *address
	name    string
	account account // for the stored tasks that are resident, without their messages
	timer   timer

	open, woken, ended bool

	letters []letterResult // that the queue has yet to hear of
	loads   loads
}

// queue returns what the rule says of a queue.
func (r *Rule) queue(name string) QueueRule {
	if i := slices.IndexFunc(r.Queues, func(q QueueRule) bool { return q.Name == name }); i >= 0 {
		return r.Queues[i]
	}
	return QueueRule{Name: name, Settings: dq.DefaultSettings(), Member: dq.DefaultMemberSettings()}
}

func (a *address) declaredQueues() []QueueRule {
	if a.dynamic != nil || a.stage != 0 {
		return nil // a pattern that happens to match was not meant for it
	}
	return a.rule.Queues
}

func (a *address) mayHaveQueues() bool {
	return a.dynamic == nil && a.stage == 0 && a.isListed() && a.name != EventsAddress
}

func (a *address) findQueue(name string) *taskQueue {
	for _, q := range a.queues {
		if q.name == name {
			return q
		}
	}
	return nil
}

// queue returns the address's queue of the given name. A new one lasts at least to the end of the batch.
func (a *address) queue(name string) *taskQueue {
	if q := a.findQueue(name); q != nil {
		return q
	}
	c := a.core
	q := &taskQueue{id: c.newID(), address: a, name: name}
	a.hold()
	a.queues = append(a.queues, q)
	c.queues.all.Append(q.id, q)
	q.Queue = queue.New(q, &c.queues.pool, a.queueOptions(a.rule, name))
	return q
}

// queueOptions returns what a rule for the address says of a queue.
func (a *address) queueOptions(rule *Rule, name string) queue.Options {
	c, declared := a.core, rule.queue(name)
	options := queue.Options{
		Self: c.self(), Alone: c.mesh == nil, ID: stored.Queue{Address: a.name, Name: name}, Settings: declared.Settings, Member: declared.Member,
		Stored: declared.Stored, MaxStored: declared.MaxStored, LetterBytes: c.memory.limit / 64,
	}
	// A package is handed over only when it is whole, so it must fit well within its address's share.
	options.Settings.PackageBytes = min(declared.Settings.PackageBytes, c.memory.limit/16)
	if !rule.FailWithoutConsumer {
		options.Linger = rule.Linger
	}
	return options
}

func (q *taskQueue) storedAs() stored.Queue {
	return stored.Queue{Address: q.address.name, Name: q.name}
}

func (c *Core) self() queue.Router {
	if c.mesh == nil {
		return queue.Router{ID: 1, Name: c.settings.ID}
	}
	return queue.Router{ID: dq.RouterID(c.settings.Mesh.Boot), Name: c.settings.ID}
}

// openStoredQueues is for an address that is sent to: a stored queue takes tasks without ever having had a member.
func (a *address) openStoredQueues() {
	for i := range a.declaredQueues() {
		if rule := &a.rule.Queues[i]; rule.Stored {
			a.queue(rule.Name)
		}
	}
}

func (r *Rule) stores() bool {
	return slices.ContainsFunc(r.Queues, func(q QueueRule) bool { return q.Stored })
}

func (q *taskQueue) flush() {
	a, c := q.address, q.address.core
	for i := 0; i < len(q.letters); i++ { //nolint:intrange // one may lead to another
		q.DeadLettered(q.letters[i].position, q.letters[i].accepted)
	}
	q.letters = q.letters[:0]
	next, ended := q.Flush()
	if q.woken = false; len(q.letters) > 0 {
		q.Wake()
	}
	if !ended || q.open && a.senders.Len() > 0 {
		c.timers.Arm(&q.timer, q, q.coreTime(next))
		return
	}
	q.Opened(false)
	q.ended = true
	c.timers.Disarm(&q.timer)
	c.queues.all.Remove(q.id)
	a.queues = slices.DeleteFunc(a.queues, func(other *taskQueue) bool { return other == q })
	a.release()
}

func (q *taskQueue) onTimer() { q.Wake() }

func (q *taskQueue) coreTime(unix time.Duration) time.Duration {
	if unix == never {
		return never
	}
	return unix - q.address.core.startedUnix
}

// The rest implements the part of [queue.Host] that concerns neither the mesh nor the ledger.

func (q *taskQueue) NewID() int64 { return q.address.core.newID() }

func (q *taskQueue) Wake() {
	if c := q.address.core; !q.woken && !q.ended {
		q.woken, c.queues.woken = true, append(c.queues.woken, q)
	}
}

func (q *taskQueue) Opened(open bool) {
	a := q.address
	switch {
	case open == q.open:
		return
	case open:
		a.openQueues++
	default:
		a.openQueues--
	}
	q.open = open
	a.reviewSenders()
	if open && !a.lingering.isEmpty() {
		a.wakeAt(a.core.now()) // not from within the queue
	}
}
