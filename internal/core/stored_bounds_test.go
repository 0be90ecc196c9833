package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/queue"
)

func TestStoredTasksThatAreAllRetriedStayWithinMemory(t *testing.T) {
	const failed, limit = 3000, 1 << 20
	r := coretest.New(t, storedQueue(), coretest.MemoryLimit(limit), coretest.MaxMessageSize(64<<10))
	store(r, numbers(1, failed)...)
	rejecting := startReflex(r.World, joinQueue(r, "tasks=100"), poison)
	r.Sleep(5 * time.Second)
	rejecting.Detach()

	attachMember(r)
	assert.Equal(t, failed, operate(t, r, queue.Retry, "*").Tasks)
	r.Sleep(5 * time.Second)
	assert.Less(t, r.Info().MemoryUsed, limit, "they leave the shelf only as there is room in the line")
	assert.Len(t, completeAll(r, r), failed)
}

func TestStoredTasksGoOnWhileNobodyTakesTheirDeadLetters(t *testing.T) {
	const tasks, failing = 300, 100
	r := coretest.New(t, storedQueue(deadLetterTo("dead")), coretest.MemoryLimit(4<<20), coretest.MaxMessageSize(128<<10))
	dead := r.Consumer("dead")
	storeSized(r, 16<<10, numbers(1, tasks)...)
	seen := 0
	startReflex(r.World, joinQueue(r), func(m *coretest.Received) {
		if seen++; seen <= failing {
			poison(m)
		} else {
			m.Accept()
		}
	})
	r.Sleep(10 * time.Second)
	assert.Equal(t, tasks, seen, "the dead letters leave room for the others")
	assert.Positive(t, r.Sender(jobs).Credit())

	letters := startReflex(r.World, dead.Credit(tasks), (*coretest.Received).Accept)
	r.Sleep(10 * time.Second)
	assert.Equal(t, numbers(1, failing), letters.bodies)
	assert.Zero(t, r.Ledger.Len())
}

func TestStoredParkedTaskIsDeadLetteredBySkippingAll(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder, deadLetterTo("dead")))
	dead := r.Consumer("dead").Credit(10)
	startReflex(r.World, joinQueue(r), poison)
	store(r, "1", "a1")
	r.Sleep(time.Second)
	assert.Equal(t, []string{"1"}, coretest.Bodies(dead.Take()), "it has no key, and is on the shelf until this is accepted")

	operate(t, r, queue.Skip, "*")
	r.Sleep(time.Second)
	assert.Equal(t, []string{"a1"}, coretest.Bodies(dead.Take()))
}
