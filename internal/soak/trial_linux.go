package main

import (
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

const (
	// calm is how long the load goes on after a round's faults. It outlasts all that they excuse.
	calm = 12 * time.Second
	// settling bounds the wait for a rest. It outlasts the longest pause before a retry.
	settling = 2 * time.Minute
)

// A trial is one run, inside the sandbox. All that it starts ends with the process.
type trial struct {
	options
	network *network
	routers map[string]*router
	load    *load
	faults  *journal[audit.Fault]
	rests   *journal[audit.Rest]
	failed  atomic.Bool
}

func run(o options) (err error) {
	t := &trial{
		options: o, routers: map[string]*router{},
		faults: newJournal[audit.Fault](o.dir, audit.FaultsFile), rests: newJournal[audit.Rest](o.dir, audit.RestsFile),
	}
	if t.network, err = newNetwork(); err != nil {
		return err
	}
	if err := t.startRouters(); err != nil {
		return err
	}
	t.load = startLoad(o, t.network)
	if err := eventually(patience, t.load.idle); err != nil {
		return err
	}
	for _, r := range t.routers {
		sample, _, err := r.glance()
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		r.unloaded = sample.Buffered
	}
	t.faults.note(audit.Fault{Kind: audit.Start, End: now(), Routers: routers})
	go t.watchMachine()

	families, start := t.families(), now()
	for round := 1; round <= o.rounds && !t.failed.Load(); round++ {
		t.round(round, families, start+o.duration*time.Duration(round)/time.Duration(o.rounds))
	}
	plans := newJournal[audit.Plan](o.dir, audit.PlanFile)
	plans.note(plan(o.seed))
	return errors.Join(plans.close(), t.faults.close(), t.rests.close(), t.load.closeJournals())
}

func (t *trial) startRouters() error {
	dir := filepath.Join(t.dir, "routers")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	newRouter := func(name string, ns *namespace) *router {
		return &router{
			name: name, binary: t.binary, dir: dir, namespace: ns,
			http:   &http.Client{Transport: &http.Transport{DialContext: ns.dial, DisableCompression: true}, Timeout: patience},
			failed: func(err error) { t.fail(err, name) },
		}
	}
	for _, name := range routers {
		t.routers[name] = newRouter(name, t.network.namespaces[name])
	}
	container := newRouter(broker, t.network.namespaces[survivor])
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, secretFile), []byte(cryptorand.Text()), 0o600),
		t.configure(randomTuning(rand.New(rand.NewPCG(t.seed, 0)))),
		container.configure(brokerConfig),
		container.launch(),
	); err != nil {
		return err
	}
	for _, name := range routers {
		if err := t.routers[name].start(); err != nil {
			return fmt.Errorf("starting %s: %w", name, err)
		}
	}
	return nil
}

func (t *trial) configure(tuning tuning) error {
	for _, name := range routers {
		if err := t.routers[name].configure(tuning.config(name)); err != nil {
			return err
		}
	}
	return nil
}

// fail makes this round the last.
func (t *trial) fail(err error, routers ...string) {
	fmt.Printf("at %v: %v: %v\n", now().Round(time.Millisecond), routers, err)
	t.faults.note(audit.Fault{Kind: audit.Failure, Begin: now(), End: now(), Routers: routers, Detail: err.Error()})
	t.failed.Store(true)
}

// round runs the load through faults and then a calm, until about the given time, and ends with a rest.
func (t *trial) round(n int, families []*family, until audit.Time) {
	t.load.setSending(true)
	var striking sync.WaitGroup
	for _, f := range families {
		striking.Go(func() { f.strike(t.gap, until-calm) })
	}
	striking.Wait()
	rest := audit.Rest{Mended: now()}
	time.Sleep(calm)
	t.load.setSending(false)
	if err := eventually(settling, t.idle); err != nil {
		t.fail(fmt.Errorf("no rest within %v: %w", settling, err))
	}
	for _, name := range routers {
		sample, err := t.routers[name].sample()
		if err = errors.Join(err, t.routers[name].saveState(n)); err != nil {
			t.fail(err, name)
		}
		rest.Samples = append(rest.Samples, sample)
	}
	rest.At = now()
	t.rests.note(rest)
	fmt.Printf("round %d of %d ended at %v\n", n, t.rounds, rest.At.Round(time.Second))
}

func (t *trial) idle() error {
	if err := t.load.idle(); err != nil {
		return err
	}
	for _, name := range routers {
		s, _, err := t.routers[name].glance()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if s.Buffered != 0 || s.Tasks > 0 {
			return fmt.Errorf("%s holds %d bytes of messages and knows of %d tasks", name, s.Buffered, s.Tasks)
		}
	}
	return nil
}
