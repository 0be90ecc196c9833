package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// Queue returns a queue of an address in any spelling, for a look at it. An
// empty name means the only queue, or else the one called default.
func (c *Core) Queue(address, name string) (*queue.Queue, bool) {
	q, err := c.namedQueue(address, name)
	if err != nil {
		return nil, false
	}
	return q.Queue, true
}

// OperateQueue carries out an operator's command, or says why not. It names the queue as [Core.Queue] does.
func (c *Core) OperateQueue(address, name string, command queue.Command, now time.Time) (queue.Effect, error) {
	c.begin(now)
	defer c.end()
	q, err := c.namedQueue(address, name)
	if err != nil {
		return queue.Effect{}, err
	}
	return q.Operate(command)
}

// QueueInfo describes a queue.
type QueueInfo struct {
	ID            int64
	Address, Name string
	queue.Info
}

// Queues lists the queues of the whole mesh.
func (c *Core) Queues(p Page) []QueueInfo {
	return listPage(nil, &c.queues.all, p, nil, (*taskQueue).info)
}

// DescribeQueue describes the queue that [Core.Queue] finds, or says why there is none.
func (c *Core) DescribeQueue(address, name string) (QueueInfo, error) {
	q, err := c.namedQueue(address, name)
	if err != nil {
		return QueueInfo{}, err
	}
	return q.info(), nil
}

func (q *taskQueue) info() QueueInfo { return QueueInfo{q.id, q.address.name, q.name, q.ref().Info()} }

// A QueueRef is a queue, to be looked at only while the core is locked.
type QueueRef struct {
	ID            int64
	Address, Name string
	*queue.Queue
	core *Core
}

// Info is [queue.Queue.Info], with what only the core knows.
func (q QueueRef) Info() queue.Info {
	info := q.Queue.Info()
	info.OutOfReach = info.SchedulerRouter != "" && !q.core.reaches(info.SchedulerRouter)
	return info
}

// NextQueue returns the queue with the least id from the given one on. If the
// normalised address is not empty, only its queues count.
func (c *Core) NextQueue(from int64, address string) (QueueRef, bool) {
	if address == "" {
		for _, q := range c.queues.all.From(from) {
			return q.ref(), true
		}
	} else if a := c.addresses[address]; a != nil {
		if i, _ := slices.BinarySearchFunc(a.queues, from, func(q *taskQueue, id int64) int { return cmp.Compare(q.id, id) }); i < len(a.queues) {
			return a.queues[i].ref(), true
		}
	}
	return QueueRef{}, false
}

func (q *taskQueue) ref() QueueRef {
	return QueueRef{q.id, q.address.name, q.name, q.Queue, q.address.core}
}

// UnixNow returns the clock of the queues: the time since the Unix epoch.
func (c *Core) UnixNow() time.Duration { return c.queues.pool.Now }

// A QueueExplanation holds the facts that tell what a queue does with its tasks.
type QueueExplanation struct {
	QueueInfo // with only what its rule says, unless it is InUse
	InUse     bool
	Open      bool // it takes tasks

	MemberList []queue.MemberInfo // all of them
	KeyList    []queue.KeyInfo    // at most 50
	Oldest     []queue.TaskInfo   // likewise, of this router's senders
	Routers    []string           // the others that have a part in it

	Refused      int // tasks of this router's senders, by every member
	FirstRefused string
}

// QueuesExplanation holds the facts about all queues of an address.
type QueuesExplanation struct {
	Queues []QueueExplanation // at most 50
	Total  int
	Now    time.Duration // since the Unix epoch

	LedgerFailure error
	LoneSenders   []LinkInfo // that have sent several tasks, and never had two in flight
}

// ExplainQueues describes the queues of a normalised address, be they in use or only declared.
func (c *Core) ExplainQueues(address string) QueuesExplanation {
	names, a := c.queueNames(address), c.addresses[address]
	e := QueuesExplanation{Total: len(names), Now: c.queues.pool.Now, LedgerFailure: c.ledger.failure}
	for _, name := range names[:min(len(names), maxExplained)] {
		if q := c.findQueue([]byte(address), []byte(name)); q != nil {
			e.Queues = append(e.Queues, q.explain())
			continue
		}
		declared := c.declaredQueues(address)
		rule := declared[slices.IndexFunc(declared, func(r QueueRule) bool { return r.Name == name })]
		info := queue.Info{Settings: rule.Settings, IsStored: rule.Stored, MaxStored: rule.MaxStored}
		info.Status.Status.Lanes = rule.Settings.Lanes
		e.Queues = append(e.Queues, QueueExplanation{QueueInfo: QueueInfo{Address: address, Name: name, Info: info}, Open: rule.Stored})
	}
	if a != nil && len(a.queues) > 0 {
		for _, s := range a.senders.From(0) {
			if s.sendsOneAtATime() && len(e.LoneSenders) < maxExplained {
				e.LoneSenders = append(e.LoneSenders, s.info())
			}
		}
	}
	return e
}

func (q *taskQueue) explain() QueueExplanation {
	e := QueueExplanation{
		QueueInfo: q.info(), InUse: true, Open: q.open,
		MemberList: q.Members(), KeyList: q.Keys(maxExplained), Oldest: q.Tasks(0, maxExplained), Routers: q.OtherRouters(),
	}
	e.Refused, e.FirstRefused = q.Refused()
	return e
}

// sendsOneAtATime reports whether the sender seems to await each outcome before it sends again.
func (s *sender) sendsOneAtATime() bool {
	const enoughToTell = 3
	return s.held == 1 && s.mostHeld == 1 && s.counts.In >= enoughToTell && s.link.Credit() > 0
}

// A NoQueueError says why an address and a name lead to no queue.
type NoQueueError struct{ reason string }

func (e *NoQueueError) Error() string { return e.reason }

func noQueue(format string, args ...any) error { return &NoQueueError{fmt.Sprintf(format, args...)} }

func (c *Core) namedQueue(address, name string) (*taskQueue, error) {
	address = addr.Normalize(address)
	if err := addr.Check(address); err != nil {
		return nil, noQueue("%v", err)
	}
	a := c.addresses[address]
	names := c.queueNames(address)
	switch {
	case len(names) == 0:
		return nil, noQueue("%q has no queue: no rule declares one, and no member has joined one", address)
	case name == "" && len(names) == 1:
		name = names[0]
	case name == "" && slices.Contains(names, defaultQueue):
		name = defaultQueue
	case name == "":
		return nil, noQueue("%q has several queues and none is called %q: name one of %q", address, defaultQueue, names[:min(len(names), maxExplained)])
	case !slices.Contains(names, name):
		return nil, noQueue("%q has no queue %s; it has %q", address, spell.Quote(name), names[:min(len(names), maxExplained)])
	}
	if a != nil {
		if q := a.findQueue(name); q != nil {
			return q, nil
		}
	}
	return nil, noQueue("the queue %q of %q has no member and no task: start a worker first", name, address)
}

// queueNames returns the sorted names of an address's queues, be they in use or only declared.
func (c *Core) queueNames(address string) (names []string) {
	if a := c.addresses[address]; a != nil {
		for _, q := range a.queues {
			names = append(names, q.name)
		}
	}
	for _, rule := range c.declaredQueues(address) {
		names = append(names, rule.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Core) declaredQueues(address string) []QueueRule {
	if a := c.addresses[address]; a != nil {
		return a.declaredQueues()
	}
	if isDynamic(address) {
		return nil
	}
	return c.rule(address).Queues
}
