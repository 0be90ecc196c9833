package interop

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq/worker"
)

// witnessVariable makes the test binary a witness. Its value is a witnessOrders in JSON.
const witnessVariable = "SIGNALBOX_TEST_WITNESS"

// The lines that a witness takes on its standard input. At the end of that, it leaves the queue.
const (
	holdNext = "hold"
	letGo    = "go"
)

type witnessOrders struct {
	Name, URL, Address string
	FailEvery          int64 // 0: never
}

// A witness is a process on dq/worker that writes all that it does into a logbook.
type witness struct {
	*process
	name  string
	book  *logbook
	input io.WriteCloser
}

// startWitness waits until the witness is a member.
func (l *logbook) startWitness(orders witnessOrders) *witness {
	l.t.Helper()
	self, err := os.Executable()
	require.NoError(l.t, err)
	encoded, err := json.Marshal(orders)
	require.NoError(l.t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), witnessVariable+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	cmd.Stdout = l.pipe
	input, err := cmd.StdinPipe()
	require.NoError(l.t, err)
	w := &witness{startProcess(l.t, cmd), orders.Name, l, input}
	w.awaitLog("joined the queue")
	return w
}

func (w *witness) tell(line string) {
	w.t.Helper()
	_, err := fmt.Fprintln(w.input, line)
	require.NoError(w.t, err)
}

// hold returns once the witness is in the middle of a task, where it stays until it is told letGo.
func (w *witness) hold() logEntry {
	w.t.Helper()
	return w.book.await(w.name+" to get a task", func() { w.tell(holdNext) }, func(e logEntry) bool {
		return e.deed == deedHolding && e.worker == w.name
	})
}

// writeOff must come before whatever cuts the witness off.
func (w *witness) writeOff() { w.book.note(logEntry{deed: deedLost, worker: w.name}) }

func (w *witness) leave() {
	w.t.Helper()
	w.input.Close()
	assert.Zero(w.t, w.wait(), "the exit status of %s", w.name)
}

// runWitness is the body of a witness's process.
func runWitness(encodedOrders string) error {
	h := witnessHandler{resume: make(chan struct{}, 1)}
	if err := json.Unmarshal([]byte(encodedOrders), &h.witnessOrders); err != nil {
		return err
	}
	ctx, leave := context.WithCancel(context.Background())
	defer leave()
	go func() {
		defer leave()
		h.obey(os.Stdin)
	}()
	connected := false
	return worker.Run(ctx, h.Address, h.handle, &worker.Options{
		Name:   h.Name,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Connect: func(ctx context.Context) (*amqp.Conn, error) {
			if connected { // a dead router's port may be another's by now
				<-ctx.Done()
				return nil, ctx.Err()
			}
			connected = true
			return amqp.Dial(ctx, h.URL, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
		},
	})
}

type witnessHandler struct {
	witnessOrders
	handled  atomic.Int64
	mustHold atomic.Bool
	resume   chan struct{}
}

func (h *witnessHandler) obey(input io.Reader) {
	for lines := bufio.NewScanner(input); lines.Scan(); {
		switch lines.Text() {
		case holdNext:
			h.mustHold.Store(true)
		case letGo:
			h.resume <- struct{}{}
		}
	}
}

func (h *witnessHandler) handle(ctx context.Context, task *worker.Task) error {
	number, err := strconv.Atoi(string(task.Body()))
	if err != nil {
		return worker.Reject(err)
	}
	e := logEntry{deedBegan, h.Name, task.Key, number, task.Fence}
	if err := e.write(os.Stdout); err != nil {
		return worker.Reject(err)
	}
	result := h.work(ctx, e)
	if e.deed = deedDid; result != nil {
		e.deed = deedFailed
	}
	if err := e.write(os.Stdout); err != nil {
		return worker.Reject(err)
	}
	return result
}

// work fails in turns in a way that uses an attempt, and in one that does not.
func (h *witnessHandler) work(ctx context.Context, e logEntry) error {
	if h.mustHold.CompareAndSwap(true, false) {
		if err := e.as(deedHolding).write(os.Stdout); err != nil {
			return worker.Reject(err)
		}
		select {
		case <-h.resume:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	switch n := h.handled.Add(1); {
	case h.FailEvery == 0 || n%h.FailEvery != 0:
		return nil
	case n/h.FailEvery%2 == 0:
		return worker.Release(nil)
	}
	return errors.New("failed on purpose")
}
