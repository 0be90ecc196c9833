package bench

import (
	"cmp"
	"context"
	"fmt"
)

// MeasureBacklogged is [Measure] for a server that holds the senders' windows of messages throughout:
// the receivers start only when those are full. The server must give that much credit.
//
// It calls inspect just before and just after the time measured, while traffic flows.
func MeasureBacklogged(ctx context.Context, server Server, load Load, inspect func() error) (Result, error) {
	if err := load.Validate(); err != nil {
		return Result{}, err
	}
	r, ctx := newRun(ctx, load)
	defer r.hangUp()

	result, err := r.executeBacklogged(ctx, server, inspect)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return Result{}, err
	}
	return result, nil
}

func (r *run) executeBacklogged(ctx context.Context, server Server, inspect func() error) (Result, error) {
	if err := r.connect(ctx, server); err != nil {
		return Result{}, err
	}
	r.startListening()
	r.startSending()
	backlog := uint64(r.load.Senders) * uint64(r.load.Window)
	if !poll(ctx, r.load.Patience, func() bool { return r.tally().awaited >= backlog }) {
		return Result{}, fmt.Errorf("the server took only %d of a backlog of %d in %v", r.tally().awaited, backlog, r.load.Patience)
	}
	r.startReceiving()
	// The warm-up is the first backlog, during which the server's heap is still growing.
	if err := r.awaitMessage(ctx, backlog); err != nil {
		return Result{}, err
	}
	if err := inspect(); err != nil {
		return Result{}, err
	}
	result, err := r.observe(ctx, server.PIDs)
	if err != nil {
		return Result{}, err
	}
	if err := inspect(); err != nil {
		return Result{}, err
	}
	return result, r.finish(ctx)
}
