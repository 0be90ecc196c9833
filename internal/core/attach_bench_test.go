package core_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// BenchmarkAttach measures a receiver's attach to a new address, and its first credit: on
// a router alone, and together with a second router's learning of it. Run it with -benchtime 50000x.
func BenchmarkAttach(b *testing.B) {
	for _, routers := range []int{1, 2} {
		b.Run(fmt.Sprint(routers, "-routers"), func(b *testing.B) {
			r, pass := newRig(b, workload{}), func(time.Duration) {}
			if routers > 1 {
				mesh := newMeshRig(b, routers, workload{})
				r, pass = mesh.rig, mesh.pass
			}
			reads, links := attachReads(b.N), r.core.Router().Links
			c, before := r.connect(), heapInUse()
			b.ReportAllocs()
			b.ResetTimer()
			for _, read := range reads {
				r.feed(c, read)
				pass(time.Microsecond)
			}
			b.StopTimer()
			b.ReportMetric((heapInUse()-before)/float64(b.N), "held-B/op")
			require.Equal(b, links+b.N, r.core.Router().Links)
			runtime.KeepAlive(reads)
			runtime.KeepAlive(pass)
		})
	}
}

// attachReads returns what a client sends for n receivers: attaches and flows in turn, a batch at a time.
func attachReads(n int) (reads [][]byte) {
	for first := 0; first < n; first += rigBatch {
		var attaches, flows []byte
		for i := first; i < min(first+rigBatch, n); i++ {
			source := wire.Terminus{Kind: wire.CodeSource, Address: fmt.Sprint("idle.", i)}
			attaches = wire.AppendFrame(attaches, wire.FrameAMQP, 0,
				&wire.Attach{Name: source.Address, Handle: uint32(i), Role: wire.Receiver, Source: source.Encode()})
			flows = wire.AppendFrame(flows, wire.FrameAMQP, 0,
				&wire.Flow{IncomingWindow: math.MaxUint32, Handle: wire.Some(uint32(i)), DeliveryCount: wire.Some(0), LinkCredit: wire.Some(1000)})
		}
		reads = append(reads, attaches, flows)
	}
	return reads
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
