package web

import (
	"bytes"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/management"
)

// newRegistry returns one of the server's own, since a process may have many routers.
func (s *Server) newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// scrape returns the metrics as text. Scrapes share even that, since anybody may send them.
func (s *Server) scrape(from prometheus.Gatherer) []byte {
	families, err := from.Gather() // with an error, still all that it could
	var text bytes.Buffer
	for _, family := range families {
		if _, failure := expfmt.MetricFamilyToText(&text, family); failure != nil {
			err = failure
		}
	}
	if err != nil {
		s.serverLog.warn("some metrics are left out", slog.String("error", err.Error()))
	}
	return text.Bytes()
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if text, ok := s.metrics.get(r.Context()); ok {
		write(w, http.StatusOK, string(expfmt.NewFormat(expfmt.TypeTextPlain)), text)
	}
}

// A collector reads the router's metrics from its core. It describes none in
// advance, so that each is declared in one place: where it gets its value.
type collector struct{ server *Server }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	host, out := c.server.config.Host, newSink(metrics)
	f := figures{refusedOverHTTP: c.server.refusedLogins.Load()}
	host.Do(func(c *core.Core, _ time.Time) { f.Metrics, f.routes = c.Metrics(), c.Routers() })
	f.queues = surveyQueues(host)

	out.all(&f)
	if more := c.server.config.MoreMetrics; more != nil {
		for _, m := range more() {
			out.verbatim(m)
		}
	}
}

// figures are what one collection has read.
type figures struct {
	core.Metrics
	routes          []core.RouteInfo
	queues          queueSurvey
	refusedOverHTTP uint64 // logins
}

func (s sink) all(f *figures) {
	s.router(&f.Metrics)
	s.operation(&f.Metrics, f.refusedOverHTTP)
	s.mesh(f.routes, f.Neighbors)
	for i := range f.Rules {
		s.rule(&f.Rules[i])
	}
	s.queues(f.queues)
}

func (s sink) router(m *core.Metrics) {
	s.gauge("build_info", "Always 1. The labels give the router's id and version.", 1,
		"router", m.ID, "version", m.Version, "goversion", runtime.Version())
	s.gauge("uptime_seconds", "Time since the router started.", m.Uptime.Seconds())
	s.gauge("connections", "Open client connections.", float64(m.Connections))
	s.gauge("connections_limit", "The setting max_connections.", float64(m.MaxConnections))
	s.gauge("links", "Links of clients.", float64(m.Links))
	s.gauge("links_limit", "The setting max_links.", float64(m.MaxLinks))
	s.gauge("addresses", "Addresses in use.", float64(m.Addresses))
	s.gauge("memory_bytes", "Memory that buffered messages take.", float64(m.MemoryUsed))
	s.gauge("memory_limit_bytes", "The setting memory_limit.", float64(m.MemoryLimit))
}

func (s sink) operation(m *core.Metrics, refusedOverHTTP uint64) {
	const reloads, logins = "Reloads of the configuration, by result.", "Logins that were refused."
	s.gauge("draining", "1 while the router drains.", oneIf(m.Draining))
	s.gauge("ledger_failed", "1 while the ledger cannot be written.", oneIf(m.LedgerFails))
	s.gauge("last_reload_refused", "1 if the last reload was refused.", oneIf(m.LastReloadRefused))
	s.counter("reloads_total", reloads, m.Reloads, "result", "applied")
	s.counter("reloads_total", reloads, m.RefusedReloads, "result", "refused")
	s.counter("logins_refused_total", logins, m.RefusedLogins, "protocol", "amqp")
	s.counter("logins_refused_total", logins, refusedOverHTTP, "protocol", "http")
	s.counter("permissions_denied_total", "Links and messages that a user was not permitted.", m.Denials)
}

