package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/client"
)

var largeBacklog = flag.Bool("large-backlog", false, "add the rows for 2,000,000 stored tasks, which take minutes and 2 GiB of the temporary folder")

const (
	storedAddress  = "stored"
	storedTaskSize = 1 << 10
	storedConfig   = `router = { data_dir = "ledger" }
address = [{ prefix = "` + storedAddress + `", queue = { settle = "stored", tasks = 1000 } }]`

	mebibytes = " MiB"
)

// storedRows keep their ledger in the temporary folder, so that must be on a real disk.
func storedRows() []row {
	rows := []row{{"stored", "synced 1 KiB tasks, with a member that takes 1,000 at once", noTarget("k/s"), storedRate}}
	rows = append(rows, backlogRows("stored-200k", 200_000)...)
	if *largeBacklog {
		rows = append(rows, backlogRows("stored-2M", 2_000_000)...)
	}
	return rows
}

func storedRate(ctx context.Context, s suite) (figure, error) {
	load := bench.DefaultLoad()
	load.To, load.Size, load.Duration = storedAddress, storedTaskSize, s.duration
	rates, cpu := make([]float64, s.runs), make([]float64, s.runs)
	for i := range s.runs {
		err := s.withServer(ctx, ruled(storedConfig), func(router bench.Server) error {
			result, err := bench.Measure(ctx, router, load)
			rates[i], cpu[i] = result.Rate, result.CPUMicros
			return err
		})
		if err != nil {
			return figure{}, err
		}
	}
	f := figure{value: bench.Quantile(rates, 0.5) / 1000}
	if bench.UsageKnown() {
		f.measured = fmt.Sprintf("%.1f µs CPU", bench.Quantile(cpu, 0.5))
	}
	return f, nil
}

// A backlog is one run in which a queue is filled, its router is killed and started again, and it is drained.
type backlog struct {
	tasks int
	done  bool
	err   error

	filling, restarted, draining, firstDelivery figure
}

// backlogRows share one run, which the first of them that is selected makes.
func backlogRows(name string, tasks int) []row {
	b := &backlog{tasks: tasks}
	giving := func(f *figure) measurement {
		return func(ctx context.Context, s suite) (figure, error) {
			if !b.done {
				b.done, b.err = true, s.withFleet(func(f *fleet) error { return b.run(ctx, f) })
			}
			return *f, b.err
		}
	}
	of, bound := fmt.Sprintf(" %d stored 1 KiB tasks", tasks), atMost(300, mebibytes)
	return []row{
		{name + "/fill", "peak resident memory while taking in" + of, bound, giving(&b.filling)},
		{name + "/restart", "after kill -9, from the start to the first delivery, with" + of, within(5 * time.Second), giving(&b.firstDelivery)},
		{name + "/resume", "peak resident memory until that delivery", bound, giving(&b.restarted)},
		{name + "/drain", "peak resident memory until all are delivered", bound, giving(&b.draining)},
	}
}

func (b *backlog) run(ctx context.Context, f *fleet) error {
	if !bench.UsageKnown() {
		return errors.ErrUnsupported
	}
	if err := withStoredRouter(ctx, f, b.fill); err != nil {
		return err
	}
	if err := errors.Join(f.routers[0].kill(), f.routers[0].stop()); err != nil {
		return err
	}
	f.routers = nil // so the next has the same id
	started := time.Now()
	return withStoredRouter(ctx, f, func(ctx context.Context, p *routerProcess, conn *client.Conn) error {
		return b.drain(ctx, p, conn, started)
	})
}

func withStoredRouter(ctx context.Context, f *fleet, use func(context.Context, *routerProcess, *client.Conn) error) error {
	p, err := f.start(ctx, storedConfig)
	if err != nil {
		return err
	}
	conn, err := client.Dial(ctx, client.Server{HostPort: p.address}, client.DialOptions{Purpose: "bench"})
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(ctx, p, conn)
}

func (b *backlog) fill(ctx context.Context, p *routerProcess, conn *client.Conn) error {
	body := make([]byte, storedTaskSize)
	tally, err := conn.Send(ctx, storedAddress, func(yield func([]byte, error) bool) {
		for range b.tasks {
			if !yield(body, nil) {
				return
			}
		}
	}, client.SendOptions{Timeout: trialTimeout})
	if err != nil {
		return err
	}
	if tally.Succeeded != b.tasks {
		return fmt.Errorf("%d of %d tasks were accepted: %v", tally.Succeeded, b.tasks, tally.Failures)
	}
	b.filling, err = peakMemory(p)
	return err
}

func (b *backlog) drain(ctx context.Context, p *routerProcess, conn *client.Conn, started time.Time) error {
	first := true
	n, err := conn.Receive(ctx, storedAddress, client.ReceiveOptions{Count: b.tasks, Timeout: trialTimeout}, func(*amqp.Message) (err error) {
		if first {
			first, b.firstDelivery = false, figure{value: millis(time.Since(started))}
			b.restarted, err = peakMemory(p)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("after %d of %d tasks: %w", n, b.tasks, err)
	}
	b.draining, err = peakMemory(p)
	return err
}

// peakMemory returns the most that a process has had resident; see proc(5).
func peakMemory(p *routerProcess) (figure, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return figure{}, err
	}
	_, peak, kept := strings.Cut(string(status), "\nVmHWM:")
	if !kept {
		return figure{}, errors.ErrUnsupported // as in some sandboxes
	}
	var kib float64
	_, err = fmt.Sscan(peak, &kib)
	return figure{value: kib / 1024}, err
}
