package worker_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/router"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a real router in synthetic time, and a sender to its address "jobs".
type rig struct {
	t      *testing.T
	router *router.Router
	sender *amqp.Sender
}

// inBubble runs a story on a router whose rule for "jobs" has the given queues.
func inBubble(t *testing.T, queues string, story func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		config, err := router.ParseConfig("test.toml", []byte("listener = []\n[[address]]\nprefix = 'jobs'\n"+queues))
		require.NoError(t, err)
		r := &rig{t: t}
		r.router, err = router.New(config, &router.Options{LogOutput: io.Discard})
		require.NoError(t, err)
		socket, err := r.router.Dial()
		require.NoError(t, err)
		conn, err := amqp.NewConn(t.Context(), socket, nil)
		require.NoError(t, err)
		t.Cleanup(func() {
			conn.Close()
			assert.NoError(t, r.router.Close())
		})
		session, err := conn.NewSession(t.Context(), nil)
		require.NoError(t, err)
		r.sender, err = session.NewSender(t.Context(), "jobs", nil)
		require.NoError(t, err)
		story(t, r)
	})
}

// send sends a task for each body. What comes before a colon is its key.
func (r *rig) send(bodies ...string) (receipts []*amqp.SendReceipt) {
	r.t.Helper()
	for _, body := range bodies {
		m := amqp.NewMessage([]byte(body))
		if key, _, ok := strings.Cut(body, ":"); ok {
			m.Properties = &amqp.MessageProperties{GroupID: &key}
		}
		receipt, err := r.sender.SendWithReceipt(r.t.Context(), m, nil)
		require.NoError(r.t, err)
		receipts = append(receipts, &receipt)
	}
	return receipts
}

func (r *rig) outcome(receipt *amqp.SendReceipt) amqp.DeliveryState {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Hour)
	defer cancel()
	state, err := receipt.Wait(ctx)
	require.NoError(r.t, err)
	return state
}

func (r *rig) wantAccepted(receipts []*amqp.SendReceipt) {
	r.t.Helper()
	for i, receipt := range receipts {
		assert.Equal(r.t, &amqp.StateAccepted{}, r.outcome(receipt), "message %d", i)
	}
}

// A member is a worker under test, and the network between it and the router.
type member struct {
	router *router.Router
	leave  context.CancelFunc
	done   chan struct{}
	err    error // that it returned, once done
	log    record

	mu     sync.Mutex
	socket net.Conn
	dials  int
	down   bool
	gate   chan struct{} // while it is open, the worker reads nothing
}

// work starts a worker, and returns once it has joined or failed to.
func (r *rig) work(address string, handler worker.Handler) *member {
	return r.start(func(ctx context.Context, o *worker.Options) error { return worker.Run(ctx, address, handler, o) })
}

func (r *rig) workOnPackages(handler worker.PackageHandler) {
	r.start(func(ctx context.Context, o *worker.Options) error { return worker.RunPackages(ctx, "jobs", handler, o) })
}

func (r *rig) start(run func(context.Context, *worker.Options) error) *member {
	m := &member{router: r.router, done: make(chan struct{})}
	var ctx context.Context
	ctx, m.leave = context.WithCancel(r.t.Context())
	go func() {
		defer close(m.done)
		m.err = run(ctx, &worker.Options{Connect: m.connect, Logger: slog.New(slog.NewTextHandler(&m.log, nil))})
	}()
	r.t.Cleanup(func() { <-m.done })
	synctest.Wait()
	return m
}

func (m *member) wait() error {
	<-m.done
	return m.err
}

func (m *member) connect(ctx context.Context) (*amqp.Conn, error) {
	socket, err := m.dial()
	if err != nil {
		return nil, err
	}
	return amqp.NewConn(ctx, &gatedSocket{Conn: socket, member: m, closed: make(chan struct{})}, nil)
}

func (m *member) dial() (_ net.Conn, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dials++; m.down {
		return nil, errors.New("the network is down")
	}
	m.socket, err = m.router.Dial()
	return m.socket, err
}

// cut breaks the connection, and lets no other be made until mend, which returns how many were tried.
func (m *member) cut() (mend func() int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.down, m.dials = true, 0
	m.socket.Close()
	return func() int {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.down = false
		return m.dials
	}
}

// stall holds back what the router sends, until resume.
func (m *member) stall() (resume func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	gate := make(chan struct{})
	m.gate = gate
	return func() { close(gate) }
}

type gatedSocket struct {
	net.Conn
	member *member
	closed chan struct{}
}

func (s *gatedSocket) Close() error {
	close(s.closed)
	return s.Conn.Close()
}

func (s *gatedSocket) Read(b []byte) (int, error) {
	n, err := s.Conn.Read(b)
	s.member.mu.Lock()
	gate := s.member.gate
	s.member.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-s.closed:
		}
	}
	return n, err
}

// A record is what several goroutines have noted, in order.
type record struct {
	mu    sync.Mutex
	lines []string
}

func (r *record) add(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, line)
}

func (r *record) Write(line []byte) (int, error) {
	r.add(string(line))
	return len(line), nil
}

func (r *record) all() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]string(nil), r.lines...)
}

func (r *record) String() string { return strings.Join(r.all(), "") }

// sleep is a handler's work: it takes a while, unless the task is taken away.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func accept(context.Context, *worker.Task) error { return nil }
