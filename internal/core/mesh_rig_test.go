package core_test

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// A meshRig is a rig whose senders and consumers are at the two ends of a chain. Its core is the senders'.
type meshRig struct {
	*rig
	cores []*core.Core
	ends  []*rigLinkEnd
}

// A rigLinkEnd is one end of a mesh link, over a socket that takes everything.
type rigLinkEnd struct {
	link   *core.MeshLink
	far    *rigLinkEnd
	unread []byte
}

// Wake does nothing, since every end is looked at in turn.
func (*rigLinkEnd) Wake() {}

// newMeshRig returns a chain of the given length in its steady state.
func newMeshRig(tb testing.TB, routers int, w workload) *meshRig {
	tb.Helper()
	w.addresses, w.links, w.conns, w.size = max(w.addresses, 1), max(w.links, 1), max(w.conns, 1), max(w.size, 100)
	everything, err := addr.ParsePattern("#")
	require.NoError(tb, err)
	r := &meshRig{rig: &rig{workload: w, now: time.Unix(1e9, 0)}}
	for i := range routers {
		n := rigNeighbor(i)
		settings := core.Settings{
			ID: n.ID, MemoryLimit: 512 << 20, MaxMessageSize: 16 << 20, MaxConnections: 100, MaxLinks: 100_000,
			Mesh: &core.MeshSettings{Boot: n.Boot, LinkTimeout: n.Timeout},
		}
		settings.Rules.Add(everything, &core.Rule{Pattern: everything, Mode: w.mode, RelaysSettlement: w.relayed})
		if r.cores = append(r.cores, core.New(settings, rand.Reader, r.now)); i > 0 {
			r.join(i-1, i)
		}
	}
	r.core = r.cores[routers-1]
	for range w.conns {
		r.consumers = append(r.consumers, r.connectConsumers())
	}
	for range 5 {
		r.pass(10 * time.Millisecond)
	}
	r.core = r.cores[0]
	r.sender = r.connectSenders()
	r.prepare()
	for range 10 * len(r.batches) {
		r.step()
	}
	return r
}

func rigNeighbor(i int) core.Neighbor {
	return core.Neighbor{ID: fmt.Sprint("R", i), Boot: uint64(i + 1), Cost: 1, Timeout: 3 * time.Second}
}

func (r *meshRig) join(i, j int) {
	a, b := &rigLinkEnd{}, &rigLinkEnd{}
	a.link, a.far = r.cores[i].AddMeshLink(a, rigNeighbor(j), r.now), b
	b.link, b.far = r.cores[j].AddMeshLink(b, rigNeighbor(i), r.now), a
	r.ends = append(r.ends, a, b)
}

func (r *meshRig) pass(d time.Duration) {
	r.now = r.now.Add(d)
	for _, c := range r.cores {
		c.Advance(r.now)
	}
	r.pump()
}

// pump carries bytes until the mesh is at rest.
func (r *meshRig) pump() {
	for moved := true; moved; {
		moved = false
		for _, e := range r.ends {
			moved = e.write(r.now) || moved
		}
		r.feed(r.consumers[0], nil) // which writes to every client
		for _, e := range r.ends {
			moved = e.write(r.now) || moved
		}
	}
}

func (e *rigLinkEnd) write(now time.Time) (wrote bool) {
	segments, ok := e.link.TakeOutput()
	if !ok {
		return false
	}
	far := e.far
	for _, s := range segments {
		far.unread = append(far.unread, s...)
	}
	e.link.Written(true, now)
	consumed := far.link.Feed(far.unread, now)
	far.unread = far.unread[:copy(far.unread, far.unread[consumed:])]
	return true
}

// step takes rigBatch messages from their sender to their outcome.
func (r *meshRig) step() {
	r.pass(50 * time.Microsecond)
	r.feed(r.sender, r.batches[r.sent/rigBatch%len(r.batches)].fill(r.sent))
	r.pump()
	for _, c := range r.consumers {
		if r.lateCredit {
			r.grant(c, 0, r.sent, rigBatch)
			r.pump()
		}
		r.acceptBatch(c)
	}
	r.pump()
	r.sent += rigBatch
}

// BenchmarkMeshForward measures all the cores of a chain together, and a copy in place of each socket between them.
func BenchmarkMeshForward(b *testing.B) {
	for _, routers := range []int{2, 3} {
		run := func(name string, w workload) {
			b.Run(fmt.Sprintf("%d-routers/%s", routers, name), func(b *testing.B) {
				r := newMeshRig(b, routers, w)
				b.ReportAllocs()
				b.ResetTimer()
				for sent := 0; sent < b.N; sent += rigBatch {
					r.step()
				}
				b.StopTimer()
				r.verify(b)
			})
		}
		run("1-to-1", workload{})
		run("pre-settled", workload{presettled: true})
		run("8-copies", workload{conns: 8})
		run("spread", workload{mode: singleMode(fanout.Spread), links: 4})
		run("64KiB", workload{size: 64 << 10})
	}
}

func TestMeshForwardingAllocatesNothing(t *testing.T) {
	workloads := map[string]workload{
		"unsettled":                 {},
		"relayed":                   {relayed: true},
		"relayed, 8 copies, traced": {relayed: true, conns: 8, traced: true},
		"single acks":               {singleAcks: true},
		"pre-settled":               {presettled: true},
		"8 copies":                  {conns: 8},
		"a group":                   {mode: fanout.Mode{Fanout: fanout.Group}, links: 4},
		"1000 addresses":            {addresses: 1000},
		"anonymous":                 {anonymous: true, addresses: 10},
		"waits for credit":          {lateCredit: true},
		"64 KiB":                    {size: 64 << 10},
	}
	for _, bias := range everyBias {
		workloads[bias.String()] = workload{mode: singleMode(bias), links: 4}
	}
	for name, w := range workloads {
		for _, routers := range []int{2, 3} {
			t.Run(fmt.Sprint(name, ", ", routers, " routers"), func(t *testing.T) {
				r := newMeshRig(t, routers, w)
				// The average is rounded down, so each run is of many messages, and long enough for acknowledgements.
				allocations := testing.AllocsPerRun(2, func() {
					for range 3 {
						r.step()
						r.pass(10 * time.Millisecond)
					}
				})
				assert.Zero(t, allocations, "for %d messages", 3*rigBatch)
				r.verify(t)
			})
		}
	}
}
