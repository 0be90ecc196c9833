package agent

import (
	"os"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/router"
)

func (a *agent) routerType() *entityType {
	return &entityType{Type: schema.Router, also: []string{"linksBlocked"}, list: func(*request) []entity {
		config := a.router.Config()
		e := routerSettings(&config)
		addStatistics(e, a.do)
		return []entity{e}
	}}
}

// routerSettings returns the attributes of the router that its configuration decides.
func routerSettings(config *router.Config) entity {
	e := entity{}
	for _, a := range schema.Router.Attributes {
		e[a.Name] = a.Default
		// Labels keep the attributes of a Dispatch file that have no effect here.
		if label, ok := config.Router.Labels[a.Name]; ok && a.Create {
			if value, err := a.Convert(label); err == nil {
				e[a.Name] = value
			}
		}
	}
	e["identity"], e["mode"] = "1", "standalone"
	e["linkRouteCount"], e["autoLinkCount"] = len(config.LinkRoutes), len(config.AutoLinks)
	if base := baseRule(config.Addresses); base.Name == "" {
		e["defaultDistribution"] = ruleDistribution(base, base)
	}
	e["hostName"], _ = os.Hostname()
	if config.Mesh != nil {
		e["mode"] = "interior"
		if config.Mesh.Role == router.RoleEdge {
			e["mode"] = "edge"
		}
	}
	return e
}

// addStatistics sets the attributes of the router that its state decides. It visits every address and link.
func addStatistics(e entity, do management.Do) {
	var m core.Metrics
	var traffic core.Traffic
	do(func(c *core.Core, _ time.Time) {
		m, traffic = c.Metrics(), c.Traffic()
		e["version"], e["nodeCount"] = c.ShownVersion(), max(len(c.Interiors())-1, 0)
	})
	e["name"], e["id"], e["uptimeSeconds"], e["memoryUsage"] = m.ID, m.ID, seconds(m.Uptime), mappedMemory()
	e["connectionCount"] = len(collectKeys(do, (*core.Core).ConnectionIDs))
	e["addrCount"] = len(collectKeys(do, addressKeys))
	addLinkCounts(e, do)

	e["deliveriesIngress"], e["deliveriesEgress"], e["deliveriesTransit"] = traffic.In+traffic.RoutedIn, traffic.Out, traffic.Transit
	e["deliveriesIngressRouteContainer"], e["deliveriesEgressRouteContainer"] = traffic.ContainersIn, traffic.ContainersOut
	e["deliveriesRedirectedToFallback"] = traffic.Redirected
	e["presettledDeliveries"], e["droppedPresettledDeliveries"] = traffic.Presettled, m.Lost
	other := &traffic.OtherOutcomes
	e["acceptedDeliveries"], e["rejectedDeliveries"] = m.Accepted+other.Accepted, m.Rejected+other.Rejected
	e["releasedDeliveries"] = releasedCount(&m.Counts) + releasedCount(other)
	e["modifiedDeliveries"] = modifiedCount(&m.Counts) + modifiedCount(other)
	slow, slowest := settledAfter(m.Rules, time.Second), settledAfter(m.Rules, 10*time.Second)
	e["deliveriesDelayed1Sec"], e["deliveriesDelayed10Sec"] = slow-slowest, slowest
}

func addLinkCounts(e entity, do management.Do) {
	var links, blocked, stuck int
	walk(do, (*core.Core).LinkIDs, func(c *core.Core, id int64) {
		l, _ := c.Link(id)
		links, blocked, stuck = links+1, blocked+countIf(l.NoCreditFor > core.StuckAfter), stuck+l.Stuck
	})
	e["linkCount"], e["linksBlocked"], e["blockedLinkCount"], e["deliveriesStuck"] = links, blocked, blocked, stuck
}

// settledAfter counts the messages whose outcome took longer than one of the [core.SettlementBounds].
func settledAfter(rules []core.RuleMetrics, bound time.Duration) (count uint64) {
	first := slices.Index(core.SettlementBounds[:], bound) + 1
	for i := range rules {
		for _, n := range rules[i].Settlement.Buckets[first:] {
			count += n
		}
	}
	return count
}

// mappedMemory returns the bytes that the process has from the system.
func mappedMemory() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
