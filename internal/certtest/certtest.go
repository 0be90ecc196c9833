// Package certtest makes certificates for tests.
package certtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// An Authority signs certificates.
type Authority struct {
	tb   testing.TB
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Files are the paths of a certificate, its key and its authority's certificate.
type Files struct{ Cert, Key, CA string }

// NewAuthority returns an authority that no other has signed.
func NewAuthority(tb testing.TB) *Authority {
	tb.Helper()
	template := validNow("authority " + rand.Text())
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	private := newKey(tb)
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	require.NoError(tb, err)
	cert, err := x509.ParseCertificate(der)
	require.NoError(tb, err)
	return &Authority{tb, cert, private}
}

// Issue writes a certificate that names no host into a temporary folder.
func (a *Authority) Issue(changes ...func(*x509.Certificate)) Files {
	a.tb.Helper()
	template := validNow("router")
	for _, change := range changes {
		change(template)
	}
	private := newKey(a.tb)
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, private.Public(), a.key)
	require.NoError(a.tb, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(a.tb, err)

	folder := a.tb.TempDir()
	write := func(name, kind string, data []byte) string {
		path := filepath.Join(folder, name)
		require.NoError(a.tb, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	return Files{write("tls.crt", "CERTIFICATE", der), write("tls.key", "PRIVATE KEY", key), write("ca.crt", "CERTIFICATE", a.cert.Raw)}
}

// IssueServer writes a server's certificate for localhost, 127.0.0.1 and ::1.
func (a *Authority) IssueServer() Files {
	a.tb.Helper()
	return a.Issue(func(c *x509.Certificate) {
		c.Subject.CommonName, c.DNSNames = "localhost", []string{"localhost"}
		c.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
		c.KeyUsage, c.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	})
}

// IssueClient writes a client's certificate with that common name.
func (a *Authority) IssueClient(name string) Files {
	a.tb.Helper()
	return a.Issue(func(c *x509.Certificate) {
		c.Subject.CommonName = name
		c.KeyUsage, c.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	})
}

// ClientConfig returns a client's configuration that trusts this authority for
// localhost. It presents the certificate, if given one, whoever signed it.
func (a *Authority) ClientConfig(own ...Files) *tls.Config {
	a.tb.Helper()
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost", MinVersion: tls.VersionTLS12}
	config.RootCAs.AddCert(a.cert)
	for _, files := range own {
		pair := files.Load(a.tb)
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config
}

// Load reads the certificate and its key.
func (f Files) Load(tb testing.TB) tls.Certificate {
	tb.Helper()
	pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	require.NoError(tb, err)
	return pair
}

// Replace moves the files of next over those of f, one by one, as a rotation does.
func (f Files) Replace(tb testing.TB, next Files) {
	tb.Helper()
	require.NoError(tb, os.Rename(next.Cert, f.Cert))
	require.NoError(tb, os.Rename(next.Key, f.Key))
	require.NoError(tb, os.Rename(next.CA, f.CA))
}

// newKey returns a key of a kind that every TLS library and browser takes.
func newKey(tb testing.TB) *ecdsa.PrivateKey {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(tb, err)
	return key
}

func validNow(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
}
