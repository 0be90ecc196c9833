package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/signalbox-router/signalbox/internal/bench"
)

const profileSeconds = 5

// recordProfiles writes a CPU profile of each router in each of the scenarios that the compiler should favour.
func (s suite) recordProfiles(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for name, sc := range map[string]scenario{
		"1-to-1": oneToOne, "single-acks": singleAcks, "4-to-4": fourToFour("balanced"), "copies": eightCopies,
		"queue": queued, "two-routers": acrossTwo, "tls": oneToOne.on(securedRouter),
	} {
		_, err := withFleet(s, func(f *fleet) (none struct{}, _ error) {
			f.servesHTTP = true
			server, err := sc.layout(ctx, f)
			if err != nil {
				return none, err
			}
			return none, bench.While(ctx, server, s.load(sc.adjust), func(ctx context.Context, _ func() uint64) error {
				return f.record(ctx, filepath.Join(dir, name))
			})
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// record profiles all routers at once, each into a file whose path starts with prefix.
func (f *fleet) record(ctx context.Context, prefix string) error {
	var recordings sync.WaitGroup
	errs := make([]error, len(f.routers))
	for i, p := range f.routers {
		recordings.Go(func() {
			var profile bytes.Buffer
			if errs[i] = p.get(ctx, fmt.Sprint("/debug/pprof/profile?seconds=", profileSeconds), &profile); errs[i] == nil {
				errs[i] = os.WriteFile(prefix+"-"+p.id+".prof", profile.Bytes(), 0o666)
			}
		})
	}
	recordings.Wait()
	return errors.Join(errs...)
}
