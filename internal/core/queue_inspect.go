package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/addr"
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
