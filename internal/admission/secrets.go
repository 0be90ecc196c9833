package admission

import (
	"crypto/hmac"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

const (
	// A dialler proves its secret to whoever answers, who can then guess at it
	// offline. So a secret must be a key, not a password.
	minSecretLength = 16
	maxSecrets      = 64

	makeSecret = `make one with "openssl rand -base64 32"`

	// exporterLabel names the keying material that ties a proof to one TLS connection (RFC 8446 §7.5).
	exporterLabel = "EXPORTER-signalbox-mesh"
)

// SecretFiles name files of one secret a line. Either may be empty.
type SecretFiles struct {
	Mesh string // the first secret is offered, and all are accepted
	Edge string // accepted from edges only
}

// Check returns a [*FileError] if the files are unusable.
func (f SecretFiles) Check() error {
	_, err := f.watch()
	return err
}

func (f SecretFiles) watch() (*watched[secrets], error) {
	return watch(parseSecrets, file{key: "secret_file", path: f.Mesh}, file{key: "edge_secret_file", path: f.Edge})
}

// Invariant: no secret is in both lists.
type secrets struct{ mesh, edge []secret }

type secret string

func parseSecrets(files []file) (s secrets, err error) {
	if s.mesh, err = parseSecretFile(files[0]); err != nil {
		return secrets{}, err
	}
	if s.edge, err = parseSecretFile(files[1]); err != nil {
		return secrets{}, err
	}
	if slices.ContainsFunc(s.edge, func(e secret) bool { return slices.Contains(s.mesh, e) }) {
		return secrets{}, files[1].errorf("has a secret that is in secret_file too, so an edge could pass as an interior router; " +
			"give edges their own")
	}
	return s, nil
}

func parseSecretFile(f file) ([]secret, error) {
	if f.path == "" {
		return nil, nil
	}
	text, ok := tomlfile.Text(f.data)
	if !ok {
		return nil, f.errorf("is not text; it must hold one secret a line: %s", makeSecret)
	}
	var list []secret
	for i, line := range strings.Split(text, "\n") {
		switch line = strings.TrimSpace(line); {
		case line == "", line[0] == '#': // a comment must not become a secret that is easy to guess
		case len(line) < minSecretLength:
			return nil, f.errorf("the secret on line %d is shorter than %d bytes; %s", i+1, minSecretLength, makeSecret)
		default:
			list = append(list, secret(line))
		}
	}
	switch {
	case len(list) == 0:
		return nil, f.errorf(`holds no secret (a line that starts with "#" is a comment); %s`, makeSecret)
	case len(list) > maxSecrets:
		return nil, f.errorf("holds %d secrets; the limit is %d", len(list), maxSecrets)
	}
	return list, nil
}

// A part is what one end claims to be. Since each proof names one, none can be
// sent back to its maker, or used for another role.
type part byte

const (
	diallingInterior  part = 'I'
	diallingEdge      part = 'E'
	acceptingInterior part = 'A' // an edge accepts nobody
)

// prove shows knowledge of the secret on the one connection that binding is from.
func (s secret) prove(p part, binding []byte) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte{byte(p)})
	mac.Write(binding)
	return mac.Sum(nil)
}

// match returns the secret that made a dialler's proof, among those that its part may use.
func (s secrets) match(p part, binding, proof []byte) (secret, bool) {
	candidates := s.mesh
	if p == diallingEdge {
		candidates = slices.Concat(s.mesh, s.edge)
	}
	for _, candidate := range candidates {
		if hmac.Equal(candidate.prove(p, binding), proof) {
			return candidate, true
		}
	}
	return "", false
}
