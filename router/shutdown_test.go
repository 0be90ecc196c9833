package router

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// grace is how long Shutdown promises to wait for clients.
const grace = 2 * time.Second

func TestShutdownBeforeServe(t *testing.T) {
	var log strings.Builder
	r := newRouterWith(t, onFreePort(), &Options{LogOutput: &log})
	require.NoError(t, r.Shutdown(t.Context()))
	wantShutDown(t, r)
	assert.NoError(t, await(t, inBackground(func() error { return r.Serve(t.Context()) })))
	assert.NotContains(t, log.String(), "listening", "it must not claim to be listening")
}

func TestShutdownManyTimesAtOnceAndAgain(t *testing.T) {
	r := serve(t, newRouter(t, onFreePort()))
	c := newClient(t, dialSocket(t, r))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { assert.NoError(t, r.Shutdown(c.ctx)) })
	}
	callers.Wait()
	c.wantClosed()
	assert.NoError(t, r.Shutdown(c.ctx))
}

func TestShutdownRacesWithDial(t *testing.T) {
	for range 20 {
		r := newRouter(t, withoutListener())
		dialled := inBackground(func() error {
			for {
				conn, err := r.Dial()
				if err != nil {
					return err
				}
				conn.Close()
			}
		})
		dialMemory(t, r)
		require.NoError(t, r.Shutdown(patiently(t)))
		require.ErrorIs(t, await(t, dialled), ErrClosed)
	}
}

// dialAndNeverRead leaves the router with a protocol header that it cannot write.
func dialAndNeverRead(t *testing.T, r *Router) {
	t.Helper()
	_, err := io.WriteString(dialMemory(t, r), wire.HeaderAMQP)
	require.NoError(t, err)
}

// dialAndNeverHangUp reads all that comes, on a connection that the router can half close.
func dialAndNeverHangUp(t *testing.T, r *Router) {
	t.Helper()
	near, far := net.Pipe()
	require.True(t, r.engine.serve(halfCloser{far}, r.current().inMemory(), core.Arrival{}, newHandshake()))
	_, err := io.WriteString(near, wire.HeaderAMQP)
	require.NoError(t, err)
	go io.Copy(io.Discard, near) //nolint:errcheck // it ends when the router closes its side
}

type halfCloser struct{ net.Conn }

func (halfCloser) CloseWrite() error { return nil }

func TestShutdownWaitsForAStubbornClientOnlySoLong(t *testing.T) {
	clients := map[string]func(*testing.T, *Router){"never reads": dialAndNeverRead, "never hangs up": dialAndNeverHangUp}
	limits := []struct {
		name          string
		timeout, took time.Duration
		err           error
	}{
		{"time to spare", time.Minute, grace, nil},
		{"short context", time.Second, time.Second, context.DeadlineExceeded},
		{"expired context", 0, 0, context.DeadlineExceeded},
	}
	for name, dial := range clients {
		for _, limit := range limits {
			t.Run(name+"/"+limit.name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRouter(t, withoutListener())
					dial(t, r)
					synctest.Wait()
					ctx, cancel := context.WithTimeout(t.Context(), limit.timeout)
					defer cancel()

					start := time.Now()
					assert.Equal(t, limit.err, r.Shutdown(ctx))
					assert.Equal(t, limit.took, time.Since(start))
				})
			})
		}
	}
}

func TestCloseDoesNotWaitForClientsThatHangUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRouter(t, withoutListener())
		c, start := newClient(t, dialMemory(t, r)), time.Now()
		require.NoError(t, r.Close())
		assert.Zero(t, time.Since(start))
		c.wantClosed()
	})
}

// Closing a socket with input unread resets it, and the client could lose the reason.
func TestShutdownHalfClosesASocket(t *testing.T) {
	r := serve(t, newRouter(t, onFreePort()))
	conn := dialSocket(t, r)
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err := io.WriteString(conn, wire.HeaderAMQP)
	require.NoError(t, err)
	_, err = io.ReadFull(conn, make([]byte, len(wire.HeaderAMQP)))
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopped := inBackground(func() error { return r.Shutdown(ctx) })
	lastWords, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Contains(t, string(lastWords), "amqp:connection:forced")

	cancel()
	assert.ErrorIs(t, await(t, stopped), context.Canceled, "the router was still waiting for us to hang up")
}

func TestShutdownCutsOffAFullSocket(t *testing.T) {
	r := serve(t, newRouter(t, onFreePort()))
	fillSocket(t, r)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, await(t, inBackground(func() error { return r.Shutdown(ctx) })), context.Canceled)
}

func TestShutdownEndsAPausedSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRouter(t, littleMemory(withoutListener()))
		flood := startFlood(t, r, dialMemory)
		synctest.Wait()
		require.True(t, hasPausedSocket(r))

		assert.NoError(t, r.Shutdown(t.Context()))
		assert.Error(t, await(t, flood.sent))
		assert.Zero(t, r.engine.buffers.held.Load(), "its unread input is no longer counted")
	})
}
