package router

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
)

// A ConnectorStatus says how a connector, or a configured mesh link, is doing.
type ConnectorStatus struct {
	Name, To string // as in its effective [ConnectorConfig] or [MeshLinkConfig]

	// Servers are those that it tries in turn: To, a connector's Failover, and those that a server has named.
	Servers []string

	// Connected says whether a connector has an open connection, or a mesh link is up.
	Connected bool
	// Server is the one that it is connected to, or else the last that failed.
	Server string
	// Container is the container id of the server, or the id of the router at a mesh link's other end, while it is connected.
	Container string
	// Err is why the last attempt failed, or the last connection ended. It is nil while it is connected.
	Err error
}

// Connectors returns the status of each connector, in the order of the configuration.
func (r *Router) Connectors() []ConnectorStatus {
	connectors := r.current().connectors
	statuses := make([]ConnectorStatus, len(connectors))
	r.engine.inspect(func(*core.Core) {
		for i, k := range connectors {
			statuses[i] = k.status
			statuses[i].Servers = k.servers()
		}
	})
	return statuses
}

// prepareConnectors keeps the running connectors that have not changed, and makes the others without starting them.
func (r *Router) prepareConnectors(config Config) (connectors []*connector, _ error) {
	var running []*connector
	if s := r.current(); s != nil {
		running = slices.Clone(s.connectors)
	}
	for _, wanted := range config.Connectors {
		table := config.TLS[wanted.TLS]
		isSame := func(k *connector) bool { return reflect.DeepEqual(k.config, wanted) && reflect.DeepEqual(k.tls, table) }
		if i := slices.IndexFunc(running, isSame); i >= 0 {
			connectors = append(connectors, running[i])
			running = slices.Delete(running, i, i+1)
			continue
		}
		dialer, err := r.dialer(config, wanted.LoginConfig, wanted.IPVersion)
		if err != nil {
			return nil, err
		}
		connectors = append(connectors, &connector{
			router: r, config: wanted, tls: table, dialer: dialer, settings: wanted.coreSettings(),
			status: ConnectorStatus{Name: wanted.Name, To: wanted.To}, complaints: map[string]string{},
		})
	}
	return connectors, nil
}

// exchangeConnectors ends the connections of the former that are not among the next, and starts the new ones.
func (r *Router) exchangeConnectors(former, next []*connector) {
	for _, k := range former {
		if !slices.Contains(next, k) {
			k.remove()
			r.engine.do(func(_ *core.Core, now time.Time) { k.dismiss(now) })
		}
	}
	for _, k := range next {
		if !slices.Contains(former, k) {
			k.removed, k.remove = context.WithCancel(r.stopping)
			r.accepting.Go(k.run)
		}
	}
}
