package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/password"
)

const (
	abusedLimit = 256 // memory_limit, in MiB
	// memoryCap is the multiple of it at which the router is killed, so that a fault cannot take the machine with it.
	memoryCap = 4
)

// abused makes one long run, since a peak needs time more than repeating.
func abused(abuse bench.Abuse) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		if err := needUsage(); err != nil {
			return figure{}, err
		}
		user := url.UserPassword("bench", "the right one")
		secret, _ := user.Password()
		hash, err := password.Hash([]byte(secret))
		if err != nil {
			return figure{}, err
		}
		config := fmt.Sprintf(`router.memory_limit = "%dMiB"
			listener = [{ auth = ["plain", "anonymous"] }]
			user = [{ name = "bench", password_hash = %q, send = ["#"], receive = ["#"], max_connections = 10000 }]`, abusedLimit, hash)
		return withFleet(s, func(f *fleet) (figure, error) {
			p, err := f.start(ctx, config)
			if err != nil {
				return figure{}, err
			}
			return s.measureAbused(ctx, p, bench.Server{SendAt: bench.Endpoint{HostPort: p.address, User: user}}, abuse)
		})
	}
}

func (s suite) measureAbused(ctx context.Context, p *routerProcess, server bench.Server, abuse bench.Abuse) (figure, error) {
	load := s.load()
	alone, err := bench.Measure(ctx, server, load)
	if err != nil {
		return figure{}, err
	}
	stopWatching := capMemory(p)
	load.Duration = 5 * s.duration
	beside, err := bench.MeasureAbused(ctx, server, load, abuse)
	peak, peakErr := p.peakMiB()
	if err := errors.Join(stopWatching(), err, peakErr); err != nil {
		return figure{}, err
	}
	kept := fmt.Sprintf("%.0f%%", 100*beside.Rate/alone.Rate)
	return figureOf(peak/abusedLimit, detail{"Peak resident memory", mebibytes.format(peak)}, detail{"A healthy address keeps", kept}), nil
}

// capMemory kills the router if it passes the cap. Stop says whether it did.
func capMemory(p *routerProcess) (stop func() error) {
	stopped, result := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(result)
		for tick := time.Tick(20 * time.Millisecond); ; {
			if peak, _ := p.peakMiB(); peak > memoryCap*abusedLimit {
				result <- errors.Join(fmt.Errorf("the router was killed at %.0f MiB", peak), p.kill())
				return
			}
			select {
			case <-tick:
			case <-stopped:
				return
			}
		}
	}()
	return func() error {
		close(stopped)
		return <-result
	}
}
