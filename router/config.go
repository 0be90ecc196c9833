package router

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/password"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// A Config is a router's configuration, with the same shape as router.toml.
// Load one with [LoadConfig], or build it in Go.
//
// A field left at its zero value takes its default, so the zero Config is
// valid. Where zero is itself a choice, the field is a pointer:
//
//	router.AddressRule{Prefix: "jobs", Fanout: FanoutSingle, Linger: new(time.Duration(0))}
type Config struct {
	Router Settings  `toml:"router"`
	Log    LogConfig `toml:"log"`

	// Listeners are the sockets on which clients connect. Nil means one
	// listener with every default. An empty slice that is not nil means none.
	Listeners []ListenerConfig `toml:"listener"`

	// Connectors are the connections that the router makes to brokers and other AMQP servers.
	Connectors []ConnectorConfig `toml:"connector"`

	// AuthServices are servers that listeners leave authentication to, by name.
	AuthServices map[string]AuthServiceConfig `toml:"auth_service"`

	// TLS holds certificates under names that other settings refer to.
	TLS map[string]TLSConfig `toml:"tls"`

	// Users say who may do what. With none, whoever a listener admits may send,
	// receive and read management.
	Users []UserConfig `toml:"user"`

	// Policy is nil for a router without virtual hosts.
	Policy *PolicyConfig `toml:"policy"`

	// Vhosts say what their clients may do, by the host name that those connect with.
	Vhosts []VhostConfig `toml:"vhost"`

	// HTTP is nil for a router that serves no HTTP.
	HTTP *HTTPConfig `toml:"http"`

	// Mesh is nil for a standalone router.
	Mesh *MeshConfig `toml:"mesh"`

	// Addresses are the rules for addresses, in any order. The most specific
	// one that matches an address applies.
	Addresses []AddressRule `toml:"address"`

	// LinkRoutes pass the links of some addresses on to a container, such as a broker.
	LinkRoutes []LinkRouteConfig `toml:"link_route"`

	// AutoLinks are links that the router attaches to containers.
	AutoLinks []AutoLinkConfig `toml:"auto_link"`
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
	DataDir string `toml:"data_dir,path"`

	// Labels are free text for tools, which management shows. The router itself reads none.
	Labels map[string]string `toml:"labels"`

	// Manage is every client's right to management while there are no users. By
	// default all may read, and those that use AMQP on loopback may also write.
	Manage ManageRight `toml:"manage"`

	// Vocabulary chooses the names and the wording that clients see. The default is [VocabularySignalbox].
	Vocabulary Vocabulary `toml:"vocabulary"`
}

// A Vocabulary is a set of names and wording: the product in the open frame, the form of dynamic
// addresses, capabilities, annotations, and the conditions and descriptions of errors.
type Vocabulary string

// The vocabularies.
const (
	VocabularySignalbox Vocabulary = "signalbox"
	VocabularyDispatch  Vocabulary = "dispatch" // what clients of Qpid Dispatch 1.19 expect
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
// Passwords and their hashes are masked. Read back, it has the same effective
// configuration, except for those: no password matches a masked hash.
func (c Config) TOML() ([]byte, error) {
	effective, err := c.Effective()
	if err != nil {
		return nil, err
	}
	return tomlfile.EncodeMasked(effective, password.Masked)
}
