package meshdial

import (
	"context"
	"time"
)

// handOverTime is how long the links of removed entries wait for those of the entries that came with their removal.
const handOverTime = time.Second

// An entryKey is an address of join, or a fixed link.
type entryKey struct {
	Fixed
	join bool
}

// An entry is the dialling that one line of the configuration asks for.
type entry struct {
	stop      context.CancelFunc // ends the dialling, and leaves the links as they are
	dismissed chan struct{}      // closed to close the links
	served    func() (served bool, changed <-chan struct{})
	target    *target // nil for a name in join
}

// Reconfigure replaces the configured addresses of a dialer that has started, and
// leaves alone those that are unchanged. The links of the others are closed once
// the new ones are up, or after a second; but see [Config.Automatic].
// No call may overlap or follow [Dialer.Close].
func (d *Dialer) Reconfigure(join []string, links []Fixed) {
	d.configuring.Lock()
	defer d.configuring.Unlock()
	var keys []entryKey
	for _, link := range links {
		keys = append(keys, entryKey{Fixed: link})
	}
	for _, address := range join {
		keys = append(keys, entryKey{Fixed{Address: address}, true})
	}
	var added, removed []*entry
	next := map[entryKey]*entry{}
	for _, key := range keys {
		if d.entries[key] == nil {
			d.entries[key] = d.begin(key)
			added = append(added, d.entries[key])
		}
		next[key] = d.entries[key]
	}
	for key, e := range d.entries {
		if next[key] != nil {
			continue
		}
		if e.stop(); key.isOwn() || !d.config.Automatic {
			removed = append(removed, e)
		}
	}
	if d.entries = next; len(removed) > 0 {
		d.running.Go(func() { d.handOver(removed, added) })
	}
}

func (d *Dialer) begin(key entryKey) *entry {
	ctx, stop := context.WithCancel(d.ctx)
	e := &entry{stop: stop, dismissed: make(chan struct{})}
	host := hostOf(key.Address)
	if key.join && !isIP(host) {
		e.served = d.startName(ctx, key.Address, e.dismissed).served
		return e
	}
	e.target = d.start(ctx, &target{Fixed: key.Fixed, host: host, longestPause: longestConfiguredPause, dismissed: e.dismissed})
	e.served = func() (bool, <-chan struct{}) { return d.served(e.target) }
	return e
}

// A Status is that of a configured link.
type Status struct {
	Peer    string // the id of the router at its other end, while it is up
	Failure error  // of the last attempt, unless a router has answered since
}

// Status returns the zero one for a link that is not configured.
func (d *Dialer) Status(link Fixed) Status {
	d.configuring.Lock()
	defer d.configuring.Unlock()
	e := d.entries[entryKey{Fixed: link}]
	if e == nil {
		return Status{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	t := e.target
	if t.link.Down != nil || !t.claimed && d.isServed(t) {
		return Status{Peer: t.peer}
	}
	return Status{Failure: t.failure}
}

func (d *Dialer) handOver(removed, added []*entry) {
	ctx, cancel := context.WithTimeout(d.ctx, handOverTime)
	defer cancel()
	for _, e := range added {
		for served, changed := e.served(); !served && ctx.Err() == nil; served, changed = e.served() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
	for _, e := range removed {
		close(e.dismissed)
	}
}
