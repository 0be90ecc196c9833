package router

import (
	"net/netip"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/policy"
)

const inheritingPolicy = `
[policy]
max_message_size = "1KiB"
[[vhost]]
name = ""
max_connections_per_user = 5
max_connections_per_host = 6
default_group = "$default"
[vhost.group."$default"]
hosts = "*"
[vhost.group.staff]
users = ["ann"]
hosts = "*"
send = ["a*"]
send_patterns = ["{user}.#"]
allow = ["Dynamic-Source", "waypoint"]
max_connections_per_user = 0
max_message_size = 0
max_senders = 0
`

func TestPolicyLimitsAreInherited(t *testing.T) {
	c := effectiveConfig(t, inheritingPolicy)
	requireConfigReadsBack(t, c)
	v, err := c.corePolicy().Find("")
	require.NoError(t, err)
	limits := func(g *policy.Group) []int {
		return []int{g.MaxConnectionsPerUser, g.MaxConnectionsPerHost, g.MaxMessageSize, g.MaxSenders}
	}

	others, err := v.GroupOf("bob", netip.IPv6Loopback())
	require.NoError(t, err)
	assert.Equal(t, []int{5, 6, 1024, policy.Unlimited}, limits(others))
	assert.Zero(t, others.Rights, "what is not allowed is denied")

	staff, err := v.GroupOf("ann", netip.IPv6Loopback())
	require.NoError(t, err)
	assert.Equal(t, []int{0, 6, 0, 0}, limits(staff), "a zero that is written replaces what would be inherited")
	assert.Equal(t, policy.DynamicSources|policy.Waypoints, staff.Abilities)
	assert.True(t, staff.Send.Contain("ab", "bo") && staff.Send.Contain("bo.x", "bo"))
	assert.Zero(t, staff.Receive)
}

func TestPolicyIsEnforcedOnceThereIsAVirtualHost(t *testing.T) {
	for text, enforced := range map[string]bool{
		"":                              false,
		"policy.check_user_id = true":   false,
		"policy.enforce = true":         true,
		"policy.import_dir = 'nowhere'": true,
		"vhost.name = 'a'":              true,
		"vhost.name = 'a'\npolicy.enforce = false": false,
	} {
		assert.Equal(t, enforced, effectiveConfig(t, text).corePolicy() != nil, text)
	}
}

func TestPolicyMistakes(t *testing.T) {
	const group = "[[vhost]]\nname = 'a'\n[vhost.group.g]\n"
	for text, want := range map[string]string{
		"[[vhost]]\nmax_connections = 1":                                      "name: must be set",
		"vhost = [{ name = 'a' }, { name = 'b', aliases = 'a' }]":             `"a" is the name or an alias of a virtual host already`,
		"policy.name_patterns = true\nvhost = [{name='#.a'}, {name='#.#.a'}]": "the pattern conflicts",
		"vhost = { name = 'a', default_group = 'g' }":                         `has no group "g"`,
		"vhost = { name = 'a', max_connections = -1 }":                        "must be at least 0",
		group + "users = 'ann'\n[vhost.group.h]\nusers = 'ann'":               `"ann" is in the group "g" already`,
		group + "hosts = 'db.example'":                                        "host names are not looked up",
		group + "allow = 'dynamic_sources'":                                   `"dynamic_source"`,
		group + "send_patterns = 'a.{user}.b'":                                "first word or the whole last",
		group + "max_frame_size = 100":                                        "must be at least 512",
	} {
		_, err := ParseConfig("r.toml", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestPolicyWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"listener.vhost = 'a'":                                 "the policy is not enforced",
		"policy.enforce = true":                                "every client is refused",
		"listener.vhost = 'b'\nvhost.name = 'a'":               `there is no virtual host "b"`,
		"vhost = { name = 'a', group.g.users = 'ann' }":        "admits nobody",
		"vhost.name = 'a'\npolicy.max_message_size = '100MiB'": "applies as well",
	} {
		warnings, err := effectiveConfig(t, text).checkPolicy()
		require.NoError(t, err)
		require.Len(t, warnings, 1, text)
		assert.Contains(t, warnings[0], want)
	}
}

func TestImportDirIsNeverIgnored(t *testing.T) {
	c := Config{Policy: &PolicyConfig{ImportDir: "vhosts"}, Vhosts: []VhostConfig{{Name: "a"}, {Name: "b"}}, Listeners: []ListenerConfig{}}
	_, err := New(c, nil)
	assert.ErrorContains(t, err, "have not been read")

	imported := VhostConfig{Name: "a", MaxConnections: new(1)}
	require.NoError(t, c.ImportVhosts(func(string) ([]VhostConfig, error) { return []VhostConfig{imported}, nil }))
	effective, err := c.Effective()
	require.NoError(t, err)
	assert.Equal(t, []VhostConfig{{Name: "b"}, imported}, effective.Vhosts)
	_, err = effective.checkPolicy()
	assert.NoError(t, err)
}

func TestPolicyExamplesAreValid(t *testing.T) {
	page, err := os.ReadFile("../docs/policy.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(page, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		warnings, err := effectiveConfig(t, string(example[1])).checkPolicy()
		assert.NoError(t, err)
		assert.Empty(t, warnings)
	}
}
