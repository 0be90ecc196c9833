package main

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// loadAddress is that of every load, and of the one queue that a row's routers may have.
var loadAddress = bench.DefaultLoad().To

// An adjustment makes the default load into another.
type adjustment func(*bench.Load)

// A scenario is routers and a load on them. Rates, allocations and profiles are all of these.
type scenario struct {
	layout layout
	adjust adjustment
}

// on returns the same load on other routers.
func (sc scenario) on(l layout) scenario { return scenario{l, sc.adjust} }

var (
	oneToOne          = scenario{oneRouter, func(*bench.Load) {}}
	singleAcks        = scenario{oneRouter, func(l *bench.Load) { l.SingleAcks = true }}
	presettled        = scenario{oneRouter, func(l *bench.Load) { l.Presettled = true }}
	oneAtATime        = scenario{oneRouter, func(l *bench.Load) { l.Window = 1 }}
	eightCopies       = scenario{oneRouter, func(l *bench.Load) { l.Receivers, l.Copies = 8, true }}
	largeBodies       = scenario{oneRouter, func(l *bench.Load) { l.Size, l.Window = 64<<10, 100 }}
	queued            = scenario{oneRouter, func(l *bench.Load) { l.From = memberWith(1000) }}
	acrossTwo         = oneToOne.on(twoRouters(""))
	acrossTwoSecretly = oneToOne.on(twoRouters(withSecret))
)

func fourToFour(bias string) scenario {
	return scenario{ruled(singleRule(bias)), func(l *bench.Load) { l.Senders, l.Receivers = 4, 4 }}
}

// singleRule makes the receivers of the load's address compete.
func singleRule(bias string) string {
	return fmt.Sprintf("[[address]]\nprefix = %q\nfanout = \"single\"\nbias = %q\n", loadAddress, bias)
}

// orderedRule declares an ordered queue with the given further keys.
func orderedRule(keys string) string {
	return fmt.Sprintf("[[address]]\nprefix = %q\n[address.queue]\nordered = true\n%s", loadAddress, keys)
}

func memberWith(tasks int) string {
	return fmt.Sprintf("%s?queue=default&tasks=%d", loadAddress, tasks)
}
