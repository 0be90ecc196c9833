package router

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/admission"
)

// This file checks a router's [[mesh.link]] tables, and the listeners at which others' log in.

func (m *MeshConfig) resolveLinks(s setting, tables map[string]TLSConfig) []MeshLinkConfig {
	type identity struct{ name, to string }
	var effective []MeshLinkConfig
	taken, names := map[identity]setting{}, uniqueNames{}
	for i, link := range m.Links {
		link, to := link.resolve(s.index(i), tables, m.Insecure), s.index(i).field("to")
		if first, twice := taken[identity{link.Name, link.To}]; twice && link.To != "" {
			to.errorf("there is a link to %s already, %s", link.To, first.place())
		}
		taken[identity{link.Name, link.To}] = to
		names.take(s.index(i).field("name"), link.Name)
		effective = append(effective, link)
	}
	return effective
}

func (l MeshLinkConfig) resolve(s setting, tables map[string]TLSConfig, insecure bool) MeshLinkConfig {
	to := s.field("to")
	if !given(to, l.To) {
		to.errorf(`must be set to the other router's mesh address, such as "b.example:%d"`, defaultMeshPort)
	}
	effective := MeshLinkConfig{Name: l.Name, Cost: count(s.field("cost"), l.Cost, 0, admission.MaxCost)}
	if !l.logsIn() {
		effective.To = dialAddress(to, l.To, defaultMeshPort)
		l.refuseLoginKeys(s)
		return effective
	}
	at := resolveDestination(to, l.To) // as a connector's
	effective.To, effective.IPVersion = at.String(), resolveIPVersion(s.field("ip_version"), l.IPVersion, at)
	effective.Failover = resolveFailover(s.field("failover"), l.Failover)
	effective.LoginConfig = l.LoginConfig.resolve(s, effective.servers(), tables, insecure)
	return effective
}

func (l MeshLinkConfig) refuseLoginKeys(s setting) {
	const problem = "is only for a link that logs in at a listener, which auth, tls or user makes it"
	if len(l.Failover) > 0 {
		s.field("failover").errorf("%s; for mesh ports, add more links or use join", problem)
	}
	if given(s.field("ip_version"), l.IPVersion) {
		s.field("ip_version").errorf("%s", problem)
	}
}

// servers returns the addresses that the link is configured with, the most preferred first.
func (l MeshLinkConfig) servers() []string { return slices.Concat([]string{l.To}, l.Failover) }

// logsIn reports whether the link leads to a listener, rather than to a mesh port.
func (l MeshLinkConfig) logsIn() bool {
	return l.Auth != nil || l.TLS != "" || l.VerifyHostName != nil || l.User != "" || l.Password != "" || l.PasswordFile != ""
}

// checkUnverifiedLinks refuses to trust whoever answers at another machine's address.
func (m *MeshConfig) checkUnverifiedLinks(s setting) {
	for i, link := range m.Links {
		tls, servers := s.field("link").index(i).field("tls"), link.servers()
		if far := slices.IndexFunc(servers, isOffLoopback); far >= 0 && link.logsIn() && !given(tls, link.TLS) && !m.Insecure {
			tls.errorf("must be set, since whoever answers at %s would be a fully trusted router; "+
				"on a network that you trust, write insecure = true in [mesh]", servers[far])
		}
	}
}

// checkRouterListeners checks the listeners whose role is mesh or edge. c is effective.
func (c Config) checkRouterListeners(root setting) {
	for i, l := range c.Listeners {
		s := root.field("listener").index(i)
		switch role := s.field("role"); {
		case l.Role != PeerMesh && l.Role != PeerEdge, root.field("mesh").failed():
		case c.Mesh == nil:
			role.errorf("%q admits other routers, so this one needs a [mesh] table", l.Role)
		case c.Mesh.Role == RoleEdge:
			role.errorf("%q admits other routers, but an edge only dials out", l.Role)
		case l.MultiTenant:
			s.field("multi_tenant").errorf("does not go with the role %q: a router cannot be kept to one tenant's addresses", l.Role)
		case l.admitsAnybody() && isOffLoopback(l.Listen) && !c.Mesh.Insecure:
			s.field("auth").errorf(`must not hold "anonymous", since whoever can reach %s could then link as a router; `+
				"on a network that you trust, write insecure = true in [mesh]", l.Listen)
		}
	}
}

// admitsAnybody knows that a peer which may skip TLS is asked for no certificate.
func (l ListenerConfig) admitsAnybody() bool {
	return slices.Contains(l.Auth, AuthAnonymous) && (!l.RequireCertificate || l.TLSOptional)
}
