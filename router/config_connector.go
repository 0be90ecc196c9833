package router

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

	LoginConfig

	// Insecure allows [AuthPlain] off loopback without TLS.
	Insecure bool `toml:"insecure"`

	ConnectionConfig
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
	to, failover := resolveDestination(s.field("to"), c.To), resolveFailover(s.field("failover"), c.Failover)
	return ConnectorConfig{
		Name:             c.Name,
		To:               to.String(),
		Failover:         failover,
		LoginConfig:      c.LoginConfig.resolve(s, append([]string{to.String()}, failover...), tables, c.Insecure),
		Insecure:         c.Insecure,
		ConnectionConfig: c.ConnectionConfig.resolve(s),
		IPVersion:        resolveIPVersion(s.field("ip_version"), c.IPVersion, to),
		Role:             word(s.field("role"), c.Role, PeerClient, PeerClient, PeerContainer),
	}
}
