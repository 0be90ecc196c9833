package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A LinkOrigin says how a mesh link came to be. The zero one says nothing.
type LinkOrigin struct {
	Dialled string // the address as it is configured, if this router dialled
	Call    *Call  // if the other router logged in at a listener

	// For any link but a Call's, which knows them.
	Mechanism             Mechanism
	User                  string
	TLSVersion, TLSCipher uint16 // 0 without TLS
}

// SetOrigin should follow [Core.AddMeshLink] at once. It closes a link that a reload has shut out meanwhile.
func (l *MeshLink) SetOrigin(origin LinkOrigin, now time.Time) {
	l.core.begin(now)
	defer l.core.end()
	l.origin = origin
	l.review()
}

// review closes a link whose login a listener would no longer admit.
func (l *MeshLink) review() {
	if cause := l.origin.Call.review(); cause != nil {
		l.link.Expel(cause.Description)
	}
}

func (call *Call) review() *wire.Error {
	if call == nil {
		return nil
	}
	c, role := call.conn, call.conn.listener.Role
	if cause := c.followReload(); cause != nil {
		return cause
	}
	if c.listener.Role != role {
		return wire.Errorf(wire.NotAllowed, "the listener's role has changed")
	}
	return call.admit(call.takeSeat)
}

// connectionInfo describes a link that is up.
func (l *MeshLink) connectionInfo() ConnectionInfo {
	o := &l.origin
	info := ConnectionInfo{
		Dialled: o.Dialled != "", Remote: l.link.Remote(), Mechanism: o.Mechanism, User: o.User,
		TLS: o.TLSVersion != 0, TLSVersion: o.TLSVersion, TLSCipher: o.TLSCipher,
	}
	if o.Call != nil {
		info = o.Call.conn.info()
	} else if info.Dialled {
		info.Remote = o.Dialled
	}
	info.ID, info.Kind, info.Container, info.Tenant = l.id, OfInteriors, l.info.ID, ""
	info.Uptime, info.Standby = l.core.now()-l.since, l.link.StandsBy()
	if l.info.Edge || l.core.IsEdge() {
		info.Kind = OfEdge
	}
	return info
}
