package coretest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
)

// readSize is the most that the router takes from a socket at a time.
const readSize = 256 << 10

// A Socket is the client's end of a connection to a router. It takes any amount
// of input, and has no room for output that the client does not read.
type Socket struct {
	router  *Router
	conn    *core.Conn // nil once the router has crashed
	receive func([]byte)

	// The client's doing.
	unread      []byte
	writeClosed bool
	notReading  bool
	hungUp      bool

	// The router's doing.
	held       []byte   // read, but not consumed
	output     [][]byte // taken, but not written
	writing    bool
	woken      bool
	paused     bool
	inputEnded bool
	halfClosed bool
	released   bool
}

// Accept opens a socket. What the router writes is passed to receive, which may keep it.
func (r *Router) Accept(receive func([]byte)) *Socket { return r.accept(core.Arrival{}, receive) }

func (r *Router) accept(arrival core.Arrival, receive func([]byte)) *Socket {
	if !r.Running() {
		require.FailNow(r.t, "a router that is frozen or has crashed accepts no connection", r.Config.ID)
	}
	r.accepted++
	s := &Socket{router: r, receive: receive}
	if arrival.Remote == "" {
		arrival.Remote = fmt.Sprintf("192.0.2.1:%d", r.accepted)
	}
	s.conn = r.Core.Accept(transport{s}, new(r.Config.Listener), arrival, r.clock())
	r.sockets = append(r.sockets, s)
	r.Run()
	return s
}

type transport struct{ socket *Socket }

func (t transport) Wake() { t.socket.wake() }

func (s *Socket) wake() {
	if !s.woken {
		s.woken, s.router.woken = true, append(s.router.woken, s)
	}
}

func (s *Socket) changed() {
	s.wake()
	s.router.Run()
}

// WriteBytes sends bytes to the router, unless the socket is closed.
func (s *Socket) WriteBytes(b []byte) {
	if !s.writeClosed && !s.released {
		s.unread = append(s.unread, b...)
		s.changed()
	}
}

// StopReading makes the router's next write wait.
func (s *Socket) StopReading() { s.notReading = true }

// ResumeReading undoes StopReading.
func (s *Socket) ResumeReading() {
	s.notReading = false
	s.changed()
}

// CloseWrite ends the client's output. It goes on reading.
func (s *Socket) CloseWrite() {
	s.writeClosed = true
	s.changed()
}

// HangUp closes the socket. The router can still read what was written, but its writes fail.
func (s *Socket) HangUp() {
	s.hungUp = true
	s.CloseWrite()
}

// Unread returns how many of the client's bytes the router has not consumed.
func (s *Socket) Unread() int { return len(s.unread) + len(s.held) }

// Paused reports whether the router has stopped reading the socket.
func (s *Socket) Paused() bool { return s.paused }

// AtEOF reports whether the router has closed its sending half, or the whole socket.
func (s *Socket) AtEOF() bool { return s.halfClosed || s.released }

// Released reports whether the router has closed the whole socket.
func (s *Socket) Released() bool { return s.released }

// isAtRest reports whether the router will read what is written next before it sends anything more.
func (s *Socket) isAtRest() bool {
	return s.router.holds == 0 && s.router.Running() && s.Unread() == 0 && !s.writing && !s.paused
}

func (s *Socket) step() {
	if s.conn == nil {
		return
	}
	s.read()
	s.write()
	status := s.conn.Status()
	switch {
	case s.released:
	case status == endpoint.Overdue, status == endpoint.Finished && s.inputEnded:
		s.released = true
		s.conn.Release()
		s.router.sockets = slices.DeleteFunc(s.router.sockets, func(other *Socket) bool { return other == s })
		s.wake() // for its read and its write to fail
	case status == endpoint.Finished:
		s.halfClosed = true
	}
}

func (s *Socket) read() {
	switch {
	case s.inputEnded, s.paused && s.conn.Status() == endpoint.Paused:
	case s.paused:
		s.feed(0)
	case len(s.unread) > 0 && !s.released:
		s.feed(min(len(s.unread), readSize))
	case s.writeClosed || s.released:
		s.inputEnded, s.unread, s.held = true, nil, nil
		s.conn.InputEnded(s.router.clock())
	}
}

// feed gives the core what it left before, and n more bytes.
func (s *Socket) feed(n int) {
	input := slices.Concat(s.held, s.unread[:n])
	s.unread = s.unread[n:]
	consumed := s.conn.Feed(input, s.router.clock())
	s.held, s.paused = bytes.Clone(input[consumed:]), s.conn.Status() == endpoint.Paused
	clear(input) // spoils whatever the core has wrongly kept
	if !s.paused && (len(s.unread) > 0 || s.writeClosed || s.released) {
		s.wake()
	}
}

func (s *Socket) write() {
	if !s.writing {
		s.output, s.writing = s.conn.TakeOutput()
	}
	failed := s.hungUp || s.released
	if !s.writing || s.notReading && !failed {
		return
	}
	// The segments are read only now, which shows up any that were recycled too early.
	data := slices.Concat(s.output...)
	s.output, s.writing = nil, false
	s.conn.Written(!failed, s.router.clock())
	if !failed {
		s.receive(data)
	}
}
