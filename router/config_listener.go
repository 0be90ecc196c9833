package router

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	defaultHost = "127.0.0.1"
	defaultPort = 5672
)

// A ListenerConfig describes a socket on which AMQP clients connect.
type ListenerConfig struct {
	// Name is how auto links, link routes and management refer to the listener. It is optional.
	Name string `toml:"name"`

	// Listen is "host:port". A port alone is on 127.0.0.1, a host alone has
	// port 5672, ":port" is on every interface, and port 0 is any free port.
	// The default is "127.0.0.1:5672".
	Listen string `toml:"listen,numeric"`

	// IPVersion, 4 or 6, keeps the listener to that version. By default it follows the host.
	IPVersion int `toml:"ip_version"`

	// Role says who connects. Unset, it is [PeerClient].
	Role PeerRole `toml:"role"`

	// Cost, from 1 to 65,535, is the least cost of a link that a router makes to a
	// listener whose Role is [PeerMesh] or [PeerEdge].
	Cost int `toml:"cost"`

	ConnectionConfig

	// Failover lists other servers, each as "[scheme://]host[:port]", that clients are told to
	// try if they lose this one. The scheme is amqp, amqps, ws or wss; the default port is 5672.
	Failover []string `toml:"failover"`

	// MultiTenant puts each client's addresses under the host name in its open.
	MultiTenant bool `toml:"multi_tenant"`

	// TLS names the entry of [Config.TLS] with the listener's certificate.
	TLS string `toml:"tls"`

	// TLSOptional admits clients without TLS too, on the same port.
	TLSOptional bool `toml:"tls_optional"`

	// RequireCertificate ends the TLS handshake of a client that has no certificate
	// signed by the table's CAFile, however it would authenticate.
	RequireCertificate bool `toml:"require_certificate"`

	// Auth lists the ways in which clients may authenticate. Once there is a
	// user other than "anonymous", the default is those of [AuthPlain] and
	// [AuthExternal] that can be used. Until then it is [AuthAnonymous] on
	// loopback; elsewhere there is none, and Auth must be set.
	Auth []AuthMethod `toml:"auth"`

	// AuthService names the entry of [Config.AuthServices] that authenticates every client, in place of Auth.
	AuthService string `toml:"auth_service"`

	// AuthServiceMechanisms are the SASL mechanisms of that service which clients
	// may choose from. The default is all that it offers, but never EXTERNAL.
	AuthServiceMechanisms []string `toml:"auth_service_mechanisms"`

	// Insecure allows [AuthPlain] and AuthService off loopback without TLS.
	Insecure bool `toml:"insecure"`

	// WebSocket takes AMQP over WebSocket, beside plain AMQP on the same port.
	WebSocket bool `toml:"websocket,always"`

	// Origins are the sites whose pages may open a WebSocket, each as
	// "scheme://host" or "scheme://host:port". "*" is any site.
	Origins []string `toml:"origins"`

	// HTTP answers requests for health, metrics and files on the same port. Nil answers none.
	HTTP *ListenerHTTPConfig `toml:"http"`
}

func resolveListeners(s setting, listeners []ListenerConfig, known credentials, taken sockets) []ListenerConfig {
	if listeners == nil {
		listeners = []ListenerConfig{{}}
	}
	effective := make([]ListenerConfig, len(listeners))
	names := uniqueNames{}
	for i, l := range listeners {
		effective[i] = l.resolve(s.index(i), known, taken)
		names.take(s.index(i).field("name"), l.Name)
	}
	return effective
}

