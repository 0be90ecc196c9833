package agent

// connectionRouteTypes returns the type of the link routes that live on a connection.
func (a *agent) connectionRouteTypes() []*entityType { return nil }
