package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
)

// A connSet bounds the connections of a server.
//
// Over the limit it closes an old connection rather than refuse the new one, or
// whoever holds sockets open could fail the probes and have the router restarted.
type connSet struct {
	limit   int
	running *sync.WaitGroup // counts each connection until its goroutine is done with it

	mu sync.Mutex
	// In the order in which they became so. One that has sent half a request is still quiet.
	quiet, busy []net.Conn
	closing     bool
}

// track is an [http.Server.ConnState].
func (s *connSet) track(conn net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch state {
	case http.StateNew:
		s.running.Add(1)
		if len(s.quiet)+len(s.busy) >= s.limit {
			s.evict()
		}
		if s.quiet = append(s.quiet, conn); s.closing {
			hangUp(conn)
		}
	case http.StateActive:
		if remove(&s.quiet, conn) {
			s.busy = append(s.busy, conn)
		}
	case http.StateIdle:
		if remove(&s.busy, conn) {
			s.quiet = append(s.quiet, conn)
		}
	default:
		remove(&s.quiet, conn)
		remove(&s.busy, conn)
		s.running.Done()
	}
}

// evict closes the connection that has been quiet, or else busy, for longest.
func (s *connSet) evict() {
	from := &s.quiet
	if len(s.quiet) == 0 {
		from = &s.busy
	}
	oldest := (*from)[0]
	remove(from, oldest)
	hangUp(oldest)
}

// closeQuiet closes the connections without a request, and all that come later.
// [http.Server.Shutdown] would wait for those that never had one, which browsers keep in store.
func (s *connSet) closeQuiet() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = true
	for _, conn := range s.quiet {
		hangUp(conn)
	}
}

func remove(conns *[]net.Conn, conn net.Conn) bool {
	i := slices.Index(*conns, conn)
	if i >= 0 {
		*conns = slices.Delete(*conns, i, i+1)
	}
	return i >= 0
}

// hangUp closes a connection without TLS's farewell, which may block.
func hangUp(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	conn.Close()
}
