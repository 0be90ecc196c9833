package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// A run is one set of connections, and the traffic on them.
type run struct {
	load  Load
	id    uint16
	began time.Time
	fail  context.CancelCauseFunc // ends the run; the first cause stands

	// allowsGaps is for receivers that compete, and for counting losses. The tally finds those at the end.
	allowsGaps bool

	senders   []*sender
	receivers []*receiver

	readers      sync.WaitGroup
	writers      sync.WaitGroup
	transmitting atomic.Int32 // the senders that may still send
	closing      atomic.Bool  // from now on, connections are meant to end
}

// conduct connects a run, and has script take it from there. A failed connection outranks the error that it causes in script.
func conduct[T any](ctx context.Context, server Server, load Load, script func(context.Context, *run) (T, error)) (none T, _ error) {
	if err := load.Validate(); err != nil {
		return none, err
	}
	r, ctx := newRun(ctx, load)
	defer r.hangUp()
	if err := r.connect(ctx, server); err != nil {
		return none, err
	}
	result, err := script(ctx, r)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return none, err
	}
	return result, nil
}

// newRun also returns the run's context, which ends when it fails.
func newRun(ctx context.Context, load Load) (*run, context.Context) {
	ctx, fail := context.WithCancelCause(ctx)
	id := 1 + rand.N[uint16](math.MaxUint16) // never 0, with which foreign bodies often end
	return &run{load: load, id: id, began: time.Now(), fail: fail, allowsGaps: load.Receivers > 1 && !load.Copies}, ctx
}

// connect attaches all links at once, since through the relay each end's handshake answers the other's.
func (r *run) connect(ctx context.Context, server Server) error {
	var dials sync.WaitGroup
	attach := func(at Endpoint, l link, attached func(c *conn, deliveryCount uint32)) {
		dials.Go(func() {
			if c, deliveryCount, err := dialLink(ctx, at, l, r.load.Patience); err != nil {
				r.fail(err)
			} else {
				attached(c, deliveryCount)
			}
		})
	}
	r.senders, r.receivers = make([]*sender, r.load.Senders), make([]*receiver, r.load.Receivers)
	for i := range r.receivers {
		l := link{name: fmt.Sprint("receiver-", i), address: r.load.source(0), receive: true, presettled: r.load.Presettled}
		attach(server.receiveAt(), l, func(c *conn, count uint32) {
			r.receivers[i] = newReceiver(r, c, count)
			if r.load.linksEach() > 1 {
				if err := r.receivers[i].attachMore(l); err != nil {
					r.fail(err)
				}
			}
		})
	}
	for i := range r.senders {
		l := link{name: fmt.Sprint("sender-", i), address: r.load.target(), presettled: r.load.Presettled}
		attach(server.SendAt, l, func(c *conn, _ uint32) { r.senders[i] = newSender(r, c, i) })
	}
	dials.Wait()
	return context.Cause(ctx)
}

// start sets the traffic going, and returns once it is warmed up.
func (r *run) start(ctx context.Context) error {
	r.startReceiving()
	r.startListening()
	if len(r.receivers) > 1 {
		// Nothing tells when the senders' server knows of every receiver, and a late one would miss copies.
		if err := sleep(ctx, r.load.WarmUp); err != nil {
			return err
		}
	}
	r.startSending()
	if err := r.awaitMessage(ctx, 0); err != nil {
		return err
	}
	return sleep(ctx, r.load.WarmUp)
}

func (r *run) startReceiving() {
	for i, receiver := range r.receivers {
		r.readers.Go(func() { r.report("receiver", i, receiver.consume()) })
	}
}

func (r *run) startListening() {
	for i, sender := range r.senders {
		r.readers.Go(func() { r.report("sender", i, sender.listen()) })
	}
}

func (r *run) startSending() {
	r.transmitting.Store(int32(len(r.senders)))
	for _, sender := range r.senders {
		r.writers.Go(func() {
			// A failed write is left to listen, which may yet read why the server closed.
			_ = sender.transmit()
			r.transmitting.Add(-1)
		})
	}
}

// report fails the run with the error that ended a connection, unless that was due.
func (r *run) report(role string, index int, err error) {
	if !r.closing.Load() || errors.Is(err, errSequence) {
		r.fail(fmt.Errorf("%s %d: %w", role, index, err))
	}
}

// drain stops the senders, and reports whether all that is in flight arrives.
func (r *run) drain(ctx context.Context) bool {
	for _, s := range r.senders {
		s.stop()
	}
	return poll(ctx, r.load.Patience, func() bool { return r.transmitting.Load() == 0 && r.tally().drained() })
}

// finish drains, closes, and checks the books.
func (r *run) finish(ctx context.Context) error {
	if !r.drain(ctx) {
		return fmt.Errorf("messages or outcomes were lost: after waiting %v, %v", r.load.Patience, r.tally())
	}
	r.closing.Store(true)
	for _, c := range r.conns() {
		_ = c.sayGoodbye(r.load.Patience) // through the relay, the other end may be gone already
	}
	r.readers.Wait()

	var seqSum uint32
	for _, receiver := range r.receivers {
		seqSum += receiver.seqSum
	}
	t := r.tally()
	if n := uint64(len(r.receivers)); n > 1 && t.received == n*t.expected {
		return errors.New("every receiver got every message: expect copies, or use an address whose receivers compete")
	}
	return t.check(seqSum)
}

// hangUp closes whatever is still open, and waits for every goroutine of the run.
func (r *run) hangUp() {
	r.fail(context.Canceled)
	hangUpAll(r.conns())
	r.readers.Wait()
	r.writers.Wait()
}

// conns returns the connections that were made.
func (r *run) conns() (conns []*conn) {
	for _, sender := range r.senders {
		if sender != nil {
			conns = append(conns, sender.conn)
		}
	}
	for _, receiver := range r.receivers {
		if receiver != nil {
			conns = append(conns, receiver.conn)
		}
	}
	return conns
}

// awaitMessage waits until more than count messages have arrived.
func (r *run) awaitMessage(ctx context.Context, count uint64) error {
	if !poll(ctx, r.load.Patience, func() bool { return r.received() > count }) {
		return fmt.Errorf("no message arrived for %v: %v", r.load.Patience, r.tally())
	}
	return nil
}

func (r *run) received() (total uint64) {
	for _, receiver := range r.receivers {
		total += receiver.received.Load()
	}
	return total
}

func (r *run) takeLatencies() (all []time.Duration) {
	for _, receiver := range r.receivers {
		all = append(all, receiver.takeLatencies()...)
	}
	return all
}

func (r *run) tally() tally {
	t := tally{received: r.received()}
	for _, s := range r.senders {
		t.addSender(&r.load, s.sent.Load(), s.accepted.Load())
	}
	return t
}
