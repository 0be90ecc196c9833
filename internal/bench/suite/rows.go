package main

import (
	"context"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// A row is one target, and the way to measure it.
type row struct {
	name    string
	about   string
	target  target
	measure measurement
}

// A measurement starts the routers that it needs, and stops them again.
type measurement func(context.Context, suite) (figure, error)

// A figure is the value to hold against a target, and what that came from.
type figure struct {
	value              float64
	measured, baseline string
}

func allRows() []row {
	rows := []row{
		{"1-to-1", "1 to 1, settled end to end", atLeastPercent(60), rate("", func(*bench.Load) {})},
		{"single-acks", "1 to 1, one ack frame each", atLeastPercent(70), rate("", func(l *bench.Load) { l.SingleAcks = true })},
		{"presettled", "1 to 1, pre-settled, losing none", atLeastPercent(60), rate("", func(l *bench.Load) { l.Presettled = true })},
	}
	for _, bias := range []string{"closest", "spread", "balanced", "latency", "weighted", "round_robin", "sorted"} {
		rows = append(rows, row{
			"4-to-4/" + bias, "4 senders to 4 competing receivers, against the 1 to 1 relay", atLeastPercent(35),
			rate(singleRule(bias), func(l *bench.Load) { l.Senders, l.Receivers = 4, 4 }),
		})
	}
	return append(rows,
		row{
			"8-copies", "deliveries to 8 subscribers, against the 1 to 1 relay", atLeastPercent(100),
			rate("", func(l *bench.Load) { l.Receivers, l.Copies = 8, true }),
		},
		row{"64KiB", "64 KiB bodies, 100 in flight", atLeastPercent(80), rate("", func(l *bench.Load) { l.Size, l.Window = 64<<10, 100 })},
		row{"one-at-a-time", "median latency with one message in flight", atMost(1.3, times), latency},
		row{"idle-connection", "memory per idle connection with one receiver, of 5,000", atMost(12, kibibytes), memory(5000, 1)},
		row{"idle-address", "memory per address with its link, of 50,000 on one connection", atMost(1.5, kibibytes), memory(1, 50_000)},
		row{"uneven-workers", "99th percentile at half load, bias latency against balanced", atMost(0.25, times), unevenWorkers},
	)
}

// singleRule makes the receivers of the load's address compete.
func singleRule(bias string) string {
	return fmt.Sprintf("[[address]]\nprefix = %q\nfanout = \"single\"\nbias = %q\n", bench.DefaultLoad().To, bias)
}

// Units, as they follow a number.
const (
	percent   = "%"
	times     = "x"
	kibibytes = " KiB"
)

// A target is a floor or a ceiling.
type target struct {
	bound   float64
	unit    string
	ceiling bool
}

func atLeastPercent(bound float64) target      { return target{bound, percent, false} }
func atMost(bound float64, unit string) target { return target{bound, unit, true} }

func (t target) metBy(value float64) bool {
	if t.ceiling {
		return value <= t.bound
	}
	return value >= t.bound
}

func (t target) format(value float64) string {
	if t.unit == percent {
		return fmt.Sprintf("%.1f%s", value, t.unit)
	}
	return fmt.Sprintf("%.2f%s", value, t.unit)
}

func (t target) String() string {
	if t.ceiling {
		return fmt.Sprintf("<= %g%s", t.bound, t.unit)
	}
	return fmt.Sprintf(">= %g%s", t.bound, t.unit)
}
