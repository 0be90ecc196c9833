package meshdial

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/admission"
)

const (
	// steadyAfter is how long a link must last for the backoff to start afresh,
	// so that one which is closed as soon as it opens is not redialled in a spin.
	steadyAfter = 2 * time.Second

	// complainAfter keeps routers that start at about the same time out of the log.
	complainAfter = 3 * time.Second
)

// ErrSelf is what Connect returns for an address that can only ever be this
// router's own. That address is not dialled again.
var ErrSelf = errors.New("the address is this router's own")

// A target is an address to keep a link to.
type target struct {
	Fixed
	host         string
	member       string        // the id that is expected there, if any
	delay        time.Duration // leaves the other end time to dial first
	longestPause time.Duration
	isScout      bool        // it wants no link, only to know who is there
	excused      func() bool // if set and true, being unreachable is not worth a line in the log
	stop         context.CancelFunc
	dismissed    <-chan struct{} // if set, closing it closes the link

	// Guarded by the dialer's lock.
	peer     string    // the id that last answered
	answered time.Time // when it did
	claimed  bool      // one of its attempts has become a link, or is about to
	link     Link      // that link, once it is up
	failure  error     // of the last attempt, unless a router has answered since
}

func (d *Dialer) start(ctx context.Context, t *target) *target {
	ctx, stop := context.WithCancel(ctx)
	t.stop = stop
	d.running.Go(func() {
		defer stop()
		(&campaign{dialer: d, target: t, failures: make(chan error)}).run(ctx)
	})
	return t
}

// isServed reports whether dialling t is needless. The dialer must be locked.
func (d *Dialer) isServed(t *target) bool { return d.isLinked(t) || t.hasScouted() }

func (t *target) hasScouted() bool { return t.isScout && t.peer != "" }

// isLinked reports whether a link exists that will do for t. The dialer must be locked.
func (d *Dialer) isLinked(t *target) bool {
	return t.claimed || !t.isOwn() && (d.links[t.peer] > 0 || d.links[t.member] > 0)
}

func (d *Dialer) served(t *target) (served bool, changed <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.isServed(t), d.changed
}

// A campaign is the goroutine that dials a target whenever it has no link.
type campaign struct {
	dialer   *Dialer
	target   *target
	failures chan error

	backoff    backoff
	lastStart  time.Time
	eagerUntil time.Time
	complaint  string // the last one logged, so that a redial does not repeat it
}

func (c *campaign) run(ctx context.Context) {
	for {
		linkedAt := time.Now()
		if !c.awaitNeed(ctx) {
			return
		}
		wait := c.target.delay
		if time.Since(linkedAt) >= steadyAfter {
			c.backoff, c.complaint, c.eagerUntil = backoff{}, "", time.Now().Add(eagerFor)
		} else if !c.lastStart.IsZero() {
			wait = max(wait, c.pause(firstPause, c.target.longestPause))
		}
		if !c.dial(ctx, wait) {
			return
		}
	}
}

// awaitNeed waits until the target has no link. It reports false if ctx is done first.
func (c *campaign) awaitNeed(ctx context.Context) bool {
	for ctx.Err() == nil {
		served, changed := c.dialer.served(c.target)
		if !served {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// pause backs off, and returns what is left of the new pause since the last attempt started.
func (c *campaign) pause(first, longest time.Duration) time.Duration {
	return time.Until(c.lastStart.Add(c.backoff.next(first, longest)))
}

// dial makes attempts until the target has a link, and reports false if it should never be dialled again.
//
// An attempt that hangs is not waited for, since its packets may have gone into
// a hole that has closed since. Nor is it ended, since the way may just be long.
func (c *campaign) dial(ctx context.Context, wait time.Duration) bool {
	ctx, cancelAttempts := context.WithCancel(ctx)
	defer cancelAttempts()
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for began, isFirst := time.Now().Add(wait), true; ; {
		served, changed := c.dialer.served(c.target)
		if served {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		case due := <-timer.C:
			if leave, ok := c.takeTurn(due, isFirst); ok {
				c.lastStart, isFirst = time.Now(), false
				c.dialer.running.Go(func() { c.attempt(ctx, leave) })
			}
			timer.Reset(jitter(longestPause))
		case err := <-c.failures:
			if errors.Is(err, ErrSelf) {
				c.dialer.config.Logger.Debug("not dialling this router's own address", "address", c.target.Address)
				return false
			}
			timer.Reset(c.failed(err, time.Since(began)))
		}
	}
}

// takeTurn is [throttle.enter], but lets an attempt at a configured address begin at any time.
func (c *campaign) takeTurn(due time.Time, isFirst bool) (leave func(), ok bool) {
	if c.target.member == "" {
		return func() {}, true
	}
	return c.dialer.throttle.enter(due, isFirst)
}

// failed logs a failure if it is news, and returns how long to wait.
func (c *campaign) failed(err error, failingFor time.Duration) time.Duration {
	t := c.target
	c.dialer.mu.Lock()
	t.failure = err
	c.dialer.mu.Unlock()
	c.dialer.config.Logger.Debug("mesh dial failed", "address", t.Address, "cause", err)
	refusal, refused := errors.AsType[*admission.RefusalError](err)
	switch {
	case !refused:
		// The error's text has port numbers that differ each time.
		if failingFor >= complainAfter && (t.excused == nil || !t.excused()) {
			c.complain("unreachable", "cannot reach a router; still trying. Check that it runs, and listens at this address", err)
		}
	case refusal.Kind == admission.Self: // by way of a load balancer, which may pick another router next time
		return c.pause(firstRefusedPause, longestRefusedPause)
	case refusal.IsFault():
		c.complain(err.Error(), "mesh link refused", err)
		if refusal.Kind != admission.Conflict { // which ends by itself once an old link times out
			return c.pause(firstRefusedPause, longestRefusedPause)
		}
	}
	if time.Now().Before(c.eagerUntil) {
		return c.pause(firstPause, eagerPause)
	}
	return c.pause(firstPause, t.longestPause)
}

func (c *campaign) complain(about, message string, cause error) {
	if about != c.complaint {
		c.complaint = about
		c.dialer.config.Logger.Warn(message, "address", c.target.Address, "cause", cause)
	}
}

// attempt dials once. If that makes a link, it lasts as long as the link.
func (c *campaign) attempt(wanted context.Context, leave func()) {
	d, t := c.dialer, c.target
	ctx, cancel := context.WithCancel(d.ctx)
	defer cancel()
	// A claim ends the other attempts, and must not end this one.
	detach := sync.OnceValue(context.AfterFunc(wanted, cancel))
	defer detach()

	var claimed string
	link, err := d.config.Connect(ctx, Attempt{t.Address, t.host, t.Cost, t.Login, func(id string) bool {
		if !detach() || !d.claim(wanted, t, id) {
			return false
		}
		claimed = id
		return true
	}})
	if leave(); err == nil {
		d.mu.Lock()
		t.link = link
		d.mu.Unlock()
		d.outlast(link, t.dismissed)
	}
	if claimed != "" {
		d.release(t, claimed)
	}
	if err != nil {
		select {
		case c.failures <- err:
		case <-wanted.Done():
		}
	}
}

// claim lets the first of all attempts that reach a router become the link to it.
func (d *Dialer) claim(wanted context.Context, t *target, id string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if t.peer, t.answered, t.failure = id, time.Now(), nil; d.isServed(t) || wanted.Err() != nil {
		return false
	}
	t.claimed = true
	d.count(id, +1)
	return true
}

func (d *Dialer) release(t *target, id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	t.claimed, t.link = false, Link{}
	d.count(id, -1)
}
