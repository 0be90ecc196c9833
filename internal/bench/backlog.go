package bench

import (
	"context"
	"fmt"
)

// MeasureBacklogged is [Measure] for a server that holds the senders' windows of messages throughout:
// the receivers start only when those are full. The server must give that much credit.
//
// It calls inspect just before and just after the time measured, while traffic flows.
func MeasureBacklogged(ctx context.Context, server Server, load Load, inspect func() error) (Result, error) {
	return conduct(ctx, server, load, func(ctx context.Context, r *run) (Result, error) {
		return r.observeBacklogged(ctx, server.PIDs, inspect)
	})
}

func (r *run) observeBacklogged(ctx context.Context, pids []int, inspect func() error) (Result, error) {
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
	result, err := r.observe(ctx, pids)
	if err != nil {
		return Result{}, err
	}
	if err := inspect(); err != nil {
		return Result{}, err
	}
	return result, r.finish(ctx)
}
