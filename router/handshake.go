package router

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/password"
)

// A handshake lasts from a client's connect to its open, or else until its socket is closed.
type handshake struct {
	ctx     context.Context // ends with it, or earlier if it is evicted
	cancel  context.CancelCauseFunc
	leave   func()      // the doorway; nil if it did not come through that
	unwatch func() bool // its eviction; nil until the core has the connection
	conn    *core.Conn
}

func newHandshake() *handshake {
	h := &handshake{}
	h.ctx, h.cancel = context.WithCancelCause(context.Background())
	return h
}

func (h *handshake) end() {
	if h.unwatch != nil {
		h.unwatch()
	}
	if h.cancel(nil); h.leave != nil {
		h.leave()
	}
}

// serve adopts a client's connection. It closes it and reports false if the engine has stopped.
func (e *engine) serve(conn net.Conn, listener *core.Listener, arrival core.Arrival, h *handshake) bool {
	arrival.Remote = conn.RemoteAddr().String()
	served := e.adopt(conn, func(s *socket, now time.Time) peerConn {
		s.handshake, h.conn = h, e.core.Accept(s, listener, arrival, now)
		h.unwatch = context.AfterFunc(h.ctx, func() { e.evict(s, h) })
		return h.conn
	})
	if !served {
		h.end()
	}
	return served
}

// evict does not give the client the usual time to hang up: a crowd would hold descriptors meanwhile.
func (e *engine) evict(s *socket, h *handshake) {
	e.do(func(_ *core.Core, now time.Time) {
		if s.handshake == h {
			h.conn.Evict(context.Cause(h.ctx), now)
			s.cutOff = true
			s.Wake()
		}
	})
}

// checkLogins starts on the passwords that the core has been given. The engine must be locked.
func (e *engine) checkLogins() {
	for _, login := range e.core.TakeLogins() {
		if h := login.Transport.(*socket).handshake; h != nil {
			e.running.Go(func() { e.checkLogin(h.ctx, login) })
		}
	}
}

// refusalDelay keeps clients that try again at once, with a wrong password or past a limit, from busying the router.
const refusalDelay = 250 * time.Millisecond

func (e *engine) checkLogin(ctx context.Context, login core.Login) {
	hash := login.Hash
	if hash == "" {
		hash = password.NoUser(login.User)
	}
	err := e.passwords.Check(ctx, login.Source, hash, login.Password)
	if err != nil {
		select {
		case <-time.After(refusalDelay):
		case <-ctx.Done():
		}
	}
	e.do(func(c *core.Core, now time.Time) {
		if err == nil || errors.Is(err, password.ErrWrong) {
			c.LoginChecked(login, err == nil, now)
		} else {
			c.LoginDeferred(login, err, now)
		}
	})
}
