package router

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"
	"unicode"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	defaultLinkCapacity = 1000
	defaultMaxFrameSize = 128 << 10
	defaultIdleTimeout  = 16 * time.Second

	maxLinkCapacity = 1_000_000
	minMaxFrameSize = wire.MinMaxFrameSize
	maxMaxFrameSize = endpoint.MaxMaxFrameSize

	// Half of the idle timeout is advertised, as a 32-bit number of milliseconds.
	minIdleTimeout = 10 * time.Millisecond
	maxIdleTimeout = 30 * 24 * time.Hour

	maxPropertiesSize = 8 << 10
)

// A PeerRole says who is at the other end of a listener's or a connector's connections.
type PeerRole string

// The roles of peers. A connector has one of the first two.
const (
	PeerClient    PeerRole = "client"
	PeerContainer PeerRole = "container" // a client, such as a broker, that auto links and link routes may lead to
	PeerMesh      PeerRole = "mesh"      // an interior router
	PeerEdge      PeerRole = "edge"      // an edge router, or a client
)

// KeepTrace says when a message keeps the annotations that routers put on it.
type KeepTrace string

// The directions in which they are kept.
const (
	KeepTraceNone KeepTrace = "none"
	KeepTraceIn   KeepTrace = "in"  // on messages from the peer
	KeepTraceOut  KeepTrace = "out" // on messages to the peer
	KeepTraceBoth KeepTrace = "both"
)

// A ConnectionConfig holds the keys of AMQP connections that a [ListenerConfig] and a [ConnectorConfig] both have.
type ConnectionConfig struct {
	// LinkCapacity is the window of each sender link, in messages. The default is 1,000.
	LinkCapacity int `toml:"link_capacity"`

	// MaxFrameSize bounds an AMQP frame, in bytes: from 512 to 16 MiB. The default is 128 KiB.
	MaxFrameSize int `toml:"max_frame_size,size"`

	// IdleTimeout is the longest that the peer may be silent; half of it is
	// advertised. Zero means no limit. The default is 16 seconds.
	IdleTimeout *time.Duration `toml:"idle_timeout"`

	// HandshakeTimeout is how long the peer has from connecting to its open.
	// Zero means no limit. Unset, it is 10 seconds.
	HandshakeTimeout *time.Duration `toml:"handshake_timeout"`

	// MaxSessions bounds the sessions of a connection: at most 65,536. Unset, it is 4,096.
	MaxSessions int `toml:"max_sessions"`

	// SessionWindow is the incoming window of a session, in frames. Unset, it is 65,536.
	SessionWindow int `toml:"session_window"`

	// DuplicateLinkNames lets two links of one connection have the same name and
	// role. Otherwise the second ends the first, with amqp:link:stolen.
	DuplicateLinkNames bool `toml:"duplicate_link_names"`

	// Properties is a JSON object, whose members are added to the properties of the router's open.
	Properties string `toml:"properties"`

	// KeepTrace says in which directions messages keep the annotations that routers
	// put on them. Unset, annotations are not looked at.
	KeepTrace KeepTrace `toml:"keep_trace"`

	// Vhost is the virtual host of a listener's every client, whatever host name that
	// gives, or the one whose group "$connector" governs a connector's links.
	Vhost string `toml:"vhost"`
}

func (k ConnectionConfig) resolve(s setting) ConnectionConfig {
	effective := ConnectionConfig{
		LinkCapacity:       count(s.field("link_capacity"), k.LinkCapacity, defaultLinkCapacity, maxLinkCapacity),
		MaxFrameSize:       size(s.field("max_frame_size"), k.MaxFrameSize, defaultMaxFrameSize, minMaxFrameSize, maxMaxFrameSize),
		IdleTimeout:        resolveIdleTimeout(s.field("idle_timeout"), k.IdleTimeout),
		MaxSessions:        count(s.field("max_sessions"), k.MaxSessions, 0, endpoint.MaxMaxSessions),
		SessionWindow:      count(s.field("session_window"), k.SessionWindow, 0, endpoint.MaxSessionWindow),
		Properties:         resolveProperties(s.field("properties"), k.Properties),
		KeepTrace:          word(s.field("keep_trace"), k.KeepTrace, "", KeepTraceNone, KeepTraceIn, KeepTraceOut, KeepTraceBoth),
		Vhost:              optionalName(s.field("vhost"), k.Vhost),
		DuplicateLinkNames: k.DuplicateLinkNames,
	}
	if k.HandshakeTimeout != nil {
		effective.HandshakeTimeout = duration(s.field("handshake_timeout"), k.HandshakeTimeout, 0)
	}
	return effective
}

func resolveIdleTimeout(s setting, d *time.Duration) *time.Duration {
	if d != nil && *d != 0 {
		within(s, *d, minIdleTimeout, maxIdleTimeout, tomlfile.FormatDuration)
	}
	return duration(s, d, defaultIdleTimeout)
}

func resolveProperties(s setting, text string) string {
	if !given(s, text) {
		return ""
	}
	properties, err := wire.MapFromJSON(text)
	if err != nil {
		s.errorf(`must be a JSON object, such as '{"site": "north"}': %v`, err)
		return ""
	}
	if len(properties) > maxPropertiesSize {
		s.errorf("takes %d bytes on the wire; the limit is %d", len(properties), maxPropertiesSize)
	}
	for entries := properties.Map(); entries.More(); entries.Skip(1) {
		name, _ := entries.Next().Text()
		switch key := string(name); {
		case key == "" || strings.ContainsFunc(key, func(r rune) bool { return r > unicode.MaxASCII }):
			s.errorf("the key %s is not an AMQP symbol: write one in ASCII", spell.Quote(key))
		case key == "product", key == "version", key == wire.FailoverProperty:
			s.errorf("the router sets the property %s itself", spell.Quote(key))
		}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, []byte(strings.ToValidUTF8(text, "\uFFFD"))) // it has been parsed
	return compact.String()
}
