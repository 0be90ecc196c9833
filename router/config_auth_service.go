package router

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// An AuthServiceConfig describes an AMQP server that authenticates a listener's clients. The router
// relays each client's SASL exchange to it, and its open says who the client is and what it may do.
type AuthServiceConfig struct {
	// To is the server, in the forms of [ConnectorConfig.To].
	To string `toml:"to,numeric"`

	// Realm is the host name that the server is given with each login. By default it is the client's own.
	Realm string `toml:"realm"`

	// TLS and VerifyHostName are as in [LoginConfig].
	TLS            string `toml:"tls"`
	VerifyHostName *bool  `toml:"verify_host_name"`

	// Insecure allows a server off loopback without TLS.
	Insecure bool `toml:"insecure"`
}

func resolveAuthServices(s setting, services map[string]AuthServiceConfig, tables map[string]TLSConfig) map[string]AuthServiceConfig {
	if len(services) == 0 {
		return nil
	}
	effective := make(map[string]AuthServiceConfig, len(services))
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if name == "" || !utf8.ValidString(name) {
			s.field(name).errorf("needs a name in UTF-8, as in [auth_service.main]")
		}
		effective[name] = services[name].resolve(s.field(name), tables)
	}
	return effective
}

func (a AuthServiceConfig) resolve(s setting, tables map[string]TLSConfig) AuthServiceConfig {
	to, dial := resolveDestination(s.field("to"), a.To), a.login().resolve(s, nil, tables, a.Insecure)
	if !to.isLoopback() && !given(s.field("tls"), a.TLS) && !a.Insecure && !s.field("insecure").failed() {
		s.field("to").errorf("needs tls, since clients' passwords would cross the network to %s unencrypted "+
			"(on a network that you trust, write insecure = true)", to)
	}
	return AuthServiceConfig{
		To: to.String(), Realm: optionalName(s.field("realm"), a.Realm), TLS: dial.TLS, VerifyHostName: dial.VerifyHostName, Insecure: a.Insecure,
	}
}

func (a AuthServiceConfig) login() LoginConfig {
	return LoginConfig{TLS: a.TLS, VerifyHostName: a.VerifyHostName}
}

func (l ListenerConfig) resolveAuthService(listener setting, at hostPort, known credentials) string {
	s, all := listener.field("auth_service"), listener.root().field("auth_service")
	_, exists := known.services[l.AuthService]
	encrypted := given(listener.field("tls"), l.TLS) && !l.TLSOptional
	switch {
	case !given(s, l.AuthService):
	case !exists && !all.failed() && !all.field(l.AuthService).failed():
		s.errorf("there is no table [auth_service.NAME] called %s; add one with the key to", spell.Quote(l.AuthService))
	case !at.isLoopback() && !encrypted && !l.Insecure && !listener.field("insecure").failed():
		s.errorf("needs tls for every client, since passwords would cross the network to %s unencrypted "+
			"(on a network that you trust, write insecure = true)", at)
	}
	return l.AuthService
}

func (l ListenerConfig) resolveAuthServiceMechanisms(listener setting) []string {
	s := listener.field("auth_service_mechanisms")
	if l.AuthServiceMechanisms != nil && !given(listener.field("auth_service"), l.AuthService) {
		s.errorf("needs auth_service; the router's own mechanisms are listed in auth")
	}
	return choice(s, l.AuthServiceMechanisms, parseMechanism)
}

var mechanismSyntax = regexp.MustCompile(`^[A-Z\d_-]{1,20}$`) // RFC 4422 §3.1

func parseMechanism(text string) (string, error) {
	switch name := strings.ToUpper(strings.TrimSpace(text)); {
	case !mechanismSyntax.MatchString(name):
		return "", fmt.Errorf(`%s is not the name of a SASL mechanism, such as "PLAIN" or "SCRAM-SHA-256"`, spell.Quote(text))
	case name == "EXTERNAL":
		return "", fmt.Errorf("%s cannot be relayed: the service would see the router's certificate, not the client's", name)
	default:
		return name, nil
	}
}
