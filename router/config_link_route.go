package router

import "github.com/signalbox-router/signalbox/internal/core"

// A LinkRouteConfig passes the links of some addresses on to a container.
type LinkRouteConfig struct {
	Name string `toml:"name"`
}

func resolveLinkRoutes(_ setting, routes []LinkRouteConfig) []LinkRouteConfig { return routes }

func (Config) coreLinkRoutes() []core.LinkRoute { return nil }
