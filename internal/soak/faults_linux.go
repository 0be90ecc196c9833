package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

const (
	// maxOutage is well past link_timeout and a queue's activation time, and short of a client's idle_timeout.
	maxOutage = 9 * time.Second
	maxDelay  = 200 * time.Millisecond
)

// A family is faults that take turns, in shuffled order. Those of different families overlap.
type family struct {
	random *rand.Rand
	faults []func(*rand.Rand)
	deck   []int
}

func (t *trial) families() []*family {
	var families []*family
	for i, faults := range [][]func(*rand.Rand){
		{t.kill, t.freeze, t.restart},
		{t.partition, t.cut, t.delay},
		{t.reload, t.drop},
	} {
		families = append(families, &family{random: rand.New(rand.NewPCG(uint64(i), t.seed)), faults: faults})
	}
	return families
}

// strike returns with all faults mended, at the given time or within one fault of it.
func (f *family) strike(gap time.Duration, until audit.Time) {
	for {
		time.Sleep(min(upTo(f.random, 2*gap), until-now()))
		if now() >= until {
			return
		}
		if len(f.deck) == 0 {
			f.deck = f.random.Perm(len(f.faults))
		}
		f.faults[f.deck[0]](f.random)
		f.deck = f.deck[1:]
	}
}

func upTo(r *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(limit)))
}

// outage is as often below 2 s, where the routers' thresholds of a second lie, as above.
func outage(r *rand.Rand) time.Duration {
	const short = 2 * time.Second
	if r.IntN(2) == 0 {
		return upTo(r, short)
	}
	return short + upTo(r, maxOutage-short)
}

func choose(r *rand.Rand, n int, names []string) []string {
	names = slices.Clone(names)
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names[:n]
}

func mortals() []string {
	return slices.DeleteFunc(slices.Clone(routers), func(name string) bool { return name == survivor })
}

// inflict logs a fault from before it begins until it is mended.
func (t *trial) inflict(f audit.Fault, do func(*audit.Fault) error) {
	f.Begin = now()
	err := do(&f)
	f.End = now()
	t.faults.note(f)
	if err != nil {
		t.fail(fmt.Errorf("%s: %w", f.Kind, err), f.Routers...)
	}
}

func (t *trial) inflictOn(name string, kind audit.FaultKind, do func(*router, *audit.Fault) error) {
	victim := t.routers[name]
	victim.mu.Lock()
	defer victim.mu.Unlock()
	t.inflict(audit.Fault{Kind: kind, Routers: []string{name}}, func(f *audit.Fault) error { return do(victim, f) })
}

// kill takes one router, and now and then two.
func (t *trial) kill(r *rand.Rand) {
	var kills sync.WaitGroup
	for _, name := range choose(r, 1+r.IntN(4)/3, mortals()) {
		down := outage(r)
		kills.Go(func() {
			t.inflictOn(name, audit.Kill, func(victim *router, _ *audit.Fault) error {
				_ = victim.stop(syscall.SIGKILL) // it only says that it was killed
				if t.plant == plantDisk {
					if err := os.RemoveAll(victim.path(".data")); err != nil {
						return err
					}
				}
				time.Sleep(down)
				return victim.start()
			})
		})
	}
	kills.Wait()
}

func (t *trial) freeze(r *rand.Rand) {
	t.inflictOn(choose(r, 1, routers)[0], audit.Freeze, func(victim *router, _ *audit.Fault) error {
		if err := victim.signal(syscall.SIGSTOP); err != nil {
			return err
		}
		time.Sleep(outage(r))
		return victim.signal(syscall.SIGCONT)
	})
}

func (t *trial) restart(r *rand.Rand) {
	t.inflictOn(choose(r, 1, mortals())[0], audit.Restart, func(victim *router, f *audit.Fault) error {
		if err := victim.stop(syscall.SIGTERM); err != nil {
			return err
		}
		took := now() - f.Begin
		f.Late, f.Detail = took >= drainTimeout, fmt.Sprint("drained in ", took)
		return victim.start()
	})
}

