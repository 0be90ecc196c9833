package meshdial

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-router/signalbox/internal/admission"
	_ "github.com/signalbox-router/signalbox/internal/onecpu"
)

// A world is a network of dialers in synthetic time. A router's address is its id and ":1".
type world struct {
	t *testing.T

	mu      sync.Mutex
	routers map[string]*node
	names   map[string][]string
	links   []*testLink
	// fault, if it returns a function, takes the place of an attempt's handshake.
	fault func(from, address string) func(context.Context) error
}

type node struct {
	*Dialer
	world    *world
	id       string
	attempts []time.Time
	pending  int
	log      strings.Builder
}

type testLink struct {
	from, to string
	cost     int
	down     chan struct{}
}

const handshakeTime = 2 * time.Millisecond

func newWorld(t *testing.T) *world {
	w := &world{t: t, routers: map[string]*node{}, names: map[string][]string{}}
	t.Cleanup(func() {
		w.setFault(func(string, string) func(context.Context) error { return failWith(errDown) })
		time.Sleep(2 * handshakeTime)
		for _, n := range w.routers {
			n.Close()
		}
	})
	return w
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) setFault(fault func(from, address string) func(context.Context) error) {
	w.locked(func() { w.fault = fault })
}

func (w *world) failAll(fault func(context.Context) error) {
	w.setFault(func(string, string) func(context.Context) error { return fault })
}

var errDown = errors.New("connection refused")

func failWith(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

func hang(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, admission.Timeout)
	defer cancel()
	<-ctx.Done()
	return ctx.Err()
}

func (w *world) start(id string, config Config) *node {
	n := &node{world: w, id: id}
	config.ID, config.Connect, config.Logger = id, n.connect, slog.New(slog.NewTextHandler(n, nil))
	config.Resolve = func(_ context.Context, host string) (found []string, err error) {
		if w.locked(func() { found = w.names[host] }); found == nil {
			return nil, errors.New("no such host")
		}
		return found, nil
	}
	w.locked(func() { n.Dialer, w.routers[id] = New(config), n })
	n.Start()
	return n
}

func (n *node) Write(p []byte) (int, error) {
	n.world.locked(func() { n.log.Write(p) })
	return len(p), nil
}

func (n *node) logged() (lines []string) {
	n.world.locked(func() { lines = slices.Collect(strings.Lines(n.log.String())) })
	return lines
}

func (n *node) started() (times []time.Time) {
	n.world.locked(func() { times = slices.Clone(n.attempts) })
	return times
}

func (n *node) connect(ctx context.Context, a Attempt) (Link, error) {
	w := n.world
	var fault func(context.Context) error
	var peer *node
	w.locked(func() {
		n.attempts, peer = append(n.attempts, time.Now()), w.routers[hostOf(a.Address)]
		n.pending++
		if w.fault != nil {
			fault = w.fault(n.id, a.Address)
		}
	})
	defer w.locked(func() { n.pending-- })
	if fault != nil {
		if err := fault(ctx); err != nil {
			return Link{}, err
		}
	}
	time.Sleep(handshakeTime)
	switch {
	case peer == nil:
		return Link{}, errDown
	case peer == n:
		return Link{}, ErrSelf
	case !a.Claim(peer.id):
		return Link{}, &admission.RefusalError{Kind: admission.Redundant}
	}
	l := &testLink{n.id, peer.id, a.Cost, make(chan struct{})}
	w.locked(func() { w.links = append(w.links, l) })
	link := Link{Down: l.down, Close: func() { w.cut(func(other *testLink) bool { return other == l }) }}
	peer.Accepted(n.id, link)
	return link, nil
}

func (w *world) cut(which func(*testLink) bool) {
	w.locked(func() {
		w.links = slices.DeleteFunc(w.links, func(l *testLink) bool {
			if which(l) {
				close(l.down)
				return true
			}
			return false
		})
	})
}

func (w *world) cutAll() { w.cut(func(*testLink) bool { return true }) }

// linked returns each link as "dialler>listener".
func (w *world) linked() (links []string) {
	w.locked(func() {
		for _, l := range w.links {
			links = append(links, l.from+">"+l.to)
		}
	})
	slices.Sort(links)
	return links
}

func members(ids ...string) (roster []Member) {
	for _, id := range ids {
		roster = append(roster, Member{ID: id, Address: id + ":1"})
	}
	return roster
}

func (w *world) tell(roster []Member) {
	for _, m := range roster {
		w.routers[m.ID].SetMembers(roster)
	}
}

func gaps(times []time.Time) (between []time.Duration) {
	for i := 1; i < len(times); i++ {
		between = append(between, times[i].Sub(times[i-1]))
	}
	return between
}
