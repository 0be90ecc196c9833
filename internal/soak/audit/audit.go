// Package audit holds the records of a soak against the promises in docs/.
//
// It reads what the clients noted, the fault log and the samples. It asks no router
// anything and imports none of the router's code, so it cannot share a mistake with it.
package audit

import (
	"fmt"
	"slices"
)

// Check reads the folder of a run. An error means that it could not; broken promises are in the report.
func Check(dir string) (*Report, error) {
	plans, err := readLines[Plan](dir, PlanFile)
	if err != nil {
		return nil, err
	}
	if len(plans) != 1 {
		return nil, fmt.Errorf("%s has %d plans instead of one", PlanFile, len(plans))
	}
	faults, err := readLines[Fault](dir, FaultsFile)
	if err != nil {
		return nil, err
	}
	rests, err := readLines[Rest](dir, RestsFile)
	if err != nil {
		return nil, err
	}
	return check(plans[0], faults, rests, func(client string) ([]Event, error) {
		return readLines[Event](dir, ClientFile(client))
	})
}

// check takes one stream at a time, since a run has millions of events.
func check(plan Plan, faults []Fault, rests []Rest, eventsOf func(client string) ([]Event, error)) (*Report, error) {
	r := &Report{Seed: plan.Seed, Faults: map[FaultKind]int{}, Rests: rests}
	checkFaults(r, faults)
	checkRests(r, plan, rests)
	history := newHistory(plan, faults)
	for _, stream := range plan.Streams {
		s := newStreamAudit(stream, history, rests, r)
		for _, client := range slices.Concat(stream.Senders, stream.Consumers) {
			events, err := eventsOf(client.Name)
			if err != nil {
				return nil, err
			}
			s.read(client, events)
		}
		s.check()
		r.Streams = append(r.Streams, s.tally)
	}
	return r, nil
}

func checkFaults(r *Report, faults []Fault) {
	for _, f := range faults {
		r.Faults[f.Kind]++
		if f.Kind == Failure {
			r.violate(RouterFailed, "%v at %v: %s", f.Routers, f.Begin, f.Detail)
		}
	}
	for _, kind := range injected {
		if r.Faults[kind] == 0 {
			r.violate(Vacuous, "the run had no fault of the kind %q", kind)
		}
	}
}
