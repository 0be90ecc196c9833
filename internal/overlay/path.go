package overlay

import "slices"

// Path returns the ids of the interior routers that a packet from the peer passes,
// both ends included, as far as our topology tells. The caller may not change it.
func (p *Peer) Path() []string {
	if p.path == nil {
		p.path = p.findPath()
	}
	return p.path
}

// findPath asks each router in turn for its next hop, since each breaks ties in its own way.
func (p *Peer) findPath() []string {
	o, path := p.overlay, []string{}
	for at := p; at != nil && !slices.Contains(path, at.ID()); {
		if !at.IsEdge() {
			path = append(path, at.ID())
		}
		route, ok := o.topology.Routes(at.node)[o.settings.Node]
		if !ok || route.NextHop == o.settings.Node {
			break
		}
		at = o.peers[route.NextHop]
	}
	if !o.settings.Edge {
		path = append(path, o.settings.ID)
	}
	return path
}