func (l ListenerConfig) resolve(s setting, known credentials, taken sockets) ListenerConfig {
	at := taken.resolve(s.field("listen"), l.Listen, defaultPort)
	connection := l.ConnectionConfig.resolve(s)
	role := word(s.field("role"), l.Role, "", PeerClient, PeerContainer, PeerMesh, PeerEdge)
	return ListenerConfig{
		Name:                  l.Name,
		Listen:                at.String(),
		IPVersion:             resolveIPVersion(s.field("ip_version"), l.IPVersion, at),
		Role:                  role,
		Cost:                  resolveListenerCost(s, l.Cost, role),
		ConnectionConfig:      connection,
		Failover:              orderedSet(s.field("failover"), l.Failover, normalServerURL),
		MultiTenant:           l.MultiTenant,
		TLS:                   resolveTLSName(s.field("tls"), l.TLS, known.tls, "cert_file and key_file"),
		TLSOptional:           l.resolveTLSOptional(s),
		RequireCertificate:    l.resolveRequireCertificate(s, known),
		Auth:                  l.resolveAuth(s, at, known),
		AuthService:           l.resolveAuthService(s, at, known),
		AuthServiceMechanisms: l.resolveAuthServiceMechanisms(s),
		Insecure:              l.Insecure,
		WebSocket:             l.WebSocket,
		Origins:               l.resolveOrigins(s),
		HTTP:                  l.HTTP.resolve(s.field("http")),
	}
}

func resolveListenerCost(listener setting, cost int, role PeerRole) int {
	s := listener.field("cost")
	if given(s, cost) && role != PeerMesh && role != PeerEdge && !listener.field("role").failed() {
		s.errorf(`needs role = "mesh" or "edge": only a link between routers has a cost`)
	}
	return count(s, cost, 0, math.MaxUint16)
}

func (l ListenerConfig) resolveTLSOptional(listener setting) bool {
	if l.TLSOptional && !given(listener.field("tls"), l.TLS) {
		listener.field("tls_optional").errorf("needs tls, naming the table for the clients that choose it")
	}
	return l.TLSOptional
}

func (l ListenerConfig) resolveRequireCertificate(listener setting, known credentials) bool {
	if l.RequireCertificate && l.externalObstacle(listener, known) != "" {
		listener.field("require_certificate").errorf("needs tls, naming a table with a ca_file to verify clients against")
	}
	return l.RequireCertificate
}

// allowsClearPasswords reports whether an effective listener takes passwords from clients without TLS.
func (l ListenerConfig) allowsClearPasswords() bool { return l.Insecure || !isOffLoopback(l.Listen) }

var serverSchemes = []string{"amqp", "amqps", "ws", "wss"}

// parseServerURL reads "[scheme://]host[:port]".
func parseServerURL(text string) (wire.Server, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	if !found {
		scheme, rest = "", scheme
	}
	if scheme = strings.ToLower(scheme); found && !slices.Contains(serverSchemes, scheme) {
		return wire.Server{}, fmt.Errorf("%s has an unknown scheme; %s", spell.Quote(text), spell.Hint(scheme, serverSchemes))
	}
	at, err := parseDestination(rest)
	return wire.Server{Scheme: scheme, Host: at.host, Port: at.port}, err
}

func normalServerURL(text string) (string, error) {
	server, err := parseServerURL(text)
	return server.String(), err
}

func (l ListenerConfig) resolveOrigins(listener setting) []string {
	if len(l.Origins) == 0 {
		return nil
	}
	s := listener.field("origins")
	if !l.WebSocket && !listener.field("websocket").failed() {
		s.errorf("needs websocket = true: only a WebSocket has an origin")
	}
	return set(s, l.Origins, parseOrigin)
}

var (
	originSyntax = regexp.MustCompile(`^([a-z][a-z\d+.-]*)://([^/?#@\s:][^/?#@\s]*)/?$`)
	schemePorts  = map[string]uint16{"http": 80, "https": 443}
)

// parseOrigin returns an origin as a browser sends it (RFC 6454 §6.2).
func parseOrigin(text string) (string, error) {
	if text = strings.TrimSpace(text); text == "*" {
		return text, nil
	}
	if m := originSyntax.FindStringSubmatch(strings.ToLower(text)); m != nil && !portAlone.MatchString(m[2]) {
		scheme, usualPort := m[1], schemePorts[m[1]]
		if at, err := parseHostPort(m[2], usualPort); err == nil && at.host != "" {
			return scheme + "://" + strings.TrimSuffix(at.String(), fmt.Sprintf(":%d", usualPort)), nil
		}
	}
	return "", fmt.Errorf(`%s is not an origin: write "scheme://host" or "scheme://host:port" in ASCII, `+
		`such as "https://app.example", or "*" for any`, spell.Quote(text))
}
