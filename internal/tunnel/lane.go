package tunnel

import (
	"errors"
	"slices"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// A lane's window is the bytes that may be on their way, or wait at the End that acts on them.
	firstWindow, maxWindow = 32 << 10, 4 << 20
	// windowShare is the part of an End's room that it promises to one lane.
	windowShare = 32

	// So that any signal fits a chunk.
	maxPiece, maxState, maxAttach = 16_000, 32 << 10, 60 << 10
)

var errOverLimit = wire.Errorf(wire.ResourceLimitExceeded, "one party to the routed link takes too little, and the memory_limit leaves no room for what waits for it")

// A queue holds encoded signals. Its chunks are charged to the End.
//
// Invariant: each chunk holds whole signals, and at least one.
type queue struct {
	chunks [][]byte
	size   int
}

func (q *queue) isEmpty() bool { return len(q.chunks) == 0 }

// An outLane holds the signals that wait to be sent.
type outLane struct {
	queue
	sent, limit int64 // bytes; a chunk may leave while sent is below limit
}

// An inLane holds the signals that wait to be acted on.
type inLane struct {
	queue
	offset            int // in the first chunk
	streamed          int // bytes of the first signal's piece that have been sent on
	received, granted int64
}

// tail returns the last chunk, with room for n more bytes.
func (e *End) tail(q *queue, n int) *[]byte {
	if last := len(q.chunks) - 1; last < 0 || cap(q.chunks[last])-len(q.chunks[last]) < n {
		chunk := e.host.Pool.Get(max(n, 4*q.size))
		q.chunks = append(q.chunks, chunk)
		e.site.Charge(cap(chunk))
	}
	return &q.chunks[len(q.chunks)-1]
}

// pop removes the first chunk, which the caller must free.
func (q *queue) pop() []byte {
	chunk := q.chunks[0]
	q.chunks, q.size = slices.Delete(q.chunks, 0, 1), q.size-len(chunk)
	return chunk
}

func (e *End) free(chunk []byte) {
	e.site.Charge(-cap(chunk))
	e.host.Pool.Put(chunk)
}

func (e *End) drop(q *queue) {
	for _, chunk := range q.chunks {
		e.free(chunk)
	}
	*q = queue{}
}

func (e *End) dropOutput() {
	for lane := range e.out {
		e.drop(&e.out[lane].queue)
	}
}

func (e *End) isSent() bool {
	return e.out[record.UrgentLane].isEmpty() && e.out[record.OrderedLane].isEmpty()
}

func (e *End) isActedOn() bool {
	return e.in[record.UrgentLane].isEmpty() && e.in[record.OrderedLane].isEmpty()
}

// admit reports whether a party may add a piece of a message.
func (e *End) admit(n int) bool { return e.site.Admits(n, e.out[record.OrderedLane].isEmpty()) }

// signal queues a signal. Those that nobody can hold back are bounded by closing the tunnel.
func (e *End) signal(s *record.Signal) {
	if e.site.Wake(); e.stage >= orphaned || e.fault != nil {
		return
	}
	out := &e.out[s.Kind.Lane()]
	chunk := e.tail(&out.queue, s.MaxSize())
	before := len(*chunk)
	*chunk = s.Append(*chunk)
	out.size += len(*chunk) - before
	if s.Kind != record.SignalTransfer {
		if e.unchecked += len(*chunk) - before; e.unchecked > maxBacklog && e.site.Room() <= 0 {
			e.fail(errOverLimit)
		}
	}
}

// encodeState returns bytes that are valid until the next call, and none for no state.
func (h *Host) encodeState(state *wire.State) []byte {
	if state == nil {
		return nil
	}
	h.scratch = state.Within(maxState).Append(h.scratch[:0])
	return h.scratch
}

func decodeState(b []byte) (*wire.State, error) {
	if len(b) == 0 {
		return nil, nil
	}
	return wire.ParseState(b)
}

