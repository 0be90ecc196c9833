package router

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
)

const (
	meshSecret = "the secret of the mesh"
	edgeSecret = "the secret of the edges"
)

// folderOfCredentials holds tls.crt, tls.key, ca.crt, mesh.key, edge.key and short.key.
func folderOfCredentials(t *testing.T) string {
	t.Helper()
	folder := filepath.Dir(certtest.NewAuthority(t).Issue().Cert)
	for name, text := range map[string]string{"mesh.key": meshSecret, "edge.key": edgeSecret, "short.key": "hunter2"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text+"\n"), 0o600))
	}
	return folder
}

const meshTLSTable = "\n[tls.m]\ncert_file = 'tls.crt'\nkey_file = 'tls.key'\nca_file = 'ca.crt'\n"

func TestConfigMeshDefaults(t *testing.T) {
	assert.Nil(t, effectiveConfig(t, "").Mesh)
	assert.Equal(t, &MeshConfig{
		Join: []string{}, Topology: TopologyAuto, Role: RoleInterior, CrossZoneCost: 10, LinkTimeout: 3 * time.Second,
	}, effectiveConfig(t, "[mesh]").Mesh)
}

func TestConfigMeshInFull(t *testing.T) {
	folder := folderOfCredentials(t)
	t.Chdir(filepath.Dir(folder))
	c, err := ParseConfig(filepath.Join(filepath.Base(folder), "r.toml"), []byte(`
[mesh]
listen = ":7000"
advertise = "A.example"
join = ["b.example", 7001, "B.example:7672"]
topology = "Explicit"
zone = "eu"
cross_zone_cost = 3
link_timeout = "500ms"
secret_file = "mesh.key"
edge_secret_file = "./edge.key"
tls = "m"
[[mesh.link]]
to = "[::1]"
cost = 5
[[mesh.link]]
to = "c.example:1"
`+meshTLSTable))
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	got, err := c.Effective()
	require.NoError(t, err)
	in := func(name string) string { return filepath.Join(folder, name) }
	assert.Equal(t, &MeshConfig{
		Listen: ":7000", Advertise: "a.example:7000", Join: []string{"b.example:7672", "127.0.0.1:7001"},
		Topology: TopologyExplicit, Role: RoleInterior, Zone: "eu", CrossZoneCost: 3, LinkTimeout: 500 * time.Millisecond,
		SecretFile: in("mesh.key"), EdgeSecretFile: in("edge.key"), TLS: "m",
		Links: []MeshLinkConfig{{To: "[::1]:7672", Cost: 5}, {To: "c.example:1"}},
	}, got.Mesh)
	assert.Equal(t, map[string]TLSConfig{"m": {CertFile: in("tls.crt"), KeyFile: in("tls.key"), CAFile: in("ca.crt")}}, got.TLS)

	requireConfigReadsBack(t, c)
	printed, err := c.TOML()
	require.NoError(t, err)
	assert.NotContains(t, string(printed), meshSecret)
}

func TestConfigMeshWaysToBeSafe(t *testing.T) {
	name := filepath.Join(folderOfCredentials(t), "r.toml")
	for _, text := range []string{
		"listen = 7672\njoin = ['localhost:1', '[::1]:2']",
		"listen = ':1'\ninsecure = true",
		"listen = ':1'\nsecret_file = 'mesh.key'",
		"listen = ':1'\nedge_secret_file = 'edge.key'",
		"listen = ':1'\ntls = 'm'" + meshTLSTable,
		"role = 'edge'\njoin = 'a.example'\nsecret_file = 'edge.key'",
		"role = 'edge'\nlink.to = 'a.example'\nedge_secret_file = 'edge.key'",
	} {
		c, err := ParseConfig(name, []byte("[mesh]\n"+text))
		require.NoError(t, err, text)
		requireConfigReadsBack(t, c)
	}
}

