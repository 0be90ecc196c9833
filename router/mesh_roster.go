package router

import (
	"net"
	"net/netip"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/membership"
	"github.com/signalbox-router/signalbox/internal/mesh/roster"
	"github.com/signalbox-router/signalbox/internal/meshdial"
)

// enrol gives an interior router its membership.
func (m *meshNode) enrol(ruleDigest string) {
	m.membership = membership.New(membership.Config{
		Self: roster.Member{ID: m.id, Boot: m.boot, Zone: m.config.Zone, RuleDigest: ruleDigest},
		Do:   m.engine.do, Changed: m.dialMembers, Logger: m.log,
	})
	m.engine.inspect(func(*core.Core) { m.engine.membership = m.membership })
}

// advertised returns the address at which others are to dial this router, given its end of its first link.
func (m *meshNode) advertised(local net.Addr) string {
	if m.listener == nil || m.config.Advertise != "" {
		return m.config.Advertise
	}
	bound := m.listener.Addr().(*net.TCPAddr).AddrPort()
	ip := bound.Addr()
	if reached, ok := local.(*net.TCPAddr); ok && ip.IsUnspecified() {
		ip = reached.AddrPort().Addr()
		m.log.Info("advertising this router's address on its first mesh link; set advertise if some routers cannot reach it",
			"host", ip.Unmap().String())
	}
	return netip.AddrPortFrom(ip.Unmap(), bound.Port()).String()
}

func (m *meshNode) dialMembers(members []meshdial.Member) {
	if !m.followsRoster() {
		return
	}
	loopbackOnly := m.terms.Load().loopbackOnly
	for i, member := range members {
		// What the configuration would refuse to dial, hearsay must not bring in.
		if loopbackOnly && isOffLoopback(member.Address) {
			members[i].Address = ""
		}
	}
	m.dialer.SetMembers(members)
}
