package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/Azure/go-amqp"
)

// MeasureLibrary is [Measure] with go-amqp at both ends, which is what an application would see. It knows
// one sender and one receiver, settled end to end, with no user or TLS, and measures no latency.
//
// Through the relay it shows the most that the library can do.
func MeasureLibrary(ctx context.Context, server Server, load Load) (Result, error) {
	if err := load.Validate(); err != nil {
		return Result{}, err
	}
	r := &libraryRun{load: load, window: make(chan struct{}, load.Window), receipts: make(chan amqp.SendReceipt, load.Window)}
	ctx, fail := context.WithCancelCause(ctx)
	var traffic sync.WaitGroup
	defer r.hangUp()
	defer traffic.Wait()
	defer fail(nil)

	if err := r.connect(ctx, server); err != nil {
		return Result{}, err
	}
	for _, work := range []func(context.Context) error{r.receive, r.listen, r.transmit} {
		traffic.Go(func() {
			if err := work(ctx); err != nil {
				fail(err)
			}
		})
	}
	result, err := r.observe(ctx, server.PIDs)
	return result, cmp.Or(context.Cause(ctx), err)
}

// A libraryRun is a [run] on go-amqp.
type libraryRun struct {
	load     Load
	conns    []*amqp.Conn
	sender   *amqp.Sender
	receiver *amqp.Receiver

	window   chan struct{} // a token for each unsettled message
	receipts chan amqp.SendReceipt

	sent, received    atomic.Uint64
	stopping, settled atomic.Bool
}

func (r *libraryRun) connect(ctx context.Context, server Server) error {
	ctx, cancel := context.WithTimeout(ctx, r.load.Patience)
	defer cancel()
	session, err := r.begin(ctx, server.receiveAt())
	if err != nil {
		return err
	}
	if r.receiver, err = session.NewReceiver(ctx, r.load.source(0), &amqp.ReceiverOptions{Credit: int32(r.load.Credit)}); err != nil {
		return err
	}
	if session, err = r.begin(ctx, server.SendAt); err != nil {
		return err
	}
	r.sender, err = session.NewSender(ctx, r.load.To, nil)
	return err
}

func (r *libraryRun) begin(ctx context.Context, at Endpoint) (*amqp.Session, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", at.HostPort)
	if err != nil {
		return nil, &ConnectError{at, err}
	}
	options := &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()}
	if at.isRelay {
		socket, options = newGreeter(socket), nil
	}
	conn, err := amqp.NewConn(ctx, socket, options)
	if err != nil {
		socket.Close()
		return nil, &ConnectError{at, err}
	}
	r.conns = append(r.conns, conn)
	return conn.NewSession(ctx, nil)
}

func (r *libraryRun) hangUp() {
	for _, conn := range r.conns {
		conn.Close()
	}
}

// observe measures after the warm-up, and then waits for what is in flight.
func (r *libraryRun) observe(ctx context.Context, pids []int) (Result, error) {
	if err := sleep(ctx, r.load.WarmUp); err != nil {
		return Result{}, err
	}
	result, err := observeRate(pids, r.received.Load, func(countBefore uint64) error {
		if sleep(ctx, r.load.Duration) != nil || !poll(ctx, r.load.Patience, func() bool { return r.received.Load() > countBefore }) {
			return fmt.Errorf("no message arrived for %v", r.load.Patience)
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	r.stopping.Store(true)
	if !poll(ctx, r.load.Patience, func() bool { return r.settled.Load() && r.received.Load() == r.sent.Load() }) {
		return Result{}, fmt.Errorf("messages or outcomes were lost: %d were sent, %d received and %d unsettled", r.sent.Load(), r.received.Load(), len(r.window))
	}
	return result, nil
}

func (r *libraryRun) transmit(ctx context.Context) error {
	defer close(r.receipts)
	body := make([]byte, r.load.Size)
	for message := amqp.NewMessage(body); !r.stopping.Load(); r.sent.Add(1) {
		select {
		case r.window <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		be.PutUint64(body, r.sent.Load())
		receipt, err := r.sender.SendWithReceipt(ctx, message, nil)
		if err != nil {
			return err
		}
		r.receipts <- receipt
	}
	return nil
}

func (r *libraryRun) listen(ctx context.Context) error {
	for receipt := range r.receipts {
		if err := AwaitAccepted(ctx, receipt); err != nil {
			return err
		}
		<-r.window
	}
	r.settled.Store(true)
	return nil
}

func (r *libraryRun) receive(ctx context.Context) error {
	for {
		message, err := r.receiver.Receive(ctx, nil)
		if err != nil {
			return err
		}
		body := message.GetData()
		if len(body) != r.load.Size {
			return errors.New("a message is corrupt")
		}
		if seq, next := be.Uint64(body), r.received.Load(); seq != next {
			return fmt.Errorf("%w: message %d came when %d was next", errSequence, seq, next)
		}
		r.received.Add(1)
		if err := r.receiver.AcceptMessage(ctx, message); err != nil {
			return err
		}
	}
}

// AwaitAccepted waits for a message's outcome, and fails if that is any but accepted.
func AwaitAccepted(ctx context.Context, receipt amqp.SendReceipt) error {
	state, err := receipt.Wait(ctx)
	if _, accepted := state.(*amqp.StateAccepted); err == nil && !accepted {
		return fmt.Errorf("a message was refused: %v", state)
	}
	return err
}
