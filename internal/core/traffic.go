package core

// Traffic counts what has crossed the router's links since it started, the requests to its management included.
type Traffic struct {
	In, Out                     uint64 // from and to clients and containers
	ContainersIn, ContainersOut uint64 // of those
	Presettled                  uint64 // of In
	Transit                     uint64 // deliveries that it has sent to other routers
	RoutedIn                    uint64 // deliveries that other routers have sent it on routed links
	Redirected                  uint64 // messages that went to a fallback

	// The outcomes that no [RuleMetrics] has: those on routed links, and those that other routers' senders are given.
	OtherOutcomes Counts
}

// Traffic returns the totals.
func (c *Core) Traffic() Traffic {
	t := c.traffic
	t.Redirected = c.redirected
	return t
}

// countIn counts n messages that have arrived on the link.
func (l *clientLink) countIn(n int, presettled bool) {
	t := &l.conn.core.traffic
	if t.In += uint64(n); presettled {
		t.Presettled += uint64(n)
	}
	l.countDeliveries(uint64(n), presettled, &t.ContainersIn)
}

// countOut counts n deliveries that are sent on the link.
func (l *clientLink) countOut(n int, presettled bool) {
	t := &l.conn.core.traffic
	t.Out += uint64(n)
	l.countDeliveries(uint64(n), presettled, &t.ContainersOut)
}

func (l *clientLink) countDeliveries(n uint64, presettled bool, ofContainers *uint64) {
	c := l.conn
	c.hasDelivered, c.lastDelivery = true, c.core.now()
	if presettled {
		l.presettled += n
	}
	if c.listener.Role == RoleContainer {
		*ofContainers += n
	}
}

// countTransit counts n deliveries that are bound for another router.
func (a *address) countTransit(n int) {
	a.remote.transit += uint64(n)
	a.core.traffic.Transit += uint64(n)
}

// countCrossing counts a delivery of a routed link whose other half is on another router.
func (l *routedLink) countCrossing() {
	switch t := &l.conn.core.traffic; {
	case l.end.peer == nil:
	case l.sends:
		t.Transit++
	default:
		t.RoutedIn++
	}
}

// countOutcome counts for the router only once, though both halves may be on it.
func (l *routedLink) countOutcome(v verdict) {
	l.counts.add(v, false)
	if l.sends || l.end.peer != nil {
		l.conn.core.traffic.OtherOutcomes.add(v, false)
	}
}
