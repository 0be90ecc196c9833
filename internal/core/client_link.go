package core

// clientLink is what the core keeps of any link that a client attached.
type clientLink struct {
	id      int64
	conn    *Conn
	address *address // nil for an anonymous sender
	listed  bool     // in the mesh's directory
	isAuto  bool     // the router attached it, so no rights of its peer govern it

	presettled uint64 // messages that have crossed it so
}

// A listedLink is a link on any router.
type listedLink interface {
	info() LinkInfo
}

// An attachedLink is a *sender, a *localConsumer, a *member or a *tap.
type attachedLink interface {
	listedLink
	isOfClient() bool
	// review follows a reload, or the start of a drain.
	review()
}

func (c *Conn) newLink(a *address) clientLink {
	if a != nil {
		a.hold()
	}
	return clientLink{id: c.core.newID(), conn: c, address: a}
}

// forget undoes newLink, and the link's listing.
func (l *clientLink) forget() {
	l.conn.core.links.Remove(l.id)
	l.withdraw()
	if a := l.address; a != nil {
		if a.dynamic != nil && a.dynamic.creator == l.id {
			a.delete()
		}
		a.release()
	}
}
