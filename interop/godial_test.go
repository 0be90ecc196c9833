package interop

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
)

// dial returns the socket, and the connection on top of it that carries AMQP.
func (o connectOptions) dial(ctx context.Context, t *testing.T) (socket, conn net.Conn) {
	t.Helper()
	socket, err := net.Dial("tcp", o.Address)
	require.NoError(t, err)
	if conn = socket; o.CAFile != "" {
		conn = tls.Client(socket, o.tlsConfig(t))
	}
	if !o.WebSocket {
		return socket, conn
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	ws, _, err := websocket.Dial(ctx, "ws://"+o.Address, &websocket.DialOptions{
		Subprotocols: []string{"amqp"}, HTTPClient: &http.Client{Transport: transport},
	})
	require.NoError(t, err)
	return socket, websocket.NetConn(ctx, ws, websocket.MessageBinary)
}

func (o connectOptions) tlsConfig(t *testing.T) *tls.Config {
	t.Helper()
	authority, err := os.ReadFile(o.CAFile)
	require.NoError(t, err)
	config := &tls.Config{ServerName: "localhost", RootCAs: x509.NewCertPool()}
	require.True(t, config.RootCAs.AppendCertsFromPEM(authority))
	if o.CertFile != "" {
		own, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		require.NoError(t, err)
		config.Certificates = []tls.Certificate{own}
	}
	return config
}

func (o connectOptions) saslType() amqp.SASLType {
	switch {
	case o.NoSASL:
		return nil
	case o.User != "":
		return amqp.SASLTypePlain(o.User, o.Password)
	case o.CertFile != "":
		return amqp.SASLTypeExternal("")
	}
	return amqp.SASLTypeAnonymous()
}
