package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

var everyBias = []fanout.Bias{
	fanout.Closest, fanout.Spread, fanout.Balanced, fanout.Latency, fanout.Weighted, fanout.RoundRobin, fanout.Sorted,
}

func singleMode(bias fanout.Bias) fanout.Mode { return fanout.Mode{Fanout: fanout.Single, Bias: bias} }

func TestForwardingAllocatesNothing(t *testing.T) {
	workloads := map[string]workload{
		"unsettled":                     {},
		"relayed":                       {relayed: true},
		"relayed, 8 copies":             {relayed: true, conns: 8},
		"traced":                        {traced: true, annotation: "none"},
		"traced, 64 KiB":                {traced: true, size: 64 << 10},
		"single acks":                   {singleAcks: true},
		"routed":                        {routed: true},
		"routed, 64 KiB":                {routed: true, size: 64 << 10},
		"pre-settled":                   {presettled: true},
		"8 copies":                      {conns: 8},
		"8 copies, pre-settled":         {conns: 8, presettled: true},
		"a group":                       {mode: fanout.Mode{Fanout: fanout.Group}, links: 4},
		"1000 addresses":                {addresses: 1000},
		"anonymous":                     {anonymous: true, addresses: 10},
		"x-opt-lb-mode":                 {annotation: "Round-Robin", links: 4},
		"waits for credit":              {lateCredit: true},
		"waits for any link's credit":   {lateCredit: true, mode: singleMode(fanout.Spread)},
		"waits for its turn's credit":   {lateCredit: true, mode: singleMode(fanout.RoundRobin)},
		"waits for credit, pre-settled": {lateCredit: true, presettled: true},
		"64 KiB":                        {size: 64 << 10},
		"64 KiB, anonymous":             {size: 64 << 10, anonymous: true},
		"a user":                        {user: true},
		"a user, anonymous":             {user: true, anonymous: true, addresses: 10, annotation: "sorted"},
		"a user, 64 KiB":                {user: true, size: 64 << 10},
	}
	for _, bias := range everyBias {
		workloads[bias.String()] = workload{mode: singleMode(bias), links: 4}
		workloads[bias.String()+", pre-settled"] = workload{mode: singleMode(bias), links: 4, presettled: true}
	}
	for name, w := range workloads {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, w)
			// The average is rounded down, so each run is of many messages.
			allocations := testing.AllocsPerRun(2, func() {
				for range 3 {
					r.step()
				}
			})
			assert.Zero(t, allocations, "for %d messages", 3*rigBatch)
			r.verify(t)
		})
	}
}
