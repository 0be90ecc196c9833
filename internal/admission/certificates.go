package admission

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"time"
)

// TLSFiles name PEM files. Cert and Key go together.
type TLSFiles struct{ Cert, Key, CA string }

func (f TLSFiles) watch() (*watched[certificates], error) { return TLSProfile{TLSFiles: f}.watch() }

// certificates are what mutual TLS needs. Without it they are zero.
type certificates struct {
	own       tls.Certificate
	authority *x509.CertPool
	users     map[string]string // by the identity of their certificates
}

func (c certificates) isMutual() bool { return c.authority != nil }

// verify checks that the mesh's authority signed a peer's certificate.
//
// It checks no name. Whoever holds such a certificate may dial in under any id
// and be fully trusted, so a name would keep nobody out; and routers are dialled
// at addresses, such as a container's, that no certificate could list beforehand.
func (c certificates) verify(chain []*x509.Certificate, usage x509.ExtKeyUsage) error {
	if len(chain) == 0 {
		return errors.New("none was presented")
	}
	options := x509.VerifyOptions{Roots: c.authority, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{usage}}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		// Its own text has the time of day, and so would be logged anew at each redial.
		return errors.New("it is valid only from " + invalid.Cert.NotBefore.Format(time.RFC3339) +
			" to " + invalid.Cert.NotAfter.Format(time.RFC3339))
	}
	return err
}

// throwaway returns a certificate that says nothing. TLS needs one, and the
// secret is what tells who holds it.
func throwaway() (tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().AddDate(100, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
}

func baseTLSConfig() *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		SessionTicketsDisabled:      true, // each connection meets the present credentials
		DynamicRecordSizingDisabled: true,
	}
}
