// Package worker makes a function a member of a distributed queue.
//
//	err := worker.Run(ctx, "jobs?tasks=8", func(ctx context.Context, task *worker.Task) error {
//		return resize(ctx, task.Body())
//	}, &worker.Options{URL: "amqp://127.0.0.1:5672"})
//
// A queue needs no special client. This package does what a careful one would:
// it gives the right credit, confirms starts, keeps to the complete time,
// keeps each key's order within a package, reconnects, and leaves without
// causing a task to be repeated.
//
// Delivery is at least once, so a handler must tolerate seeing a task again.
//
// Later releases may add fields to any struct, so name those that you set, and do not compare structs with ==.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/dq"
)

const (
	defaultURL = "amqp://127.0.0.1:5672"

	// patience is how long a router may take over what it should answer at once.
	patience = 10 * time.Second

	// The pause before connecting again doubles from the first to the longest.
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// Options say where and how to join a queue. All are optional.
type Options struct {
	// URL is the router's, as in "amqp://user:password@host:5672". The default is "amqp://127.0.0.1:5672".
	// With "amqps", it trusts the system's authorities. For others, or for a client certificate, set Connect.
	URL string
	// Connect, if set, makes each connection in place of URL. The worker
	// closes it, and must be its only user. The context governs only the connecting.
	Connect func(context.Context) (*amqp.Conn, error)

	// Queue names the queue. If the address does not name one either, the worker
	// joins the only queue that the router declares there, or else "default".
	Queue string
	// Name is the member's, in listings and in the election of the scheduler.
	Name string
	// Member overrides the options after the address, which override the router's rule.
	Member dq.MemberOptions

	// Logger is told of connections and of tasks that fail. The default is [slog.Default].
	Logger *slog.Logger
}

// A Handler does a task. It runs concurrently, up to the member's limit of
// tasks. On an ordered queue, a key's next task comes only when its last has ended or timed out.
//
// Returning nil completes the task. An error or a panic uses one of its
// attempts, and has it retried after a pause; [Reject], [Refuse] and [Release] ask for
// other outcomes. The later messages of that key in the same package are given back unseen.
//
// The context ends with the cause [ErrTimedOut] or [ErrDisconnected] when the task has been
// taken away. The handler should then return soon: until it does, it occupies one of the
// member's tasks, and delays reconnecting.
type Handler func(ctx context.Context, task *Task) error

// A PackageHandler is a [Handler] that gets the messages of a package together, in order. A task
// that is in no package comes alone. The slice must not be changed.
//
// It returns how many tasks it has completed, counted from the first. An error is the result
// of the next one, whose key's later messages are given back. The handler is then called
// again with whatever remains.
//
// An error that comes with len(tasks) is the result of the first task, and none
// is complete. So a transaction can end with "return len(tasks), tx.Commit()".
type PackageHandler func(ctx context.Context, tasks []*Task) (completed int, err error)

// Run joins a queue on the address, which may have link options after a "?", and passes its
// tasks to handler. It connects again, for as long as it takes, whenever it has no connection.
//
// When ctx ends, Run leaves the queue, lets the handlers finish every task that the
// member has been given, and returns nil once the router has their outcomes or is gone.
// The handlers' contexts have the values of ctx, but do not end with it.
//
// Run returns an error only if trying again would not help: the options are
// invalid, or the router refuses the member or its credentials. A refusal wraps an
// [*amqp.Error], whose condition is amqp:unauthorized-access for credentials and permissions.
func Run(ctx context.Context, address string, handler Handler, options *Options) error {
	if handler == nil {
		return RunPackages(ctx, address, nil, options)
	}
	return RunPackages(ctx, address, func(ctx context.Context, tasks []*Task) (int, error) {
		if err := handler(ctx, tasks[0]); err != nil {
			return 0, err
		}
		return 1, nil
	}, options)
}

// RunPackages is [Run] for a handler that takes a whole package at once.
func RunPackages(ctx context.Context, address string, handler PackageHandler, options *Options) error {
	w, err := newWorker(address, handler, *cmp.Or(options, &Options{}))
	if err == nil {
		err = w.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot join a queue on %q: %w", address, err)
	}
	return nil
}

// A worker is one call of Run. It has one membership at a time.
type worker struct {
	request request
	connect func(context.Context) (*amqp.Conn, error)
	handler PackageHandler
	log     *slog.Logger

	// wary follows a message that go-amqp could not decode, and ended the link over. The worker
	// then takes one task at a time, so that this message uses up no attempts but its own.
	wary atomic.Bool
}

func newWorker(address string, handler PackageHandler, o Options) (w *worker, err error) {
	if handler == nil {
		return nil, errors.New("the handler is nil")
	}
	w = &worker{connect: o.Connect, handler: handler, log: cmp.Or(o.Logger, slog.Default())}
	if w.connect == nil {
		if w.connect, err = connector(cmp.Or(o.URL, defaultURL)); err != nil {
			return nil, err
		}
	}
	w.request, err = newRequest(address, &o)
	return w, err
}

func connector(rawURL string) (func(context.Context) (*amqp.Conn, error), error) {
	// The error does not quote the URL, since any part of a malformed one may be a password.
	if u, err := url.Parse(rawURL); err != nil || u.Hostname() == "" || u.Scheme != "amqp" && u.Scheme != "amqps" {
		return nil, errors.New("the URL must have the form amqp[s]://[user[:password]@]host[:port]")
	}
	return func(ctx context.Context) (*amqp.Conn, error) {
		// A user in the URL takes the place of this mechanism.
		return amqp.Dial(ctx, rawURL, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	}, nil
}

func (w *worker) run(ctx context.Context) error {
	pause, lastProblem := firstPause, ""
	for ctx.Err() == nil {
		m, err := w.join(ctx)
		switch refusal := finalRefusal(err); {
		case err == nil:
			joined := time.Now()
			if err := m.serve(ctx); err != nil {
				w.log.Warn("lost the queue; tasks without an outcome will be repeated", "error", err)
				if ended, ok := errors.AsType[*amqp.LinkError](err); ok && ended.RemoteErr == nil {
					w.wary.Store(true)
				}
			}
			// A membership that ends at once, again and again, must not spin.
			if lastProblem = ""; time.Since(joined) > longestPause {
				pause = firstPause
			}
		case refusal != nil:
			return refusal
		case ctx.Err() == nil && err.Error() != lastProblem:
			lastProblem = err.Error()
			w.log.Warn("cannot join the queue yet; still trying", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause/2 + rand.N(pause/2)):
			pause = min(2*pause, longestPause)
		}
	}
	return nil
}
