package fleet

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"text/tabwriter"
	"time"

	"github.com/signalbox-router/signalbox/internal/meshdial"
	_ "github.com/signalbox-router/signalbox/internal/onecpu"
)

var (
	size    = flag.Int("fleet.routers", 0, "how many routers to measure; without it, a few are only checked")
	seeds   = flag.Int("fleet.seeds", 0, "how many of them the name in join lists; without it, all")
	stagger = flag.Duration("fleet.stagger", 2*time.Millisecond, "the time between the starts of two routers")
)

const (
	// quietTime is how long no link or route may change for the mesh to count as settled.
	quietTime = 2 * time.Second
	// glance is how often the rosters are looked at.
	glance = 50 * time.Millisecond
	// shedTime is ample for routers to close the links that they chose while the roster was incomplete.
	shedTime = 100 * time.Second
	// idleTime has room for each router's push/pull.
	idleTime = time.Minute
)

func TestFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, before := cmp.Or(*size, meshdial.FullMeshLimit+4), memoryInUse()
		f := &fleet{t: t, byHost: map[string]*router{}, expected: map[string]string{}}
		defer f.stop()
		for i := range cmp.Or(*seeds, n) {
			f.seeds = append(f.seeds, hostOf(i))
		}
		table := tabwriter.NewWriter(t.Output(), 0, 0, 2, ' ', 0)
		defer table.Flush()
		fmt.Fprintf(table, "%d routers, each with %d addresses. Traffic is records / KiB written by the mean router.\n", n, addressesPerRouter)
		fmt.Fprintln(table, "\tknown to all\troutes final\trosters agree\trouting\troster\theartbeats\tbusiest, KiB")

		for range n {
			f.sleep(*stagger)
			f.add()
		}
		fmt.Fprintln(table, "the last of a cold start\t"+f.converge(reaches(f.routers...)))
		if *size > 0 {
			f.sleep(shedTime)
			fmt.Fprintf(table, "the next %v\t\t\t\t%s\n", shedTime, f.takeTraffic(time.Second))
			f.sleep(idleTime)
			fmt.Fprintln(table, "idle, each second\t\t\t\t"+f.takeTraffic(idleTime))
		}
		shape := f.describeShape(before)

		first := f.routers[0]
		first.client.consume("news")
		fmt.Fprintln(table, "a consumer attaches\t"+f.converge(func(r *router) bool { return r == first || r.reaches(first) }))
		f.checkDelivery(first)
		f.takeTraffic(time.Second)

		newcomer := f.add()
		reachesAll, reachesNewcomer := reaches(f.routers...), reaches(newcomer)
		fmt.Fprintln(table, "a router joins\t"+f.converge(func(r *router) bool { return reachesNewcomer(r) && (r != newcomer || reachesAll(r)) }))
		f.checkDelivery(newcomer)
		f.takeTraffic(time.Second)

		victim := f.routers[n/2]
		victim.crash()
		fmt.Fprintln(table, "a router is killed\t"+f.converge(hasLost(victim)))
		f.checkDelivery(first)
		fmt.Fprintln(table, shape)
	})
}

// converge waits until an event is known everywhere and the mesh has settled. It
// checks the result, and describes how long that took and what was written meanwhile.
func (f *fleet) converge(knows func(*router) bool) string {
	f.t.Helper()
	began := time.Now()
	f.await("it knows of the event", linkDelay, knows)
	known := time.Since(began)
	f.await("its roster lists those that run", glance, (*router).hasRightRoster)
	agreed := time.Since(began)
	f.await("its dialer has the roster", glance, func(r *router) bool { return r.members == len(f.routers) })
	told := time.Since(began)
	var rerouted time.Duration
	f.await("its routes have settled", glance, func(*router) bool {
		rerouted = max(f.lastRerouted.Sub(began), 0)
		return time.Since(began) >= max(rerouted, told)+quietTime
	})
	f.checkRoutes()
	return fmt.Sprintf("%v\t%v\t%v\t%s", known, rerouted, agreed, f.takeTraffic(time.Second))
}

// describeShape takes the memory that was in use before the first router.
func (f *fleet) describeShape(before int) string {
	diameter := f.checkRoutes()
	f.mu.Lock()
	defer f.mu.Unlock()
	links, most := 0, 0
	for _, r := range f.routers {
		links, most = links+len(r.plugs), max(most, len(r.plugs))
		r.arrived, r.underWay = inbox{}, inbox{slices.Clone(r.underWay.bytes), slices.Clone(r.underWay.writes)} // not the router's memory
	}
	n := float64(len(f.routers))
	return fmt.Sprintf("Links of a router: %.1f, at most %d. Longest route: %d links. Heap and stacks of a router: %.2f MiB.",
		float64(links)/n, most, diameter, float64(memoryInUse()-before)/n/(1<<20))
}

func memoryInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

func (f *fleet) stop() {
	for _, r := range slices.Clone(f.routers) {
		r.crash()
	}
	time.Sleep(time.Minute) // for memberlist's last probes
}
