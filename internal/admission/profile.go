package admission

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"slices"

	"github.com/signalbox-router/signalbox/internal/pemkey"
)

// A TLSProfile is how a listener or a connector uses TLS.
type TLSProfile struct {
	TLSFiles
	KeyPassword     string
	KeyPasswordFile string

	Identity        []string // of [IdentityParts]; nil for the common name
	IdentityMapFile string

	Versions []uint16 // nil for 1.2 and 1.3
	Ciphers  []uint16 // nil for the default ones
}

// Check returns a [*FileError] if the files that are named are unusable.
func (p TLSProfile) Check() error {
	_, err := p.watch()
	return err
}

func (p TLSProfile) watch() (*watched[certificates], error) {
	return watch(p.parse,
		file{key: "cert_file", path: p.Cert}, file{key: "key_file", path: p.Key}, file{key: "ca_file", path: p.CA},
		file{key: "key_password_file", path: p.KeyPasswordFile}, file{key: "identity_map_file", path: p.IdentityMapFile})
}

func (p TLSProfile) parse(files []file) (c certificates, err error) {
	cert, key, ca, password, identities := files[0], files[1], files[2], files[3], files[4]
	if cert.path != "" {
		secret := p.KeyPassword
		if password.path != "" {
			secret = password.firstLine()
		}
		if c.own, err = parseKeyPair(cert, key, secret); err != nil {
			return c, err
		}
	}
	if ca.path != "" {
		if c.authority = x509.NewCertPool(); !c.authority.AppendCertsFromPEM(ca.data) {
			return c, ca.errorf("holds no certificate in PEM form")
		}
	}
	if identities.path != "" && json.Unmarshal(identities.data, &c.users) != nil {
		return c, identities.errorf(`is not a JSON object of strings, such as {"identity": "user"}`)
	}
	return c, nil
}

func parseKeyPair(cert, key file, password string) (pair tls.Certificate, err error) {
	if !x509.NewCertPool().AppendCertsFromPEM(cert.data) {
		return pair, cert.errorf("holds no certificate in PEM form")
	}
	if block, _ := pem.Decode(key.data); block == nil {
		return pair, key.errorf("holds no private key in PEM form")
	}
	plain, err := pemkey.Decrypt(key.data, password)
	switch {
	case errors.Is(err, pemkey.ErrNoPassword):
		return pair, key.errorf("%w; set key_password or key_password_file, or name an unencrypted key", err)
	case err != nil:
		return pair, key.errorf("%w", err)
	}
	if pair, err = tls.X509KeyPair(cert.data, plain); err != nil {
		return pair, key.errorf("is not the unencrypted key of the first certificate in cert_file: %w", err)
	}
	return pair, nil
}

func (f file) firstLine() string {
	line, _, _ := bytes.Cut(f.data, []byte("\n"))
	return string(bytes.TrimSuffix(line, []byte("\r")))
}

// ReadPassword returns the first line of the file that a key names. The error is a [*FileError].
func ReadPassword(key, path string) (string, error) {
	files, err := readFiles([]file{{key: key, path: path}})
	if err != nil {
		return "", err
	}
	password := files[0].firstLine()
	if password == "" {
		return "", files[0].errorf("holds no password on its first line")
	}
	return password, nil
}

func (p TLSProfile) versions() []uint16 {
	if p.Versions == nil {
		return []uint16{tls.VersionTLS12, tls.VersionTLS13}
	}
	return p.Versions
}

// config spans the profile's versions, though there may be gaps between them.
func (p TLSProfile) config() *tls.Config {
	config := baseTLSConfig()
	config.MinVersion, config.MaxVersion, config.CipherSuites = slices.Min(p.versions()), slices.Max(p.versions()), p.Ciphers
	return config
}

// narrow keeps a server out of those gaps, by having it refuse a client whose newest version is in one, unless
// they share an older one. The span is otherwise left alone, since its top is what exposes a downgrade.
func (p TLSProfile) narrow(config *tls.Config, offered []uint16) {
	var newest, shared uint16
	for _, version := range offered {
		if version <= config.MaxVersion {
			newest = max(newest, version)
		}
		if slices.Contains(p.versions(), version) {
			shared = max(shared, version)
		}
	}
	switch {
	case shared == 0:
		config.MinVersion = config.MaxVersion
	case shared != newest:
		config.MaxVersion = shared
	}
}
