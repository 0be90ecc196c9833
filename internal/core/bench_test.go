package core_test

import (
	"fmt"
	"testing"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

// benchmarkWorkload measures the core alone, with no socket. An operation is
// one message, from its transfer to its outcome, with all of its copies.
func benchmarkWorkload(b *testing.B, name string, w workload) {
	b.Run(name, func(b *testing.B) {
		r := newRig(b, w)
		b.ReportAllocs()
		b.ResetTimer()
		for sent := 0; sent < b.N; sent += rigBatch {
			r.step()
		}
		b.StopTimer()
		r.verify(b)
	})
}

func BenchmarkForward(b *testing.B) {
	benchmarkWorkload(b, "1-to-1", workload{})
	benchmarkWorkload(b, "single-acks", workload{singleAcks: true})
	benchmarkWorkload(b, "pre-settled", workload{presettled: true})
	benchmarkWorkload(b, "8-copies", workload{conns: 8})
	benchmarkWorkload(b, "anonymous", workload{anonymous: true})
	benchmarkWorkload(b, "user", workload{user: true})
	benchmarkWorkload(b, "user-anonymous", workload{user: true, anonymous: true})
	benchmarkWorkload(b, "64KiB", workload{size: 64 << 10})
}

func BenchmarkRouted(b *testing.B) {
	benchmarkWorkload(b, "1-to-1", workload{routed: true})
	benchmarkWorkload(b, "pre-settled", workload{routed: true, presettled: true})
	benchmarkWorkload(b, "64KiB", workload{routed: true, size: 64 << 10})
}

func BenchmarkAddresses(b *testing.B) {
	for _, n := range []int{10, 1000} {
		benchmarkWorkload(b, fmt.Sprint(n), workload{addresses: n})
	}
}

// The other biases choose in the same way as one of these.
func BenchmarkLinksOnOneAddress(b *testing.B) {
	for _, bias := range []fanout.Bias{fanout.Closest, fanout.Balanced, fanout.Latency, fanout.RoundRobin, fanout.Sorted} {
		for _, n := range []int{10, 1000} {
			benchmarkWorkload(b, fmt.Sprintf("%v/%d", bias, n), workload{mode: singleMode(bias), links: n})
		}
	}
}
