package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// AnyHost is the entry of [Hosts] that admits every client.
const AnyHost = "*"

// Hosts are a set of IP addresses. The zero value is empty.
type Hosts struct {
	all      bool
	networks []netip.Prefix
	ranges   []hostRange
}

// A hostRange includes both of its ends, which are of one family.
type hostRange struct{ first, last netip.Addr }

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}

// Add adds an address, a network such as "10.0.0.0/8", a range "first-last", "localhost" or [AnyHost].
func (h *Hosts) Add(text string) error {
	switch {
	case text == AnyHost:
		h.all = true
	case text == "localhost":
		h.networks = append(h.networks, loopback...)
	case strings.Contains(text, "/"):
		network, err := netip.ParsePrefix(text)
		if err != nil || network.Addr().Is4In6() {
			return fmt.Errorf(`%s is not a network such as "10.0.0.0/8" or "fd00::/8"`, spell.Quote(text))
		}
		h.networks = append(h.networks, network)
	default:
		r, err := parseRange(text)
		if err != nil {
			return err
		}
		h.ranges = append(h.ranges, r)
	}
	return nil
}

func parseRange(text string) (hostRange, error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := netip.ParseAddr(strings.TrimSpace(from))
	last, lastErr := netip.ParseAddr(strings.TrimSpace(to))
	r := hostRange{plain(first), plain(last)}
	switch {
	case firstErr != nil || lastErr != nil:
		return r, fmt.Errorf(`%s is not an IP address, a network, a range "first-last" or "*"; host names are not looked up, so write the address`,
			spell.Quote(text))
	case r.first.Is4() != r.last.Is4():
		return r, fmt.Errorf("the range %s mixes IPv4 and IPv6", spell.Quote(text))
	case r.last.Less(r.first):
		return r, fmt.Errorf("the range %s ends before it begins", spell.Quote(text))
	}
	return r, nil
}

// plain returns the one form in which addresses are compared.
func plain(a netip.Addr) netip.Addr { return a.Unmap().WithZone("") }

// Contain reports whether an address is in the set.
func (h *Hosts) Contain(host netip.Addr) bool {
	host = plain(host)
	return h.all ||
		slices.ContainsFunc(h.networks, func(n netip.Prefix) bool { return n.Contains(host) }) ||
		slices.ContainsFunc(h.ranges, func(r hostRange) bool { return !host.Less(r.first) && !r.last.Less(host) })
}
