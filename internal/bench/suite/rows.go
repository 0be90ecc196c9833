package main

import (
	"context"
	"fmt"
	"time"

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
	rows = append(rows,
		row{
			"8-copies", "deliveries to 8 subscribers, against the 1 to 1 relay", atLeastPercent(100),
			rate("", func(l *bench.Load) { l.Receivers, l.Copies = 8, true }),
		},
		row{"64KiB", "64 KiB bodies, 100 in flight", atLeastPercent(80), rate("", func(l *bench.Load) { l.Size, l.Window = 64<<10, 100 })},
		row{"two-routers", "1 to 1 across two routers", atLeastPercent(25), rateAcross("")},
		row{"two-routers/secret", "the same with a shared secret, which encrypts the link", noTarget(percent), rateAcross(withSecret)},
		row{"one-at-a-time", "median latency with one message in flight", atMost(1.3, times), latency},
		row{"idle-connection", "memory per idle connection with one receiver, of 5,000", atMost(12, kibibytes), memory(oneRouter, 5000, 1)},
		row{"idle-address", "memory per address with its link, of 50,000 on one connection", atMost(1.5, kibibytes), memory(oneRouter, 1, manyAddresses)},
		row{"remote-address", "memory per address on another router, of 50,000", atMost(0.4, kibibytes), memory(otherRouter, 1, manyAddresses)},
		row{"uneven-workers", "99th percentile at half load, bias latency against balanced", atMost(0.25, times), unevenWorkers},
	)
	rows = append(rows, abuseRows()...)
	rows = append(rows, listingRows()...)
	rows = append(rows, queueRows()...)
	rows = append(rows, storedRows()...)
	return append(rows, faultRows()...)
}

const manyAddresses = 50_000

func faultRows() []row {
	return []row{
		{"chain-start", "a chain of three, from the first process's start to the first delivery", within(time.Second), timed(chainStart)},
		{"new-consumer", "from a consumer's attach two hops away to its first delivery", within(50 * time.Millisecond), timed(newConsumer)},
		{"routable", "from the first attach until 50,000 addresses are routable from a second router", within(time.Second), timed(routable)},
		{"transit-killed", "the longest gap under load, losing none, when a triangle's transit router is killed", within(250 * time.Millisecond), timed(transitFails((*routerProcess).kill))},
		{"transit-frozen", "the same when it is frozen; the target is link_timeout + 1 s", within(linkTimeout + time.Second), timed(transitFails((*routerProcess).freeze))},
		{"partition-heals", "from the end of a silent partition to the first delivery", within(2 * time.Second), timed(partitionHeals)},
	}
}

// singleRule makes the receivers of the load's address compete.
func singleRule(bias string) string {
	return fmt.Sprintf("[[address]]\nprefix = %q\nfanout = \"single\"\nbias = %q\n", bench.DefaultLoad().To, bias)
}

// Units, as they follow a number.
const (
	percent      = "%"
	times        = "x"
	kibibytes    = " KiB"
	milliseconds = " ms"
)

// A target is a floor or a ceiling. A floor of zero is no target.
type target struct {
	bound   float64
	unit    string
	ceiling bool
}

func atLeastPercent(bound float64) target      { return target{bound, percent, false} }
func atMost(bound float64, unit string) target { return target{bound, unit, true} }
func within(d time.Duration) target            { return atMost(millis(d), milliseconds) }
func noTarget(unit string) target              { return target{unit: unit} }

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (t target) isNone() bool { return t.bound == 0 && !t.ceiling }

func (t target) metBy(value float64) bool {
	if t.ceiling {
		return value <= t.bound
	}
	return value >= t.bound
}

func (t target) format(value float64) string {
	if t.unit == percent || t.unit == milliseconds {
		return fmt.Sprintf("%.1f%s", value, t.unit)
	}
	return fmt.Sprintf("%.2f%s", value, t.unit)
}

func (t target) String() string {
	if t.isNone() {
		return "none"
	}
	if t.ceiling {
		return fmt.Sprintf("<= %g%s", t.bound, t.unit)
	}
	return fmt.Sprintf(">= %g%s", t.bound, t.unit)
}
