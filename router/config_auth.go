package router

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"os"
	"slices"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// This file has the checks that join listeners, users and certificates.

// An AuthMethod is a way for a client to say who it is.
type AuthMethod string

// The ways to authenticate.
const (
	AuthAnonymous AuthMethod = "anonymous" // any client, with SASL ANONYMOUS or with no SASL
	AuthPlain     AuthMethod = "plain"     // a user's name and password
	AuthExternal  AuthMethod = "external"  // a certificate, which names the user as [TLSConfig.Identity] says
	AuthNobody    AuthMethod = "nobody"    // on its own, for a listener that holds its port and admits no client
)

// credentials are what a configuration has to tell clients apart by. A key
// with a mistake counts as set, so that no other key is blamed as well.
type credentials struct {
	tls         map[string]TLSConfig // effective
	services    map[string]AuthServiceConfig
	anyUser     bool
	namedUser   bool // one other than "anonymous"
	anyPassword bool
}

func credentialsOf(root setting, users []UserConfig, tls map[string]TLSConfig) credentials {
	s := root.field("user")
	known := credentials{tls: tls, anyUser: s.failed(), namedUser: s.failed(), anyPassword: s.failed()}
	for i, user := range users {
		at := s.index(i)
		known.anyUser = true
		known.namedUser = known.namedUser || user.Name != access.Anonymous
		known.anyPassword = known.anyPassword || at.field("name").failed() || given(at.field("password_hash"), user.PasswordHash)
	}
	return known
}

// plainObstacle says why a listener cannot use [AuthPlain], or is empty.
func (l ListenerConfig) plainObstacle(s setting, at hostPort, known credentials) string {
	switch {
	case !known.anyPassword:
		return `"plain" needs a [[user]] with a password_hash, which "signalbox passwd" prints`
	case at.isLoopback(), given(s.field("tls"), l.TLS), l.Insecure, s.field("insecure").failed():
		return ""
	}
	return `"plain" needs tls, since passwords would cross the network to ` + at.String() +
		` unencrypted (on a network that you trust, write insecure = true)`
}

// externalObstacle says why a listener cannot use [AuthExternal], or is empty.
func (l ListenerConfig) externalObstacle(s setting, known credentials) string {
	table := s.root().field("tls").field(l.TLS)
	switch {
	case !given(s.field("tls"), l.TLS):
		return `"external" needs tls, naming a table with a ca_file`
	case s.field("tls").failed(), s.root().field("tls").failed(), table.failed(), given(table.field("ca_file"), known.tls[l.TLS].CAFile):
		return ""
	}
	return `"external" needs a ca_file in the TLS table ` + spell.Quote(l.TLS) + ", to verify clients against"
}

func (l ListenerConfig) resolveAuth(listener setting, at hostPort, known credentials) []AuthMethod {
	s := listener.field("auth")
	obstacles := map[AuthMethod]string{
		AuthPlain:    l.plainObstacle(listener, at, known),
		AuthExternal: l.externalObstacle(listener, known),
	}
	switch {
	case given(listener.field("auth_service"), l.AuthService):
		if l.Auth != nil {
			s.errorf("has no use beside auth_service, which authenticates every client; to narrow its choice, write auth_service_mechanisms")
		}
		return nil
	case l.Auth == nil:
		return defaultAuth(s, at, known, obstacles)
	case len(l.Auth) == 1 && spell.Index(l.Auth[0], []string{string(AuthNobody)}) == 0:
		return []AuthMethod{AuthNobody}
	}
	if len(l.Auth) == 0 {
		s.errorf(`is empty, so no client could connect; to admit anyone, write auth = ["anonymous"]`)
	}
	effective := make([]AuthMethod, len(l.Auth))
	for i, method := range l.Auth {
		effective[i] = word(s.index(i), method, "", AuthAnonymous, AuthPlain, AuthExternal)
		if effective[i] == "" {
			s.index(i).errorf("is empty")
		} else if obstacle := obstacles[effective[i]]; obstacle != "" {
			s.index(i).errorf("%s", obstacle)
		}
	}
	slices.Sort(effective)
	return slices.Compact(effective)
}

// defaultAuth holds only methods that could have been written out, so that it reads back.
func defaultAuth(s setting, at hostPort, known credentials, obstacles map[AuthMethod]string) []AuthMethod {
	if !known.namedUser {
		if !at.isLoopback() {
			s.errorf(`must be set, since other machines can reach %s; to admit anyone who can, write auth = ["anonymous"]`, at)
		}
		return []AuthMethod{AuthAnonymous}
	}
	usable := slices.DeleteFunc([]AuthMethod{AuthExternal, AuthPlain}, func(m AuthMethod) bool { return obstacles[m] != "" })
	if len(usable) == 0 {
		s.errorf(`no user could authenticate on %s: %s; %s; to admit clients as the user "anonymous", write auth = ["anonymous"]`,
			at, obstacles[AuthPlain], obstacles[AuthExternal])
	}
	return usable
}

// checkAuthorities keeps clients' certificates from admitting routers. c is effective.
func (c Config) checkAuthorities(root setting) {
	if c.Mesh == nil || c.Mesh.TLS == "" || root.offline() {
		return
	}
	mesh := readAuthorities(c.TLS[c.Mesh.TLS].CAFile)
	checked := map[string]bool{"": true}
	check := func(s setting, name string) {
		if !checked[name] && vouchesFor(mesh, readAuthorities(c.TLS[name].CAFile)) {
			s.errorf("the ca_file of %s holds the mesh's authority, or one that it signed, so any client's certificate would admit "+
				"a fully trusted router; give the mesh an authority of its own, or name a table with no ca_file here", spell.Quote(name))
		}
		checked[name] = true
	}
	for i, l := range c.Listeners {
		if slices.Contains(l.Auth, AuthExternal) && l.Role != PeerMesh {
			check(root.field("listener").index(i).field("tls"), l.TLS)
		}
	}
	if c.HTTP != nil {
		check(root.field("http").field("tls"), c.HTTP.TLS)
	}
}

// vouchesFor reports whether trusting the roots means trusting one of the others.
// It compares keys, since an authority that is renewed keeps its key.
func vouchesFor(roots, others []*x509.Certificate) bool {
	for _, root := range roots {
		for _, other := range others {
			if bytes.Equal(root.RawSubjectPublicKeyInfo, other.RawSubjectPublicKeyInfo) ||
				bytes.Equal(root.RawSubject, other.RawIssuer) && other.CheckSignatureFrom(root) == nil {
				return true
			}
		}
	}
	return false
}

// readAuthorities returns the certificates of a ca_file whose table has been checked.
func readAuthorities(path string) []*x509.Certificate {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(path) // an unusable file has been reported under its own key
	var authorities []*x509.Certificate
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			authorities = append(authorities, certificate)
		}
	}
	return authorities
}
