package agent

import (
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/router"
)

// A metric shows an attribute of the router entity as qdr_NAME_total.
type metric struct{ name, attribute, help string }

var gauges = []metric{
	{"connections", "connectionCount", "Open connections, those to other routers included."},
	{"links", "linkCount", "Attached links."},
	{"addresses", "addrCount", "Addresses that the router knows."},
	{"routers", "nodeCount", "Other interior routers."},
	{"link_routes", "linkRouteCount", "Link routes in the configuration."},
	{"auto_links", "autoLinkCount", "Auto links in the configuration."},
	{"deliveries_stuck", "deliveriesStuck", "Deliveries that have been unsettled for over 10 seconds."},
	{"links_blocked", "linksBlocked", "Links that have had no credit for over 10 seconds."},
}

var counters = []metric{
	{"presettled_deliveries", "presettledDeliveries", "Deliveries that needed no outcome."},
	{"dropped_presettled_deliveries", "droppedPresettledDeliveries", "Pre-settled copies that were not delivered."},
	{"accepted_deliveries", "acceptedDeliveries", "Deliveries that were accepted."},
	{"released_deliveries", "releasedDeliveries", "Deliveries that were released."},
	{"rejected_deliveries", "rejectedDeliveries", "Deliveries that were rejected."},
	{"modified_deliveries", "modifiedDeliveries", "Deliveries whose outcome was modified."},
	{"deliveries_ingress", "deliveriesIngress", "Deliveries from this router's clients."},
	{"deliveries_egress", "deliveriesEgress", "Deliveries to this router's clients."},
	{"deliveries_transit", "deliveriesTransit", "Deliveries to other routers."},
	{"deliveries_ingress_route_container", "deliveriesIngressRouteContainer", "Deliveries from containers."},
	{"deliveries_egress_route_container", "deliveriesEgressRouteContainer", "Deliveries to containers."},
	{"deliveries_delayed_1sec", "deliveriesDelayed1Sec", "Deliveries whose outcome took from 1 to 10 seconds."},
	{"deliveries_delayed_10sec", "deliveriesDelayed10Sec", "Deliveries whose outcome took over 10 seconds."},
	{"deliveries_redirected_to_fallback", "deliveriesRedirectedToFallback", "Deliveries that went to a fallback."},
}

// Metrics implements [management.Extension]. Counting them visits every
// link and address, so only a router with Dispatch's vocabulary has them.
func (a *agent) Metrics() []management.Metric {
	config := a.router.Config()
	if config.Router.Vocabulary != router.VocabularyDispatch {
		return nil
	}
	e := routerSettings(&config)
	addStatistics(e, a.do)
	return appendMetrics(appendMetrics(nil, gauges, false, e), counters, true, e)
}

func appendMetrics(all []management.Metric, more []metric, areCounters bool, from entity) []management.Metric {
	for _, m := range more {
		value, _ := schema.Plain(from[m.attribute]).(int64)
		all = append(all, management.Metric{Name: "qdr_" + m.name + "_total", Help: m.help, IsCounter: areCounters, Value: float64(value)})
	}
	return all
}
