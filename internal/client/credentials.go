package client

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
)

const (
	maxPasswordLine = 4 << 10
	maxPEMFile      = 16 << 20
)

// CredentialFiles are what a client needs beside a URL. All are optional.
type CredentialFiles struct {
	Password string
	CA       string // the authorities to trust, in place of the system's
	Cert     string
	CertKey  string // by default the key is in Cert
}

// Rereadable reports whether the files can be read more than once, as a pipe cannot.
func (f CredentialFiles) Rereadable() bool {
	return !slices.ContainsFunc([]string{f.Password, f.CA, f.Cert, f.CertKey}, func(path string) bool {
		info, err := os.Stat(path)
		return path != "" && (err != nil || !info.Mode().IsRegular())
	})
}

// With returns the server of a URL, completed from files. Its errors name the flag that is at fault.
func (s Server) With(files CredentialFiles) (_ Server, err error) {
	if s.User, err = files.user(s.User); err != nil {
		return Server{}, err
	}
	if s.TLS != nil {
		s.TLS = s.TLS.Clone()
		if err := files.loadAuthorities(s.TLS); err != nil {
			return Server{}, err
		}
		return s, files.loadCertificate(s.TLS)
	}
	for _, flag := range [][2]string{{"--ca", files.CA}, {"--cert", files.Cert}, {"--cert-key", files.CertKey}} {
		if flag[1] != "" {
			return Server{}, fmt.Errorf("%s is for TLS, but the URL starts with amqp://; give --url amqps://HOST", flag[0])
		}
	}
	return s, nil
}

func (f CredentialFiles) user(inURL *url.Userinfo) (*url.Userinfo, error) {
	switch password, _ := inURL.Password(); {
	case inURL == nil && f.Password != "":
		return nil, errors.New("--password-file needs a user; give --url amqp[s]://USER@HOST")
	case password != "" && f.Password != "":
		return nil, errors.New("the password is given twice, in the URL and by --password-file; leave one out")
	case inURL == nil || password != "":
		return inURL, nil
	case f.Password == "" && f.Cert != "":
		return nil, errors.New("the URL has a user but no password; give --password-file, or leave the user out to be known by --cert")
	case f.Password == "":
		return nil, errors.New("the URL has a user but no password; give --password-file")
	}
	file, err := os.Open(f.Password)
	if err != nil {
		return nil, fmt.Errorf("--password-file: %w", err)
	}
	defer file.Close()
	password, err := ReadPassword(file)
	if err != nil {
		return nil, fmt.Errorf("--password-file: %w", err)
	}
	if len(password) == 0 {
		return nil, fmt.Errorf("--password-file: the first line of %s is empty", Escape(f.Password))
	}
	return url.UserPassword(inURL.Username(), string(password)), nil
}

// ReadPassword returns the first line of r, without its LF or CRLF, and without the byte-order mark that some editors add.
func ReadPassword(r io.Reader) ([]byte, error) {
	line, err := bufio.NewReaderSize(r, maxPasswordLine).ReadSlice('\n')
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, fmt.Errorf("the first line has more than %d bytes, which is too long for a password", maxPasswordLine-1)
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.IndexByte(line, 0) >= 0:
		return nil, errors.New("the password has a NUL byte; if it is UTF-16, write it as UTF-8")
	}
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	return bytes.TrimPrefix(line, []byte("\uFEFF")), nil
}

func (f CredentialFiles) loadAuthorities(config *tls.Config) error {
	if f.CA == "" {
		return nil
	}
	authorities, err := readPEM("--ca", f.CA)
	if err != nil {
		return err
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
		return fmt.Errorf("--ca: %s holds no certificate in PEM form", Escape(f.CA))
	}
	return nil
}

func (f CredentialFiles) loadCertificate(config *tls.Config) error {
	if f.Cert == "" {
		if f.CertKey != "" {
			return errors.New("--cert-key needs --cert")
		}
		return nil
	}
	chain, err := readPEM("--cert", f.Cert)
	if err != nil {
		return err
	}
	key := chain
	if f.CertKey != "" {
		if key, err = readPEM("--cert-key", f.CertKey); err != nil {
			return err
		}
	} else if !bytes.Contains(chain, []byte("PRIVATE KEY-----")) {
		return fmt.Errorf("--cert: %s holds no private key; give --cert-key", Escape(f.Cert))
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("--cert and --cert-key must be a certificate and its unencrypted key, in PEM form: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	// Left to itself, crypto/tls withholds a certificate of an authority that the server
	// does not name, and the failure that follows would not say why.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return nil
}

func readPEM(flag, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPEMFile))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return data, nil
}
