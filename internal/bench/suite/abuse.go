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

func abuseRows() (rows []row) {
	for _, a := range []struct {
		name, about string
		abuse       bench.Abuse
	}{
		{"stalled", "20 senders of 1 MiB to a stalled consumer", bench.StalledConsumer},
		{"half-sent", "1,000 half-sent messages for one address", bench.HalfSent(1)},
		{"half-sent-apart", "the same for 1,000 addresses", bench.HalfSent(1000)},
		{"never-reads", "a client that never reads", bench.NeverReads},
		{"come-and-go", "connect, send and close in a loop", bench.ConnectSendClose},
		{"handshakes", "5,000 unfinished handshakes", bench.UnfinishedHandshakes},
		{"guessing", "100 clients that guess passwords", bench.Guessing},
	} {
		about := "peak resident memory over memory_limit, and the share of its rate that a healthy address keeps, under " + a.about
		rows = append(rows, row{"abuse/" + a.name, about, atMost(1.5, times), abused(a.abuse)})
	}
	return rows
}

// abused makes one long run, since a peak needs time more than repeating.
func abused(abuse bench.Abuse) measurement {
	return func(ctx context.Context, s suite) (f figure, _ error) {
		user := url.UserPassword("bench", "the right one")
		secret, _ := user.Password()
		hash, err := password.Hash([]byte(secret))
		if err != nil {
			return f, err
		}
		config := fmt.Sprintf(`router.memory_limit = "%dMiB"
			listener = [{ auth = ["plain", "anonymous"] }]
			user = [{ name = "bench", password_hash = %q, send = ["#"], receive = ["#"], max_connections = 10000 }]`, abusedLimit, hash)
		err = s.withFleet(func(routers *fleet) error {
			p, err := routers.start(ctx, config)
			if err == nil {
				server := bench.Server{SendAt: bench.Endpoint{HostPort: p.address, User: user}}
				f, err = s.measureAbused(ctx, p, server, abuse)
			}
			return err
		})
		return f, err
	}
}

func (s suite) measureAbused(ctx context.Context, p *routerProcess, server bench.Server, abuse bench.Abuse) (figure, error) {
	load := bench.DefaultLoad()
	load.Duration = s.duration
	alone, err := bench.Measure(ctx, server, load)
	if err != nil {
		return figure{}, err
	}
	stopWatching := capMemory(p)
	load.Duration = 5 * s.duration
	beside, err := bench.MeasureAbused(ctx, server, load, abuse)
	peak, peakErr := peakMemory(p)
	if err := errors.Join(stopWatching(), err, peakErr); err != nil {
		return figure{}, err
	}
	return figure{peak.value / abusedLimit, fmt.Sprintf("%.0f MiB", peak.value), fmt.Sprintf("healthy keeps %.0f%%", 100*beside.Rate/alone.Rate)}, nil
}

// capMemory kills the router if it passes the cap. Stop says whether it did.
func capMemory(p *routerProcess) (stop func() error) {
	stopped, result := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(result)
		for tick := time.Tick(20 * time.Millisecond); ; {
			if peak, _ := peakMemory(p); peak.value > memoryCap*abusedLimit {
				result <- errors.Join(fmt.Errorf("the router was killed at %.0f MiB", peak.value), p.kill())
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
