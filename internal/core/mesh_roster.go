package core

import (
	"log/slog"
	"time"
)

// This file is what the core's owner needs to keep the roster.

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
