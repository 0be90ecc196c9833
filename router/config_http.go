package router

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
)

const defaultHTTPPort = 8672

// An HTTPConfig turns on the health checks, the metrics, the console and its API.
//
// Off loopback it needs users, unless it is Insecure.
type HTTPConfig struct {
	// Listen has the forms of [ListenerConfig.Listen], but with 8672 as the port
	// of a host alone. The default is "127.0.0.1:8672".
	Listen string `toml:"listen,numeric"`

	// TLS names the entry of [Config.TLS] to serve HTTPS with. If that has a
	// CAFile, users may authenticate with a certificate.
	TLS string `toml:"tls"`

	// Insecure allows two things off loopback: passwords without TLS, and a
	// router with no users, whose state anyone can then read.
	Insecure bool `toml:"insecure"`

	// Hosts are further names, without a port, that requests may give in their Host header.
	Hosts []string `toml:"hosts"`
}

func (h *HTTPConfig) resolve(s setting, known credentials, taken sockets) *HTTPConfig {
	if h == nil {
		return nil
	}
	at := taken.resolve(s.field("listen"), h.Listen, defaultHTTPPort)
	if !at.isLoopback() && !known.anyUser && !h.Insecure && !s.field("insecure").failed() {
		s.field("listen").errorf("other machines can reach %s, and with no [[user]] anyone there could read the router's state; "+
			"add a user or, on a network that you trust, write insecure = true", at)
	}
	effective := &HTTPConfig{
		Listen:   at.String(),
		TLS:      resolveTLSName(s.field("tls"), h.TLS, known.tls, "cert_file and key_file"),
		Insecure: h.Insecure,
	}
	if len(h.Hosts) > 0 {
		effective.Hosts = set(s.field("hosts"), h.Hosts, parseHost)
	}
	return effective
}

// allowsPasswords reports whether an effective configuration takes passwords.
func (h *HTTPConfig) allowsPasswords() bool {
	return h.TLS != "" || h.Insecure || !isOffLoopback(h.Listen)
}

// parseHost returns the normal form of a host's name or IP address.
func parseHost(text string) (string, error) {
	host := strings.TrimSpace(text)
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil && ip.Zone() == "" {
		return ip.Unmap().String(), nil
	}
	if !hostName.MatchString(host) {
		return "", fmt.Errorf(`%s is not a host name: write one in ASCII with no scheme, port or wildcard, such as "router.example"`,
			spell.Quote(text))
	}
	return strings.ToLower(strings.TrimSuffix(host, ".")), checkLength(host, maxHostLength)
}

// A ListenerHTTPConfig has a listener answer HTTP requests, beside AMQP on the same port.
// It asks for no password: what it serves is public to whoever passes the TLS handshake.
type ListenerHTTPConfig struct {
	// Health serves /healthz, and Metrics serves /metrics. The default of both is true.
	Health  *bool `toml:"health"`
	Metrics *bool `toml:"metrics"`

	// Root is a folder whose files are served at every other path.
	Root string `toml:"root,path"`
}

func (h *ListenerHTTPConfig) resolve(s setting) *ListenerHTTPConfig {
	if h == nil {
		return nil
	}
	resolveRoot := resolveFolder
	if s.offline() {
		resolveRoot = absolutePath
	}
	return &ListenerHTTPConfig{
		Health:  new(h.Health == nil || *h.Health),
		Metrics: new(h.Metrics == nil || *h.Metrics),
		Root:    resolveRoot(s.field("root"), h.Root),
	}
}
