package router

import (
	"github.com/signalbox-router/signalbox/internal/password"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// A setting's way from the file to its use:
//
//	config_*.go   its tagged field is decoded; its table's resolve method gives the default, and reports mistakes
//	setup.go      all that can fail is prepared: ports, certificates and users
//	compile*.go   it becomes what the core and the mesh take
//	reload.go     they exchange that for what they had, unless config_reload.go demands a restart

// A Config is a router's configuration, with the same shape as router.toml.
// Load one with [LoadConfig], or build it in Go.
//
// A field left at its zero value takes its default, so the zero Config is
// valid. Where zero is itself a choice, the field is a pointer:
//
//	router.AddressRule{Prefix: "jobs", Fanout: router.FanoutSingle, Linger: new(time.Duration(0))}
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
// The result shares no memory with c, and is its own Effective. Defaults are filled
// in, but a table that is absent stays nil, as does a field whose comment gives "unset" a meaning.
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

// ValidateOffline returns the mistakes that [Config.Effective] would, except those
// in the files that c names. It opens none of them, so it suits a configuration
// that is meant for another machine.
func (c Config) ValidateOffline() error {
	report := tomlfile.Report{Offline: true}
	c.resolve(&report)
	return report.Err()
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

// resolve returns the effective configuration, which counts only if it adds no
// mistake to the report. Each table has a resolve method with one line per key,
// giving its default and its valid values.
func (c Config) resolve(report *tomlfile.Report) Config {
	root := setting{report: report}
	effective := Config{
		Router: c.Router.resolve(root.field("router")),
		Log:    c.Log.resolve(root.field("log")),
		TLS:    resolveTLS(root.field("tls"), c.TLS),
		Users:  resolveUsers(root.field("user"), c.Users),
	}
	known, taken := credentialsOf(root, c.Users, effective.TLS), newSockets()
	effective.AuthServices = resolveAuthServices(root.field("auth_service"), c.AuthServices, effective.TLS)
	known.services = effective.AuthServices
	effective.Connectors = resolveConnectors(root.field("connector"), c.Connectors, effective.TLS)
	effective.Listeners = resolveListeners(root.field("listener"), c.Listeners, known, taken)
	effective.HTTP = c.HTTP.resolve(root.field("http"), known, taken)
	effective.Addresses = resolveRules(root.field("address"), c.Addresses)
	effective.LinkRoutes = resolveLinkRoutes(root.field("link_route"), c.LinkRoutes)
	effective.AutoLinks = resolveAutoLinks(root.field("auto_link"), c.AutoLinks)
	c.resolvePolicy(root, &effective)
	if c.Router.Manage != "" && len(c.Users) > 0 {
		root.field("router").field("manage").errorf("has no effect once there is a [[user]]; give each user its own manage")
	}
	c.checkStorage(root)
	effective.Mesh = c.Mesh.resolve(root.field("mesh"), effective.TLS, taken)
	effective.checkRouterListeners(root)
	effective.checkAuthorities(root)
	effective.checkTLSUses(root)
	if effective.Router.ID == "" && len(effective.Listeners) > 0 {
		if first, err := parseHostPort(effective.Listeners[0].Listen, defaultPort); err == nil && first.port != 0 {
			effective.Router.ID = defaultID(int(first.port))
		}
	}
	return effective
}
