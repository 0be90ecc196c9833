package conf

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

func vhostFile(group string) Source {
	return Source{Name: "f.json", Data: []byte(`[["policy", {"enableVhostPolicy": true}],
		["vhost", {"id": "shop", "aliases": "a, b", "maxConnections": 0, "allowUnknownUser": true,
			"groups": {"$default": ` + group + `}}]]`)}
}

func TestVhostBecomesAVirtualHost(t *testing.T) {
	result, err := Translate(Options{Offline: true}, vhostFile(`{
		"users": ["ann", "bob"], "remoteHosts": "10.0.0.1-10.0.0.9, ::1", "targets": "tmp-${user}*, b", "sourcePattern": "${user}.#",
		"allowDynamicSource": "true", "allowWaypointLinks": false, "maxFrameSize": 100, "maxSenders": 0, "maxSendrs": 1}`))
	require.NoError(t, err)
	assert.Equal(t, &router.PolicyConfig{Enforce: new(true), DefaultVhost: "$default", CheckUserID: new(false)}, result.Config.Policy)
	assert.Equal(t, []router.VhostConfig{{
		Name: "shop", Aliases: []string{"a", "b"}, MaxConnections: new(0), DefaultGroup: "$default",
		Groups: map[string]router.UserGroupConfig{"$default": {
			Users: []string{"ann", "bob"}, Hosts: []string{"10.0.0.1-10.0.0.9", "::1"},
			Send: []string{"tmp-{user}*", "b"}, ReceivePatterns: []string{"{user}.#"},
			Allow:        []router.Ability{router.AllowCloseConnections, router.AllowLinkRoutes, router.AllowDynamicSource, router.AllowFallback},
			MaxFrameSize: 512, MaxSenders: new(0),
		}},
	}}, result.Config.Vhosts)
	require.Len(t, result.Warnings, 1)
	assert.ErrorContains(t, result.Warnings[0], `f.json:3: vhost.groups: the group "$default" has "maxSendrs"`)
}

func TestVhostMistakesNameTheirLine(t *testing.T) {
	for group, want := range map[string]string{
		`[]`:                                     "must be a map",
		`{"sources": "a", "sourcePattern": "b"}`: "both sources and sourcePattern",
		`{"allowUserIdProxy": "perhaps"}`:        `allowUserIdProxy: "perhaps" is not a boolean`,
		`{"targets": "{user}"}`:                  `write "${user}"`,
		`{"remoteHosts": "db.example"}`:          "host names are not looked up",
		`{"maxReceivers": -1}`:                   "must be at least 0",
	} {
		_, err := Translate(Options{Offline: true}, vhostFile(group))
		assert.ErrorContains(t, err, "f.json:3: vhost.groups: ", group)
		assert.ErrorContains(t, err, want)
	}
}

func TestPolicyDirIsReadByRunAndNotByConvert(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "vhosts")
	source := Source{Name: "f", Data: []byte("policy {\nenableVhostPolicy: yes\npolicyDir: " + filepath.ToSlash(dir) + "\n}\n")}
	converted, err := Translate(Options{Offline: true}, source)
	require.NoError(t, err)
	_, err = Translate(Options{}, source)
	assert.ErrorContains(t, err, "the folder of vhosts")

	require.NoError(t, os.Mkdir(dir, 0o700))
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("a.json", "# a comment\n"+`[["vhost", {"hostname": ""}], ["vhost", {"hostname": "a"}]]`)
	write("notes.txt", "not read")
	direct, err := Translate(Options{}, source)
	require.NoError(t, err)
	assert.Equal(t, []router.VhostConfig{{Name: ""}, {Name: "a"}}, direct.Config.Vhosts)

	text, err := tomlfile.Encode(converted.Config)
	require.NoError(t, err)
	var fromTOML Result
	fromTOML.Config, err = router.ParseConfig("f.toml", text)
	require.NoError(t, err)
	require.NoError(t, fromTOML.ImportVhosts())
	assert.Equal(t, direct.Config.Vhosts, fromTOML.Config.Vhosts)

	write("b.json", "[\n"+`["vhost", {"hostname": "a"}]]`)
	_, err = Translate(Options{}, source)
	assert.ErrorContains(t, err, "b.json:2: vhost.hostname: ")
}