func TestConfigMeshOneMistakeGivesOneError(t *testing.T) {
	folder := folderOfCredentials(t)
	const unguarded = "1: mesh.secret_file: must be set, or else tls, since "
	const table = "tls = 'm'\n[tls.m]\n"
	for _, tt := range []struct{ text, want string }{
		{`listen = ":7672"`, unguarded + "other machines can reach :7672; to do without on a network that you trust, write insecure = true"},
		{"listen = 1\nadvertise = 'a.example'", unguarded + "the router is advertised as a.example:1"},
		{`join = ["localhost:1", "192.0.2.1"]`, unguarded + "the router dials 192.0.2.1:7672"},
		{`link = { to = "a.example" }`, unguarded + "the router dials a.example:7672"},
		{"listen = ':1'\nsecret_fiel = 'mesh.key'", `3: mesh.secret_fiel: unknown key; did you mean "secret_file"?`},
		{`listen = 5672`, "2: mesh.listen: 127.0.0.1:5672 is where clients connect"},
		{"listen = 'a:b'\nadvertise = '127.0.0.1'", `2: mesh.listen: the port "b" is not a number`},
		{`advertise = "127.0.0.1:1"`, "2: mesh.advertise: needs listen"},
		{"listen = 1\nadvertise = '0.0.0.0:1'", `3: mesh.advertise: "0.0.0.0:1" names no machine`},
		{"listen = 0\nadvertise = 'localhost'", `3: mesh.advertise: "localhost" needs a port`},
		{"listen = 1\nadvertise = '" + strings.Repeat("a.", 127) + "'", "is 254 bytes long; the limit is 253"},
		{`join = ":7672"`, `2: mesh.join: ":7672" names no machine`},
		{`join = [""]`, "2: mesh.join: is empty"},
		{`join = "a:1,b:1"`, "has a comma"},
		{`join = "amqp://a"`, "is a URL"},
		{`topology = "full"`, `2: mesh.topology: unknown value "full"`},
		{`zone = "` + strings.Repeat("z", 64) + `"`, "is 64 bytes long; the limit is 63"},
		{`zone = "a\n"`, "cannot be printed"},
		{`cross_zone_cost = 0`, "2: mesh.cross_zone_cost: must be at least 1, not 0"},
		{`link_timeout = 0`, "2: mesh.link_timeout: must be at least 50ms, not 0s"},
		{"[[mesh.link]]\ncost = 1", "2: mesh.link.to: must be set"},
		{"[[mesh.link]]\nto = 1\ncost = 0", "4: mesh.link.cost: must be at least 1, not 0"},
		{"[[mesh.link]]\nto = 1\n[[mesh.link]]\nto = '127.0.0.1:1'", "5: mesh.link.to: there is a link to 127.0.0.1:1 already, on line 3"},

		{`role = "edge"`, "1: mesh.join: an edge needs an interior router to dial"},
		{"role = 'edge'\njoin = 1\nlisten = 2", "4: mesh.listen: an edge only dials out"},
		{"role = 'edge'\njoin = 1\nsecret_file = 'mesh.key'\nedge_secret_file = 'edge.key'", "5: mesh.edge_secret_file: an edge has only its own"},
		{"join = 1\nedge_secret_file = 'edge.key'", "1: mesh.secret_file: must be set, or else tls: edge_secret_file admits only edges"},
		{"secret_file = 'mesh.key'\nedge_secret_file = 'mesh.key'", "so an edge could pass as an interior router"},
		{`secret_file = ""`, "2: mesh.secret_file: is empty"},
		{`secret_file = "absent.key"`, "2: mesh.secret_file: " + filepath.Join(folder, "absent.key") + ": no such file"},
		{`secret_file = "."`, "is not a regular file"},
		{`secret_file = "short.key"`, "short.key: the secret on line 1 is shorter than 16 bytes"},

		{`tls = "m"`, `2: mesh.tls: there is no table [tls.NAME] called "m"`},
		{`tls = "M"` + meshTLSTable, `2: mesh.tls: there is no table [tls.NAME] called "M"`},
		{table + "cert_file = 'tls.crt'\nkey_file = 'tls.key'", "3: tls.m.ca_file: must be set"},
		{table + "cert_file = 'tls.crt'\nca_file = 'ca.crt'", "3: tls.m.key_file: must be set"},
		{table + "cert_file = 'mesh.key'\nkey_file = 'tls.key'\nca_file = 'ca.crt'", "mesh.key: holds no certificate"},
		{table + "cert_file = 'ca.crt'\nkey_file = 'tls.key'\nca_file = 'ca.crt'", "tls.key: is not the unencrypted key of the first certificate"},
		{table + "cert_file = 'tls.crt'\nkey_file = 'tls.key'\nca_file = 'tls.key'", "6: tls.m.ca_file: "},
	} {
		_, err := ParseConfig(filepath.Join(folder, "r.toml"), []byte("[mesh]\n"+tt.text))
		require.Error(t, err, tt.text)
		assert.Contains(t, err.Error(), tt.want)
		assert.NotRegexp(t, "\n|hunter2|"+meshSecret, err.Error())
	}
}

func TestConfigOverridesComeBeforeValidation(t *testing.T) {
	c, err := ParseConfig("r.toml", []byte("mesh.role = 'edge'"), func(c *Config) { c.Mesh.Join = []string{"7672"} })
	require.NoError(t, err)
	assert.Equal(t, []string{"7672"}, c.Mesh.Join)
}
