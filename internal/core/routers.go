package core

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/overlay"
)

// This file is what the core's owner needs to keep the roster, and to show the mesh.

// A Datagram is a payload that another router sent with [Core.SendDatagram].
type Datagram struct {
	From    string
	Payload []byte
}

// SendDatagram sends a copy of at most 64 KiB to the router with the given id. It may be lost.
func (c *Core) SendDatagram(to string, payload []byte, now time.Time) {
	c.begin(now)
	defer c.end()
	c.mesh.overlay.SendDatagram(to, payload)
}

// TakeDatagrams returns those that have arrived since the last call.
func (c *Core) TakeDatagrams() []Datagram {
	if c.mesh == nil {
		return nil
	}
	datagrams := c.mesh.datagrams
	c.mesh.datagrams = nil
	return datagrams
}

// MeshDigest returns the versions of the routing state, for another router's [Core.RepairMesh].
func (c *Core) MeshDigest() []byte { return c.mesh.overlay.Digest() }

// RepairMesh fetches whatever another router's digest shows this one to lack.
func (c *Core) RepairMesh(digest []byte, now time.Time) {
	c.begin(now)
	defer c.end()
	c.mesh.overlay.Repair(digest)
}

// MeshChanges returns a number that grows when a link comes or goes, or a route changes.
func (c *Core) MeshChanges() uint64 {
	if c.mesh == nil {
		return 0
	}
	return c.mesh.overlay.Changes()
}

// A Member is a router in the roster.
type Member struct {
	ID, Zone, RuleDigest string
}

// SetRoster says who is in the roster, this router included.
func (c *Core) SetRoster(members []Member, now time.Time) {
	c.begin(now)
	defer c.end()
	m, former := c.mesh, c.mesh.roster
	m.roster = make(map[string]Member, len(members))
	ids := make([]string, len(members))
	for i, member := range members {
		m.roster[member.ID], ids[i] = member, member.ID
	}
	for _, member := range members {
		if m.rulesDiffer(member.ID) && former[member.ID].RuleDigest != member.RuleDigest {
			c.journal.log(slog.LevelWarn, "another router's address rules differ from this one's: give all routers the same [[address]] tables",
				slog.String("peer", member.ID))
		}
	}
	m.overlay.SetRoster(ids)
}

func (m *meshState) rulesDiffer(id string) bool {
	ours, weAreListed := m.roster[m.core.settings.ID]
	theirs, listed := m.roster[id]
	return weAreListed && listed && theirs.RuleDigest != ours.RuleDigest
}

// RouteInfo describes a router of the mesh, as this one sees it.
type RouteInfo struct {
	ID         string
	Boot       uint64
	Self, Edge bool
	Reachable  bool
	Draining   bool
	Neighbor   bool   // a link to it is up
	Cost       int    // if it is reachable
	NextHop    string // if it is reachable, and not this router

	InRoster    bool
	Zone        string // if it is in the roster
	RulesDiffer bool
}

// Routers lists this router and all others that it knows of, by id. Of several
// runs with one id it lists the one in reach, or else the last to be heard of.
func (c *Core) Routers() []RouteInfo {
	self := RouteInfo{ID: c.settings.ID, Self: true, Reachable: true, Draining: c.IsDraining()}
	m := c.mesh
	if m == nil {
		return []RouteInfo{self}
	}
	self.Boot, self.Edge = c.settings.Mesh.Boot, c.settings.Mesh.Edge
	routers, index := []RouteInfo{self}, map[string]int{self.ID: 0}
	for p := range m.overlay.Peers() {
		if i, listed := index[p.ID()]; !listed {
			index[p.ID()], routers = len(routers), append(routers, describePeer(p))
		} else if !routers[i].Reachable {
			routers[i] = describePeer(p)
		}
	}
	for i := range routers {
		r := &routers[i]
		member, inRoster := m.roster[r.ID]
		r.InRoster, r.Zone, r.RulesDiffer = inRoster, member.Zone, m.rulesDiffer(r.ID)
	}
	slices.SortFunc(routers, func(a, b RouteInfo) int { return cmp.Compare(a.ID, b.ID) })
	return routers
}

func describePeer(p *overlay.Peer) RouteInfo {
	info := RouteInfo{ID: p.ID(), Boot: uint64(p.Node()), Edge: p.IsEdge(), Neighbor: p.IsNeighbor()}
	if hop, ok := p.NextHop(); ok {
		info.Reachable, info.Cost, info.NextHop, info.Draining = true, p.Cost(), hop.ID, p.IsDraining()
	}
	return info
}
