package router

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/doorway"
)

// dialer takes effective keys, and the configuration that they are in.
func (r *Router) dialer(config Config, keys LoginConfig, ipVersion int) (*doorway.Dialer, error) {
	d := &doorway.Dialer{Network: network(ipVersion), User: keys.User, Password: keys.password}
	for _, method := range keys.Auth {
		d.Mechanisms = append(d.Mechanisms, string(mechanisms[method]))
	}
	if keys.TLS != "" {
		client, err := config.TLS[keys.TLS].profile().Client(r.log)
		if err != nil {
			return nil, fmt.Errorf("tls.%s: %w", keys.TLS, err)
		}
		d.TLS, d.VerifyHostName = client, *keys.VerifyHostName
	}
	return d, nil
}

func (k LoginConfig) password() (string, error) {
	if k.PasswordFile == "" {
		return string(k.Password), nil
	}
	return admission.ReadPassword("password_file", k.PasswordFile)
}

// authService returns nil for a listener that has none.
func (r *Router) authService(config Config, l ListenerConfig) (*doorway.AuthService, error) {
	if l.AuthService == "" {
		return nil, nil
	}
	service := config.AuthServices[l.AuthService]
	dialer, err := r.dialer(config, service.login(), 0)
	if err != nil {
		return nil, err
	}
	return &doorway.AuthService{Name: l.AuthService, Dialer: dialer, Address: service.To, Realm: service.Realm, Mechanisms: l.AuthServiceMechanisms}, nil
}
