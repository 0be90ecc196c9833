package router

import "time"

// A ConnectorConfig describes a connection that the router makes to an AMQP
// server, such as a broker, and makes again whenever it is lost.
type ConnectorConfig struct {
	// Name is how auto links, link routes and management refer to the connector. It is optional.
	Name string `toml:"name"`

	// To is the server, as "host:port". A port alone is on 127.0.0.1, and a host alone has port 5672.
	To string `toml:"to,numeric"`

	// Failover lists servers to try in turn when that one cannot be reached. Those that a
	// server names in its open come after them. All get the same TLS and credentials.
	Failover []string `toml:"failover,numeric"`

	// IPVersion, 4 or 6, keeps the connector to that version. By default it follows the host.
	IPVersion int `toml:"ip_version"`

	// Role is [PeerClient], the default, or [PeerContainer].
	Role PeerRole `toml:"role"`

	// TLS names the entry of [Config.TLS] to dial with.
	TLS string `toml:"tls"`

	// VerifyHostName says whether the server's certificate must name the host that is
	// dialled. The default is true. Either way, its signature is verified.
	VerifyHostName *bool `toml:"verify_host_name"`

	// Auth lists the ways in which the router may authenticate. Of those that the server offers, it
	// prefers [AuthExternal], then [AuthPlain]. The default is [AuthPlain] if there is a User, and
	// otherwise [AuthAnonymous], with [AuthExternal] too if the TLS table has a certificate.
	Auth []AuthMethod `toml:"auth"`

	// User goes with Password, or with the first line of PasswordFile, which is read for each connection.
	User         string `toml:"user"`
	Password     Secret `toml:"password,secret"`
	PasswordFile string `toml:"password_file"`

	// Insecure allows [AuthPlain] off loopback without TLS.
	Insecure bool `toml:"insecure"`

	// Vhost is the vhost whose policy for connectors applies to the server's links.
	Vhost string `toml:"vhost"`

	// These are as in [ListenerConfig].
	LinkCapacity       int            `toml:"link_capacity"`
	MaxFrameSize       int            `toml:"max_frame_size,size"`
	IdleTimeout        *time.Duration `toml:"idle_timeout"`
	HandshakeTimeout   *time.Duration `toml:"handshake_timeout"`
	MaxSessions        int            `toml:"max_sessions"`
	SessionWindow      int            `toml:"session_window"`
	DuplicateLinkNames bool           `toml:"duplicate_link_names"`
	Properties         string         `toml:"properties"`
	KeepTrace          KeepTrace      `toml:"keep_trace"`
}

func resolveConnectors(s setting, connectors []ConnectorConfig, tables map[string]TLSConfig) []ConnectorConfig {
	var effective []ConnectorConfig
	names := uniqueNames{}
	for i, c := range connectors {
		effective = append(effective, c.resolve(s.index(i), tables))
		names.take(s.index(i).field("name"), c.Name)
	}
	return effective
}

func (c ConnectorConfig) resolve(s setting, tables map[string]TLSConfig) ConnectorConfig {
	to := resolveDestination(s.field("to"), c.To)
	failover := orderedSet(s.field("failover"), c.Failover, func(text string) (string, error) {
		at, err := parseDestination(text)
		return at.String(), err
	})
	dial := c.dialKeys().resolve(s, append([]string{to.String()}, failover...), tables)
	keys := c.connectionKeys().resolve(s)
	return ConnectorConfig{
		Name:               c.Name,
		To:                 to.String(),
		Failover:           failover,
		IPVersion:          resolveIPVersion(s.field("ip_version"), c.IPVersion, to),
		Role:               word(s.field("role"), c.Role, PeerClient, PeerClient, PeerContainer),
		TLS:                dial.TLS,
		VerifyHostName:     dial.VerifyHostName,
		Auth:               dial.Auth,
		User:               dial.User,
		Password:           dial.Password,
		PasswordFile:       dial.PasswordFile,
		Insecure:           dial.Insecure,
		Vhost:              keys.Vhost,
		LinkCapacity:       keys.LinkCapacity,
		MaxFrameSize:       keys.MaxFrameSize,
		IdleTimeout:        keys.IdleTimeout,
		HandshakeTimeout:   keys.HandshakeTimeout,
		MaxSessions:        keys.MaxSessions,
		SessionWindow:      keys.SessionWindow,
		DuplicateLinkNames: keys.DuplicateLinkNames,
		Properties:         keys.Properties,
		KeepTrace:          keys.KeepTrace,
	}
}

func (c ConnectorConfig) dialKeys() dialKeys {
	return dialKeys{
		TLS: c.TLS, VerifyHostName: c.VerifyHostName, Auth: c.Auth, User: c.User, Password: c.Password, PasswordFile: c.PasswordFile,
		Insecure: c.Insecure, IPVersion: c.IPVersion,
	}
}

func (c ConnectorConfig) connectionKeys() connectionKeys {
	return connectionKeys{
		LinkCapacity: c.LinkCapacity, MaxFrameSize: c.MaxFrameSize, IdleTimeout: c.IdleTimeout, HandshakeTimeout: c.HandshakeTimeout,
		MaxSessions: c.MaxSessions, SessionWindow: c.SessionWindow, Properties: c.Properties, KeepTrace: c.KeepTrace, Vhost: c.Vhost,
		DuplicateLinkNames: c.DuplicateLinkNames,
	}
}
