package bench

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// sampleEvery spares most messages a reading of the clock.
	sampleEvery = 64
	// maxSamples bounds a receiver's memory in a long run; past it, new samples replace the oldest.
	maxSamples = 1 << 22
)

// errSequence marks a message that arrived out of its turn.
var errSequence = errors.New("messages were lost, repeated or reordered")

// A receiver accepts everything, checks each sender's order, and samples latency.
// One goroutine runs consume, and owns the fields that are not guarded.
type receiver struct {
	*conn
	run *run

	deliveryCount, countAtFlow uint32
	out                        []byte // frames for the next write

	// The delivery being received.
	id               uint32
	partial, settled bool
	tail             [stampSize]byte

	// The deliveries to accept next: a range of ids.
	firstUnsettled, unsettled uint32

	nextTurn [][]uint32 // by sender and strand; with one strand, a turn is a sequence number
	seqSum   uint32
	received atomic.Uint64

	mu                     sync.Mutex
	latencies              []time.Duration
	sampled                int
	lastSample, longestGap time.Duration // since the run began; between two samples
}

func newReceiver(r *run, c *conn, deliveryCount uint32) *receiver {
	nextTurn := make([][]uint32, r.load.Senders)
	for i := range nextTurn {
		nextTurn[i] = make([]uint32, r.load.strands())
	}
	return &receiver{conn: c, run: r, deliveryCount: deliveryCount, nextTurn: nextTurn}
}

// attachMore adds links like the first, up to the load's number, and gives each all the credit that it will ever need.
func (r *receiver) attachMore(first link) error {
	r.setDeadline(time.Now().Add(r.run.load.Patience))
	defer r.setDeadline(time.Time{})
	r.out = r.appendFlow(r.out, 0, r.deliveryCount, wideWindow)
	for l := first; int(l.handle) < r.run.load.linksEach()-1; {
		l.handle++
		l.name, l.address = fmt.Sprint(first.name, "-", l.handle), r.run.load.source(l.handle)
		if err := r.write(l.appendAttach(nil)); err != nil {
			return err
		}
		deliveryCount, err := r.awaitAttach()
		if err != nil {
			return fmt.Errorf("attaching %s to %q: %w", l.name, l.address, err)
		}
		r.out = r.appendFlow(r.out, l.handle, deliveryCount, wideWindow)
	}
	return nil
}

// consume receives messages until the connection ends.
func (r *receiver) consume() error {
	r.grantCredit()
	for {
		if !r.buffered() {
			if err := r.flush(); err != nil {
				return err
			}
		}
		frame, err := r.next()
		if err != nil {
			return err
		}
		if frame.code != codeTransfer || !r.takeTransfer(frame) {
			continue
		}
		if s := readStamp(&r.tail); s.run == r.run.id {
			if err := r.record(s); err != nil {
				return err
			}
		}
		r.deliveryCount++
		if !r.settled {
			r.accept(r.id)
		}
	}
}

// takeTransfer reports whether the frame completes a message.
func (r *receiver) takeTransfer(frame *composite) bool {
	r.nextIncoming++
	if !r.partial {
		r.id, r.settled = frame.number(1, 0), false
	}
	r.settled = r.settled || frame.flag(4)
	r.partial = frame.flag(5)

	if n := len(frame.payload); n >= stampSize {
		r.tail = [stampSize]byte(frame.payload[n-stampSize:])
	} else { // the stamp straddles frames
		copy(r.tail[:], r.tail[n:])
		copy(r.tail[stampSize-n:], frame.payload)
	}
	return !r.partial
}

func (r *receiver) record(s stamp) error {
	if int(s.sender) >= len(r.nextTurn) {
		return fmt.Errorf("a message is corrupt: it names sender %d of %d", s.sender, len(r.nextTurn))
	}
	load, nextTurn := &r.run.load, r.nextTurn[s.sender]
	strands, strand, turn := uint32(len(nextTurn)), uint32(0), s.seq
	if strands > 1 {
		strand, turn = s.seq%strands, s.seq/strands
	}
	if skipped := int32(turn - nextTurn[strand]); skipped != 0 && load.Links == 1 && (skipped < 0 || !r.run.allowsGaps) {
		return fmt.Errorf("%w: message %d of sender %d came when %d was next", errSequence, s.seq, s.sender, nextTurn[strand]*strands+strand)
	}
	nextTurn[strand] = turn + 1
	r.seqSum += s.seq
	if n := r.received.Add(1); load.Window == 1 || n%sampleEvery == 0 {
		r.sample(s.sentAt, time.Since(r.run.began))
	}
	return nil
}

func (r *receiver) sample(sentAt, now time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.longestGap, r.lastSample = max(r.longestGap, now-r.lastSample), now
	latency := now - sentAt
	if r.sampled < maxSamples {
		r.latencies = append(r.latencies, latency)
	} else {
		r.latencies[r.sampled%maxSamples] = latency
	}
	r.sampled++
}

// takeLatencies returns the samples since the last call.
func (r *receiver) takeLatencies() []time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.latencies
	r.latencies, r.sampled = nil, 0
	return taken
}

// takeLongestGap returns the longest time between two samples since the last call.
func (r *receiver) takeLongestGap() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.longestGap
	r.longestGap = 0
	return taken
}

func (r *receiver) accept(id uint32) {
	if r.run.load.SingleAcks || id != r.firstUnsettled+r.unsettled {
		r.settleRange()
	}
	if r.unsettled == 0 {
		r.firstUnsettled = id
	}
	r.unsettled++
}

func (r *receiver) settleRange() {
	if r.unsettled == 0 {
		return
	}
	r.out = appendFrame(r.out, frameAMQP, described(codeDisposition, boolean(true), uint4(r.firstUnsettled),
		uint4(r.firstUnsettled+r.unsettled-1), boolean(true), described(codeAccepted)))
	r.unsettled = 0
}

func (r *receiver) grantCredit() {
	if r.run.load.linksEach() > 1 {
		return
	}
	time.Sleep(r.run.load.Pause)
	r.out = r.appendFlow(r.out, 0, r.deliveryCount, r.run.load.Credit)
	r.countAtFlow = r.deliveryCount
}

// flush writes the outcomes that are due, and tops up the credit once a quarter of it is used.
func (r *receiver) flush() error {
	r.settleRange()
	if int(r.deliveryCount-r.countAtFlow) >= (r.run.load.Credit+3)/4 {
		r.grantCredit()
	}
	if len(r.out) == 0 {
		return nil
	}
	err := r.write(r.out)
	r.out = r.out[:0]
	return err
}
