package admission

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"slices"
	"strings"
)

// ClientTLS is the TLS with which the router dials a server. Like [ServerTLS],
// it follows its files, and is safe for concurrent use.
type ClientTLS struct {
	files   *watched[certificates]
	profile TLSProfile
	log     *slog.Logger
}

// Client reads the files, all of which are optional.
func (p TLSProfile) Client(log *slog.Logger) (*ClientTLS, error) {
	files, err := p.watch()
	if err != nil {
		return nil, err
	}
	return &ClientTLS{files: files, profile: p, log: log}, nil
}

// Config returns the configuration for one connection. The server's certificate must
// always be signed by the authority; with verifyName, it must also name the host.
func (c *ClientTLS) Config(host string, verifyName bool) *tls.Config {
	present, config := c.files.current(c.log), c.profile.config()
	config.ServerName = host
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &present.own, nil }
	config.InsecureSkipVerify = true // VerifyConnection does it, since the name is optional
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if !slices.Contains(c.profile.versions(), state.Version) {
			return fmt.Errorf("the server chose %s, which is not among the versions", tls.VersionName(state.Version))
		}
		if err := present.verify(state.PeerCertificates, x509.ExtKeyUsageServerAuth); err != nil {
			return fmt.Errorf("the server's certificate is not accepted: %w", err)
		}
		if leaf := state.PeerCertificates[0]; verifyName && !namesHost(leaf, host) {
			return fmt.Errorf("the server's certificate is not for %q; dial a name that it has, or write verify_host_name = false", host)
		}
		return nil
	}
	return config
}

// namesHost falls back on the common name of a certificate that has no other
// names, as RFC 6125 §6.4.4 allows. Many a broker's certificate is made that way.
func namesHost(leaf *x509.Certificate, host string) bool {
	if len(leaf.DNSNames)+len(leaf.IPAddresses)+len(leaf.URIs) > 0 {
		return leaf.VerifyHostname(host) == nil
	}
	name := leaf.Subject.CommonName
	return strings.EqualFold(name, host) || (&x509.Certificate{DNSNames: []string{name}}).VerifyHostname(host) == nil
}
