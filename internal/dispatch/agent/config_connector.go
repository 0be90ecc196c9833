package agent

import (
	"cmp"
	"fmt"
	"strings"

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
	e.setConnectionKeys(c.Role, c.TLS, c.Auth, c.ConnectionConfig)
	e["protocolFamily"], e["verifyHostname"] = orNull(addressFamilies[c.IPVersion]), valueOr(c.VerifyHostName, true)
	e["saslUsername"] = orNull(c.User)
	return e
}

func meshLinkEntity(link router.MeshLinkConfig, own router.MeshRole) entity {
	e := socketEntity(schema.Connector, link.Name, link.To)
	if e["role"] = peerRoleNames[router.PeerMesh]; own == router.RoleEdge {
		e["role"] = peerRoleNames[router.PeerEdge]
	}
	e["protocolFamily"] = orNull(addressFamilies[link.IPVersion])
	e["cost"], e["stripAnnotations"] = cmp.Or(link.Cost, 1), "no"
	e["sslProfile"], e["verifyHostname"] = orNull(link.TLS), valueOr(link.VerifyHostName, true)
	e["saslMechanisms"], e["saslUsername"] = mechanismNames(link.Auth), orNull(link.User)
	return e
}

func (a *agent) observeConnectors(entries []entry) {
	statuses := append(a.router.Connectors(), a.router.MeshLinks()...)
	for i, status := range statuses[:min(len(statuses), len(entries))] { // a reload may have come between
		e := entries[i].entity
		e["connectionStatus"], e["connectionMsg"] = describeAttempt(status)
		scheme := "amqp://"
		if e["sslProfile"] != nil {
			scheme = "amqps://"
		}
		e["failoverUrls"] = scheme + strings.Join(status.Servers, ", "+scheme)
	}
}

// describeAttempt never says FAILED, since a connector never gives up. Scripts match on the words of the message.
func describeAttempt(s router.ConnectorStatus) (status, message string) {
	switch {
	case s.Connected:
		return "SUCCESS", fmt.Sprintf("Connection Opened: dir=out host=%s container_id=%s", s.Server, s.Container)
	case s.Err != nil:
		return "CONNECTING", fmt.Sprintf("Connection to %s failed: %v", s.Server, s.Err)
	}
	return "CONNECTING", ""
}
