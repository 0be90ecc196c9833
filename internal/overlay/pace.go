package overlay

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
)

const (
	// rerouteInterval gathers a burst of changes into one advert and one computation of routes.
	rerouteInterval = 5 * time.Millisecond

	// While changes keep coming, the interval grows with the mesh. It stays short
	// enough for the three steps of an edge's failover to fit within [LeaveAfter].
	intervalPerPeer, maxRerouteInterval = 2 * time.Millisecond, LeaveAfter / 4

	// rerouteBurst is enough for one router to come or go.
	rerouteBurst = 4
)

// A pace spaces out reroutes. Each may flood an advert over every link of the mesh, and so have every
// router reroute. Unpaced, that can starve a busy machine until links time out, which causes more of it.
type pace struct {
	last, next time.Duration
	restedAt   time.Duration // when a whole burst is allowed again
}

// spend counts a reroute.
func (p *pace) spend(now time.Duration, peers int) {
	interval := min(time.Duration(peers)*intervalPerPeer, maxRerouteInterval)
	p.last, p.restedAt = now, max(p.restedAt, now)+interval
	p.next = max(now+rerouteInterval, p.restedAt-(rerouteBurst-1)*interval)
}

// In a large mesh, a new link to a router that is in reach anyway waits a
// little before it is used, so that it shares an advert with others.
const largeMesh, maxShortcutDelay = 32, LeaveAfter / 2

// deferShortcut reports whether a new link is to wait.
func (o *Overlay) deferShortcut(l *Link) bool {
	p := o.peers[l.node()]
	if o.reachable < largeMesh || o.settings.Edge || l.neighbor.Edge || p == nil || !p.reachable || p.via.down {
		return false
	}
	l.isShortcut = true
	o.shortcutsDueAt = min(o.shortcutsDueAt, o.host.Now()+min(time.Duration(o.reachable)*intervalPerPeer, maxShortcutDelay))
	o.host.WakeBy(o.shortcutsDueAt)
	return true
}

func (o *Overlay) useShortcuts() {
	for _, l := range o.links {
		l.isShortcut = false
	}
	o.shortcutsDueAt, o.linksChanged = endpoint.Never, true
}
