package meshdial

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	resolveTimeout = 2 * time.Second

	// resolveEvery applies while a name has led to a link. Until then it is
	// resolved as often as an address would be dialled.
	resolveEvery = 5 * time.Second

	// maxPerName keeps a name that lists a large mesh from making it a full
	// one. Addresses that have no link take turns.
	maxPerName = 16
	// maxPerLongName takes its place where the roster will choose links, and not to every router.
	maxPerLongName = 3

	// strangerAfter is how long a router that a scout has found may take to enter the roster.
	// Without it every router would link to one that has merely just started.
	strangerAfter = 30 * time.Second
)

// A name is an entry of join whose addresses come from DNS.
type name struct {
	dialer     *Dialer
	host, port string
	dismissed  <-chan struct{}
	targets    map[string]*target // by IP address; changed under the dialer's lock
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

func (d *Dialer) startName(ctx context.Context, address string, dismissed <-chan struct{}) *name {
	host, port, _ := net.SplitHostPort(address)
	n := &name{dialer: d, host: host, port: port, dismissed: dismissed, targets: map[string]*target{}}
	d.running.Go(func() { n.follow(ctx) })
	return n
}

// follow keeps a target for each of the name's addresses, until ctx is done.
func (n *name) follow(ctx context.Context) {
	var pauses backoff
	for began, complained := time.Now(), false; ; {
		last := time.Now()
		// After a failure the old addresses stay: they are the best that is known.
		switch err := n.resolve(ctx); {
		case err == nil:
			complained = false
		case !complained && time.Since(began) >= complainAfter && ctx.Err() == nil:
			complained = true
			n.dialer.config.Logger.Warn("cannot resolve a name in join; still trying. Check its spelling",
				"address", net.JoinHostPort(n.host, n.port), "cause", err)
		}
		if !n.rest(ctx, last.Add(pauses.next(firstPause, longestPause)), last.Add(jitter(resolveEvery))) {
			return
		}
	}
}

// rest waits until soon, and on until late for as long as the name has a link.
// It reports false once ctx is done.
func (n *name) rest(ctx context.Context, soon, late time.Time) bool {
	for {
		until := soon
		served, changed := n.served()
		if served {
			until = late
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(time.Until(until)):
			if served, _ = n.served(); !served || !time.Now().Before(late) {
				return true
			}
		case <-changed:
		}
	}
}

// served reports whether any of the name's addresses has a link.
func (n *name) served() (served bool, changed <-chan struct{}) {
	d := n.dialer
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range n.targets {
		served = served || d.isLinked(t)
	}
	return served, d.changed
}

func (n *name) resolve(ctx context.Context) error {
	d := n.dialer
	lookup, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	found, err := d.config.Resolve(lookup, n.host)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	wanted, scout := n.pick(found)
	for ip, t := range n.targets {
		if !slices.Contains(wanted, ip) || t.isScout != (ip == scout) {
			t.stop() // a link that it has stays up
			delete(n.targets, ip)
		}
	}
	for _, ip := range wanted {
		if n.targets[ip] == nil {
			n.targets[ip] = d.start(ctx, &target{
				Fixed: Fixed{Address: net.JoinHostPort(ip, n.port)}, host: n.host, longestPause: longestConfiguredPause, dismissed: n.dismissed,
				isScout: ip == scout,
				// "localhost" has an IPv6 address, whether or not the router listens on it.
				excused: func() bool { served, _ := n.served(); return served },
			})
		}
	}
	return nil
}

// pick returns the addresses to dial: those that have a link, others at random, and perhaps a scout. The dialer must be locked.
func (n *name) pick(found []string) (wanted []string, scout string) {
	var linked, others []string
	for _, i := range rand.Perm(len(found)) {
		if t := n.targets[found[i]]; t != nil && n.dialer.isLinked(t) {
			linked = append(linked, found[i])
		} else {
			others = append(others, found[i])
		}
	}
	limit := maxPerName
	if n.dialer.config.Automatic && len(found) > FullMeshLimit {
		limit = maxPerLongName
	}
	wanted = slices.Concat(linked, others)[:min(len(found), limit)]
	if len(linked) < limit || n.dialer.known.ids == nil {
		return wanted, ""
	}
	switch ip, isStranger := n.pickBeyondRoster(others); {
	case ip == "":
		return wanted, ""
	case isStranger:
		return append(wanted, ip), ""
	default:
		return append(wanted, ip), ip
	}
}

// pickBeyondRoster returns an address that may be of another mesh, if there is one. The dialer must be locked.
//
// Routers that start during a partition could fill all their places from their own side, and never meet the others.
// So a scout asks who is at an address that no member advertises. If that router stays out of the roster, it is a stranger.
func (n *name) pickBeyondRoster(candidates []string) (ip string, isStranger bool) {
	known := n.dialer.known
	for _, candidate := range candidates {
		if t := n.targets[candidate]; t != nil && t.hasScouted() && !known.ids[t.peer] {
			return candidate, time.Since(t.answered) >= strangerAfter
		}
		if !known.addresses[net.JoinHostPort(candidate, n.port)] {
			ip = candidate
		}
	}
	return ip, false
}
