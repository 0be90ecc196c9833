package web

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/client"
)

const (
	maxIdleSessions = 8
	// patience bounds the wait for each answer of a router.
	patience = 5 * time.Second
)

// A session is a connection to this router's management, in one user's name. It serves one request at a time.
type session struct {
	user    string
	users   *access.Users // at the time of the login
	conn    *client.Conn
	manager *client.Manager
}

// A sessionPool keeps the sessions that were used last.
type sessionPool struct {
	host Host

	mu   sync.Mutex
	idle []*session // the oldest first
}

// use calls f with the management of this router, as the caller.
func (p *sessionPool) use(ctx context.Context, who caller, f func(*client.Manager) error) error {
	s, stale := p.take(who)
	closeSessions(stale)
	if s == nil {
		conn, err := dial(ctx, p.host, who)
		if err != nil {
			return err
		}
		s = &session{user: who.name, users: who.users, conn: conn}
		if s.manager, err = conn.Manage(ctx, client.LocalManagement); err != nil {
			conn.Close()
			return err
		}
	}
	// After a failure, links may be half attached and replies still on their way.
	if err := f(s.manager); err != nil || ctx.Err() != nil {
		s.conn.Close()
		return err
	}
	closeSessions(p.put(s))
	return nil
}

func dial(ctx context.Context, host Host, who caller) (*client.Conn, error) {
	socket, err := host.Dial(who.requester())
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return client.DialOver(ctx, socket, client.DialOptions{Purpose: "http", Patience: patience})
}

// take returns a session of the caller's or nil, and gives up those that have ended or predate a reload.
func (p *sessionPool) take(who caller) (found *session, stale []*session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(s *session) bool {
		switch {
		case s.users != who.users || s.hasEnded():
			stale = append(stale, s)
		case s.user == who.name && found == nil:
			found = s
		default:
			return false
		}
		return true
	})
	return found, stale
}

// put keeps a session, and gives up those for which there is no room then.
func (p *sessionPool) put(s *session) (surplus []*session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, s); len(p.idle) > maxIdleSessions {
		surplus = append(surplus, p.idle[0])
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	return surplus
}

// close ends the sessions, of which none may be in use.
func (p *sessionPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	closeSessions(p.idle)
	p.idle = nil
}

func closeSessions(sessions []*session) {
	for _, s := range sessions {
		s.conn.Close()
	}
}

func (s *session) hasEnded() bool {
	select {
	case <-s.conn.Done():
		return true
	default:
		return false
	}
}
