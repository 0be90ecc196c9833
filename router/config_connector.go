package router

// A ConnectorConfig is a connection that the router keeps to an AMQP server.
type ConnectorConfig struct {
	Name string `toml:"name"`
}

// An AuthServiceConfig is an AMQP server that authenticates clients for the router.
type AuthServiceConfig struct {
	To string `toml:"to"`
}

// resolveConnectors fills in the effective Connectors and AuthServices.
func (c Config) resolveConnectors(_ setting, effective *Config) {
	effective.Connectors, effective.AuthServices = c.Connectors, c.AuthServices
}
