package core_test

import "testing"

func BenchmarkQueue(b *testing.B) {
	benchmarkWorkload(b, "1-member", workload{member: "queue=q&tasks=1000"})
	benchmarkWorkload(b, "10-members", workload{member: "queue=q&tasks=1000", links: 10})
	benchmarkWorkload(b, "time-limits", workload{member: "queue=q&tasks=1000&accept-time=1h&complete-time=2h"})
}
