package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// strayAllocations is what timers and gossip may allocate during a run, which is no cost of a message.
const strayAllocations = 500

// allocations measures what the routers' whole processes allocate beyond that, for each delivery. It rounds up to hundredths.
func allocations(sc scenario) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		return withFleet(s, func(f *fleet) (result figure, _ error) {
			f.servesHTTP, f.env = true, []string{"GODEBUG=memprofilerate=0"} // an empty profile always costs the same to write
			server, err := sc.layout(ctx, f)
			if err != nil {
				return result, err
			}
			err = bench.While(ctx, server, s.load(sc.adjust), func(ctx context.Context, deliveries func() uint64) error {
				objects, messages, err := f.allocatedDuring(ctx, 2*s.duration, deliveries)
				if err == nil && messages == 0 {
					err = fmt.Errorf("no message arrived in %v", 2*s.duration)
				}
				result = figureOf(math.Ceil(100*max(objects-strayAllocations, 0)/messages)/100, detail{"Allocations", bench.FormatRate(objects)}, detail{"Deliveries", bench.FormatRate(messages)})
				return err
			})
			return result, err
		})
	}
}

// allocatedDuring returns the objects allocated and the messages delivered over a time. Asking allocates too,
// so it first asks twice with no time between, and takes that much off.
func (f *fleet) allocatedDuring(ctx context.Context, d time.Duration, deliveries func() uint64) (objects, messages float64, err error) {
	var allocated, delivered [4]float64
	for i, pause := range []time.Duration{0, 0, 0, d} { // the first only makes the connection
		time.Sleep(pause)
		delivered[i] = float64(deliveries())
		for _, p := range f.routers {
			n, err := p.allocated(ctx)
			if err != nil {
				return 0, 0, err
			}
			allocated[i] += n
		}
	}
	net := func(counts [4]float64) float64 { return max(counts[3]-counts[2]-(counts[2]-counts[1]), 0) }
	return net(allocated), net(delivered), nil
}

// allocated returns how many objects a router has ever allocated. The heap's profile has the exact count, where the metrics lag.
func (p *routerProcess) allocated(ctx context.Context) (objects float64, _ error) {
	var profile bytes.Buffer
	if err := p.get(ctx, "/debug/pprof/heap?debug=1", &profile); err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(profile.Bytes(), []byte("\n# Mallocs = "))
	if _, err := fmt.Fscan(bytes.NewReader(rest), &objects); err != nil {
		return 0, fmt.Errorf("the heap's profile has no count of allocations: %w", err)
	}
	return objects, nil
}
