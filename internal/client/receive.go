package client

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/linkopt"
)

// prefetch bounds the messages that have been asked for and not yet handled.
const prefetch = 100

// ReceiveOptions say how to receive. All are optional.
type ReceiveOptions struct {
	Link    []linkopt.Property
	Count   int           // stop after this many messages
	Timeout time.Duration // stop once no message has come for this long
}

func (o *ReceiveOptions) link() *amqp.ReceiverOptions {
	properties := map[string]any{}
	for _, option := range o.Link {
		properties[linkopt.Prefix+option.Key] = option.Value
	}
	const manualCredit = -1
	return &amqp.ReceiverOptions{Name: "recv", Credit: manualCredit, Properties: properties}
}

// Receive passes messages to handle, and accepts each once handle has returned nil.
// It returns how many that were, and nil if it reached the count.
//
// While the link lives, no message is left in doubt. Those on their way when the context
// ends or the time is up are still handled; after an error of handle they are released.
func (c *Conn) Receive(ctx context.Context, address string, options ReceiveOptions, handle func(*amqp.Message) error) (int, error) {
	link, err := c.newReceiver(ctx, address, options.link())
	if err != nil {
		return 0, err
	}
	r := &receiving{link: link, handle: handle, limit: cmp.Or(options.Count, math.MaxInt), timeout: options.Timeout}
	stopped, err := r.run(ctx)
	if err == nil {
		err = r.finish(context.WithoutCancel(ctx), c.patience)
	}
	if r.handled == r.limit {
		stopped = nil
	}
	return r.handled, cmp.Or(r.handleErr, c.explain(err, "receive from "+quote(address)), stopped)
}

// receiving is one call of Receive.
//
// Invariant: handled <= granted <= limit, so no message comes that would not be handled.
type receiving struct {
	link    *amqp.Receiver
	handle  func(*amqp.Message) error
	timeout time.Duration

	handled, granted, limit int
	handleErr               error
}

// run receives until it is done, has a reason to stop early, or the link fails.
func (r *receiving) run(ctx context.Context) (stopped, err error) {
	for r.handled < r.limit && r.handleErr == nil {
		if ctx.Err() != nil {
			return ErrInterrupted, nil
		}
		if err := r.grant(); err != nil {
			return nil, err
		}
		m, err := r.next(ctx)
		switch {
		case errors.Is(err, context.Canceled):
			return ErrInterrupted, nil
		case errors.Is(err, context.DeadlineExceeded):
			return ErrTimeout, nil
		case err == nil:
			err = r.settle(context.WithoutCancel(ctx), m)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// grant tops the credit up, in batches of half the prefetch.
func (r *receiving) grant() error {
	open := r.granted - r.handled
	more := min(prefetch-open, r.limit-r.granted)
	if open > prefetch/2 || more == 0 {
		return nil
	}
	r.granted += more
	return r.link.IssueCredit(uint32(more))
}

func (r *receiving) next(ctx context.Context) (*amqp.Message, error) {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	return r.link.Receive(ctx, nil)
}

func (r *receiving) settle(ctx context.Context, m *amqp.Message) error {
	if r.handleErr == nil {
		r.handleErr = r.handle(m)
	}
	if r.handleErr != nil {
		return r.link.ReleaseMessage(ctx, m)
	}
	r.handled++
	return r.link.AcceptMessage(ctx, m)
}

// finish takes the credit back, settles what came meanwhile, and waits until the server has heard all that.
func (r *receiving) finish(ctx context.Context, patience time.Duration) error {
	drainCtx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	drainErr := r.link.DrainCredit(drainCtx, nil)
	for m := r.link.Prefetched(); m != nil; m = r.link.Prefetched() {
		if err := r.settle(ctx, m); err != nil {
			return err
		}
	}
	if drainErr != nil {
		return drainErr
	}
	closeCtx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return r.link.Close(closeCtx)
}