func (s sink) mesh(routes []core.RouteInfo, neighbors []core.NeighborInfo) {
	var reachable, unreachable, differing float64
	for _, r := range routes {
		reachable += oneIf(r.Reachable)
		unreachable += oneIf(!r.Reachable)
		differing += oneIf(r.RulesDiffer)
	}
	s.gauge("mesh_routers_reachable", "Routers to which there is a route, this one included.", reachable)
	s.gauge("mesh_routers_unreachable", "Routers that are still known, but to which there is no route.", unreachable)
	s.gauge("mesh_routers_differing", "Routers whose address rules differ from this one's.", differing)
	s.gauge("mesh_neighbours", "Routers to which a link is up.", float64(len(neighbors)))
	for _, n := range neighbors {
		s.gauge("mesh_link_cost", "The cost of the link to a neighbour.", float64(n.Cost), "peer", n.ID)
		s.counter("mesh_link_received_bytes_total", "Bytes from a neighbour, since the link came up.", n.BytesIn, "peer", n.ID)
		s.counter("mesh_link_sent_bytes_total", "Bytes to a neighbour, since the link came up.", n.BytesOut, "peer", n.ID)
	}
}

func (s sink) rule(r *core.RuleMetrics) {
	s.counter("messages_received_total", "Messages that this router's clients sent.", r.In, "rule", r.Rule)
	s.counter("messages_received_bytes_total", "Bytes of the messages that this router's clients sent.", r.BytesIn, "rule", r.Rule)
	s.counter("messages_delivered_total", "Copies that were handed to this router's clients.", r.Out, "rule", r.Rule)
	s.counter("messages_lost_total", "Pre-settled copies that were not delivered.", r.Lost, "rule", r.Rule)
	for outcome, n := range map[string]uint64{
		"accepted": r.Accepted, "rejected": r.Rejected, "released": r.Released, "modified": r.Modified,
		"undelivered": r.Undelivered, "in_doubt": r.InDoubt,
	} {
		s.counter("messages_settled_total", "Outcomes that this router's senders were given.", n, "rule", r.Rule, "outcome", outcome)
	}

	var count uint64
	buckets := map[float64]uint64{}
	for i, n := range r.Settlement.Buckets {
		if count += n; i < len(core.SettlementBounds) {
			buckets[core.SettlementBounds[i].Seconds()] = count
		}
	}
	desc, values := s.describe("settlement_seconds", "Time from an unsettled message's arrival to its outcome.", "rule", r.Rule)
	s.out <- prometheus.MustNewConstHistogram(desc, count, r.Settlement.Seconds, buckets, values...)
}

// A sink takes the metrics of one collection. Labels are given as names and values by turns.
type sink struct {
	out       chan<- prometheus.Metric
	described map[string]*prometheus.Desc
}

func newSink(out chan<- prometheus.Metric) sink { return sink{out, map[string]*prometheus.Desc{}} }

func (s sink) gauge(name, help string, value float64, labels ...string) {
	desc, values := s.describe(name, help, labels...)
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, values...)
}

func (s sink) counter(name, help string, value uint64, labels ...string) {
	desc, values := s.describe(name, help, labels...)
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), values...)
}

// verbatim takes a metric whose name gets no prefix.
func (s sink) verbatim(m management.Metric) {
	kind := prometheus.GaugeValue
	if m.IsCounter {
		kind = prometheus.CounterValue
	}
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(m.Name, m.Help, nil, nil), kind, m.Value)
}

// describe returns a metric's description, and its labels' values in a form that no constructor refuses.
func (s sink) describe(name, help string, labels ...string) (_ *prometheus.Desc, values []string) {
	var names []string
	for i := 0; i < len(labels); i += 2 {
		names, values = append(names, labels[i]), append(values, strings.ToValidUTF8(labels[i+1], "\uFFFD"))
	}
	if s.described[name] == nil {
		s.described[name] = prometheus.NewDesc("signalbox_"+name, help, names, nil)
	}
	return s.described[name], values
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
