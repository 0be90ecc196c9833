package router

import (
	"log/slog"
	"path/filepath"
	"time"

	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// A Config is a router's configuration, with the same shape as router.toml.
// Load one with [LoadConfig], or build it in Go.
//
// A field left at its zero value takes its default, so the zero Config is
// valid. Where zero is itself a choice, the field is a pointer:
//
//	router.AddressRule{Prefix: "jobs", Fanout: new(fanout.Single), Linger: new(time.Duration(0))}
type Config struct {
	Router Settings  `toml:"router"`
	Log    LogConfig `toml:"log"`

	// Listeners are the sockets on which clients connect. Nil means one
	// listener with every default. An empty slice that is not nil means none.
	Listeners []ListenerConfig `toml:"listener"`

	// TLS holds certificates under names that other settings refer to.
	TLS map[string]TLSConfig `toml:"tls"`

	// Users say who may do what. With none, whoever a listener admits may send,
	// receive and read management.
	Users []UserConfig `toml:"user"`

	// HTTP is nil for a router that serves no HTTP.
	HTTP *HTTPConfig `toml:"http"`

	// Mesh is nil for a standalone router.
	Mesh *MeshConfig `toml:"mesh"`

	// Addresses are the rules for addresses, in any order. The most specific
	// one that matches an address applies.
	Addresses []AddressRule `toml:"address"`
}

// Settings are the identity and the limits of a router as a whole.
type Settings struct {
	// ID names the router. It becomes part of addresses, so it may hold no "/",
	// "?", blank or control character. The default is the host's name and the
	// first listener's port, as in "alder-5672".
	ID string `toml:"id"`

	// MemoryLimit bounds all buffered messages together, in bytes. The default
	// is 512 MiB and the least is 1 MiB.
	MemoryLimit int64 `toml:"memory_limit,size"`

	// MaxMessageSize bounds one message, in bytes. It may be at most an eighth
	// of MemoryLimit. The default is 16 MiB, or that eighth if it is less.
	MaxMessageSize int64 `toml:"max_message_size,size"`

	// MaxConnections bounds the connections of all listeners. The default is 65,535.
	MaxConnections int `toml:"max_connections"`

	// MaxLinks bounds the links of all connections. The default is 1,000,000.
	MaxLinks int `toml:"max_links"`

	// DrainTimeout is how long a drain waits for messages in flight. Zero means
	// not at all. The default is 25 seconds.
	DrainTimeout *time.Duration `toml:"drain_timeout"`

	// DataDir is the folder that holds the tasks of stored queues. They need
	// it, and an ID that is not left to the default.
	DataDir string `toml:"data_dir"`
}

// A LogConfig says what is logged, and how.
type LogConfig struct {
	Level  LogLevel  `toml:"level"`
	Format LogFormat `toml:"format"`
}

// A LogLevel is the least severe kind of event that is logged.
type LogLevel string

// The log levels. The default is LogInfo.
const (
	LogDebug LogLevel = "debug"
	LogInfo  LogLevel = "info"
	LogWarn  LogLevel = "warn"
	LogError LogLevel = "error"
)

// Level implements [slog.Leveler]. Anything but a log level counts as [LogInfo].
func (l LogLevel) Level() slog.Level {
	var level slog.Level
	if level.UnmarshalText([]byte(l)) != nil {
		return slog.LevelInfo
	}
	return level
}

// A LogFormat is the form of log lines.
type LogFormat string

// The log formats.
const (
	LogText LogFormat = "text" // key=value pairs; the default
	LogJSON LogFormat = "json" // one object a line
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
}

// An AuthMethod is a way for a client to say who it is.
type AuthMethod string

// The ways to authenticate.
const (
	AuthAnonymous AuthMethod = "anonymous" // any client, with SASL ANONYMOUS or with no SASL
	AuthPlain     AuthMethod = "plain"     // a user's name and password
	AuthExternal  AuthMethod = "external"  // a certificate, whose subject's common name is the user
)

// An AddressRule says how messages to some addresses are delivered.
//
// It has either a Prefix or a Pattern. Any other field that is not set comes
// from the rule whose pattern is "#", and failing that has the default given here.
type AddressRule struct {
	// Prefix matches an address and all below it: "p" is the pattern "p.#".
	Prefix string `toml:"prefix"`

	// Pattern matches word by word: "*" is one word, and "#" is zero or more.
	Pattern string `toml:"pattern"`

	// Fanout says how many consumers get each message. The default is [fanout.Multiple].
	Fanout *fanout.Fanout `toml:"fanout"`

	// Bias says which link is chosen, under [fanout.Single] or inside a group.
	// It needs a Fanout, in this rule or in the rule "#". The default is [fanout.DefaultBias].
	Bias *fanout.Bias `toml:"bias"`

	// LBModeBySubject replaces Fanout and Bias for messages with these
	// subjects. It is inherited whole, and only if it is nil.
	LBModeBySubject map[string]fanout.Mode `toml:"lb_mode_by_subject"`

	// NoConsumer says what senders meet while the address has no consumer.
	NoConsumer NoConsumerPolicy `toml:"no_consumer"`

	// Linger is how long messages wait for a new consumer after the last one
	// has left. Zero means not at all. The default is 30 seconds.
	Linger *time.Duration `toml:"linger"`

	// Undelivered says how a sender learns that no consumer settled its message.
	Undelivered UndeliveredPolicy `toml:"undelivered"`

	// SlowConsumer says what happens when a consumer falls behind.
	SlowConsumer SlowConsumerPolicy `toml:"slow_consumer"`

	// StallTimeout detaches a consumer that has neither taken nor settled
	// anything for this long while messages waited. Zero, the default, means never.
	StallTimeout *time.Duration `toml:"stall_timeout"`

	// ClientOptions are the link options that clients may set, such as "name"
	// or "lb-mode". Naming modes, such as "round_robin", lets clients choose
	// those and no others. Nil is inherited, and by default is every option.
	// An empty slice that is not nil is none.
	ClientOptions []string `toml:"client_options"`

	// Queues are the distributed queues on each address. They are never inherited.
	Queues []QueueConfig `toml:"queue"`
}

// A NoConsumerPolicy says what senders meet while an address has no consumer.
type NoConsumerPolicy string

// The policies for an address with no consumer.
const (
	NoConsumerWait NoConsumerPolicy = "wait" // senders get no credit; the default
	NoConsumerFail NoConsumerPolicy = "fail" // messages are undelivered at once
)

// An UndeliveredPolicy is the outcome of a message that no consumer settled.
type UndeliveredPolicy string

// The policies for undelivered messages.
const (
	UndeliveredReject  UndeliveredPolicy = "reject"  // rejected, with the reason; the default
	UndeliveredRelease UndeliveredPolicy = "release" // released, or modified if a consumer may have had it
)

// A SlowConsumerPolicy says what happens when a consumer falls behind.
type SlowConsumerPolicy string

// The policies for slow consumers.
const (
	SlowConsumerWait SlowConsumerPolicy = "wait" // its senders slow down; the default
	SlowConsumerDrop SlowConsumerPolicy = "drop" // it loses its oldest pre-settled messages
)

// LoadConfig reads a TOML file of at most 16 MiB, as [ParseConfig] describes.
func LoadConfig(path string) (Config, error) {
	data, err := tomlfile.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	return ParseConfig(path, data)
}

// ParseConfig reads and validates the contents of the TOML file called name.
// The error lists every mistake, one a line, as "name:line: key: what is wrong".
//
// The result holds only what the file sets, so that defaults which depend on
// other fields still follow when the caller changes those. Relative paths are
// made to start at the file's folder, and the files that they name are checked.
//
// Overrides, such as a program's flags, are applied before validation, so they
// can supply what the file alone would be refused for lacking.
func ParseConfig(name string, data []byte, overrides ...func(*Config)) (Config, error) {
	c, report := tomlfile.Decode[Config](name, data)
	c.anchorPaths(filepath.Dir(name))
	for _, override := range overrides {
		override(&c)
	}
	c.resolve(report)
	if err := report.Err(); err != nil {
		return Config{}, err
	}
	return c, nil
}

// Effective validates c, and returns the configuration that a router would run
// with. The error lists every mistake, one a line.
//
// The result shares no memory with c, and is its own Effective. Every default
// is filled in, so only TLS, Users, HTTP, its Hosts, Mesh, its Links, a
// listener's Origins and a rule's Queues can be nil.
// Words are spelled as their constants, paths are absolute, and network
// addresses are "host:port". Each rule has a Pattern in normal form and no
// Prefix. The rule "#" is always there, and comes first; the others are sorted
// by pattern, and their queues by name. Users are sorted by name.
//
// Some defaults are left to the running router: the ID, without a listener or
// with port 0; the mesh's Advertise; and the Cost of its Links.
func (c Config) Effective() (Config, error) {
	var report tomlfile.Report
	effective := c.resolve(&report)
	if err := report.Err(); err != nil {
		return Config{}, err
	}
	return effective, nil
}

// TOML returns the result of [Config.Effective] as a file, in one normal form.
// Password hashes are masked. Read back, it has the same effective
// configuration, except that no password matches a masked hash.
func (c Config) TOML() ([]byte, error) {
	effective, err := c.Effective()
	if err != nil {
		return nil, err
	}
	for i, user := range effective.Users {
		effective.Users[i] = user.masked()
	}
	return tomlfile.Encode(effective)
}
