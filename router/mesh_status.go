package router

// MeshLinks returns the status of each of [MeshConfig.Links], in the order of the
// configuration. A link's Container is the id of the router at its other end.
func (r *Router) MeshLinks() []ConnectorStatus {
	if r.mesh == nil {
		return nil
	}
	terms, dialer := r.mesh.terms.Load(), r.mesh.started.Load()
	statuses := make([]ConnectorStatus, len(terms.links))
	for i, link := range terms.links {
		status := &statuses[i]
		*status = ConnectorStatus{Name: terms.names[i], To: link.Address, Servers: []string{link.Address}, Server: link.Address}
		if dialer != nil {
			found := dialer.Status(link)
			status.Connected, status.Container, status.Err = found.Peer != "", found.Peer, found.Failure
		}
		if login := terms.logins[link.Login]; login != nil {
			status.Servers, status.Server = login.rota.status()
		}
	}
	return statuses
}
