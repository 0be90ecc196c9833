package fault

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestOnlyConnectionsThatNeverMetTheHoleWork(t *testing.T) {
	defer goleak.VerifyNone(t)
	target, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer target.Close()
	p, err := NewProxy(target.Addr().String())
	require.NoError(t, err)
	connect := func() (client, server net.Conn) {
		client, err := net.Dial("tcp", p.Addr())
		require.NoError(t, err)
		server, err = target.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { server.Close() })
		return client, server
	}
	sayAndClose := func(c net.Conn, words string) {
		_, err := io.WriteString(c, words)
		require.NoError(t, err)
		require.NoError(t, c.Close())
	}
	heard := func(c net.Conn) string {
		words, err := io.ReadAll(c)
		require.NoError(t, err)
		return string(words)
	}

	oldClient, oldServer := connect()
	p.BlackHole()
	sayAndClose(oldClient, "lost")
	p.Heal()
	client, server := connect()
	sayAndClose(client, "through")
	assert.Equal(t, "through", heard(server))

	p.Close()
	assert.Empty(t, heard(oldServer))
}
