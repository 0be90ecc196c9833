package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/source"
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
	if state != http.StateNew {
		stopMetering(conn)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch state {
	case http.StateNew:
		s.running.Add(1)
		if len(s.quiet)+len(s.busy) >= s.limit {
			s.evictFor(conn)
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

// evictFor closes a connection of a source that has most, counting the newcomer:
// the one that has been quiet, or else busy, for longest.
func (s *connSet) evictFor(newcomer net.Conn) {
	candidates := slices.Concat(s.quiet, s.busy)
	counts, most := map[netip.Prefix]int{sourceOf(newcomer): 1}, 0
	for _, conn := range candidates {
		from := sourceOf(conn)
		counts[from]++
		most = max(most, counts[from])
	}
	evicted := candidates[slices.IndexFunc(candidates, func(conn net.Conn) bool { return counts[sourceOf(conn)] == most })]
	remove(&s.quiet, evicted)
	remove(&s.busy, evicted)
	hangUp(evicted)
}

func sourceOf(conn net.Conn) netip.Prefix { return source.Group(source.Of(conn)) }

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
	switch layered := conn.(type) {
	case *tls.Conn:
		conn = layered.NetConn()
	case *pageConn:
		conn = doorway.SocketOf(layered.Conn)
	}
	conn.Close()
}
