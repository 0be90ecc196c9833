package core

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// BuiltInRule stands for the rule of the built-in addresses among the [Metrics].
const BuiltInRule = "$built-in"

// SettlementBounds are the upper bounds of a [Histogram]'s buckets.
var SettlementBounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 10 * time.Millisecond,
	25 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond,
	10 * time.Second, time.Minute, 10 * time.Minute,
}

// A Histogram counts times.
type Histogram struct {
	Buckets [len(SettlementBounds) + 1]uint64 // each by itself, not cumulative; the last has no bound
	Seconds float64                           // the sum
}

func (h *Histogram) observe(n int, d time.Duration) {
	i := 0
	for i < len(SettlementBounds) && d > SettlementBounds[i] {
		i++
	}
	h.Buckets[i] += uint64(n)
	h.Seconds += float64(n) * float64(d) * 1e-9
}

// RuleMetrics are the totals of all addresses under one rule, since the router started.
//
// They count what this router's own clients sent, got and were told, so that they add up over a mesh.
type RuleMetrics struct {
	Rule string // its pattern
	Counts
	BytesIn    uint64
	Settlement Histogram // from an unsettled message's arrival to its outcome
}

// Metrics are a copy of a router's counters and gauges, but for those of its queues.
type Metrics struct {
	RouterInfo
	Rules     []RuleMetrics // sorted; a rule appears once one of its addresses has been used
	Neighbors []NeighborInfo

	RefusedLogins           uint64
	Denials                 uint64 // links and messages that were not permitted
	Reloads, RefusedReloads uint64
	LastReloadRefused       bool
	LedgerFails             bool
	MaxConnections          int
	MaxLinks                int
}

// tallies are the counters that belong to no rule.
type tallies struct {
	byRule                  map[string]*RuleMetrics
	traffic                 Traffic
	redirected              uint64 // messages, to a fallback
	refusedLogins, denials  uint64
	reloads, refusedReloads uint64
	lastReloadRefused       bool
}

// Metrics takes time in proportion to the rules and the neighbours.
func (c *Core) Metrics() Metrics {
	m := Metrics{
		RouterInfo: c.Router(), Neighbors: c.Neighbors(),
		RefusedLogins: c.refusedLogins, Denials: c.denials,
		Reloads: c.reloads, RefusedReloads: c.refusedReloads, LastReloadRefused: c.lastReloadRefused,
		LedgerFails: c.ledger.failure != nil, MaxConnections: c.settings.MaxConnections, MaxLinks: c.settings.MaxLinks,
	}
	for _, rule := range slices.Sorted(maps.Keys(c.byRule)) {
		m.Rules = append(m.Rules, *c.byRule[rule])
	}
	return m
}

// metricsOf goes by the pattern, so that counts outlast a reload.
func (c *Core) metricsOf(rule *Rule) *RuleMetrics {
	pattern := cmp.Or(rule.Pattern.String(), BuiltInRule)
	m := c.byRule[pattern]
	if m == nil {
		m = &RuleMetrics{Rule: pattern}
		c.byRule[pattern] = m
	}
	return m
}

// totals leaves out the built-in addresses, so that watching a router does not move them.
func (c *Core) totals() (sum Counts) {
	for _, m := range c.byRule {
		if m.Rule != BuiltInRule {
			sum.In, sum.Out, sum.Lost = sum.In+m.In, sum.Out+m.Out, sum.Lost+m.Lost
			sum.Accepted, sum.Rejected = sum.Accepted+m.Accepted, sum.Rejected+m.Rejected
			sum.Released, sum.Modified = sum.Released+m.Released, sum.Modified+m.Modified
			sum.Undelivered, sum.InDoubt = sum.Undelivered+m.Undelivered, sum.InDoubt+m.InDoubt
		}
	}
	return sum
}

// lose counts and logs a pre-settled message that was not delivered.
func (a *address) lose(why result) {
	a.counts.failed().Lost++
	a.metrics.Lost++
	a.core.journal.lost(a.name, why)
}
