package router

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/password"
)

const (
	someHash = "$2a$04$hunter2hijklmnopqrstuuabcdefghijklmnopqrstuvwxyz./012"

	passwordUserTable    = "\n[[user]]\nname = 'ann'\npassword_hash = '" + someHash + "'\n"
	certificateUserTable = "\n[[user]]\nname = 'bob'\n"
	anonymousUserTable   = "\n[[user]]\nname = 'anonymous'\n"
	serverTLSTable       = "\n[tls.s]\ncert_file = 'tls.crt'\nkey_file = 'tls.key'\n"
)

// effectiveConfigIn reads text as a file in the folder.
func effectiveConfigIn(folder, text string) (Config, error) {
	c, err := ParseConfig(filepath.Join(folder, "r.toml"), []byte(text))
	if err != nil {
		return Config{}, err
	}
	return c.Effective()
}

func TestConfigUsersAreSortedAndNormal(t *testing.T) {
	t.Setenv("HASH", someHash+"\n")
	c := effectiveConfig(t, `
[[user]]
name = "zoë"
password_hash = "${HASH}"
send = ["/b/{user}/#", "a.#.#", "b.{user}.#"]
receive = "in-{user}"
manage = "Write"
max_connections = 2`+passwordUserTable)
	assert.Equal(t, []UserConfig{
		{Name: "ann", PasswordHash: someHash, Send: []string{}, Receive: []string{}, Manage: ManageNone, MaxConnections: 100},
		{
			Name: "zoë", PasswordHash: someHash, Send: []string{"a.#", "b.{user}.#"}, Receive: []string{"in-{user}"},
			Manage: ManageWrite, MaxConnections: 2,
		},
	}, c.Users)
}

func TestConfigDefaultAuthIsWhatCanBeUsed(t *testing.T) {
	folder := folderOfCredentials(t)
	const exposed = "listen = ':1'\n"
	for text, want := range map[string][]AuthMethod{
		anonymousUserTable:                              {AuthAnonymous},
		passwordUserTable + anonymousUserTable:          {AuthPlain},
		exposed + "insecure = true" + passwordUserTable: {AuthPlain},
		exposed + "tls = 's'" + passwordUserTable:       {AuthPlain},
		exposed + "tls = 'm'" + passwordUserTable:       {AuthExternal, AuthPlain},
		exposed + "tls = 'm'" + certificateUserTable:    {AuthExternal},
		"tls = 'm'": {AuthAnonymous},
	} {
		c, err := effectiveConfigIn(folder, "[listener]\n"+text+meshTLSTable+serverTLSTable)
		require.NoError(t, err, text)
		assert.Equal(t, want, c.Listeners[0].Auth, text)
	}
}