// reload changes every router's file, and has those reload it that are in no other fault.
func (t *trial) reload(r *rand.Rand) {
	if err := t.configure(randomTuning(r)); err != nil {
		t.fail(err)
	}
	t.inflict(audit.Fault{Kind: audit.Reload}, func(f *audit.Fault) error {
		for _, name := range routers {
			if err := t.reloadIfFree(t.routers[name], f); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	})
}

func (t *trial) reloadIfFree(r *router, f *audit.Fault) error {
	if !r.mu.TryLock() {
		return nil
	}
	defer r.mu.Unlock()
	const applied = `signalbox_reloads_total{result="applied"}`
	before, err := r.metrics()
	if err != nil {
		return err
	}
	f.Routers = append(f.Routers, r.name)
	if err := r.signal(syscall.SIGHUP); err != nil {
		return err
	}
	time.Sleep(50 * time.Millisecond)
	return eventually(patience, func() error {
		after, err := r.metrics()
		switch {
		case err != nil:
			return err
		case after["signalbox_reloads_total"] == before["signalbox_reloads_total"]:
			return errors.New("it did not reload")
		case after[applied] == before[applied]:
			f.Routers = f.Routers[:len(f.Routers)-1] // as it may be while lanes are switched
		}
		return nil
	})
}

func (t *trial) drop(r *rand.Rand) {
	t.inflict(audit.Fault{Kind: audit.Drop}, func(f *audit.Fault) error {
		for _, i := range r.Perm(len(t.load.clients))[:8] {
			f.Clients = append(f.Clients, t.load.clients[i].Name)
			t.load.clients[i].drop()
		}
		return nil
	})
}

// linksWhere asks once for each pair of routers, and returns both ways between those chosen.
func linksWhere(chosen func(x, y string) bool) (links [][2]string) {
	for i, x := range routers {
		for _, y := range routers[:i] {
			if chosen(x, y) {
				links = append(links, [2]string{x, y}, [2]string{y, x})
			}
		}
	}
	return links
}

func (t *trial) partition(r *rand.Rand) {
	side := choose(r, 1+r.IntN(3), routers)
	links := linksWhere(func(x, y string) bool { return slices.Contains(side, x) != slices.Contains(side, y) })
	t.sever(audit.Fault{Kind: audit.Partition, Links: links, Detail: fmt.Sprint(side)}, time.Second+outage(r))
}

// cut takes about a third of the links, some of them one way only. That mostly leaves other paths.
func (t *trial) cut(r *rand.Rand) {
	links := linksWhere(func(_, _ string) bool { return r.IntN(3) == 0 })
	links = slices.DeleteFunc(links, func([2]string) bool { return r.IntN(6) == 0 })
	t.sever(audit.Fault{Kind: audit.Cut, Links: links}, time.Second+outage(r))
}

func (t *trial) sever(f audit.Fault, duration time.Duration) {
	t.impair(f, duration, func(w *wire) { w.cut.Store(true) })
}

func (t *trial) delay(r *rand.Rand) {
	f := audit.Fault{Kind: audit.Delay, Links: linksWhere(func(_, _ string) bool { return r.IntN(2) == 0 })}
	t.impair(f, maxOutage, func(w *wire) { w.delay.Store(int64(upTo(r, maxDelay))) })
}

func (t *trial) impair(f audit.Fault, duration time.Duration, harm func(*wire)) {
	t.inflict(f, func(*audit.Fault) error {
		for _, link := range f.Links {
			harm(t.network.wires[link])
		}
		time.Sleep(duration)
		for _, link := range f.Links {
			t.network.wires[link].cut.Store(false)
			t.network.wires[link].delay.Store(0)
		}
		return nil
	})
}

// watchMachine logs each time that this process could not run for a second. The routers will have been held up too.
func (t *trial) watchMachine() {
	for {
		before := now()
		time.Sleep(100 * time.Millisecond)
		if after := now(); after-before > time.Second {
			t.faults.note(audit.Fault{Kind: audit.Stall, Begin: before, End: after, Routers: routers})
		}
	}
}
