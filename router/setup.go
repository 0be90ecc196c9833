package router

import (
	"errors"
	"fmt"
	"slices"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/doorway"
)

// A setup is all that is made of a configuration, and that a reload replaces. It never changes.
type setup struct {
	given      Config
	config     Config // effective
	listeners  []*listener
	terms      []*listenerTerms // of each
	connectors []*connector
	users      *access.Users
	httpTLS    *admission.ServerTLS // nil for none
	warnings   []string

	bound []*listener // those of listeners that the setup before did not have

	// earlier are the listeners since the last reload, by name. Those that an update has removed may still have connections.
	earlier map[string]*core.Listener
}

func (r *Router) current() *setup { return r.setup.Load() }

// prepare does all that can fail, and changes nothing. It keeps the listeners that stay, and binds the others.
func (r *Router) prepare(config Config, former []*listener) (_ *setup, err error) {
	s := &setup{config: config}
	defer func() {
		if err != nil {
			s.abandon()
		}
	}()
	s.users, s.warnings = config.accessUsers()
	s.warnings = append(s.warnings, config.tlsWarnings()...)
	warnings, err := config.checkPolicy()
	if err != nil {
		return nil, err
	}
	s.warnings = append(s.warnings, warnings...)
	if config.HTTP != nil {
		if s.httpTLS, err = r.serverTLS(config, config.HTTP.TLS); err != nil {
			return nil, err
		}
	}
	if s.connectors, err = r.prepareConnectors(config); err != nil {
		return nil, err
	}
	former = slices.Clone(former)
	for _, wanted := range config.Listeners {
		l, err := s.listenerFor(wanted, &former)
		if err != nil {
			return nil, err
		}
		terms, err := r.listenerTerms(config, wanted, l.Addr().String())
		if err != nil {
			return nil, err
		}
		s.listeners, s.terms = append(s.listeners, l), append(s.terms, terms)
	}
	return s, nil
}

func (r *Router) listenerTerms(config Config, l ListenerConfig, name string) (_ *listenerTerms, err error) {
	door := doorway.Options{
		TLSOptional: l.TLSOptional, WantCertificate: slices.Contains(l.Auth, AuthExternal), NeedCertificate: l.RequireCertificate,
		HTTP: l.HTTP != nil, WebSocket: l.WebSocket, Origins: l.Origins,
	}
	if door.TLS, err = r.serverTLS(config, l.TLS); err != nil {
		return nil, err
	}
	if door.AuthService, err = r.authService(config, l); err != nil {
		return nil, err
	}
	return &listenerTerms{door: door, core: l.coreSettings(name), http: l.HTTP}, nil
}

// listenerFor takes the listener for an address out of former, or else binds one.
func (s *setup) listenerFor(wanted ListenerConfig, former *[]*listener) (*listener, error) {
	address, ipVersion := wanted.Listen, wanted.IPVersion
	isSame := func(l *listener) bool {
		// Only their names tell apart those that asked for any free port.
		asBefore := l.configured == address && (portOf(address) != 0 || l.terms.Load().core.Label == wanted.Name)
		return l.ipVersion == ipVersion && (asBefore || l.Addr().String() == address)
	}
	if i := slices.IndexFunc(*former, isSame); i >= 0 {
		l := (*former)[i]
		*former = slices.Delete(*former, i, i+1)
		return l, nil
	}
	bound, err := listenOver(network(ipVersion), address)
	if err != nil {
		if slices.ContainsFunc(*former, func(l *listener) bool { return portOf(l.Addr().String()) == portOf(address) }) {
			err = errors.Join(err, errors.New("to move a listener's port to another interface, restart the router"))
		}
		return nil, err
	}
	l := &listener{Listener: bound, configured: address, ipVersion: ipVersion}
	s.bound = append(s.bound, l)
	return l, nil
}

func portOf(address string) uint16 {
	at, _ := parseHostPort(address, 0) // it is in normal form
	return at.port
}

// serverTLS returns nil if no table is named.
func (r *Router) serverTLS(config Config, table string) (*admission.ServerTLS, error) {
	if table == "" {
		return nil, nil
	}
	server, err := config.TLS[table].profile().Server(r.log)
	if err != nil {
		return nil, fmt.Errorf("tls.%s: %w", table, err)
	}
	return server, nil
}

// abandon undoes prepare.
func (s *setup) abandon() {
	for _, l := range s.bound {
		l.Close()
	}
}

// install makes the setup the one that new connections meet.
func (r *Router) install(s *setup) {
	for i, l := range s.listeners {
		l.terms.Store(s.terms[i])
	}
	if former := r.setup.Swap(s); r.started.Load() {
		r.exchangeConnectors(former.connectors, s.connectors)
	}
	for _, warning := range s.warnings {
		r.log.Warn(warning)
	}
}

func (s *setup) coreListeners() map[string]*core.Listener {
	byName := make(map[string]*core.Listener, len(s.terms))
	for _, terms := range s.terms {
		byName[terms.core.Name] = terms.core
	}
	return byName
}

// inMemory returns the settings for a connection without a socket: those of the first listener, or of the default one.
func (s *setup) inMemory() *core.Listener {
	listeners := s.config.Listeners
	if len(listeners) == 0 {
		defaults, _ := Config{}.Effective() // the zero Config is valid
		listeners = defaults.Listeners
	}
	settings := listeners[0].ConnectionConfig.coreSettings()
	settings.Mechanisms = []core.Mechanism{core.Anonymous}
	if !s.users.IsOpen() {
		settings.Mechanisms = append(settings.Mechanisms, core.Plain)
	}
	return settings
}
