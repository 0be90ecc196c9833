package core

// info describes an open connection.
func (c *Conn) info() ConnectionInfo {
	info := ConnectionInfo{
		ID: c.id, Remote: c.arrival.Remote, Container: c.container, Links: c.endpoint.Links(), Uptime: c.core.now() - c.acceptedAt,
		Listener: c.listener.Name, User: c.requester.User, Mechanism: c.mechanism, TLS: c.arrival.TLS, WebSocket: c.arrival.WebSocket,
		Tenant: c.tenant,
	}
	if c.listener.Role == RoleContainer {
		info.Kind = OfContainer
	}
	return info
}
