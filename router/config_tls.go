package router

import (
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// A TLSConfig names PEM files, and says how they are used. They are read again when they change.
type TLSConfig struct {
	// CertFile holds the router's certificate, and then any intermediate ones.
	// A table that is only used for dialling needs none.
	CertFile string `toml:"cert_file,path"`

	// KeyFile holds that certificate's private key.
	KeyFile string `toml:"key_file,path"`

	// KeyPassword, or the first line of KeyPasswordFile, decrypts the key if it is encrypted.
	KeyPassword     Secret `toml:"key_password,secret"`
	KeyPasswordFile string `toml:"key_password_file,path"`

	// CAFile holds the authorities that peers are verified against. Without one,
	// a server that is dialled is verified against those of the system.
	CAFile string `toml:"ca_file,path"`

	// Identity lists the parts of a client's certificate that, joined by ";", are its user's name:
	// "subject" whole, its "common_name", "country", "state", "locality", "organization" or "unit",
	// or the fingerprint by "sha1", "sha256" or "sha512". Unset, it is the common name alone.
	Identity []string `toml:"identity"`

	// IdentityMapFile holds a JSON object, which replaces some of those names with others.
	IdentityMapFile string `toml:"identity_map_file,path"`

	// Versions are those of TLS that are spoken: "1.0" to "1.3". Unset, they are 1.2 and 1.3.
	Versions []string `toml:"versions"`

	// Ciphers are the cipher suites allowed before TLS 1.3, by their IANA names.
	// Unset, they are those that [crypto/tls] deems safe.
	Ciphers []string `toml:"ciphers"`
}

func resolveTLS(s setting, tables map[string]TLSConfig) map[string]TLSConfig {
	if len(tables) == 0 {
		return nil
	}
	effective := make(map[string]TLSConfig, len(tables))
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if name == "" || !utf8.ValidString(name) {
			s.field(name).errorf("needs a name in UTF-8, as in [tls.mesh]")
		}
		effective[name] = tables[name].resolve(s.field(name))
	}
	return effective
}

func (t TLSConfig) resolve(s setting) TLSConfig {
	cert, key := s.field("cert_file"), s.field("key_file")
	effective := TLSConfig{
		CertFile:        absolutePath(cert, t.CertFile),
		KeyFile:         absolutePath(key, t.KeyFile),
		KeyPassword:     t.KeyPassword,
		KeyPasswordFile: resolveSecretFile(s, "key_password", t.KeyPassword, t.KeyPasswordFile),
		CAFile:          absolutePath(s.field("ca_file"), t.CAFile),
		Identity:        orderedSet(s.field("identity"), t.Identity, oneOf(admission.IdentityParts())),
		IdentityMapFile: absolutePath(s.field("identity_map_file"), t.IdentityMapFile),
		Versions:        choice(s.field("versions"), t.Versions, oneOf(slices.Sorted(maps.Keys(tlsVersions)))),
		Ciphers:         choice(s.field("ciphers"), t.Ciphers, parseCipher),
	}
	failed := func(key string) bool { return s.field(key).failed() }
	switch {
	case s.failed(), slices.ContainsFunc([]string{"cert_file", "key_file", "ca_file", "key_password", "key_password_file", "identity"}, failed):
	case t.CertFile == "" && t.KeyFile != "":
		cert.errorf("must be set")
	case t.CertFile != "" && t.KeyFile == "":
		key.errorf("must be set; it may name the same file as cert_file")
	case !s.offline() && t.KeyPassword != maskedSecret: // what check prints must read back
		reportFile(s, effective.profile().Check())
	}
	return effective
}

var tlsVersions = map[string]uint16{"1.0": tls.VersionTLS10, "1.1": tls.VersionTLS11, "1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}

// cipherSuite returns the suite of that name, or nil.
func cipherSuite(name string) *tls.CipherSuite {
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if strings.EqualFold(suite.Name, name) {
			return suite
		}
	}
	return nil
}

func parseCipher(name string) (string, error) {
	switch suite := cipherSuite(name); {
	case suite == nil:
		return "", fmt.Errorf(`%s is not a cipher suite that the router has; write an IANA name, such as "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"`,
			spell.Quote(name))
	case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
		return "", fmt.Errorf("%s belongs to TLS 1.3, whose suites are always allowed; leave it out", suite.Name)
	default:
		return suite.Name, nil
	}
}

// resolveTLSName checks the name of a table among the effective ones. needs lists the keys that a new one would.
func resolveTLSName(s setting, name string, tables map[string]TLSConfig, needs string) string {
	if !given(s, name) {
		return ""
	}
	all := s.root().field("tls")
	switch _, ok := tables[name]; {
	case ok, all.failed(), all.field(name).failed():
	case len(tables) == 0:
		s.errorf("there is no table [tls.NAME] called %s; add one with %s", spell.Quote(name), needs)
	default:
		s.errorf("there is no table [tls.NAME] called %s; %s", spell.Quote(name), spell.Hint(name, slices.Sorted(maps.Keys(tables))))
	}
	return name
}

func resolveMeshTLS(s setting, name string, tables map[string]TLSConfig) string {
	name = resolveTLSName(s, name, tables, "cert_file, key_file and ca_file")
	at := s.root().field("tls").field(name)
	if table, ok := tables[name]; ok && name != "" && table.CAFile == "" && !at.failed() {
		at.field("ca_file").errorf("must be set, since the mesh verifies other routers against it")
	}
	return name
}

// checkTLSUses refuses a table that lacks what one of its users needs, or
// says something that it would not heed. c is effective.
func (c Config) checkTLSUses(root setting) {
	serves := func(name string) TLSConfig {
		table, ok := c.TLS[name]
		s := root.field("tls").field(name)
		if ok && table.CertFile == "" && !s.failed() {
			s.field("cert_file").errorf("must be set")
		}
		return table
	}
	for _, l := range c.Listeners {
		serves(l.TLS)
	}
	if c.HTTP != nil {
		if table := serves(c.HTTP.TLS); table.Identity != nil || table.IdentityMapFile != "" {
			root.field("http").field("tls").errorf("names a table with identity or identity_map_file, " +
				"but over HTTP the user is always a certificate's common name; give [http] a table of its own")
		}
	}
	if c.Mesh != nil {
		if table := serves(c.Mesh.TLS); table.KeyPassword != "" || table.KeyPasswordFile != "" || table.Versions != nil || table.Ciphers != nil {
			root.field("mesh").field("tls").errorf("names a table with a key password, versions or ciphers, " +
				"but the mesh's port takes an unencrypted key and speaks only TLS 1.3; give [mesh] a table of its own")
		}
	}
}

// tlsWarnings names the tables that allow what RFC 8996 has deprecated. c is effective.
func (c Config) tlsWarnings() (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(c.TLS)) {
		if versions := c.TLS[name].Versions; versions != nil && tlsVersions[versions[0]] < tls.VersionTLS12 {
			warnings = append(warnings, fmt.Sprintf("the TLS settings %q allow TLS %s, which is deprecated: unless a peer needs it, allow only 1.2 and 1.3", name, versions[0]))
		}
	}
	return warnings
}
