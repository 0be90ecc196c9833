package bench

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// batchSize is how many bytes a sender gathers for one write.
const batchSize = 64 << 10

// A sender sends as fast as link credit, the session window and its own window allow.
// One goroutine runs transmit, and another listen.
type sender struct {
	*conn
	run   *run
	index uint16

	sent, accepted atomic.Uint64

	mu         sync.Mutex
	changed    sync.Cond
	linkLimit  uint32 // the delivery count at which credit runs out
	frameLimit uint32 // the transfer number at which the session window closes
	stopped    bool
	deaf       bool // listen has returned, so no more room will come
}

func newSender(r *run, c *conn, index int) *sender {
	s := &sender{conn: c, run: r, index: uint16(index), frameLimit: c.peerWindow}
	s.changed.L = &s.mu
	return s
}

// stop makes transmit return once it has finished the message that it is on.
func (s *sender) stop() { s.set(&s.stopped) }

func (s *sender) set(flag *bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*flag = true
	s.changed.Signal()
}

// listen takes in credit and outcomes until the connection ends.
func (s *sender) listen() error {
	defer s.set(&s.deaf)
	for {
		frame, err := s.next()
		if err != nil {
			return err
		}
		if err := s.handle(frame); err != nil {
			return err
		}
		if !s.buffered() {
			s.changed.Signal()
		}
	}
}

func (s *sender) handle(frame *composite) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch frame.code {
	case codeFlow:
		s.frameLimit = frame.number(0, 0) + frame.number(1, 0)
		if frame.has(4) {
			s.linkLimit = frame.number(5, 0) + frame.number(6, 0)
		}
	case codeDisposition:
		if !frame.flag(3) {
			return nil // not settled yet
		}
		first := frame.number(1, 0)
		if frame.descriptor(4) != codeAccepted {
			return refusal(first, frame.field(4))
		}
		s.accepted.Add(uint64(frame.number(2, first)-first) + 1)
	}
	return nil
}

// refusal describes an outcome other than accepted. A rejection's first field says why.
func refusal(seq uint32, encodedOutcome []byte) error {
	var outcome composite
	outcome.parse(encodedOutcome)
	return withReason(fmt.Errorf("message %d was refused", seq), outcome.field(0))
}

// awaitRoom blocks until a frame may be sent, and returns how many messages
// may be started and how many frames sent. No frames means that it is time to stop.
func (s *sender) awaitRoom(seq, framesSent uint32, midMessage bool) (messages, frames int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.deaf && (!s.stopped || midMessage) {
		messages, frames = int(int32(s.linkLimit-seq)), int(int32(s.frameLimit-framesSent))
		if !s.run.load.Presettled {
			messages = min(messages, s.run.load.Window-int(s.sent.Load()-s.accepted.Load()))
		}
		if s.stopped {
			messages = 0
		}
		if frames > 0 && (messages > 0 || midMessage) {
			return messages, frames
		}
		s.changed.Wait()
	}
	return 0, 0
}

// transmit sends messages until stop is called or the connection ends.
func (s *sender) transmit() error {
	var (
		strands         = uint32(s.run.load.strands())
		message         = newTemplate(&s.run.load)
		maxPayload      = s.peerMaxFrame - transferOverhead
		presettled      = s.run.load.Presettled
		seq, framesSent uint32
		rest, out       []byte // rest remains of a message that is partly sent
	)
	for {
		messages, frames := s.awaitRoom(seq, framesSent, len(rest) > 0)
		if frames == 0 {
			return nil
		}
		firstSeq, now := seq, time.Since(s.run.began)
		for out = out[:0]; frames > 0 && len(out) < batchSize && (messages > 0 || len(rest) > 0); frames-- {
			if len(rest) == 0 {
				stamp{run: s.run.id, sender: s.index, seq: seq, sentAt: now}.put(message.stamp)
				if message.strand != nil {
					message.setStrand(seq % strands)
				}
				rest = message.encoded
				seq++
				messages--
			}
			n := min(len(rest), maxPayload)
			out = appendTransfer(out, seq-1, presettled, n < len(rest), rest[:n])
			rest = rest[n:]
			framesSent++
		}
		s.sent.Add(uint64(seq - firstSeq))
		if err := s.write(out); err != nil {
			return err
		}
	}
}
