package doorway

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// shakeTLS says the AMQP header over TLS, and returns what the doorway makes of it.
func (p *porch) shakeTLS(config *tls.Config) (*tls.Conn, Arrival, error) {
	socket, opened := p.knock(p.t.Context())
	client := tls.Client(socket, config)
	if _, err := client.Write([]byte(wire.HeaderAMQP)); err != nil {
		socket.Close()
	} else if socket, ok := socket.(*net.TCPConn); ok {
		_ = socket.CloseWrite() // spares a refusal its lingering
	}
	arrival, err := opened()
	return client, arrival, err
}

func TestTLSCarriesAMQP(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		for _, webSocket := range []bool{false, true} {
			p := newPorch(t, Options{WantCertificate: true, WebSocket: webSocket}).withTLS()
			config := p.authority.ClientConfig(p.authority.IssueClient("billing"))
			config.MaxVersion = version
			client, arrival, err := p.shakeTLS(config)
			require.NoError(t, err)
			assert.Equal(t, Arrival{Conn: arrival.Conn, CertificateName: "billing", TLS: true}, arrival)
			assert.IsType(t, &net.TCPConn{}, SocketOf(arrival.Conn))
			wantText(t, arrival.Conn, wire.HeaderAMQP)
			say(t, arrival.Conn, "answer")
			require.NoError(t, closeWrite(arrival.Conn))
			assert.Equal(t, "answer", rest(t, client))
			assert.Empty(t, p.computing)
		}
	}
}

func TestCertificateIsOptionalAndCountsOnlyIfWanted(t *testing.T) {
	p := newPorch(t, Options{WantCertificate: true}).withTLS()
	_, arrival, err := p.shakeTLS(p.authority.ClientConfig())
	require.NoError(t, err)
	assert.Empty(t, arrival.CertificateName)

	p.options.WantCertificate = false
	_, arrival, err = p.shakeTLS(p.authority.ClientConfig(p.authority.IssueClient("billing")))
	require.NoError(t, err)
	assert.Empty(t, arrival.CertificateName)
}

func TestFailedTLSSaysWhatToDo(t *testing.T) {
	p, stranger := newPorch(t, Options{WantCertificate: true}).withTLS(), certtest.NewAuthority(t)
	expired := p.authority.Issue(func(c *x509.Certificate) { c.NotAfter = c.NotBefore.Add(time.Minute) })
	old := p.authority.ClientConfig()
	old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	for want, config := range map[string]*tls.Config{
		"unknown authority":    p.authority.ClientConfig(stranger.IssueClient("billing")),
		"expired":              p.authority.ClientConfig(expired),
		"incompatible key":     p.authority.ClientConfig(p.authority.IssueServer()),
		"must speak TLS 1.2":   old,
		"check that it trusts": stranger.ClientConfig(),
	} {
		_, _, err := p.shakeTLS(config)
		require.ErrorContains(t, err, want)
		assert.Contains(t, p.logged.String(), want)
		assert.Empty(t, p.computing)
	}
}

func TestReplacedAuthorityShutsOutItsClientsAtOnce(t *testing.T) {
	p := newPorch(t, Options{WantCertificate: true}).withTLS()
	config := p.authority.ClientConfig(p.authority.IssueClient("billing"))
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	client, arrival, err := p.shakeTLS(config)
	require.NoError(t, err)
	say(t, arrival.Conn, "behind any ticket")
	wantText(t, client, "behind any ticket")

	next := p.authority.IssueServer()
	next.CA = certtest.NewAuthority(t).IssueServer().CA
	p.files.Replace(t, next)
	_, _, err = p.shakeTLS(config)
	assert.ErrorContains(t, err, "certificate is not accepted")
}

func TestPlainClientAtATLSPortIsTold(t *testing.T) {
	p := newPorch(t, Options{}).withTLS()
	for said, want := range map[string]string{wire.HeaderSASL: headerTLS, "GET / HTTP/1.1\r\n\r\n": "requires TLS"} {
		client, opened := p.knock(t.Context())
		say(t, client, said)
		assert.Contains(t, rest(t, client), want)
		_, err := opened()
		require.ErrorContains(t, err, "amqps://")
	}
	assert.Equal(t, 2, strings.Count(p.logged.String(), "amqps://"))
}

func TestHealthCheckIsNotLogged(t *testing.T) {
	for _, p := range []*porch{newPorch(t, Options{}).withTLS(), newPorch(t, Options{WebSocket: true})} {
		client, opened := p.knock(t.Context())
		client.Close()
		_, err := opened()
		require.Error(t, err)
		assert.Empty(t, p.logged.String())
	}
}

func TestOpenEndsWithItsContext(t *testing.T) {
	for _, p := range []*porch{newPorch(t, Options{}).withTLS(), newPorch(t, Options{WebSocket: true})} {
		ctx, cancel := context.WithCancelCause(t.Context())
		client, opened := p.knock(ctx)
		cause := errors.New("over a limit")
		cancel(cause)
		_, err := opened()
		require.ErrorIs(t, err, cause)
		assert.Empty(t, rest(t, client))
		assert.Contains(t, p.logged.String(), "over a limit")
	}
}

func TestHandshakeHoldsASlotOnlyWhileItComputes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &porch{t: t, Doorway: New(100, new(journal).logger())}
		p.withTLS().computing = make(chan struct{}, 1)
		connect := func(ctx context.Context) (net.Conn, <-chan error) {
			client, socket := net.Pipe()
			result := make(chan error, 1)
			go func() { _, err := p.Open(ctx, socket, p.options); result <- err }()
			t.Cleanup(func() { client.Close() })
			return client, result
		}
		shake := func(conn net.Conn) { _ = tls.Client(conn, p.authority.ClientConfig()).Handshake() }

		slow, _ := connect(t.Context())
		say(t, slow, "\x16\x03")
		deaf, _ := connect(t.Context())
		go shake(deafConn{deaf, t.Context().Done()})
		synctest.Wait()
		require.Empty(t, p.computing, "one waits to read, and one to write")

		p.computing <- struct{}{}
		ctx, cancel := context.WithCancel(t.Context())
		impatient, gaveUp := connect(ctx)
		patient, opened := connect(t.Context())
		go shake(impatient)
		go shake(patient)
		synctest.Wait()
		require.Empty(t, opened, "the only slot is taken")
		cancel()
		require.ErrorIs(t, <-gaveUp, context.Canceled)
		<-p.computing
		assert.NoError(t, <-opened)
	})
}

type deafConn struct {
	net.Conn
	end <-chan struct{}
}

func (c deafConn) Read([]byte) (int, error) {
	<-c.end
	return 0, net.ErrClosed
}
