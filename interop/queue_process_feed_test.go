package interop

import (
	"context"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/amqpfix"
)

// A taskFeed keeps a window of tasks in flight until it is finished, so that
// whatever a test does meanwhile, however slowly, happens under load.
type taskFeed struct {
	book  *logbook
	limit atomic.Int64 // no task is sent once that many have been
	sent  int          // to be read only after ended
	ended chan struct{}
}

// startFeed sends to the keys in turns, or without a key if there are 0. A task's body is its number within its key.
func (l *logbook) startFeed(at *router, address string, keys, window int) *taskFeed {
	l.t.Helper()
	ctx := l.t.Context()
	conn, err := amqp.Dial(ctx, at.url(), &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	require.NoError(l.t, err)
	var goroutines sync.WaitGroup
	l.t.Cleanup(func() {
		conn.Close()
		goroutines.Wait()
	})
	session, err := conn.NewSession(ctx, nil)
	require.NoError(l.t, err)
	link, err := session.NewSender(ctx, address, nil)
	require.NoError(l.t, err)
	amqpfix.CloseWith(conn, link)

	f := &taskFeed{book: l, ended: make(chan struct{})}
	f.limit.Store(math.MaxInt64)
	goroutines.Go(func() {
		defer close(f.ended)
		inFlight := make(chan struct{}, window)
		for ; int64(f.sent) < f.limit.Load(); f.sent++ {
			inFlight <- struct{}{}
			task, message := nthTask(f.sent, keys)
			receipt, err := link.SendWithReceipt(ctx, message, nil)
			if ctx.Err() != nil || !assert.NoError(l.t, err) {
				return
			}
			goroutines.Go(func() {
				f.noteOutcome(ctx, task, receipt)
				<-inFlight
			})
		}
	})
	return f
}

func nthTask(n, keys int) (logEntry, *amqp.Message) {
	if keys == 0 {
		return logEntry{number: n}, &amqp.Message{Value: strconv.Itoa(n)}
	}
	task := logEntry{key: "k" + strconv.Itoa(n%keys), number: n / keys}
	return task, &amqp.Message{Properties: &amqp.MessageProperties{GroupID: &task.key}, Value: strconv.Itoa(task.number)}
}

func (f *taskFeed) noteOutcome(ctx context.Context, task logEntry, receipt amqp.SendReceipt) {
	t := f.book.t
	state, err := receipt.Wait(ctx)
	if ctx.Err() == nil && assert.NoError(t, err) && assert.Equal(t, &amqp.StateAccepted{}, state, "task %d of key %q", task.number, task.key) {
		f.book.note(task.as(deedAccepted))
	}
}

// finish goes on until at least so many tasks are sent, waits until all are accepted, and returns their number.
func (f *taskFeed) finish(atLeast int) int {
	f.book.t.Helper()
	f.limit.Store(int64(atLeast))
	f.book.awaitAccepted(atLeast)
	select {
	case <-f.ended:
	case <-time.After(patience):
		f.book.t.Fatal("the last task could not be sent")
	}
	f.book.awaitAccepted(f.sent)
	return f.sent
}
