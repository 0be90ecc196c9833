package agent

import (
	"cmp"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/router"
)

// connectors returns the router's connectors, and then its links to other routers.
func (a *agent) connectors() (entries []entry) {
	config := a.router.Effective()
	for i, c := range config.Connectors {
		entries = append(entries, entry{connectorEntity(c), removeAt(i, func(c *router.Config) *[]router.ConnectorConfig { return &c.Connectors })})
	}
	if config.Mesh == nil {
		return entries
	}
	for i, link := range config.Mesh.Links {
		entries = append(entries, entry{
			meshLinkEntity(link, config.Mesh.Role), removeAt(i, func(c *router.Config) *[]router.MeshLinkConfig { return &c.Mesh.Links }),
		})
	}
	return entries
}

func connectorEntity(c router.ConnectorConfig) entity {
	e := socketEntity(schema.Connector, c.Name, c.To)
	e.setConnectionKeys(c)
	e["protocolFamily"], e["verifyHostname"] = orNull(addressFamilies[c.IPVersion]), valueOr(c.VerifyHostName, true)
	e["saslUsername"] = orNull(c.User)
	return e
}

func meshLinkEntity(link router.MeshLinkConfig, own router.Role) entity {
	e := socketEntity(schema.Connector, link.Name, link.To)
	if e["role"] = peerRoleNames[router.PeerMesh]; own == router.RoleEdge {
		e["role"] = peerRoleNames[router.PeerEdge]
	}
	e["cost"], e["stripAnnotations"] = cmp.Or(link.Cost, 1), "no"
	e["sslProfile"], e["verifyHostname"] = orNull(link.TLS), valueOr(link.VerifyHostName, true)
	e["saslMechanisms"], e["saslUsername"] = mechanismNames(link.Auth), orNull(link.User)
	return e
}