func TestConfigOneAccessMistakeGivesOneError(t *testing.T) {
	folder := folderOfCredentials(t)
	const listener, exposed, webSocket = "[listener]\n", "[listener]\nlisten = ':1'\n", "[listener]\nwebsocket = true\n"
	tests := []struct{ text, want string }{
		{exposed + passwordUserTable, `1: listener.auth: no user could authenticate on :1: "plain" needs tls`},
		{listener + certificateUserTable, `"plain" needs a [[user]] with a password_hash`},
		{exposed + anonymousUserTable, `1: listener.auth: must be set, since other machines can reach :1`},
		{exposed + "auth = 'plain'" + passwordUserTable, `3: listener.auth: "plain" needs tls, since passwords would cross the network`},
		{listener + "auth = 'plain'" + anonymousUserTable, `2: listener.auth: "plain" needs a [[user]] with a password_hash`},
		{listener + "auth = 'external'", `2: listener.auth: "external" needs tls`},
		{listener + "auth = 'external'\ntls = 's'" + serverTLSTable, `2: listener.auth: "external" needs a ca_file in the TLS table "s"`},
		{listener + "auth = 'external'\ntls = 'x'", `3: listener.tls: there is no table [tls.NAME] called "x"; add one with cert_file and key_file`},
		{exposed + "insecure = 'yes'" + passwordUserTable, `3: listener.insecure: must be true or false`},
		{listener + "origins = '*'", `2: listener.origins: needs websocket = true`},
		{webSocket + "origins = 'a.example'", `3: listener.origins: "a.example" is not an origin`},
		{webSocket + "origins = 'https://a.example/app'", `is not an origin`},
		{webSocket + "origins = 'https://*.example'", `is not an origin`},
		{webSocket + "origins = 'https://ann@a.example'", `is not an origin`},
		{webSocket + "origins = 'https://8080'", `is not an origin`},

		{"[[user]]", `1: user.name: must be set`},
		{"[[user]]\nname = 'Anonymous'\npassword_hash = '" + someHash + "'", `2: user.name: letter case matters`},
		{passwordUserTable + passwordUserTable, `7: user.name: there is a user "ann" already, on line 3`},
		{anonymousUserTable + "password_hash = '" + someHash + "'", `4: user.password_hash: the user "anonymous" stands for clients that did not`},
		{certificateUserTable + "password_hash = ''", `4: user.password_hash: is empty`},
		{certificateUserTable + "password_hash = '${NO_SUCH_HASH}'", `4: user.password_hash: the environment variable NO_SUCH_HASH is not set`},
		{certificateUserTable + "password = 'x'", `4: user.password: unknown key; did you mean "password_hash"? It takes the hash that "signalbox passwd" prints`},
		{anonymousUserTable + "send = ['a.{User}']", `4: user.send: "a.{User}" has an unknown placeholder; the only one is "{user}"`},
		{anonymousUserTable + "send = ['a.{{user}}']", `has an unknown placeholder`},
		{anonymousUserTable + "receive = [\n'a',\n'{name}.#']", `6: user.receive: "{name}.#" has an unknown placeholder`},
		{anonymousUserTable + "receive = ['']", `4: user.receive: pattern is empty`},
		{anonymousUserTable + "manage = 'reed'", `4: user.manage: unknown value "reed"; did you mean "read"?`},
		{anonymousUserTable + "max_connections = 0", `4: user.max_connections: must be at least 1, not 0`},

		{"[http]\nlisten = ':1'", `2: http.listen: other machines can reach :1, and with no [[user]] anyone there could read`},
		{listener + "[http]\nlisten = 5672", `3: http.listen: 127.0.0.1:5672 is already used on line 1`},
		{"[http]\n[mesh]\nlisten = 8672", `3: mesh.listen: 127.0.0.1:8672 is where clients connect`},
		{"[http]\ntls = 'S'" + serverTLSTable, `2: http.tls: there is no table [tls.NAME] called "S"; did you mean "s"?`},
		{"[http]\nhosts = 'a.example:1'", `2: http.hosts: "a.example:1" is not a host name`},
	}
	for _, tt := range tests {
		_, err := effectiveConfigIn(folder, tt.text)
		require.ErrorContains(t, err, tt.want, tt.text)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestConfigErrorsNeverQuoteAPassword(t *testing.T) {
	for _, lines := range []string{
		"password_hash = 'hunter2'",
		"password_hash = '" + someHash[:50] + "'",
		"password_hash = " + someHash,
		"password_hash = hunter2",
		"password_hash hunter2",
		"password_hash = ['hunter2']",
		"password_hash = [hunter2]",
		"password_hash = 987654",
		"password_hash = 987654hunter",
		"password_hash = 'a${hunter2}'",
		"password_hash = '${hunter2'",
		`password_hash = "hunter2\u987654"`,
		"password_hash = 'hunter2",
		"password_hash = 'a'hunter2",
		"password_hash =\n'" + someHash + "'",
		"password_hash = '$2a$04$\nhunter2.abc'",
		"Password-Hash = hunter2",
		"password = hunter2",
		"password = 'hunter2'",
		"pasword_hash = hunter2",
		"hunter2",
		"[[user]\npassword_hash = hunter2",
		"[[users]]\npassword_hash = hunter2",
		"[mesh]\nsecret = hunter2",
	} {
		for _, text := range []string{certificateUserTable + lines, "user = [{ name = 'a', " + lines + " }]"} {
			_, err := ParseConfig("r.toml", []byte(text))
			require.Error(t, err, text)
			assert.NotRegexp(t, "hunter|9876", err.Error(), text)
		}
	}
}

func TestConfigShowsNoHash(t *testing.T) {
	c := effectiveConfig(t, passwordUserTable)
	text, err := c.TOML()
	require.NoError(t, err)
	shown := []string{string(text)}
	for _, value := range []any{c, c.Users, c.Users[0], &c.Users[0]} {
		var plain, structured bytes.Buffer
		slog.New(slog.NewTextHandler(&plain, nil)).Info("loaded", "value", value)
		slog.New(slog.NewJSONHandler(&structured, nil)).Info("loaded", "value", value)
		shown = append(shown, plain.String(), structured.String(), fmt.Sprint(value), fmt.Sprintf("%+v", value), fmt.Sprintf("%#v", value))
	}
	for _, text := range shown {
		assert.Contains(t, text, password.Masked)
		assert.NotContains(t, text, "hunter")
	}
	assert.Equal(t, someHash, string(c.Users[0].PasswordHash), "showing it changes nothing")
}

func TestConfigOriginsAreAsBrowsersSendThem(t *testing.T) {
	c := effectiveConfig(t, `[listener]
websocket = true
origins = ["HTTPS://App.Example:443/", "https://app.example", "http://a:8080", "https://a:80", "http://[0::1]", "app://x", "*"]`)
	assert.Equal(t, []string{"*", "app://x", "http://[::1]", "http://a:8080", "https://a:80", "https://app.example"}, c.Listeners[0].Origins)
}

func TestConfigHTTP(t *testing.T) {
	assert.Equal(t, &HTTPConfig{Listen: "127.0.0.1:8672"}, effectiveConfig(t, "[http]").HTTP)
	assert.Equal(t, []string{"::1", "a.example"}, effectiveConfig(t, "http.hosts = ['A.example.', '[0::1]', 'a.example']").HTTP.Hosts)

	folder := folderOfCredentials(t)
	for text, want := range map[string]bool{
		"":                                  true,
		"listen = ':1'\ninsecure = true":    true,
		"listen = ':1'" + passwordUserTable: false,
		"listen = ':1'\ntls = 's'" + passwordUserTable: true,
	} {
		c, err := effectiveConfigIn(folder, "[http]\n"+text+serverTLSTable)
		require.NoError(t, err, text)
		assert.Equal(t, want, c.HTTP.allowsPasswords(), text)
	}
}

func TestConfigKeepsClientsOutOfTheMeshAuthority(t *testing.T) {
	authority := certtest.NewAuthority(t)
	mesh, other := authority.Issue(), certtest.NewAuthority(t).Issue()
	intermediate := authority.Issue(func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true })
	var both []byte
	for _, path := range []string{other.CA, mesh.CA} {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		both = append(both, data...)
	}
	bundle := filepath.Join(t.TempDir(), "bundle.crt")
	require.NoError(t, os.WriteFile(bundle, both, 0o600))

	for ca, shared := range map[string]bool{mesh.CA: true, bundle: true, intermediate.Cert: true, other.CA: false} {
		for table, verifies := range map[string]bool{
			"[listener]\ntls = 'c'\nauth = 'external'":  true,
			"[listener]\ntls = 'c'\nauth = 'anonymous'": false,
			"[http]\ntls = 'c'":                         true,
		} {
			const files = "\n[tls.%s]\ncert_file = '%s'\nkey_file = '%s'\nca_file = '%s'"
			text := table + "\n[mesh]\ntls = 'm'" + fmt.Sprintf(files+files, "m", mesh.Cert, mesh.Key, mesh.CA, "c", other.Cert, other.Key, ca)
			_, err := ParseConfig("r.toml", []byte(text))
			if shared && verifies {
				assert.ErrorContains(t, err, `.tls: the ca_file of "c" holds the mesh's authority`, text)
			} else {
				assert.NoError(t, err, text)
			}
		}
	}
}

func TestConfigNamesWhatNeedsARestart(t *testing.T) {
	const base = "router.id = 'a'\n"
	const before = base + "[http]\n[mesh]\nlisten = 1\n"
	for text, want := range map[string]string{
		"router = { id = 'b', memory_limit = '64MiB', data_dir = '/d' }\n[http]\n[mesh]\nlisten = 1": `router.id from "a" to "b"; ` +
			`router.memory_limit from 512MiB to 64MiB; router.max_message_size from 16MiB to 8MiB; router.data_dir from "" to "/d"`,
		base: "[http] from present to absent; [mesh] from present to absent",
		strings.Replace(before, "[http]", "[http]\nlisten = 2\ninsecure = true\nhosts = 'h'", 1): `http.listen from "127.0.0.1:8672" to "127.0.0.1:2"; ` +
			`http.insecure from false to true; http.hosts from [] to ["h"]`,
		before + "advertise = 'localhost'\ntopology = 'explicit'\nzone = 'z'\ncross_zone_cost = 2\nlink_timeout = '1s'": `mesh.advertise from "" to "localhost:1"; ` +
			`mesh.topology from "auto" to "explicit"; mesh.zone from "" to "z"; mesh.cross_zone_cost from 10 to 2; mesh.link_timeout from 3s to 1s`,
		base + "[http]\n[mesh]\nrole = 'edge'\njoin = 2": `mesh.listen from "127.0.0.1:1" to ""; mesh.role from "interior" to "edge"`,
	} {
		assert.EqualError(t, effectiveConfig(t, before).checkReloadable(effectiveConfig(t, text)), "a restart is needed to change "+want)
	}

	assert.NoError(t, effectiveConfig(t, before).checkReloadable(effectiveConfig(t, `
router = { id = "a", max_connections = 1, max_links = 1, drain_timeout = 0 }
log.level = "debug"
listener.listen = 2
address.prefix = "a"
http = {}
mesh = { listen = 1, join = 3, link.to = 4, insecure = true }`+passwordUserTable)))
}
