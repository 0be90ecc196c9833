package admission

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
)

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// shakeHands returns what a client makes of a handshake with the profile's server.
func shakeHands(t *testing.T, profile TLSProfile, config *tls.Config) (tls.ConnectionState, error) {
	t.Helper()
	server, err := profile.Server(slog.Default())
	require.NoError(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	socket, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	accepted, err := l.Accept()
	require.NoError(t, err)
	defer accepted.Close()

	var serving sync.WaitGroup
	defer serving.Wait()
	defer socket.Close()
	serving.Go(func() { _ = tls.Server(accepted, server.Config(false)).Handshake() }) // the client tells
	client := tls.Client(socket, config)
	err = client.Handshake()
	return client.ConnectionState(), err
}

func TestIdentityIsMadeOfTheChosenParts(t *testing.T) {
	authority := certtest.NewAuthority(t)
	certificate := authority.Issue(func(c *x509.Certificate) {
		c.Subject = pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{
			{Type: asn1.ObjectIdentifier{2, 5, 4, 3}, Value: "ann"},
			{Type: asn1.ObjectIdentifier{2, 5, 4, 10}, Value: "Acme, Inc."},
			{Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, Value: "example"},
			{Type: asn1.ObjectIdentifier{2, 5, 4, 6}, Value: "NZ"},
		}}
	}).Load(t).Leaf
	names := fileWith(t, `{"NZ": "kiwi"}`)
	for want, parts := range map[string][]string{
		"ann":                                  nil,
		`C=NZ,DC=example,O=Acme\, Inc.,CN=ann`: {"subject"},
		"Acme, Inc.;NZ;ann":                    {"organization", "unit", "country", "common_name"},
		"kiwi":                                 {"country"},
		"":                                     {"locality"},
		fmt.Sprintf("%x", sha256.Sum256(certificate.Raw)): {"sha256"},
	} {
		server, err := TLSProfile{TLSFiles: TLSFiles(authority.IssueServer()), Identity: parts, IdentityMapFile: names}.Server(slog.Default())
		require.NoError(t, err)
		assert.Equal(t, want, server.UserOf(certificate), parts)
	}
}

func TestServerSpeaksOnlyItsVersionsAndCiphers(t *testing.T) {
	const v10, v11, v12, v13 = tls.VersionTLS10, tls.VersionTLS11, tls.VersionTLS12, tls.VersionTLS13
	authority := certtest.NewAuthority(t)
	files := TLSFiles(authority.IssueServer())
	for _, tt := range []struct {
		server               []uint16
		oldest, newest, want uint16
	}{
		{nil, v10, v13, v13},
		{nil, v10, v11, 0},
		{[]uint16{v12}, v12, v13, v12},
		{[]uint16{v13}, v10, v12, 0},
		{[]uint16{v10, v12}, v11, v11, 0},
		{[]uint16{v10, v12}, v10, v11, v10},
	} {
		client := authority.ClientConfig()
		client.MinVersion, client.MaxVersion = tt.oldest, tt.newest
		state, err := shakeHands(t, TLSProfile{TLSFiles: files, Versions: tt.server}, client)
		if tt.want == 0 {
			assert.ErrorContains(t, err, "protocol version", "%+x", tt)
		} else if assert.NoError(t, err, "%+x", tt) {
			assert.Equal(t, tt.want, state.Version, "%+x", tt)
		}
	}

	const suite uint16 = tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA
	state, err := shakeHands(t, TLSProfile{TLSFiles: files, Versions: []uint16{v12}, Ciphers: []uint16{suite}}, authority.ClientConfig())
	require.NoError(t, err)
	assert.Equal(t, suite, state.CipherSuite)
}

func TestClientVerifiesTheSignatureAlwaysAndTheNameIfAsked(t *testing.T) {
	ours := certtest.NewAuthority(t)
	named, foreign := ours.IssueServer(), certtest.NewAuthority(t).IssueServer()
	commonNameOnly := ours.Issue(func(c *x509.Certificate) { c.Subject.CommonName = "broker" })
	otherNames := ours.Issue(func(c *x509.Certificate) { c.Subject.CommonName, c.DNSNames = "broker", []string{"other"} })
	client, err := TLSProfile{TLSFiles: TLSFiles{CA: named.CA}}.Client(slog.Default())
	require.NoError(t, err)
	for _, tt := range []struct {
		server     certtest.Files
		host       string
		verifyName bool
		want       string
	}{
		{named, "127.0.0.1", true, ""},
		{named, "broker", true, "verify_host_name = false"},
		{named, "broker", false, ""},
		{foreign, "localhost", false, "unknown authority"},
		{commonNameOnly, "broker", true, ""},
		{commonNameOnly, "other", true, `is not for "other"`},
		{otherNames, "broker", true, `is not for "broker"`},
	} {
		_, err := shakeHands(t, TLSProfile{TLSFiles: TLSFiles(tt.server)}, client.Config(tt.host, tt.verifyName))
		if tt.want == "" {
			assert.NoError(t, err, "%+v", tt)
		} else {
			assert.ErrorContains(t, err, tt.want, "%+v", tt)
		}
	}
}

func TestEncryptedKeyNeedsItsPassword(t *testing.T) {
	files := TLSFiles(certtest.NewAuthority(t).IssueServer())
	key, err := os.ReadFile(files.Key)
	require.NoError(t, err)
	block, _ := pem.Decode(key)
	block, err = x509.EncryptPEMBlock(rand.Reader, block.Type, block.Bytes, []byte("sesame"), x509.PEMCipherAES128) //nolint:staticcheck // users have such keys
	require.NoError(t, err)
	files.Key = fileWith(t, string(pem.EncodeToMemory(block)))

	assert.NoError(t, TLSProfile{TLSFiles: files, KeyPassword: "sesame"}.Check())
	assert.NoError(t, TLSProfile{TLSFiles: files, KeyPasswordFile: fileWith(t, "sesame\r\nmore")}.Check())
	assert.ErrorContains(t, TLSProfile{TLSFiles: files}.Check(), "set key_password")
	assert.ErrorContains(t, TLSProfile{TLSFiles: files, KeyPassword: "barley"}.Check(), "does not decrypt")
}
