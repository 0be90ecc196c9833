package overlay

import "time"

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
