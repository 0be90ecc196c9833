package conf

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/password"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

// This file decides whom a listener admits. It never admits more than Dispatch would.

// The SASL mechanisms that the router has. It knows no others, so all of those need a secret of Cyrus's.
const (
	anonymous = "ANONYMOUS"
	external  = "EXTERNAL"
	plain     = "PLAIN"
)

// mechanisms are a list of SASL mechanisms, in upper case. An empty one allows all.
type mechanisms []string

func mechanismsOf(text string) mechanisms {
	return strings.FieldsFunc(strings.ToUpper(text), isListSeparator)
}

func (m mechanisms) allow(name string) bool { return len(m) == 0 || slices.Contains(m, name) }

// withSecrets returns those that take a password or a ticket.
func (m mechanisms) withSecrets() mechanisms {
	return slices.DeleteFunc(slices.Clone(m), func(name string) bool { return name == anonymous || name == external })
}

// authenticate takes a listener whose address and TLS are filled in.
func (t *translator) authenticate(l *router.ListenerConfig, e *schema.Entity) error {
	named, mustAuthenticate := mechanismsOf(e.String("saslMechanisms")), e.Bool("authenticatePeer")
	if t.config.TLS[l.TLS].CAFile != "" {
		l.RequireCertificate = slices.Contains(named, external) || l.HTTP != nil && mustAuthenticate
	} else if l.TLS != "" && slices.Contains(named, external) {
		return e.Errorf("saslMechanisms", "EXTERNAL needs a caCertFile in the sslProfile %s, to verify clients against; "+
			"add one, or take EXTERNAL out to admit clients without a certificate", spell.Quote(l.TLS))
	}
	if e.String("saslPlugin") != "" {
		return t.delegate(l, e, named)
	}
	if l.RequireCertificate && t.cyrus.mechanisms.allow(external) {
		l.Auth = append(l.Auth, router.AuthExternal)
	}
	switch {
	case !mustAuthenticate: // a client may skip SASL, so mech_list cannot keep it out
		l.Auth = append(l.Auth, router.AuthAnonymous)
	case slices.Equal(named, mechanisms{anonymous}) && t.cyrus.mechanisms.allow(anonymous):
		l.Auth = append(l.Auth, router.AuthAnonymous)
		t.warnf(e, "authenticatePeer", "admits anyone, since the only one of the saslMechanisms is ANONYMOUS")
	}
	if err := t.takePasswords(l, e, named); err != nil {
		return err
	}
	if l.Auth == nil {
		t.warnf(e, "authenticatePeer", "admits nobody, since none of the mechanisms can be used: "+
			"EXTERNAL needs an sslProfile with a caCertFile, and each must be in the mech_list of Cyrus")
		l.Auth = []router.AuthMethod{router.AuthNobody}
	}
	return nil
}

const passwordAdvice = `convert the file, and add a [[user]] with the hash that "signalbox passwd" prints for each; ` +
	`or, as qdrouterd, set ` + passwordsVariable + ` to a folder with one file of a password for each user`

// takePasswords adds PLAIN if Dispatch would take passwords, and refuses if only Cyrus could check them.
func (t *translator) takePasswords(l *router.ListenerConfig, e *schema.Entity, named mechanisms) error {
	offered := t.cyrus.offered(named)
	hasUsers := slices.ContainsFunc(t.config.Users, func(u router.UserConfig) bool { return u.PasswordHash != "" })
	isOnlyWay := l.Auth == nil
	switch {
	case len(offered) == 0:
		return nil
	case hasUsers && offered.allow(plain):
	case !offered.allow(plain) && (isOnlyWay || hasUsers || t.cyrus.hasUsers):
		return e.Errorf("saslMechanisms", "Signalbox does not have %s; allow PLAIN, with an sslProfile to protect the passwords, "+
			"or name a saslPlugin whose server has it", strings.Join(offered, " or "))
	case isOnlyWay && t.offline:
		t.warnf(e, "saslMechanisms", "the users are in Cyrus SASL, and cannot be converted; "+
			`the router starts once you add a [[user]] for each, like the user "*" but with the password_hash that "signalbox passwd" prints`)
		t.config.Users, t.config.Router.Manage, t.lacksPasswords = usersWithoutPasswords(), "", true
	case isOnlyWay, t.cyrus.hasUsers:
		return e.Errorf("saslMechanisms", "its users are in %s, which Signalbox cannot read; %s",
			cmp.Or(t.cyrus.store, defaultCyrusStore), passwordAdvice)
	default:
		if len(named) > 0 {
			t.warnf(e, "saslMechanisms", "nobody can log in here with a password, since Signalbox reads no Cyrus sasldb; %s", passwordAdvice)
		}
		return nil
	}
	l.Auth, l.Insecure = append(l.Auth, router.AuthPlain), isExposed(l)
	return nil
}

