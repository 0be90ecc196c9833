// Package roster tells each interior router which others belong to the mesh,
// and what they say of themselves. It runs hashicorp/memberlist over the mesh's
// routed datagrams, so it opens no socket and works on any connected graph.
//
// The roster is slow to notice a crash, and may briefly drop a live router
// while a partition heals. Never withdraw a route or close a link because a
// member has gone.
package roster

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	gossipInterval   = 100 * time.Millisecond
	probeInterval    = time.Second
	probeTimeout     = 500 * time.Millisecond
	pushPullInterval = 10 * time.Second // memberlist stretches it past 32 members
	streamTimeout    = 5 * time.Second
	rejoinInterval   = time.Second
	leaveTimeout     = 250 * time.Millisecond // two rounds of gossip

	// reportPause, for each router, lies between two calls of Changed. They cost in proportion to the mesh.
	reportPause = 2 * time.Millisecond

	// A router whose probes fail stretches probeInterval by up to this factor.
	// That also bounds how long an unanswered probe outlives Close.
	maxProbeStretch = 4
)

// Config says who this router is and how the roster reaches the mesh.
//
// The functions are called from the roster's goroutines, concurrently with one
// another, perhaps before New returns, and never after Close returns. They may
// call Deliver and SetRoutes, but not Close.
type Config struct {
	// Self describes this router.
	Self Member

	// Send sends a datagram of under 64 KiB to the router with the given id,
	// and may keep the payload. It must not block for long. It drops what it
	// cannot send, and otherwise should keep the order.
	Send func(to string, payload []byte)

	// State, if not nil, returns what to hand to another router's Merge
	// when the two join or compare their rosters.
	State func() []byte

	// Merge, if not nil, receives another router's State, unless that is empty.
	Merge func(state []byte)

	// Changed, if not nil, receives the whole roster, sorted by id and
	// including Self: once at the start, and then after changes, several of
	// which may share a call. Calls do not overlap, and may keep the slice.
	Changed func(members []Member)

	// Logger, if not nil, receives memberlist's log at debug level.
	Logger *slog.Logger
}

// A Roster is one router's view of the mesh's membership.
// Its methods are safe for concurrent use.
type Roster struct {
	host      *host
	view      *view
	transport *transport
	list      *memberlist.Memberlist

	routesChanged signal
	selfChanged   signal
	closing       chan struct{}
	closeOnce     sync.Once
	loops         sync.WaitGroup
	joins         sync.WaitGroup

	mu     sync.Mutex
	routes []Route // the latest from SetRoutes
}

// New starts a roster whose only member is cfg.Self.
// It learns of others once SetRoutes names a neighbour.
func New(cfg Config) (*Roster, error) {
	if cfg.Send == nil {
		return nil, errors.New("roster: Config.Send is nil")
	}
	if err := cfg.Self.validate(); err != nil {
		return nil, fmt.Errorf("roster: %w", err)
	}
	h := &host{cfg: cfg, view: newView(cfg.Self)}
	r := &Roster{
		host:          h,
		view:          h.view,
		transport:     newTransport(h.send),
		routesChanged: newSignal(),
		selfChanged:   newSignal(),
		closing:       make(chan struct{}),
	}
	list, err := memberlist.Create(r.memberlistConfig())
	if err != nil {
		return nil, fmt.Errorf("roster: starting memberlist: %w", err)
	}
	r.list = list
	r.loops.Go(r.reportChanges)
	r.loops.Go(r.followRoutes)
	r.loops.Go(r.announceChanges)
	return r, nil
}

func (r *Roster) memberlistConfig() *memberlist.Config {
	c := memberlist.DefaultLANConfig()
	c.Name = nodeName(r.host.cfg.Self.ID)
	c.RequireNodeNames = true
	c.Transport = r.transport
	c.Delegate = r.host
	c.Events = r.view
	c.Logger = log.New(r.host, "", 0)
	c.GossipInterval = gossipInterval
	c.ProbeInterval = probeInterval
	c.ProbeTimeout = probeTimeout
	c.AwarenessMaxMultiplier = maxProbeStretch
	c.PushPullInterval = pushPullInterval
	c.TCPTimeout = streamTimeout
	c.EnableCompression = false // it would build an LZW table for every ping
	return c
}

// Deliver hands the roster a datagram that another router's roster sent, and
// takes ownership of payload. It never blocks and calls none of Config's
// functions. It drops what is garbled, or more than it has room for.
//
// The sender is trusted: deliver only what comes from interior routers.
func (r *Roster) Deliver(from string, payload []byte) {
	if d, ok := parseDatagram(payload); ok {
		r.transport.receive(from, d)
	}
}

// SetRoutes gives the routes to the other interior routers, and keeps the slice. Of those
// that it lacks, the roster joins each new neighbour at once, and one other every second.
// SetRoutes never blocks, and calls none of Config's functions.
func (r *Roster) SetRoutes(routes []Route) {
	r.mu.Lock()
	r.routes = routes
	r.mu.Unlock()
	r.routesChanged.raise()
}

func (r *Roster) latestRoutes() []Route {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.routes
}

// SetRuleDigest changes this router's [Member.RuleDigest], unless that would be too
// long. A call of Changed follows, even if the digest is the same.
// SetRuleDigest never blocks, and calls none of Config's functions.
func (r *Roster) SetRuleDigest(digest string) error {
	self := r.view.own()
	self.RuleDigest = digest
	if err := self.validate(); err != nil {
		return fmt.Errorf("roster: %w", err)
	}
	r.view.setOwn(self)
	r.selfChanged.raise()
	return nil
}

// announceChanges has memberlist gossip this router's new metadata.
func (r *Roster) announceChanges() {
	for {
		select {
		case <-r.selfChanged:
		case <-r.closing:
			return
		}
		// memberlist drops an update that its refutation of a rumour overtakes.
		// Only UpdateNode writes this router's Meta, so reading it here is no race.
		for !bytes.Equal(r.list.LocalNode().Meta, r.view.own().metadata()) {
			_ = r.list.UpdateNode(time.Nanosecond) // the gossip goes on, though we do not wait for it
		}
	}
}

// Close tells the other routers that this one is leaving, which takes at most
// a quarter of a second, and stops the roster. Call it while the links are up,
// and without holding a lock that Config's functions take. Later calls do nothing.
//
// memberlist cannot cancel a probe: one that is unanswered keeps a goroutine
// asleep for up to four seconds more.
func (r *Roster) Close() {
	r.closeOnce.Do(func() { // Leave panics after Shutdown
		close(r.closing)
		r.loops.Wait()
		_ = r.list.Leave(leaveTimeout) // whoever misses the news sees a crash instead
		_ = r.list.Shutdown()          // never fails; ends the streams, and so the joins
		r.joins.Wait()
		r.host.detach()
	})
}

// reportChanges calls Changed, which memberlist's events cannot do as they hold its lock.
func (r *Roster) reportChanges() {
	changed := r.host.cfg.Changed
	if changed == nil {
		return
	}
	for {
		select {
		case <-r.view.changed:
		case <-r.closing:
			return
		}
		members := r.view.members()
		pause := reportPause * time.Duration(max(len(members), len(r.latestRoutes())))
		changed(members)
		select {
		case <-time.After(pause):
		case <-r.closing:
			return
		}
	}
}

// A signal wakes one goroutine. Raising it again before that wakes does nothing.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
