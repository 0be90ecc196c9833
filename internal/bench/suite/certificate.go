package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"
)

const (
	certFile = "tls.crt"
	keyFile  = "tls.key"
)

// certify gives the fleet a certificate that it has signed itself, and returns a client's configuration that trusts it.
func (f *fleet) certify() (*tls.Config, error) {
	const host = "localhost"
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{host}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	client := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: host}
	client.RootCAs.AppendCertsFromPEM(certificate)
	return client, errors.Join(f.write(certFile, certificate), f.write(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}
