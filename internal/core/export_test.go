package core

// Gauges are the core's own counts that no listing shows. All are 0 in a router that nobody uses.
type Gauges struct{ Conns, OpenConns, ConnectedUsers, UnderWay int }

func (c *Core) Gauges() Gauges {
	return Gauges{c.conns.Len(), c.openConns, len(c.userConns), c.underWay}
}

// LastID rises by one for each connection, link, address and queue that is made.
func (c *Core) LastID() int64 { return c.lastID }
