package router

import "github.com/signalbox-router/signalbox/internal/core"

// A PolicyConfig turns virtual hosts on.
type PolicyConfig struct{}

// A VirtualHostConfig says what the clients of one virtual host may do.
type VirtualHostConfig struct {
	Name string `toml:"name"`
}

// resolvePolicy fills in the effective Policy and VirtualHosts.
func (c Config) resolvePolicy(_ setting, effective *Config) {
	effective.Policy, effective.VirtualHosts = c.Policy, c.VirtualHosts
}

func (Config) corePolicy() *core.Policy { return nil }
