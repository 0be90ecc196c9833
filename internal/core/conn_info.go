package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A sighting is what the core keeps of a connection only to show it.
type sighting struct {
	properties                string // of the peer's open, encoded
	lastDelivery              time.Duration
	hasDelivered, skippedSASL bool
}

// maxShownProperties bounds the bytes of a sighting. Clients name their product and platform in a few hundred.
const maxShownProperties = 2048

func (s *sighting) keepProperties(properties wire.Value) {
	if len(properties) <= maxShownProperties && !properties.IsNull() && wire.Validate(properties) == nil {
		s.properties = string(properties)
	}
}

// info describes an open connection.
func (c *Conn) info() ConnectionInfo {
	info := ConnectionInfo{
		ID: c.id, Remote: c.arrival.Remote, Container: c.container, Links: c.endpoint.Links(), Uptime: c.core.now() - c.acceptedAt,
		Listener: c.listener.Name, User: c.requester.User, Mechanism: c.mechanism, TLS: c.arrival.TLS, WebSocket: c.arrival.WebSocket,
		Tenant: c.tenant, Dialled: c.isOutgoing(), Properties: c.properties, SkippedSASL: c.skippedSASL,
		TLSVersion: c.arrival.TLSVersion, TLSCipher: c.arrival.Cipher,
		HasDelivered: c.hasDelivered, SinceDelivery: c.core.now() - c.lastDelivery,
	}
	if c.isOutgoing() && c.arrival.Prelude.User != "" {
		info.User = c.arrival.Prelude.User
	}
	if c.listener.Role == RoleContainer {
		info.Kind = OfContainer
	}
	return info
}
