package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServersReadBack(t *testing.T) {
	servers := []Server{{Host: "a.example", Port: 1}, {Scheme: "amqps", Host: "::1", Port: 5671}}
	encoded := Value(AppendServers(nil, servers))
	assert.Equal(t, servers, encoded.Servers(2))
	assert.Equal(t, servers[:1], encoded.Servers(1))
	assert.Equal(t, "amqps://[::1]:5671", servers[1].String())
}

func TestServersAsOthersWriteThem(t *testing.T) {
	properties, err := MapFromJSON(`{"list": [
		{"network-host": "number", "port": 61616}, {"network-host": "no-port"},
		{"network-host": "bad", "port": "65536"}, {"port": 1}, "not a map"]}`)
	require.NoError(t, err)
	list, err := properties.Lookup("list")
	require.NoError(t, err)
	assert.Equal(t, []Server{{Host: "number", Port: 61616}, {Host: "no-port", Port: 5672}}, list.Servers(10))
}

func FuzzServers(f *testing.F) {
	f.Add(AppendServers(nil, []Server{{Scheme: "ws", Host: "a", Port: 1}}))
	f.Fuzz(func(t *testing.T, b []byte) {
		if v, _, err := Cut(b); err == nil {
			servers := v.Servers(4)
			assert.Equal(t, servers, Value(AppendServers(nil, servers)).Servers(4))
		}
	})
}