// isExposed reports whether passwords can reach a listener over a network, unencrypted.
func isExposed(l *router.ListenerConfig) bool {
	return (l.TLS == "" || l.TLSOptional) && !isLoopback(l.Listen)
}

// usersWithoutPasswords keep for other clients the rights that they have while there is no user at all.
func usersWithoutPasswords() []router.UserConfig {
	return []router.UserConfig{unrestrictedUser(access.Anonymous), unrestrictedUser(access.Others)}
}

// unrestrictedUser may do everything, since Dispatch leaves rights to vhosts.
func unrestrictedUser(name string) router.UserConfig {
	all := []string{everyAddress}
	return router.UserConfig{Name: name, Send: all, Receive: all, Manage: router.ManageConfigure, MaxConnections: math.MaxInt32}
}

// withStandInUser returns the configuration as it will be once its owner has added the users that it lacks.
func (t *translator) withStandInUser() router.Config {
	config := *t.config
	if t.lacksPasswords {
		config.Users = append(usersWithoutPasswords(), router.UserConfig{Name: "someone", PasswordHash: password.Masked})
	}
	return config
}

// delegate leaves a listener's clients to an authServicePlugin.
func (t *translator) delegate(l *router.ListenerConfig, e *schema.Entity, named mechanisms) error {
	l.AuthService, l.Insecure = e.String("saslPlugin"), isExposed(l)
	if _, ok := t.config.AuthServices[l.AuthService]; !ok {
		return e.Errorf("saslPlugin", "there is no authServicePlugin called %s", spell.Quote(l.AuthService))
	}
	if len(named) > 0 {
		l.AuthServiceMechanisms = slices.DeleteFunc(slices.Clone(named), func(name string) bool { return name == external })
		if len(l.AuthServiceMechanisms) == 0 {
			return e.Errorf("saslMechanisms", "EXTERNAL cannot be relayed to a saslPlugin, which would not see the client's certificate; "+
				"name a mechanism of that server, such as PLAIN, or take saslPlugin out to admit clients by their certificates")
		}
	}
	if slices.Contains(named, external) {
		t.warnf(e, "saslMechanisms", "EXTERNAL is not offered, since the saslPlugin would not see the client's certificate")
	}
	if !e.Bool("authenticatePeer") {
		t.warnf(e, "authenticatePeer", "counts as yes: with a saslPlugin, no client may skip SASL")
	}
	return nil
}

func (t *translator) authService(e *schema.Entity) (err error) {
	name := e.String("name")
	if _, taken := t.config.AuthServices[name]; taken || name == "" {
		return e.Errorf("name", "must be set, and be that of no other authServicePlugin")
	}
	service := router.AuthServiceConfig{To: e.String("authService"), Realm: e.String("realm")}
	if service.To == "" {
		if service.To, err = hostPort(e); err != nil {
			return err
		}
	}
	if strings.HasPrefix(service.To, ":") {
		service.To = "127.0.0.1" + service.To
	}
	if service.TLS, err = t.profileOf(e); err != nil {
		return err
	}
	if t.config.TLS[service.TLS].CAFile != "" {
		service.VerifyHostName = new(false) // Dispatch verifies only the chain, so the certificate may well name another host
	}
	service.Insecure = service.TLS == "" && !isLoopback(service.To)
	if t.config.AuthServices == nil {
		t.config.AuthServices = make(map[string]router.AuthServiceConfig)
	}
	t.config.AuthServices[name] = service
	t.came(tomlfile.Key("auth_service").Field(name), e)
	return nil
}
