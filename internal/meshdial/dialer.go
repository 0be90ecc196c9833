// Package meshdial decides which routers a router dials, and when. It keeps links
// to the configured addresses, and to some or all members of the roster.
//
//	entry.go    the configured addresses, which may change
//	target.go   one address: backoff, and attempts that overlap
//	join.go     a name in join becomes a target for each of its addresses
//	roster.go   members become targets
//	choose.go   which members those are
//	throttle.go how many at a time, if the machine is starved
package meshdial

import (
	"context"
	"log/slog"
	"net"
	"sync"
)

// Config is what a [Dialer] needs.
type Config struct {
	ID    string // this router's
	Join  []string
	Links []Fixed

	// Automatic says that the dialer will be given a roster. A link without a cost or a login is
	// then one that the roster might ask for, and stays when its entry is removed.
	Automatic bool

	// Connect makes one attempt, handshake included, and gives up once ctx is
	// done. The link that it returns outlives ctx.
	Connect func(ctx context.Context, attempt Attempt) (Link, error)
	Resolve func(ctx context.Context, host string) (addresses []string, err error)
	Logger  *slog.Logger
}

// A Fixed link is one that the configuration asks for.
type Fixed struct {
	Address string
	Cost    int // 0: by the zones

	// Login, unless it is empty, stands for the credentials with which Connect logs in at a listener.
	Login string
}

// isOwn reports whether the link has terms of its own, so that no other to the same router will do.
func (f Fixed) isOwn() bool { return f.Cost > 0 || f.Login != "" }

// An Attempt is one try at an address.
type Attempt struct {
	Address string
	Host    string // the name that Address was found under, else its own host
	Cost    int
	Login   string // that of a [Fixed] link

	// Claim must be called with the peer's id as the handshake's last step. If
	// it reports false, the link is not needed and must be declined.
	Claim func(id string) bool
}

// At returns the attempt as it would be at another address.
func (a Attempt) At(address string) Attempt {
	a.Address, a.Host = address, hostOf(address)
	return a
}

// A Link is a connection to another router, after the handshake.
type Link struct {
	Down  <-chan struct{} // closed once the link is of no more use
	Close func()
}

// A Dialer keeps one router's outgoing links. Its methods are safe for concurrent use.
type Dialer struct {
	config  Config
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	members chan []Member // holds the latest roster, until it is taken

	throttle throttle

	configuring sync.Mutex
	entries     map[entryKey]*entry

	mu      sync.Mutex     // also guards the fields of targets that say so
	links   map[string]int // by the peer's id, whichever end dialled
	known   acquaintance
	changed chan struct{} // closed and replaced whenever links changes
}

// New returns a dialer that has not started.
func New(config Config) *Dialer {
	d := &Dialer{
		config: config, members: make(chan []Member, 1), entries: map[entryKey]*entry{},
		links: map[string]int{}, changed: make(chan struct{}),
	}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

// Start starts dialling.
func (d *Dialer) Start() {
	d.Reconfigure(d.config.Join, d.config.Links)
	d.running.Go(d.followRoster)
}

// Close stops dialling, and leaves the links as they are. No call of
// [Dialer.Accepted] may overlap it or follow it.
func (d *Dialer) Close() {
	d.cancel()
	d.running.Wait()
}

// Accepted notes a link that the other end dialled, so that this end does not.
func (d *Dialer) Accepted(id string, link Link) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count(id, +1)
	d.running.Go(func() {
		d.outlast(link, nil)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.count(id, -1)
	})
}

// outlast waits until the link is down or the dialer is closed. It closes a link that is dismissed.
func (d *Dialer) outlast(link Link, dismissed <-chan struct{}) {
	select {
	case <-dismissed:
		link.Close()
		d.outlast(link, nil)
	case <-link.Down:
	case <-d.ctx.Done():
	}
}

// count adds to the number of links to a router. The dialer must be locked.
func (d *Dialer) count(id string, n int) {
	if d.links[id] += n; d.links[id] == 0 {
		delete(d.links, id)
	}
	close(d.changed)
	d.changed = make(chan struct{})
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}
