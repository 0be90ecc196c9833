//go:build unix

package core_test

import (
	"crypto/rand"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A population is how much a router has. Half of the links send.
type population struct {
	conns, links, addresses, rules int
	options                        string // of the other half
}

// BenchmarkScale takes a router through its life, with the usual numbers and with ten times as many.
// It reports processor time, which a busy machine changes least. Run it with -benchtime 3x.
func BenchmarkScale(b *testing.B) {
	for _, c := range []struct {
		name string
		population
	}{
		{"usual", population{1000, 20_000, 10_000, 100, ""}},
		{"conns-x10", population{10_000, 20_000, 10_000, 100, ""}},
		{"rules-x10", population{1000, 20_000, 10_000, 1000, ""}},
		{"links-x10", population{1000, 200_000, 10_000, 100, ""}},
		{"links-and-addresses-x10", population{1000, 200_000, 100_000, 100, ""}},
		{"all-x10", population{10_000, 200_000, 100_000, 1000, ""}},
		{"one-address", population{1000, 20_000, 1, 100, ""}},
		{"one-address-x10", population{10_000, 200_000, 1, 100, ""}},
		{"queues", population{100, 2000, 1000, 100, "?queue=q"}},
		{"queues-x10", population{1000, 20_000, 10_000, 100, "?queue=q"}},
		{"one-queue", population{100, 2000, 1, 100, "?queue=q"}},
		{"one-queue-x10", population{1000, 20_000, 1, 100, "?queue=q"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			totals := map[string]float64{}
			for b.Loop() {
				liveThrough(b, c.population, totals)
			}
			for unit, total := range totals {
				b.ReportMetric(total/float64(b.N), unit)
			}
		})
	}
}

func liveThrough(b *testing.B, p population, totals map[string]float64) {
	b.Helper()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection would be charged to whichever phase it fell in
	before := heapInUse()
	phase := func(name string, f func()) {
		runtime.GC()
		cpu, allocated := spent(b)
		f()
		cpuAfter, allocatedAfter := spent(b)
		totals[name+"-cpu-ms"] += float64(cpuAfter-cpu) / float64(time.Millisecond)
		totals[name+"-alloc-MB"] += float64(allocatedAfter-allocated) / 1e6
	}
	t := &town{population: p, rig: &rig{workload: workload{user: true, presettled: true, size: 100}, now: time.Unix(1e9, 0)}}
	phase("setup", t.build)
	totals["held-MB"] += (heapInUse() - before) / 1e6
	require.Equal(b, []int{p.conns, p.links, p.addresses}, t.census())
	// The first message pays for what is then kept: the order among an address's
	// consumers, if it has several, and the room in pools, lists and the timers' heap.
	phase("first-traffic", t.sendOnEachLink)
	phase("traffic", t.sendOnEachLink)
	require.Equal(b, uint64(p.links), t.core.Router().Out)
	phase("reload", func() { require.NoError(b, t.reload()) })
	require.Equal(b, []int{p.conns, p.links, p.addresses}, t.census())
	phase("teardown", t.hangUp)
	require.Equal(b, []int{0, 0, 0}, t.census())
}

// spent leaves out the kernel's time, which goes to fresh pages.
func spent(b *testing.B) (cpu time.Duration, allocated uint64) {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return time.Duration(usage.Utime.Nano()), stats.TotalAlloc
}

// A town is a rig with a population. Each pair of a consumer and a sender is on one connection.
type town struct {
	*rig
	population population
	clients    []*townConn
}

type townConn struct {
	*rigConn
	sent uint32
}

func (t *town) settings() core.Settings {
	config := coretest.Config{Settings: core.Settings{
		ID: "town", MemoryLimit: 1 << 30, MaxMessageSize: 1 << 20, MaxConnections: 65535, MaxLinks: 1_000_000,
	}}
	patterns := make([]string, t.population.rules)
	for i := range patterns {
		patterns[i] = fmt.Sprintf("district%d.*.#", i)
		coretest.Rule(patterns[i], func(r *core.Rule) { r.Mode = singleMode(everyBias[0]) })(&config)
	}
	everywhere(func(*core.Rule) {})(&config)
	coretest.Users(coretest.User{Name: rigUser, Send: patterns, Receive: patterns})(&config)
	return config.Settings
}

// pair returns the connection of the ith pair, and its consumer's handle. The sender's is the next.
func (t *town) pair(i int) (c *townConn, handle uint32) {
	return t.clients[i%len(t.clients)], uint32(i / len(t.clients) * 2)
}

func (t *town) build() {
	p := t.population
	t.core = core.New(t.settings(), rand.Reader, t.now)
	for range p.conns {
		t.clients = append(t.clients, &townConn{rigConn: t.connect()})
	}
	for i := range p.links / 2 {
		c, handle := t.pair(i)
		name, address := fmt.Sprint(i), fmt.Sprintf("district%d.house%d", i%p.addresses%p.rules, i%p.addresses)
		source, target := wire.Terminus{Kind: wire.CodeSource, Address: address + p.options}, wire.Terminus{Kind: wire.CodeTarget, Address: address}
		t.perform(c.rigConn, &wire.Attach{Name: name, Handle: handle, Role: wire.Receiver, SenderSettleMode: wire.SendMixed, Source: source.Encode()})
		t.grant(c.rigConn, int(handle), 0, math.MaxUint32)
		t.perform(c.rigConn, &wire.Attach{Name: name, Handle: handle + 1, SenderSettleMode: wire.SendMixed, Target: target.Encode()})
	}
}

func (t *town) sendOnEachLink() {
	message := t.message(0)
	for i := range t.population.links / 2 {
		c, handle := t.pair(i)
		transfer := wire.Transfer{Handle: handle + 1, DeliveryID: wire.Some(c.sent), Settled: true}
		b, start := wire.BeginFrame(t.scratch[:0], wire.FrameAMQP, 0)
		t.scratch = wire.EndFrame(append(transfer.Append(b), message...), start, 0)
		t.feed(c.rigConn, t.scratch)
		c.sent++
	}
	t.pass(time.Second) // for the credit that is given back after a delay
}

func (t *town) pass(d time.Duration) {
	t.now = t.now.Add(d)
	t.core.Advance(t.now)
	t.feed(t.clients[0].rigConn, nil) // which writes to every client
}

func (t *town) reload() error {
	err := t.core.Reload(t.settings(), nil, t.now)
	for t.core.IsReviewing() {
		t.now, _ = t.core.Deadline()
		t.core.Advance(t.now)
	}
	return err
}

func (t *town) hangUp() {
	for _, c := range t.clients {
		c.InputEnded(t.now)
		t.feed(c.rigConn, nil)
		c.Release()
	}
	t.core.Advance(t.now.Add(time.Hour))
}

func (t *town) census() []int {
	info := t.core.Router()
	return []int{info.Connections, info.Links, info.Addresses}
}
