package doorway

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// An originPolicy says which web pages may open a WebSocket. A browser lets any
// page try, with its visitor's place on the network and client certificate.
type originPolicy struct {
	listed   []string
	underTLS bool
}

// admits takes a request's Origin and Host headers.
func (p originPolicy) admits(origin, host string) bool {
	if slices.Contains(p.listed, "*") {
		return true
	}
	page, ok := parseSite(origin)
	if !ok {
		return false
	}
	if slices.ContainsFunc(p.listed, func(text string) bool { listed, _ := parseSite(text); return listed == page }) {
		return true
	}
	ip, err := netip.ParseAddr(page.host)
	if ip.IsLoopback() || page.host == "localhost" {
		return true
	}
	// Whoever owns a name can point it at this router, but has no certificate here.
	dialled, _ := parseSite("ws://" + host)
	return page.host == dialled.host && (err == nil || p.underTLS && page.scheme == "https")
}

// A site is a web origin in normal form (RFC 6454 §4).
type site struct{ scheme, host, port string }

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func parseSite(text string) (_ site, ok bool) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return site{}, false
	}
	return site{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme])}, true
}