// send sends what the windows allow. Sending may add signals, if both Ends are on one connection.
func (e *End) send() {
	for e.stage < orphaned && !e.isSent() {
		lane := record.UrgentLane
		if e.out[lane].isEmpty() {
			lane = record.OrderedLane
		}
		out := &e.out[lane]
		if out.sent >= out.limit || !e.site.CanSend() {
			return
		}
		chunk := out.pop()
		out.sent, e.unchecked = out.sent+int64(len(chunk)), max(e.unchecked-len(chunk), 0)
		e.site.Send(record.TunnelNote{Verb: record.TunnelSignals, Lane: lane, Signals: chunk})
		e.free(chunk)
	}
}

// grant renews each window of which half has been used.
func (e *End) grant() {
	for lane := range record.Lanes {
		in := &e.in[lane]
		taken := in.received - int64(in.size-in.offset)
		window := max(1, min(int64(e.site.Room()/windowShare), maxWindow, firstWindow+taken))
		if total := taken + window; total-in.granted > window/2 {
			in.granted = total
			e.site.Send(record.TunnelNote{Verb: record.TunnelGrant, Lane: lane, Number: total})
		}
	}
}

// receive acts on signals at once if it can, and keeps the rest.
func (e *End) receive(lane record.Lane, signals []byte) error {
	in := &e.in[lane]
	if in.received >= in.granted || len(signals) > buffer.MaxChunk {
		return errors.New("signals exceed their tunnel's window")
	}
	in.received += int64(len(signals))
	if in.isEmpty() && e.in[record.UrgentLane].isEmpty() {
		e.acting = true
		signals = signals[e.actOn(in, signals):]
		e.acting = false
	}
	switch {
	case len(signals) == 0:
	case !in.isEmpty() && e.site.Room() < 0:
		e.fail(errOverLimit)
	default:
		chunk := e.tail(&in.queue, len(signals))
		*chunk, in.size = append(*chunk, signals...), in.size+len(signals)
	}
	return nil
}

// act acts on the signals that wait, as far as the connection takes them.
func (e *End) act() {
	if e.acting || e.isActedOn() {
		return
	}
	e.acting, e.waitedUntil = true, e.site.Now()
	defer func() { e.acting = false }()
	for lane := range record.Lanes {
		for in := &e.in[lane]; !in.isEmpty(); in.offset = 0 {
			chunk := in.chunks[0]
			if in.offset += e.actOn(in, chunk[in.offset:]); in.offset < len(chunk) {
				return
			}
			e.free(in.pop())
		}
	}
}

// actOn returns how many bytes of the signals it has dealt with.
func (e *End) actOn(in *inLane, signals []byte) (taken int) {
	var s record.Signal
	for rest := signals; len(rest) > 0 && e.fault == nil; taken = len(signals) - len(rest) {
		var done bool
		var err error
		if rest, err = s.Cut(rest); err == nil {
			done, err = e.onSignal(&s, in)
		}
		if err != nil {
			e.fail(wire.Errorf(wire.InternalError, "the router at the link's other end is not understood: %v", err))
		}
		if !done {
			break
		}
		in.streamed = 0
	}
	return taken
}

// onSignal reports false if the signal must wait. It ignores one whose link has gone, since signals cross each other.
func (e *End) onSignal(s *record.Signal, in *inLane) (done bool, err error) {
	l, ok := e.links.Get(s.Link)
	switch {
	case !ok && s.Kind == record.SignalAttach && !e.isClient:
		return true, e.onAttach(s)
	case !ok:
		return true, nil
	case s.Kind == record.SignalTransfer:
		if o, ok := l.side.(*outlet); ok {
			return o.onTransfer(s, &in.streamed)
		}
	case e.isCongested(l.Session):
		return false, nil
	}
	return true, l.onSignal(s)
}

func (e *End) isCongested(session *endpoint.Session) bool {
	if e.congested {
		return session.IsCongested(nil)
	}
	e.congested = session.IsCongested((*flushWaiter)(e))
	return e.congested
}

// Resume implements [endpoint.Streamer].
func (e *End) Resume() {
	if !e.isActedOn() {
		e.act() // at once, or other links would take all the room
		e.site.Wake()
	}
}

// flushWaiter is an End as it waits for its connection's output to be written.
type flushWaiter End

func (w *flushWaiter) Flushed(bool) {
	w.congested = false
	w.site.Wake()
}

func (*flushWaiter) Abandoned()          {}
func (*flushWaiter) Settled(*wire.State) {}
