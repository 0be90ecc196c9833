package password

import (
	"context"
	"errors"
	"net/netip"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/source"
)

var (
	// ErrWrong is the result for a wrong password, and for a user who has none.
	ErrWrong = errors.New("wrong user name or password")

	// ErrBusy is wrapped by the error of a check that a limit has refused.
	ErrBusy = errors.New("too many password checks are waiting")
)

// restFactor is how many times as long as a failed check took its slot stays
// empty. Guessing thus gets a fifth of a quarter of the cores, or of one.
const restFactor = 4

// maxRest is for a check that only seemed long, as the process stood still.
const maxRest = 2 * time.Second

// A Checker checks one router's passwords, a few at a time. It starts no
// goroutine, and is safe for concurrent use.
type Checker struct {
	matches   func(hash string, password []byte) bool
	decoyCost atomic.Int32 // that of the latest real hash

	mu      sync.Mutex
	free    int // slots; while there are any, no check waits for its turn
	waiting lines
	memory  memory
}

// NewChecker returns a Checker that uses a quarter of the cores, or one.
func NewChecker() *Checker { return newChecker(max(runtime.GOMAXPROCS(0)/4, 1), matches) }

func newChecker(slots int, matches func(hash string, password []byte) bool) *Checker {
	c := &Checker{matches: matches, free: slots, memory: newMemory()}
	c.decoyCost.Store(int32(bcrypt.DefaultCost))
	return c
}

// Check returns nil if the password matches the hash. Otherwise it returns
// [ErrWrong], an error that wraps [ErrBusy] and names the limit, or the cause of
// ctx's end. Anything but a real hash matches nothing, and takes as long: see [NoUser].
//
// A password that has matched before is accepted at once. Other checks wait for
// the turn of their source, and identical ones share a result.
func (c *Checker) Check(ctx context.Context, from netip.Addr, hash string, password []byte) error {
	k, err := c.join(c.memory.claim(source.Group(from), hash, password))
	if k == nil {
		return err
	}
	select {
	case <-k.turn:
		c.run(k, hash, password)
	case <-k.done:
	case <-ctx.Done():
		c.abandon(k)
		return context.Cause(ctx)
	}
	return k.result
}

// join returns the check to wait for, or else the result.
func (c *Checker) join(cl claim) (*check, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.memory.vouchesFor(cl) {
		return nil, nil
	}
	k, err := c.waiting.join(cl)
	c.giveTurns()
	return k, err
}

func (c *Checker) giveTurns() {
	for c.free > 0 && c.waiting.giveTurn() {
		c.free--
	}
}

func (c *Checker) abandon(k *check) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.callers--; k.callers > 0 || k.isDone() {
		return
	}
	c.waiting.finish(k, context.Canceled)
	if k.hasSlot {
		c.release()
	}
}

func (c *Checker) release() {
	c.free++
	c.giveTurns()
}

func (c *Checker) run(k *check, hash string, password []byte) {
	began := time.Now()
	right := c.compare(hash, password)
	rest := min(restFactor*time.Since(began), maxRest)

	c.mu.Lock()
	defer c.mu.Unlock()
	if right {
		for _, same := range c.waiting.sharing(k) {
			c.memory.remember(same.claim)
			c.waiting.finish(same, nil)
		}
		c.release()
		return
	}
	c.waiting.finish(k, ErrWrong)
	time.AfterFunc(rest, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.release()
	})
}

func (c *Checker) compare(hash string, password []byte) bool {
	cost, err := costOf(hash)
	if err != nil {
		c.matches(decoy(int(c.decoyCost.Load())), password)
		return false
	}
	c.decoyCost.Store(int32(cost))
	// bcrypt itself would accept some unusable passwords in place of the right one.
	return c.matches(hash, password) && checkUsable(password) == nil
}
