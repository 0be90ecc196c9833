package admission

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// Each handshake looks at the files, until there have been so many looks in one
// period. The rest of that period's handshakes use what the last look found.
const (
	looksPerPeriod = 10
	lookPeriod     = 100 * time.Millisecond
)

// ServerTLS is the TLS of a listener for clients. It follows its files as they
// change, and keeps the last good ones while they are unusable. It is safe for concurrent use.
type ServerTLS struct {
	files   *watched[certificates]
	profile TLSProfile
	log     *slog.Logger

	mu        sync.Mutex
	latest    certificates
	looks     int
	periodEnd time.Time
}

// Server reads the files, of which CA is optional.
func (p TLSProfile) Server(log *slog.Logger) (*ServerTLS, error) {
	if p.Cert == "" || p.Key == "" {
		return nil, errors.New("a listener's tls table needs cert_file and key_file")
	}
	files, err := p.watch()
	if err != nil {
		return nil, err
	}
	return &ServerTLS{files: files, profile: p, log: log, latest: files.value}, nil
}

// Config returns a configuration that gives each handshake the present files. With
// wantCertificate and an authority, a client may present a certificate, which must then be valid.
func (s *ServerTLS) Config(wantCertificate bool) *tls.Config {
	if wantCertificate {
		return s.config(tls.VerifyClientCertIfGiven)
	}
	return s.config(tls.NoClientCert)
}

// MutualConfig is like [ServerTLS.Config], but a client must present a certificate. The profile must have an authority.
func (s *ServerTLS) MutualConfig() *tls.Config { return s.config(tls.RequireAndVerifyClientCert) }

func (s *ServerTLS) config(clients tls.ClientAuthType) *tls.Config {
	config := s.profile.config()
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		present, config := s.current(), s.profile.config()
		s.profile.narrow(config, hello.SupportedVersions)
		config.Certificates = []tls.Certificate{present.own}
		// With no authority, crypto/tls would trust every one that the system does.
		if present.authority != nil {
			config.ClientAuth, config.ClientCAs = clients, present.authority
		}
		return config, nil
	}
	return config
}

// Versions names those that are spoken, as in "1.2 or 1.3".
func (s *ServerTLS) Versions() string {
	var names []string
	for _, version := range s.profile.versions() {
		names = append(names, strings.TrimPrefix(tls.VersionName(version), "TLS "))
	}
	return strings.Join(names, " or ")
}

// UserOf returns the user that a client's verified certificate names, or "" if it names none.
func (s *ServerTLS) UserOf(certificate *x509.Certificate) string {
	identity := identify(certificate, s.profile.Identity)
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.latest.users[identity], identity)
}

func (s *ServerTLS) current() certificates {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); !now.Before(s.periodEnd) {
		s.looks, s.periodEnd = 0, now.Add(lookPeriod)
	}
	if s.looks < looksPerPeriod {
		s.looks++
		before := s.latest.own.Leaf
		if s.latest = s.files.current(s.log); !s.latest.own.Leaf.Equal(before) {
			s.log.Info("serving a new certificate", "file", s.profile.Cert, "expires", s.latest.own.Leaf.NotAfter)
		}
	}
	return s.latest
}
