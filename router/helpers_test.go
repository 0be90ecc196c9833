package router

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/signalbox-router/signalbox/internal/amqpfix"
)

// A probe of memberlist's sleeps out its timeout, even after its Shutdown.
func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/hashicorp/memberlist.(*Memberlist).probeNode"))
}

// patience bounds every wait. Only a test that fails spends it.
const patience = 30 * time.Second

func patiently(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func onFreePort() Config { return Config{Listeners: []ListenerConfig{{Listen: "127.0.0.1:0"}}} }

func withoutListener() Config { return Config{Listeners: []ListenerConfig{}} }

// newRouter returns a router that is shut down when the test ends.
func newRouter(t *testing.T, config Config) *Router {
	t.Helper()
	return newRouterWith(t, config, &Options{LogOutput: t.Output()})
}

func newRouterWith(t *testing.T, config Config, options *Options) *Router {
	t.Helper()
	r, err := New(config, options)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, r.Close())
		awaitLog(r) // for which Close waits only briefly
	})
	return r
}

// inBackground starts f, and returns a channel that gets its result.
func inBackground(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}

func await(t *testing.T, result <-chan error) error {
	t.Helper()
	select {
	case err := <-result:
		return err
	case <-time.After(patience):
		require.FailNow(t, "the call did not return")
		return nil
	}
}

// serve has r accept connections until the test's clients have hung up.
func serve(t *testing.T, r *Router) *Router {
	t.Helper()
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	served := inBackground(func() error { return r.Serve(ctx) })
	t.Cleanup(func() {
		stop()
		assert.NoError(t, r.Close())
		assert.NoError(t, await(t, served))
	})
	return r
}

type dialer func(*testing.T, *Router) net.Conn

func dialSocket(t *testing.T, r *Router) net.Conn {
	t.Helper()
	return dialAddr(t, r.Addrs()[0])
}

func dialAddr(t *testing.T, addr net.Addr) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr.String())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func dialMemory(t *testing.T, r *Router) net.Conn {
	t.Helper()
	conn, err := r.Dial()
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// forEachTransport runs a test with each kind of stream.
func forEachTransport(t *testing.T, test func(t *testing.T, dial dialer)) {
	t.Helper()
	t.Run("socket", func(t *testing.T) { test(t, dialSocket) })
	t.Run("memory", func(t *testing.T) { test(t, dialMemory) })
}

// A client is a go-amqp connection with one session.
type client struct {
	t       *testing.T
	ctx     context.Context
	conn    *amqp.Conn
	session *amqp.Session
}

func newClient(t *testing.T, conn net.Conn) *client {
	t.Helper()
	c := &client{t: t, ctx: patiently(t)}
	var err error
	c.conn, err = amqp.NewConn(c.ctx, conn, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	require.NoError(t, err)
	c.session, err = c.conn.NewSession(c.ctx, nil)
	require.NoError(t, err)
	return c
}

func (c *client) sender(address string) *amqp.Sender {
	c.t.Helper()
	s, err := c.session.NewSender(c.ctx, address, nil)
	require.NoError(c.t, err)
	amqpfix.CloseWith(c.conn, s)
	return s
}

// manualCredit gives a receiver no credit until it issues some.
const manualCredit = -1

func (c *client) receiver(address string, credit int32) *amqp.Receiver {
	c.t.Helper()
	r, err := c.session.NewReceiver(c.ctx, address, &amqp.ReceiverOptions{Credit: credit})
	require.NoError(c.t, err)
	return r
}

// sync returns once the router has handled all that the client has written.
func (c *client) sync() {
	c.t.Helper()
	require.NoError(c.t, c.sender("sync").Close(c.ctx))
}

// wantClosed waits for the router to close the connection because it is shutting down.
func (c *client) wantClosed() {
	c.t.Helper()
	select {
	case <-c.conn.Done():
	case <-c.ctx.Done():
	}
	var cause *amqp.Error
	require.ErrorAs(c.t, c.conn.Err(), &cause)
	assert.Equal(c.t, amqp.ErrCondConnectionForced, cause.Condition)
}

// A deafConn is a connection whose owner can stop reading.
type deafConn struct {
	net.Conn
	hearing atomic.Pointer[chan struct{}]
}

// deafen stops reading, once the read under way has returned, until resume is called or the test ends.
func (c *deafConn) deafen(t *testing.T) (resume func()) {
	t.Helper()
	hearing := make(chan struct{})
	c.hearing.Store(&hearing)
	resume = sync.OnceFunc(func() { close(hearing) })
	t.Cleanup(resume)
	return resume
}

func (c *deafConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if hearing := c.hearing.Load(); hearing != nil {
		<-*hearing
	}
	return n, err
}
