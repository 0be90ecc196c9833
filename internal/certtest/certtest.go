// Package certtest makes certificates for tests.
package certtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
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
	key  ed25519.PrivateKey
}

// Files are the paths of a certificate, its key and its authority's certificate.
type Files struct{ Cert, Key, CA string }

// NewAuthority returns an authority that no other has signed.
func NewAuthority(tb testing.TB) *Authority {
	tb.Helper()
	template := validNow("authority " + rand.Text())
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(tb, err)
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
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
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(a.tb, err)
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, public, a.key)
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

func validNow(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
}
