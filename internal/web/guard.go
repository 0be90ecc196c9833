package web

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// This file keeps the pages of other sites from using an operator's browser.

const contentPolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'"

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// ownNames returns the names by which the server may be called, beside IP addresses.
func ownNames(config Config) map[string]bool {
	machine, _ := os.Hostname() // without it, there is one name less
	names := map[string]bool{}
	for _, name := range append([]string{"localhost", machine, config.Listen}, config.Hosts...) {
		names[hostName(name)] = true
	}
	delete(names, "")
	return names
}

// hostName returns the normal form of a host, which may have a port.
func hostName(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(host, "[]"), "."))
}

// guardHost stops DNS rebinding, by which a site has its own name lead to the router.
// Under TLS, the browser has checked that the name is in the router's certificate.
func (s *Server) guardHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := hostName(r.Host)
		if _, err := netip.ParseAddr(name); err != nil && r.TLS == nil && !s.hosts[name] {
			fail(w, refuse(http.StatusForbidden, "this router is not known as %s: use its IP address, or add the name to hosts in [http]", spell.Quote(name)))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// guardOrigin refuses what a page of another origin asks. Unlike [http.CrossOriginProtection], it refuses reading too.
func guardOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isCrossOrigin(r) {
			fail(w, refuse(http.StatusForbidden, "the request comes from a page of another origin, and only the router's own console may ask"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isCrossOrigin(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin": // the browser knows best, since a proxy may have changed Host
		return false
	case "", "none":
		origin := r.Header.Get("Origin")
		u, err := url.Parse(origin)
		return origin != "" && (err != nil || u.Host == "" || !strings.EqualFold(u.Host, r.Host))
	}
	return true
}
