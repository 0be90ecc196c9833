package router

import (
	"cmp"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// A LoginConfig holds the keys by which the router secures a connection that it dials, and says who
// it is there. A [ConnectorConfig] and a [MeshLinkConfig] both have them.
type LoginConfig struct {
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
	PasswordFile string `toml:"password_file,path"`
}

// resolve takes the table that has the keys, the servers that it names in normal form, and whether they may
// get a password unencrypted. In the result, VerifyHostName is nil only without TLS.
func (k LoginConfig) resolve(s setting, servers []string, tables map[string]TLSConfig, insecure bool) LoginConfig {
	effective := LoginConfig{
		TLS:          resolveTLSName(s.field("tls"), k.TLS, tables, "ca_file"),
		User:         optionalName(s.field("user"), k.User),
		Password:     k.Password,
		PasswordFile: resolveSecretFile(s, "password", k.Password, k.PasswordFile),
	}
	hasTLS := given(s.field("tls"), k.TLS)
	if hasTLS {
		effective.VerifyHostName = new(*cmp.Or(k.VerifyHostName, new(true)))
	} else if k.VerifyHostName != nil && *k.VerifyHostName {
		s.field("verify_host_name").errorf("needs tls: without it there is no certificate to verify")
	}
	effective.checkPassword(s)
	effective.Auth = k.resolveAuth(s, tables[k.TLS].CertFile != "" || s.field("tls").failed())
	if i := slices.IndexFunc(servers, isOffLoopback); i >= 0 && !hasTLS && !insecure && slices.Contains(effective.Auth, AuthPlain) {
		s.field("user").errorf("needs tls, since the password would cross the network to %s unencrypted "+
			"(on a network that you trust, write insecure = true)", servers[i])
	}
	return effective
}

func (k LoginConfig) checkPassword(s setting) {
	user := s.field("user")
	switch hasPassword := given(s.field("password"), k.Password) || given(s.field("password_file"), k.PasswordFile); {
	case strings.ContainsRune(k.User, 0):
		user.errorf("%s holds a zero byte, which SASL cannot carry", spell.Quote(k.User))
	case hasPassword && !given(user, k.User):
		user.errorf("must be set, to go with the password")
	case !hasPassword && k.User != "":
		user.errorf("needs password or password_file")
	case k.PasswordFile != "" && !s.offline():
		_, err := admission.ReadPassword("password_file", k.PasswordFile)
		reportFile(s, err)
	}
}

func (k LoginConfig) resolveAuth(table setting, hasCertificate bool) []AuthMethod {
	s, hasUser := table.field("auth"), given(table.field("user"), k.User)
	switch {
	case k.Auth != nil:
	case hasUser:
		return []AuthMethod{AuthPlain}
	case hasCertificate:
		return []AuthMethod{AuthAnonymous, AuthExternal}
	default:
		return []AuthMethod{AuthAnonymous}
	}
	if len(k.Auth) == 0 {
		s.errorf("is empty, so the router could not log in; leave the key out for the default")
	}
	effective := make([]AuthMethod, len(k.Auth))
	for i, method := range k.Auth {
		switch effective[i] = word(s.index(i), method, "", AuthAnonymous, AuthPlain, AuthExternal); {
		case effective[i] == "":
			s.index(i).errorf("is empty")
		case effective[i] == AuthPlain && !hasUser:
			s.index(i).errorf(`"plain" needs user, and password or password_file`)
		case effective[i] == AuthExternal && !hasCertificate:
			s.index(i).errorf(`"external" needs tls, naming a table with a cert_file`)
		}
	}
	if k.User != "" && len(effective) > 0 && !slices.Contains(effective, AuthPlain) && !slices.Contains(effective, "") {
		table.field("user").errorf(`has no use unless auth has "plain"; add that, or leave the user and its password out`)
	}
	slices.Sort(effective)
	return slices.Compact(effective)
}

func resolveDestination(s setting, text string) hostPort {
	at, err := parseDestination(text)
	if err != nil {
		s.errorf("%v", err)
		return hostPort{host: defaultHost} // needs no guarding
	}
	return at
}

// resolveFailover returns the servers to try after the first, in their order.
func resolveFailover(s setting, servers []string) []string {
	return orderedSet(s, servers, func(text string) (string, error) {
		at, err := parseDestination(text)
		return at.String(), err
	})
}
