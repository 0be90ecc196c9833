package core

// connectionInfo describes a link that is up.
func (l *MeshLink) connectionInfo() ConnectionInfo {
	info := ConnectionInfo{ID: l.id, Kind: OfInteriors, Container: l.info.ID, SkippedSASL: true}
	if l.info.Edge || l.core.IsEdge() {
		info.Kind = OfEdge
	}
	return info
}
