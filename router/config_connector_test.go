package router

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
)

func folderOfCertificates(t *testing.T) string {
	t.Helper()
	return filepath.Dir(certtest.NewAuthority(t).IssueServer().Cert)
}

func TestConfigOfConnectionsIsNormalisedAndReadsBack(t *testing.T) {
	c, err := effectiveConfigIn(folderOfCertificates(t), `
[[listener]]
name = "brokers"
role = "Container"
tls = "s"
tls_optional = true
handshake_timeout = 0
max_sessions = 8
properties = '{ "a": [1.0, null] }'
failover = ["AMQPS://B.example:5671", "a.example"]

[[listener]]
listen = 5673
auth_service = "main"
auth_service_mechanisms = ["scram-sha-256", "plain"]

[auth_service.main]
to = "auth.example"
tls = "c"

[[connector]]
to = "Broker.example"
failover = [5674, "[::1]"]
tls = "s"

[tls.c]
ca_file = "ca.crt"
identity = ["Unit", "common-name"]
versions = ["1.3", "1.2"]
ciphers = ["tls_ecdhe_rsa_with_aes_128_gcm_sha256"]
`+serverTLSTable)
	require.NoError(t, err)

	assert.Equal(t, PeerContainer, c.Listeners[0].Role)
	assert.Equal(t, []string{"amqps://b.example:5671", "a.example:5672"}, c.Listeners[0].Failover)
	assert.Equal(t, []string{"PLAIN", "SCRAM-SHA-256"}, c.Listeners[1].AuthServiceMechanisms)
	assert.Equal(t, []string{"unit", "common_name"}, c.TLS["c"].Identity)
	assert.Equal(t, ConnectorConfig{
		To: "broker.example:5672", Failover: []string{"127.0.0.1:5674", "[::1]:5672"}, Role: PeerClient,
		LoginConfig:      LoginConfig{TLS: "s", VerifyHostName: new(true), Auth: []AuthMethod{AuthAnonymous, AuthExternal}},
		ConnectionConfig: ConnectionConfig{LinkCapacity: defaultLinkCapacity, MaxFrameSize: defaultMaxFrameSize, IdleTimeout: new(defaultIdleTimeout)},
	}, c.Connectors[0])
	requireConfigReadsBack(t, c)
}

func TestConfigOneMistakeInAConnectionGivesOneError(t *testing.T) {
	const (
		listener, connector = "[[listener]]\n", "[[connector]]\nto = 1\n"
		service, dialTLS    = "\n[auth_service.a]\nto = 1\n", "\n[tls.c]\nca_file = 'ca.crt'\n"
	)
	folder := folderOfCertificates(t)
	for text, want := range map[string]string{
		"[[connector]]":                                                    "connector.to: must name a server",
		"[[connector]]\nto = ':1'":                                         "cannot be dialled",
		connector + "role = 'mesh'":                                        `connector.role: unknown value "mesh"`,
		connector + "user = 'a'":                                           "needs password or password_file",
		connector + "password = 'a'":                                       "connector.user: must be set",
		connector + "user = 'a'\npassword_file = 'gone'":                   "connector.password_file: " + filepath.Join(folder, "gone"),
		connector + "auth = 'plain'":                                       `"plain" needs user`,
		connector + "auth = 'external'\ntls = 'c'" + dialTLS:               "a table with a cert_file",
		connector + "user = 'a'\npassword = 'b'\nauth = 'anonymous'":       `has no use unless auth has "plain"`,
		connector + "verify_host_name = true":                              "needs tls",
		connector + "ip_version = 6":                                       "127.0.0.1 is not an IPv6 address",
		connector + "name = 'a'\n" + connector + "name = 'a'":              `"a" is already used on line 3`,
		connector + "user = 'a'\npassword = 'b'\nfailover = 'far.example'": "would cross the network to far.example:5672",
		connector + "user = 'a'\npassword = 'b'\npassword_file = 'ca.crt'": "keep one of the two",

		listener + "cost = 2":                           `needs role = "mesh" or "edge"`,
		listener + "tls_optional = true":                "listener.tls_optional: needs tls",
		listener + "tls = 'c'" + dialTLS:                "tls.c.cert_file: must be set",
		listener + "require_certificate = true":         "a table with a ca_file",
		listener + "max_sessions = 65537":               "must be at most 65536",
		listener + "properties = '[]'":                  "must be a JSON object",
		listener + `properties = '{"product": "mine"}'`: `sets the property "product" itself`,
		listener + "failover = 'http://a.example'":      "unknown scheme",

		listener + "auth_service = 'b'" + service:                                       `no table [auth_service.NAME] called "b"`,
		listener + "auth_service = 'a'\nauth = 'anonymous'" + service:                   "has no use beside auth_service",
		listener + "auth_service = 'a'\nlisten = ':1'" + service:                        "needs tls for every client",
		listener + "auth_service = 'a'\nauth_service_mechanisms = 'external'" + service: "cannot be relayed",
		"[auth_service.a]\nto = 'far.example'":                                          "auth_service.a.to: needs tls",

		dialTLS + "identity = 'sha2'":                                "tls.c.identity: unknown value",
		dialTLS + "versions = []":                                    "would allow nothing",
		dialTLS + "ciphers = 'TLS_AES_128_GCM_SHA256'":               "belongs to TLS 1.3",
		dialTLS + "identity_map_file = 'ca.crt'":                     "is not a JSON object",
		"[http]\ntls = 's'" + serverTLSTable + "identity = 'sha256'": "give [http] a table of its own",
	} {
		_, err := effectiveConfigIn(folder, text)
		if assert.ErrorContains(t, err, want, text) {
			assert.NotContains(t, err.Error(), "\n", text)
		}
	}
}

func TestConfigShowsNoPasswordOfTheRoutersOwn(t *testing.T) {
	c, err := effectiveConfigIn(folderOfCertificates(t), "[[connector]]\nto = 1\nuser = 'a'\npassword = 'hunter2'"+serverTLSTable+"key_password = 'hunter2'")
	require.NoError(t, err)
	asTOML, err := c.TOML()
	require.NoError(t, err)
	asJSON, err := json.Marshal(c)
	require.NoError(t, err)

	assert.NotContains(t, fmt.Sprintf("%s %s %v %#[3]v", asTOML, asJSON, c), "hunter2")
	assert.Equal(t, Secret("hunter2"), c.Connectors[0].Password, "printing leaves it alone")
	_, err = ParseConfig("printed", asTOML)
	assert.NoError(t, err)
}
