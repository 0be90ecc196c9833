// Package demo runs three routers in one process, with clients that keep them
// busy, and plays scenes on them for the console to show.
//
// It uses only what any program could: the packages router and dq/worker, and go-amqp.
package demo

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Run plays the demo until ctx ends, and tells out what happens. It returns an
// error only if a router cannot start.
func Run(ctx context.Context, out io.Writer) error {
	d, err := start(out, usualPorts)
	if err != nil {
		return err
	}
	defer d.stop()
	d.introduce()
	return d.play(ctx)
}

// A demo is the routers, and what the scenes change about their clients.
type demo struct {
	// London serves the console, so it stays. Oslo comes and goes.
	london, paris, oslo *site

	isPricerSlow atomic.Bool
	isKeyParked  atomic.Bool
	failsOnce    atomic.Bool // the order that parks its key has yet to fail
	lanes        int

	outMu sync.Mutex
	out   io.Writer
}

// ports are those that the routers prefer. Zero is any free one.
type ports struct{ london, paris, oslo, console int }

var usualPorts = ports{london: 5672, paris: 5673, oslo: 5674, console: 8672}

func start(out io.Writer, p ports) (*demo, error) {
	d := &demo{out: out, lanes: fewLanes}
	d.london = &site{id: "london", port: p.london, consolePort: &p.console, clients: d.londonClients()}
	if err := d.london.start(); err != nil {
		return nil, err
	}
	join := d.london.router.MeshAddr().String()
	d.paris = &site{id: "paris", port: p.paris, join: join, clients: d.parisClients()}
	d.oslo = &site{id: "oslo", port: p.oslo, join: join, clients: d.osloClients()}
	for _, s := range []*site{d.paris, d.oslo} {
		if err := s.start(); err != nil {
			d.stop()
			return nil, err
		}
	}
	return d, nil
}

func (d *demo) stop() {
	for _, s := range []*site{d.oslo, d.paris, d.london} {
		s.stop()
	}
}

func (d *demo) consoleURL() string { return "http://" + d.london.router.HTTPAddr().String() + "/" }

func (d *demo) introduce() {
	var text strings.Builder
	fmt.Fprintf(&text, "The console is at %s\n\n", d.consoleURL())
	for _, s := range []*site{d.london, d.paris, d.oslo} {
		fmt.Fprintf(&text, "  %-7s %s\n", s.id, s.url())
	}
	fmt.Fprintf(&text, "\nTry also: signalbox why orders --url %s\nCtrl-C ends the demo.\n\n", d.london.url())
	d.print(text.String())
}

// say tells of a scene, and names the console's view that shows it.
func (d *demo) say(view, format string, args ...any) {
	d.print(fmt.Sprintf("%s  %-12s %s\n", time.Now().Format(time.TimeOnly), view, fmt.Sprintf(format, args...)))
}

func (d *demo) print(text string) {
	d.outMu.Lock()
	defer d.outMu.Unlock()
	fmt.Fprint(d.out, text)
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
