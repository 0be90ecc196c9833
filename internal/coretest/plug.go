package coretest

import (
	"bytes"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
)

// pacedPieceSize is how many bytes arrive together on a cable that has a bandwidth.
const pacedPieceSize = 8 << 10

// A plug is one router's socket of a connection over a cable.
type plug struct {
	cable  *Cable
	router *Router
	link   *core.MeshLink
	far    *plug
	way    *way // that it writes to
	woken  bool

	incoming   []piece
	inFlight   int    // bytes in incoming
	held       []byte // read, but not consumed
	inputEnded bool
	observe    func([]byte)

	output      [][]byte // taken, but not written
	writing     bool
	busyUntil   time.Time // when the bandwidth allows more
	outputEnded bool

	broken bool // its writes fail
	closed bool
}

// A piece is bytes on their way to a plug, or else the end of its input.
type piece struct {
	bytes []byte
	due   time.Time
}

// Wake implements [core.Transport].
func (p *plug) Wake() { p.woken = true }

func (p *plug) isUp() bool {
	return p != nil && !p.closed && !p.broken && !p.inputEnded && !p.outputEnded
}

func (p *plug) reset() {
	p.incoming, p.inFlight, p.broken, p.woken = []piece{{due: p.router.now}}, 0, true, true
}

func (p *plug) close() {
	p.endOutput()
	p.closed, p.incoming, p.inFlight = true, nil, 0
	p.far.woken = true
}

func (p *plug) endOutput() {
	if !p.outputEnded {
		p.send(nil)
		p.outputEnded = true
	}
}

// send puts bytes on the cable, or an EOF for nil.
func (p *plug) send(b []byte) {
	c, far, due := p.cable, p.far, p.router.now
	if far.closed || far.inputEnded || p.broken {
		return
	}
	if c.bandwidth > 0 {
		if p.busyUntil.After(due) {
			due = p.busyUntil
		}
		due = due.Add(time.Duration(len(b)) * time.Second / time.Duration(c.bandwidth))
		p.busyUntil = due
	}
	far.incoming = append(far.incoming, piece{b, due.Add(c.delay)})
	far.inFlight += len(b)
}

func (p *plug) nextArrival() (time.Time, bool) {
	if len(p.incoming) == 0 || p.cable.holed && !p.broken || !p.router.Running() {
		return time.Time{}, false
	}
	return p.incoming[0].due, true
}

func (p *plug) step(now time.Time) (moved bool) {
	if due, ok := p.nextArrival(); ok && !due.After(now) {
		p.read()
	}
	if !p.woken || p.closed || !p.router.Running() {
		return false
	}
	p.woken = false
	p.write()
	switch status := p.link.Status(); {
	case status == endpoint.Overdue, status == endpoint.Finished && p.inputEnded:
		if p.writing {
			p.link.Written(false, p.router.clock())
		}
		p.link.InputEnded(p.router.clock())
		p.link.Release()
		p.close()
	case status == endpoint.Finished:
		p.endOutput()
	}
	return true
}

// read gives the core what it left before, and the first piece or a part of it.
func (p *plug) read() {
	first := &p.incoming[0]
	p.woken, p.far.woken = true, p.far.woken || p.far.writing
	if first.bytes == nil {
		p.inputEnded, p.incoming, p.inFlight, p.held = true, nil, 0, nil
		p.link.InputEnded(p.router.clock())
		return
	}
	n := len(first.bytes)
	if p.cable.split != nil {
		n = p.cable.split(n)
	}
	input := first.bytes[:n:n]
	if first.bytes = first.bytes[n:]; len(first.bytes) == 0 {
		p.incoming = p.incoming[1:]
	}
	p.inFlight -= n
	if p.far.way.bytes += n; p.observe != nil {
		p.observe(input)
	}
	if len(p.held) > 0 {
		input = append(p.held, input...)
	}
	p.held = bytes.Clone(input[p.link.Feed(input, p.router.clock()):])
	clear(input) // spoils whatever the core has wrongly kept
}

func (p *plug) write() {
	if !p.writing {
		if p.output, p.writing = p.link.TakeOutput(); !p.writing {
			return
		}
	}
	for len(p.output) > 0 && !p.broken {
		room := p.cable.capacity - p.far.inFlight
		if room <= 0 {
			return
		}
		if p.cable.bandwidth > 0 {
			room = min(room, pacedPieceSize)
		}
		b := p.takeOutput(room)
		if edit := p.way.corrupt; edit != nil {
			p.way.corrupt = nil
			edit(b)
		}
		p.send(b)
	}
	p.output, p.writing = nil, false
	p.link.Written(!p.broken, p.router.clock())
}

// takeOutput copies up to limit bytes. That they are read only now shows up any that were recycled too early.
func (p *plug) takeOutput(limit int) []byte {
	size := 0
	for _, segment := range p.output {
		size += len(segment)
	}
	b := make([]byte, 0, min(size, limit))
	for len(p.output) > 0 && len(b) < limit {
		n := min(len(p.output[0]), limit-len(b))
		b = append(b, p.output[0][:n]...)
		if p.output[0] = p.output[0][n:]; len(p.output[0]) == 0 {
			p.output = p.output[1:]
		}
	}
	return b
}
