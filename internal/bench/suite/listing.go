package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

// Messages are sent on a schedule, and their latency counts from it. So a pause of
// the router delays all that fall into it, where a sender that waits would see it once.
const (
	listedAddresses = 100_000
	listingPeriod   = time.Second
	messageGap      = time.Millisecond
)

func listingRows() []row {
	target := within(5 * time.Millisecond)
	return []row{
		{"listing/api", "added to the 99th percentile of latency by listing 100,000 addresses once a second through /api/v1", target, whileListing(listByAPI)},
		{"listing/management", "the same through $management, with the requests of the command stat", target, whileListing(listByManagement)},
	}
}

// A lister reads all addresses of a router, and returns how many there are.
type lister func(ctx context.Context, p *routerProcess) (int, error)

func whileListing(list lister) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		var quiet, loaded, listings []time.Duration
		err := s.withAddresses(ctx, func(p *routerProcess) error {
			duration := max(3*s.duration, listingPeriod)
			for range s.runs {
				without, err := tailLatency(ctx, p, duration)
				if err != nil {
					return err
				}
				stop := listPeriodically(ctx, p, list)
				with, err := tailLatency(ctx, p, duration)
				took, listErr := stop()
				if err = errors.Join(err, listErr); err != nil {
					return err
				}
				quiet, loaded, listings = append(quiet, without), append(loaded, with), append(listings, took...)
			}
			return nil
		})
		with, without, took := bench.Quantile(loaded, 0.5), bench.Quantile(quiet, 0.5), bench.Quantile(listings, 0.5)
		if err == nil && took > listingPeriod {
			err = fmt.Errorf("a listing takes %v, so there were fewer than one a second; they added %v", took, with-without)
		}
		return figure{millis(with - without), fmt.Sprintf("%.1f ms", millis(with)), fmt.Sprintf("unlisted %.1f ms", millis(without))}, err
	}
}

// withAddresses calls use with a router that serves HTTP and has the addresses to list.
func (s suite) withAddresses(ctx context.Context, use func(*routerProcess) error) error {
	if !bench.UsageKnown() {
		return errors.ErrUnsupported
	}
	return s.withFleet(func(f *fleet) error {
		p, err := f.start(ctx, fmt.Sprintf("[http]\nlisten = %q\n", freePort))
		if err == nil {
			p.httpAddress, err = p.awaitAddress(ctx, p.httpListening)
		}
		if err != nil {
			return err
		}
		ctx, release := context.WithCancelCause(ctx)
		var holding sync.WaitGroup
		defer holding.Wait()
		defer release(nil)
		holding.Go(func() {
			const connections = 10
			idle := bench.Idle{Prefix: "listed", Connections: connections, Links: listedAddresses / connections, Hold: 24 * time.Hour, Patience: startTimeout}
			_, err := bench.MeasureIdle(ctx, between(p, p), idle)
			release(err)
		})
		if err := manage(ctx, p, func(m *client.Manager) error { return awaitAddresses(ctx, m) }); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		return use(p)
	})
}

// awaitAddresses needs no limit of its own, since whoever attaches them has one.
func awaitAddresses(ctx context.Context, m *client.Manager) error {
	for ; ; time.Sleep(50 * time.Millisecond) {
		for router, err := range m.Query(ctx, management.RouterType) {
			if n, _ := router.Get("addresses").(int64); err != nil || n >= listedAddresses {
				return err
			}
		}
	}
}

// listPeriodically lists until it is stopped. Stop returns how long each listing took.
func listPeriodically(ctx context.Context, p *routerProcess, list lister) (stop func() ([]time.Duration, error)) {
	var took []time.Duration
	stopped, result := make(chan struct{}), make(chan error)
	go func() {
		for period := time.Tick(listingPeriod); ; {
			began := time.Now()
			n, err := list(ctx, p)
			if err == nil && n < listedAddresses {
				err = fmt.Errorf("a listing had only %d addresses", n)
			}
			if took = append(took, time.Since(began)); err != nil {
				result <- err
				return
			}
			select {
			case <-period:
			case <-stopped:
				close(result)
				return
			}
		}
	}()
	return func() ([]time.Duration, error) {
		close(stopped)
		err := <-result
		return took, err
	}
}

// attribute occurs once in the JSON of each address. Counting it spares this
// process the decoding, which would delay the messages that it times.
var attribute = []byte(`"address":`)

func listByAPI(ctx context.Context, p *routerProcess) (n int, _ error) {
	var page bytes.Buffer
	for after := new(int64); after != nil; {
		page.Reset()
		if err := get(ctx, fmt.Sprintf("http://%s/api/v1/addresses?count=1000&after=%d", p.httpAddress, *after), &page); err != nil {
			return n, err
		}
		n += bytes.Count(page.Bytes(), attribute)
		next := page.Bytes()[bytes.LastIndexByte(page.Bytes(), ':')+1:] // the last field
		if err := json.Unmarshal(bytes.TrimRight(next, "}\n"), &after); err != nil {
			return n, err
		}
	}
	return n, nil
}

func get(ctx context.Context, url string, body *bytes.Buffer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = body.ReadFrom(response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return err
}

// listByManagement runs [countAddresses] in a process of its own, for the same reason.
func listByManagement(ctx context.Context, p *routerProcess) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	out, err := exec.CommandContext(ctx, self, "-"+countFlag, p.address).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("listing: %w: %s", err, out)
	}
	return strconv.Atoi(string(bytes.TrimSpace(out)))
}

const countFlag = "count-addresses"

// countAddresses asks and decodes as "signalbox stat addresses" does, prints no table but their number, and exits.
func countAddresses(hostPort string) error {
	debug.SetGCPercent(1000) // a small heap would be collected hundreds of times, on the CPUs of the router
	ctx, n := context.Background(), 0
	err := manage(ctx, &routerProcess{address: hostPort}, func(m *client.Manager) error {
		for _, err := range m.Query(ctx, management.AddressType) {
			if n++; err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		fmt.Println(n)
		os.Exit(0)
	}
	return err
}

// tailLatency returns the 99th percentile of the time from when a message is due until it is received.
func tailLatency(ctx context.Context, p *routerProcess, duration time.Duration) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, duration+startTimeout)
	defer cancel()
	count := int(duration / messageGap)
	conn, session, err := connect(ctx, p.address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	receiver, err := session.NewReceiver(ctx, probeAddress, &amqp.ReceiverOptions{Credit: int32(count)})
	if err != nil {
		return 0, err
	}
	sender, err := session.NewSender(ctx, probeAddress, &amqp.SenderOptions{SettlementMode: amqp.SenderSettleModeSettled.Ptr()})
	if err != nil {
		return 0, err
	}

	start, sent := time.Now(), make(chan error, 1)
	due := func(i int) time.Time { return start.Add(time.Duration(i) * messageGap) }
	go func() {
		var err error
		for i, message := 0, amqp.NewMessage(make([]byte, 100)); i < count && err == nil; i++ {
			time.Sleep(time.Until(due(i)))
			err = sender.Send(ctx, message, nil)
		}
		sent <- err
	}()
	latencies := make([]time.Duration, count)
	for i := range latencies {
		if _, err := receiver.Receive(ctx, nil); err != nil {
			return 0, fmt.Errorf("message %d of %d did not arrive: %w", i, count, errors.Join(err, <-sent))
		}
		latencies[i] = time.Since(due(i))
	}
	return bench.Quantile(latencies, 0.99), <-sent
}
