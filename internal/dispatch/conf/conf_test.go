package conf

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

// lines lets a test write a file compactly, with "|" for each line's end.
func lines(text string) Source {
	return Source{Name: "f", Data: []byte(strings.ReplaceAll(text, "|", "\n"))}
}

func convert(t *testing.T, text string) (config router.Config, warnings string) {
	t.Helper()
	result, err := Translate(Options{Offline: true}, lines(text))
	require.NoError(t, err)
	return result.Config, joined(result.Warnings)
}

func joined(errs []error) string {
	if len(errs) == 0 {
		return ""
	}
	return errors.Join(errs...).Error()
}

func reencoded(t *testing.T, text []byte) string {
	t.Helper()
	config, report := tomlfile.Decode[router.Config]("f.toml", text)
	require.NoError(t, report.Err())
	again, err := tomlfile.Encode(config)
	require.NoError(t, err)
	return string(again)
}

func writeFile(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// everything has a section of each kind. Its certificates are named relative to the working directory.
var everything = strings.ReplaceAll(`
router {|id: A|mode: interior|workerThreads: 2|helloMaxAgeSeconds: 5|saslConfigDir: .|allowResumableLinkRoute: no|}
log {|module: DEFAULT|enable: warning+|outputFile: router.log|}
policy {|maxConnections: 100|}
sslProfile {|name: main|certFile: tls.crt|privateKeyFile: tls.key|caCertFile: ca.crt|uidFormat: on2|protocols: TLSv1.2 TLSv1.3|}
authServicePlugin {|name: the auth|host: auth.example|port: amqps|sslProfile: main|}
listener {|port: 5671|sslProfile: main|requireSsl: yes|authenticatePeer: yes|saslMechanisms: EXTERNAL|multiTenant: yes|}
listener {|host: 0.0.0.0|authenticatePeer: yes|saslPlugin: the auth|failoverUrls: b.example, amqps://c.example:1|}
listener {|host: ::1|port: 8672|http: yes|metrics: no|openProperties: {|"site": "${north}", "load": 1.0,|}|}
listener {|port: 55672|role: inter-router|cost: 3|}
connector {|name: B|host: b.example|port: 55672|role: inter-router|sslProfile: main|verifyHostname: no|}
connector {|name: broker|role: route-container|port: 61616|saslUsername: u|saslPassword: env:BROKER_PASSWORD|}
address {|prefix: jobs/|waypoint: yes|priority: 7|enableFallback: yes|}
linkRoute {|pattern: q.#|direction: in|connection: broker|addExternalPrefix: x.|}
autoLink {|address: jobs|direction: out|containerId: c|externalAddress: queue|}
`, "|", "\n")

func TestConvertingAndThenRunningIsRunning(t *testing.T) {
	t.Chdir(t.TempDir())
	source := Source{Name: "f", Data: []byte(everything)}
	converted, err := Translate(Options{Offline: true}, source)
	require.NoError(t, err, "neither the files nor the variable are needed yet")
	text, err := tomlfile.Encode(converted.Config)
	require.NoError(t, err)
	assert.Contains(t, string(text), `password = "${BROKER_PASSWORD}"`)

	t.Setenv("BROKER_PASSWORD", "secret")
	files := certtest.NewAuthority(t).IssueServer()
	for name, path := range map[string]string{"tls.crt": files.Cert, "tls.key": files.Key, "ca.crt": files.CA} {
		require.NoError(t, os.Rename(path, name))
	}
	direct, err := Translate(Options{}, source)
	require.NoError(t, err)
	indirect, err := router.ParseConfig(filepath.Join(t.TempDir(), "elsewhere.toml"), text)
	require.NoError(t, err)
	assert.Equal(t, direct.Config, indirect)
}

func TestEverySectionIsTranslated(t *testing.T) {
	c, _ := convert(t, everything)
	assert.Equal(t, "2", c.Router.Labels["workerThreads"])
	assert.Equal(t, 100, c.Router.MaxConnections)
	assert.Equal(t, router.LogWarn, c.Log.Level)
	assert.Equal(t, []string{"organization", "common_name", "sha256"}, c.TLS["main"].Identity)
	assert.Equal(t, []string{"1.2", "1.3"}, c.TLS["main"].Versions)
	assert.Equal(t, router.AuthServiceConfig{To: "auth.example:5671", TLS: "main", VerifyHostName: new(false)}, c.AuthServices["the auth"])

	require.Len(t, c.Listeners, 4)
	assert.Equal(t, router.ListenerConfig{
		Listen: ":5671", TLS: "main", RequireCertificate: true, Auth: []router.AuthMethod{router.AuthExternal}, MultiTenant: true,
		ConnectionConfig: router.ConnectionConfig{
			LinkCapacity: 250, MaxFrameSize: 16384, MaxSessions: 32768, KeepTrace: router.KeepTraceNone, DuplicateLinkNames: true,
			IdleTimeout: new(16 * time.Second), HandshakeTimeout: new(time.Duration(0)),
		},
	}, c.Listeners[0])
	assert.Equal(t, 4, c.Listeners[1].IPVersion, "0.0.0.0 must not open the port on IPv6")
	assert.Equal(t, []string{"b.example", "amqps://c.example:1"}, c.Listeners[1].Failover)
	assert.Equal(t, "[::1]:8672", c.Listeners[2].Listen)
	assert.Equal(t, &router.ListenerHTTPConfig{Health: new(true), Metrics: new(false)}, c.Listeners[2].HTTP)
	assert.Contains(t, c.Listeners[2].Properties, `"load":1.0`, "it stays a float")
	assert.Equal(t, router.PeerMesh, c.Listeners[3].Role)
	assert.Equal(t, 3, c.Listeners[3].Cost)

	assert.Equal(t, 5*time.Second, c.Mesh.LinkTimeout)
	assert.Equal(t, []router.MeshLinkConfig{{
		Name: "B", To: "b.example:55672",
		LoginConfig: router.LoginConfig{TLS: "main", VerifyHostName: new(false), Auth: []router.AuthMethod{router.AuthExternal, router.AuthAnonymous}},
	}}, c.Mesh.Links)
	require.Len(t, c.Connectors, 1)
	assert.Equal(t, router.PeerContainer, c.Connectors[0].Role)
	assert.Equal(t, router.AddressRule{
		Prefix: "jobs/", Fanout: router.FanoutSingle, Bias: router.BiasBalanced,
		SendPhase: new(0), ReceivePhase: new(1), Priority: new(7), Fallback: new(true),
	}, c.Addresses[1])
	assert.Equal(t, []router.LinkRouteConfig{
		{Pattern: "q.#", Direction: router.DirectionIn, Connection: "broker", AddPrefix: "x.", Resumable: new(false)},
	}, c.LinkRoutes)
	assert.Equal(t, []router.AutoLinkConfig{
		{Address: "jobs", ExternalAddress: "queue", Direction: router.DirectionOut, Container: "c"},
	}, c.AutoLinks)
}

func TestAFileWithNoListenerOpensNoPort(t *testing.T) {
	c, _ := convert(t, "")
	effective, err := c.Effective()
	require.NoError(t, err)
	assert.Empty(t, effective.Listeners)
}

func TestNoRuleInheritsFromAnother(t *testing.T) {
	for _, text := range []string{
		"router {|defaultDistribution: unavailable|}|address {|prefix: a|}",
		"address {|prefix: a|}|address {|pattern: #|distribution: multicast|waypoint: yes|enableFallback: yes|}",
	} {
		c, _ := convert(t, text)
		effective, err := c.Effective()
		require.NoError(t, err)
		require.Len(t, effective.Addresses, 2)
		base, rule := effective.Addresses[0], effective.Addresses[1]
		assert.True(t, !*base.Available || *base.ReceivePhase == 1, text)
		assert.Equal(t, []any{router.FanoutSingle, true, 0, false, router.UndeliveredRelease},
			[]any{rule.Fanout, *rule.Available, *rule.ReceivePhase, *rule.Fallback, rule.Undelivered}, text)
	}
}

func TestLimitsAreBroughtIntoRange(t *testing.T) {
	c, _ := convert(t, "listener {|maxFrameSize: 2|maxSessions: 500000|linkCapacity: 0|stripAnnotations: in|}|address {|prefix: a.*|}")
	l := c.Listeners[0]
	assert.Equal(t, []any{512, 32768, 250, router.KeepTraceOut}, []any{l.MaxFrameSize, l.MaxSessions, l.LinkCapacity, l.KeepTrace})
	assert.Equal(t, "a.*.#", c.Addresses[1].Pattern)
}

func TestWhatChangesIsWarnedOf(t *testing.T) {
	for text, want := range map[string]string{
		"address {|prefix: a|}|address {|pattern: a/#|}":                      `f:4: address: another address has the pattern "a.#" already; this section is skipped`,
		"address {|prefix: a|pattern: b|}":                                    "f:1: address: it has both a prefix and a pattern; this section is skipped",
		"sslProfile {|name: a|uidFormat: 1x|}":                                "f:3: sslProfile.uidFormat: may have the letters",
		"listener {|logMessage: all|}":                                        "f:2: listener.logMessage: has no effect",
		"log {|module: SERVER|enable: trace+|}":                               "f:3: log.enable: has no effect below info",
		"log {|module: SERVER|outputFile: a|}":                                "f:3: log.outputFile: has no effect",
		"connector {|host: b|saslUsername: u|saslPassword: p|}":               "f:4: connector.saslPassword: crosses the network unencrypted",
		"sslProfile {|name: a|protocols: SSLv23|}|listener {|sslProfile: a|}": "f:5: listener: admits nobody",
	} {
		_, warnings := convert(t, text)
		assert.Contains(t, warnings, want)
	}
}

func TestWhatCannotBeHonouredIsRefusedAtItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"router {|}|router {|}":                                  "f:3: router: there is one already, at f:1",
		"listener {|name: a|}|listener {|name: a|port: 1|}":      "f:5: listener.name: there is one already",
		"listener {|role: edge|}":                                "f:1: listener: role='standalone' not allowed",
		"router {|mode: edge|}|connector {|role: inter-router|}": "f:4: connector: role='inter-router' only allowed with router mode='interior'",
		"listener {|port: 70000|}":                               `f:2: listener.port: "70000" is neither a number`,
		"listener {|sslProfile: a|}":                             `f:2: listener.sslProfile: there is no sslProfile called "a"`,
		"listener {|requireEncryption: yes|}":                    "f:2: listener.requireEncryption: needs an sslProfile",
		"listener {|saslPlugin: a|}":                             "f:2: listener.saslPlugin: there is no authServicePlugin",
		"listener {|openProperties: {|\"qd.a\": 1|}|}":           `f:2: listener.openProperties: the key "qd.a" is reserved`,
		"connector {|saslMechanisms: GSSAPI|}":                   "f:2: connector.saslMechanisms: has none that the router could use",
		"address {|prefix: a|egressPhase: 1|}":                   "f:1: address: ingressPhase and egressPhase go together",
		"address {|pattern: a.>|}":                               `f:1: address: the word ">" is a wildcard`,
		"log {|module: DEFAULT|enable: loud|}":                   `f:3: log.enable: unknown level "loud"`,

		// These are the router's own findings.
		"router {||id: a/b|}":                                   `f:3: router.id: "a/b" holds "/"`,
		"listener {|}|listener {|linkCapacity: -1|port: 1|}":    "f:4: listener.linkCapacity: must be at least 1",
		"listener {|port: 1|}|listener {|port: 1|}":             "f:5: listener.port: :1 is already used at f:1",
		"address {|prefix: a|ingressPhase: 0|egressPhase: 10|}": "f:4: address.egressPhase: must be at most 9",
		"sslProfile {|name: a.b|certFile: a|}":                  "f:1: sslProfile.privateKeyFile: must be set",
	} {
		_, err := Translate(Options{Offline: true}, lines(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestModulesShareOneLog(t *testing.T) {
	c, _ := convert(t, "log {|module: SERVER|enable: info+|}|log {|module: DEFAULT|enable: Error, warning+|outputFile: stdout|}")
	assert.Equal(t, router.LogConfig{Level: router.LogInfo, Output: router.LogToStdout, Connections: true}, c.Log)
}

func TestFormsOfAPassword(t *testing.T) {
	t.Setenv("WORD", "from the environment")
	for text, want := range map[string]router.Secret{"a:b": "a:b", "pass:env:b": "env:b", "env: WORD": "from the environment", "literal:a": "literal:a"} {
		result, err := Translate(Options{}, lines("connector {|saslUsername: u|saslPassword: "+text+"|}"))
		require.NoError(t, err)
		assert.Equal(t, string(want), string(result.Config.Connectors[0].Password))
	}
	c, _ := convert(t, "sslProfile {|name: a|password: file:word|passwordFile: other|}")
	assert.Equal(t, absolute("word"), c.TLS["a"].KeyPasswordFile)
}

func TestAddFailsWhereAFileWouldSkip(t *testing.T) {
	c, _ := convert(t, "router {|allowResumableLinkRoute: no|}|address {|prefix: a|}")
	add := func(typ *schema.Type, attributes map[string]any) error {
		e, err := schema.New(typ, attributes)
		require.NoError(t, err)
		_, err = Add(&c, e)
		return err
	}
	assert.ErrorContains(t, add(schema.Address, map[string]any{"prefix": "a"}), "already")
	assert.ErrorContains(t, add(schema.Exchange, nil), "no exchanges")
	assert.ErrorContains(t, add(schema.Router, nil), "cannot be created")
	require.NoError(t, add(schema.LinkRoute, map[string]any{"prefix": "a", "dir": "in"}))
	assert.Equal(t, new(false), c.LinkRoutes[0].Resumable, "the router's setting holds for later routes too")
}
