package router

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

const (
	defaultHost         = "127.0.0.1"
	defaultPort         = 5672
	defaultLinkCapacity = 1000
	defaultMaxFrameSize = 128 << 10
	defaultIdleTimeout  = 16 * time.Second

	maxLinkCapacity = 1_000_000
	minMaxFrameSize = 512 // AMQP 1.0 §2.7.1
	maxMaxFrameSize = 16 << 20

	// Half of the idle timeout is advertised, as a 32-bit number of milliseconds.
	minIdleTimeout = 10 * time.Millisecond
	maxIdleTimeout = 30 * 24 * time.Hour
)

// A ListenerConfig describes a socket on which AMQP clients connect.
type ListenerConfig struct {
	// Listen is "host:port". A port alone is on 127.0.0.1, a host alone has
	// port 5672, ":port" is on every interface, and port 0 is any free port.
	// The default is "127.0.0.1:5672".
	Listen string `toml:"listen,numeric"`

	// LinkCapacity is the window of each sender link, in messages. The default is 1,000.
	LinkCapacity int `toml:"link_capacity"`

	// MaxFrameSize bounds an AMQP frame, in bytes: from 512 to 16 MiB. The default is 128 KiB.
	MaxFrameSize int `toml:"max_frame_size,size"`

	// IdleTimeout is the longest that a client may be silent; half of it is
	// advertised. Zero means no limit. The default is 16 seconds.
	IdleTimeout *time.Duration `toml:"idle_timeout"`

	// TLS names the entry of [Config.TLS] with the listener's certificate.
	TLS string `toml:"tls"`

	// Auth lists the ways in which clients may authenticate. Once there is a
	// user other than "anonymous", the default is those of [AuthPlain] and
	// [AuthExternal] that can be used. Until then it is [AuthAnonymous] on
	// loopback; elsewhere there is none, and Auth must be set.
	Auth []AuthMethod `toml:"auth"`

	// Insecure allows [AuthPlain] off loopback without TLS.
	Insecure bool `toml:"insecure"`

	// WebSocket takes AMQP over WebSocket, beside plain AMQP on the same port.
	WebSocket bool `toml:"websocket,always"`

	// Origins are the sites whose pages may open a WebSocket, each as
	// "scheme://host" or "scheme://host:port". "*" is any site.
	Origins []string `toml:"origins"`

	// HTTP answers requests for health, metrics and files on the same port. Nil answers none.
	HTTP *ListenerHTTPConfig `toml:"http"`
}

// An AuthMethod is a way for a client to say who it is.
type AuthMethod string

// The ways to authenticate.
const (
	AuthAnonymous AuthMethod = "anonymous" // any client, with SASL ANONYMOUS or with no SASL
	AuthPlain     AuthMethod = "plain"     // a user's name and password
	AuthExternal  AuthMethod = "external"  // a certificate, whose subject's common name is the user
)

func resolveListeners(s setting, listeners []ListenerConfig, known credentials, taken sockets) []ListenerConfig {
	if listeners == nil {
		listeners = []ListenerConfig{{}}
	}
	effective := make([]ListenerConfig, len(listeners))
	for i, l := range listeners {
		effective[i] = l.resolve(s.index(i), known, taken)
	}
	return effective
}

func (l ListenerConfig) resolve(s setting, known credentials, taken sockets) ListenerConfig {
	at := taken.resolve(s.field("listen"), l.Listen, defaultPort)
	return ListenerConfig{
		Listen:       at.String(),
		LinkCapacity: count(s.field("link_capacity"), l.LinkCapacity, defaultLinkCapacity, maxLinkCapacity),
		MaxFrameSize: size(s.field("max_frame_size"), l.MaxFrameSize, defaultMaxFrameSize, minMaxFrameSize, maxMaxFrameSize),
		IdleTimeout:  resolveIdleTimeout(s.field("idle_timeout"), l.IdleTimeout),
		TLS:          resolveTLSName(s.field("tls"), l.TLS, known.tls, "cert_file and key_file"),
		Auth:         l.resolveAuth(s, at, known),
		Insecure:     l.Insecure,
		WebSocket:    l.WebSocket,
		Origins:      l.resolveOrigins(s),
		HTTP:         l.HTTP.resolve(s.field("http"), known.tls[l.TLS]),
	}
}

func resolveIdleTimeout(s setting, d *time.Duration) *time.Duration {
	if d != nil && *d != 0 {
		within(s, *d, minIdleTimeout, maxIdleTimeout, tomlfile.FormatDuration)
	}
	return duration(s, d, defaultIdleTimeout)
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
