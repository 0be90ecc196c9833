package agent

import (
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/overlay"
)

func (a *agent) nodeType() *entityType { return &entityType{Type: schema.RouterNode, list: a.nodes} }

func (a *agent) interiors() (all []core.InteriorInfo) {
	a.inspect(func(c *core.Core) { all = c.Interiors() })
	return all
}

func nodeAddress(id string) string { return "amqp:/_topo/0/" + id }

func (a *agent) nodes(*request) []entity {
	var nodes []entity
	for i, r := range a.interiors() {
		identity := schema.RouterNode.Name + "/" + r.ID
		node := entity{
			"name": identity, "identity": identity, "id": r.ID, "address": nodeAddress(r.ID), "index": i,
			"protocolVersion": overlay.ProtocolVersion, "instance": r.Boot >> 1, "linkState": r.Links, "validOrigins": []string{},
		}
		switch {
		case r.Self:
			node["nextHop"], node["lastTopoChange"] = "(self)", r.RoutedAt.Unix()
		case r.NextHop == r.ID:
			node["cost"], node["routerLink"] = r.Cost, orNull(r.Connection)
		default:
			node["cost"], node["nextHop"] = r.Cost, r.NextHop
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (a *agent) managementNodes(*request) (any, error) {
	var addresses []string
	for _, r := range a.interiors() {
		addresses = append(addresses, nodeAddress(r.ID)+"/"+core.ManagementAddress)
	}
	return addresses, nil
}
