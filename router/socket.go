package router

import (
	"net"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
)

// A socket carries the bytes of one of the core's connections. It has one
// goroutine, which reads, and a second only while a write has to wait.
type socket struct {
	engine *engine
	net    net.Conn
	stream stream
	conn   peerConn
	resume chan struct{} // tells a paused reader to go on; made when first needed

	// Guarded by the engine's lock.
	woken      bool // it is in engine.woken
	paused     bool // the reader waits on resume
	inputEnded bool
	halfClosed bool
	cutOff     bool
	closed     bool
	handshake  *handshake // of a client, until it is over
	call       *core.Call // of a router that has logged in: the socket is then passed on, not closed

	down chan struct{} // of a mesh link: closed, and set to nil, as soon as it is of no more use
}

// A peerConn is the core's side of a socket: a client's connection, or a mesh link.
type peerConn interface {
	Feed(b []byte, now time.Time) (consumed int)
	InputEnded(now time.Time)
	TakeOutput() (segments [][]byte, ok bool)
	Written(ok bool, now time.Time)
	Status() endpoint.Status
	Release()
}

// A stream reads and writes a net.Conn in the cheapest way that its kind allows.
type stream interface {
	// read waits for input, and returns it behind a copy of prefix. The bytes
	// are valid until release, which must follow soon unless there is an error.
	read(prefix []byte) ([]byte, error)
	release()
	// tryWrite writes what it can without waiting, and returns the rest.
	tryWrite(segments [][]byte) (rest [][]byte)
}

func newSocket(e *engine, conn net.Conn) *socket {
	return &socket{engine: e, net: conn, stream: newStream(conn, e.buffers)}
}

// Wake implements the core's Transport.
func (s *socket) Wake() {
	if !s.woken {
		s.woken = true
		s.engine.woken = append(s.engine.woken, s)
	}
}

func (s *socket) readLoop() {
	e := s.engine
	input := input{stream: s.stream, buffers: e.buffers}
	var jobs []job
	for paused := false; ; {
		if paused {
			<-s.resume
		} else if input.read() != nil {
			break
		}
		e.mu.Lock()
		consumed := s.conn.Feed(input.bytes(), time.Now())
		if paused = s.conn.Status() == endpoint.Paused; paused && s.resume == nil {
			s.resume = make(chan struct{}, 1)
		}
		s.paused, input.exempt = paused, s.handshake != nil && !paused
		if input.consume(consumed); s.call != nil {
			e.mu.Unlock()
			break
		}
		jobs = e.flush(jobs)
	}
	input.discard()
	e.mu.Lock()
	s.inputEnded = true
	s.conn.InputEnded(time.Now())
	s.Wake()
	e.flush(jobs)
}

// A job is something to do to a socket outside the lock.
type job struct {
	socket   *socket
	kind     jobKind
	segments [][]byte
}

type jobKind uint8

const (
	writeJob jobKind = iota
	closeWriteJob
	closeJob
)

// appendJobs acts on the connection's status. The engine must be locked.
func (s *socket) appendJobs(jobs []job) []job {
	if segments, ok := s.conn.TakeOutput(); ok {
		jobs = append(jobs, job{s, writeJob, segments})
	}
	status := s.conn.Status()
	if s.paused && status != endpoint.Paused {
		s.paused = false
		s.resume <- struct{}{}
	}
	if s.down != nil && (s.inputEnded || status == endpoint.Finished || status == endpoint.Overdue) {
		close(s.down)
		s.down = nil
	}
	switch {
	case s.closed:
	case status == endpoint.Overdue, status == endpoint.Finished && s.inputEnded, s.cutOff:
		s.closed = true
		s.conn.Release()
		delete(s.engine.sockets, s)
		jobs = append(jobs, job{socket: s, kind: closeJob})
	case status == endpoint.Finished && !s.halfClosed:
		s.halfClosed = true
		jobs = append(jobs, job{socket: s, kind: closeWriteJob})
	}
	if h := s.handshake; h != nil && (s.closed || h.conn.IsOpen()) {
		s.handshake = nil
		h.end()
	}
	return jobs
}

// run does the job without waiting. It reports whether it has written a whole
// batch, which the caller must then tell the core.
func (j job) run() (written bool) {
	s := j.socket
	switch j.kind {
	case writeJob:
		rest := s.stream.tryWrite(j.segments)
		if len(rest) == 0 {
			return true
		}
		s.engine.running.Go(func() { s.finishWrite(rest) })
	case closeWriteJob:
		if isLayered(s.net) {
			s.engine.running.Go(s.closeWrite) // it writes its last words, which may have to wait
		} else {
			s.closeWrite()
		}
	case closeJob:
		if s.call != nil {
			s.engine.running.Go(func() { s.engine.answer(s.net, s.call) })
		} else {
			closeAtOnce(s.net)
		}
		s.engine.running.Done()
	}
	return false
}

func (s *socket) closeWrite() {
	if half, ok := s.net.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		closeAtOnce(s.net)
	}
}

// finishWrite waits for the socket to take what tryWrite could not give it.
func (s *socket) finishWrite(segments net.Buffers) {
	err := writeAll(s.net, segments)
	e := s.engine
	e.mu.Lock()
	s.conn.Written(err == nil, time.Now())
	e.flush(nil)
}
