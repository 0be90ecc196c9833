package conf

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/ciphers"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

var (
	tlsVersions = map[string]string{"TLSv1": "1.0", "TLSv1.1": "1.1", "TLSv1.2": "1.2", "TLSv1.3": "1.3"}

	identityParts = map[rune]string{
		'c': "country", 's': "state", 'l': "locality", 'o': "organization", 'u': "unit", 'n': "common_name",
		'1': "sha1", '2': "sha256", '5': "sha512",
	}
)

func (t *translator) sslProfile(e *schema.Entity) (err error) {
	name := e.String("name")
	if _, taken := t.config.TLS[name]; taken || name == "" {
		return e.Errorf("name", "must be set, and be that of no other sslProfile")
	}
	table := router.TLSConfig{
		CertFile:        absolute(e.String("certFile")),
		KeyFile:         absolute(e.String("privateKeyFile")),
		CAFile:          absolute(e.String("caCertFile")),
		Identity:        t.identity(e),
		IdentityMapFile: absolute(e.String("uidNameMappingFile")),
	}
	if !e.Has("password") {
		table.KeyPasswordFile = absolute(e.String("passwordFile"))
	} else if table.KeyPassword, table.KeyPasswordFile, err = t.secret(e, "password"); err != nil {
		return err
	}
	if table.Versions, err = protocols(e); err != nil {
		t.unusableProfiles = append(t.unusableProfiles, name)
		return err
	}
	if table.Ciphers, err = t.cipherSuites(e, table.Versions); err != nil {
		return err
	}
	if t.config.TLS == nil {
		t.config.TLS = make(map[string]router.TLSConfig)
	}
	t.config.TLS[name] = table
	t.came(tomlfile.Key("tls").Field(name), e)
	return nil
}

func protocols(e *schema.Entity) ([]string, error) {
	var versions []string
	for word := range strings.FieldsFuncSeq(e.String("protocols"), isListSeparator) {
		if tlsVersions[word] == "" {
			hint := spell.Hint(word, slices.Sorted(maps.Keys(tlsVersions)))
			return nil, skippedError("protocols has the unknown version " + spell.Quote(word) + " (" + hint + ")")
		}
		versions = append(versions, tlsVersions[word])
	}
	return versions, nil
}

// cipherSuites returns none for TLS 1.3 alone, which a cipher string has no say in.
func (t *translator) cipherSuites(e *schema.Entity, versions []string) ([]string, error) {
	switch level, err := ciphers.SecurityLevel(e.String("ciphers")); {
	case err != nil:
		return nil, e.Errorf("ciphers", "%v", err)
	case level > 1:
		t.warnf(e, "ciphers", "@SECLEVEL=%d limits only the cipher suites before TLS 1.3, and not the sizes of keys and signatures; "+
			"trust only authorities whose certificates are strong enough", level)
	}
	if e.String("ciphers") == "" || slices.Equal(versions, []string{"1.3"}) {
		return nil, nil
	}
	suites, err := ciphers.Select(e.String("ciphers"))
	if err != nil {
		return nil, e.Errorf("ciphers", "%v", err)
	}
	return suites, nil
}

// identity reads uidFormat. As in Dispatch, the whole subject stands in for a format that makes no sense.
func (t *translator) identity(e *schema.Entity) []string {
	format := e.String("uidFormat")
	var parts []string
	for _, letter := range format {
		parts = append(parts, identityParts[letter])
	}
	fingerprints := strings.Count(format, "1") + strings.Count(format, "2") + strings.Count(format, "5")
	switch {
	case format == "":
	case slices.Contains(parts, ""), fingerprints > 1:
		t.warnf(e, "uidFormat", "may have the letters c, s, l, o, u and n, and one of 1, 2 and 5; the user is a certificate's whole subject instead")
	default:
		return parts
	}
	return []string{"subject"}
}

// profileOf returns the sslProfile that an entity names, or "" if it names none.
func (t *translator) profileOf(e *schema.Entity) (string, error) {
	name := e.String("sslProfile")
	if _, ok := t.config.TLS[name]; ok || name == "" {
		return name, nil
	}
	if slices.Contains(t.unusableProfiles, name) {
		return "", errUnusableProfile
	}
	return "", e.Errorf("sslProfile", "there is no sslProfile called %s", spell.Quote(name))
}

var errUnusableProfile = errors.New("its sslProfile allows no version of TLS")

// dialledProfileOf also returns whether to verify the host's name, or nil for the default.
func (t *translator) dialledProfileOf(e *schema.Entity) (name string, verifyHostName *bool, err error) {
	if name, err = t.profileOf(e); name != "" && !e.Bool("verifyHostname") {
		verifyHostName = new(false)
	}
	return name, verifyHostName, err
}

func isListSeparator(r rune) bool { return r == ' ' || r == '\t' || r == ',' || r == ';' }
