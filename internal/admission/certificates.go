package admission

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"
)

// TLSFiles name PEM files. Cert and Key go together.
type TLSFiles struct{ Cert, Key, CA string }

// Check returns a [*FileError] if the files that are named are unusable.
func (f TLSFiles) Check() error {
	_, err := f.watch()
	return err
}

func (f TLSFiles) watch() (*watched[certificates], error) {
	return watch(parseCertificates,
		file{key: "cert_file", path: f.Cert}, file{key: "key_file", path: f.Key}, file{key: "ca_file", path: f.CA})
}

// certificates are what mutual TLS needs. Without it they are zero.
type certificates struct {
	own       tls.Certificate
	authority *x509.CertPool
}

func parseCertificates(files []file) (c certificates, err error) {
	cert, key, ca := files[0], files[1], files[2]
	if cert.path != "" {
		if !x509.NewCertPool().AppendCertsFromPEM(cert.data) {
			return c, cert.errorf("holds no certificate in PEM form")
		}
		if block, _ := pem.Decode(key.data); block == nil {
			return c, key.errorf("holds no private key in PEM form")
		}
		if c.own, err = tls.X509KeyPair(cert.data, key.data); err != nil {
			return c, key.errorf("is not the unencrypted key of the first certificate in cert_file: %w", err)
		}
	}
	if ca.path != "" {
		if c.authority = x509.NewCertPool(); !c.authority.AppendCertsFromPEM(ca.data) {
			return c, ca.errorf("holds no certificate in PEM form")
		}
	}
	return c, nil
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
