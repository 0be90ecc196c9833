package core

// Traffic counts what has crossed the router's links since it started, the requests to its management included.
type Traffic struct {
	In, Out                     uint64 // from and to clients and containers
	ContainersIn, ContainersOut uint64 // of those
	Presettled                  uint64 // of In
	Transit                     uint64 // deliveries that it has sent to other routers
	Redirected                  uint64 // messages that went to a fallback
}

// Traffic returns the totals.
func (c *Core) Traffic() Traffic {
	t := c.traffic
	t.Redirected = c.redirected
	return t
}

// countIn counts a message that has arrived on the link.
func (l *clientLink) countIn(presettled bool) {
	t := &l.conn.core.traffic
	if t.In++; presettled {
		t.Presettled++
	}
	l.countDelivery(presettled, &t.ContainersIn)
}

// countOut counts a delivery that is sent on the link.
func (l *clientLink) countOut(presettled bool) {
	t := &l.conn.core.traffic
	t.Out++
	l.countDelivery(presettled, &t.ContainersOut)
}

func (l *clientLink) countDelivery(presettled bool, ofContainers *uint64) {
	c := l.conn
	c.hasDelivered, c.lastDelivery = true, c.core.now()
	if presettled {
		l.presettled++
	}
	if c.listener.Role == RoleContainer {
		*ofContainers++
	}
}

// countTransit counts a delivery that is bound for another router.
func (a *address) countTransit() {
	a.remote.transit++
	a.core.traffic.Transit++
}
