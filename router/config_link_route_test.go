package router

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
)

func TestConfigOfLinkRoutesKeepsItsOrderAndReadsBack(t *testing.T) {
	c, err := effectiveConfigIn(t.TempDir(), `
[[link_route]]
name = "orders"
prefix = "q/orders"
direction = "IN"
connection = "broker"
remove_prefix = "q/"
add_prefix = "/queues/"
resumable = false

[[link_route]]
pattern = "a.*"
direction = "out"
`)
	require.NoError(t, err)
	assert.Equal(t, []core.LinkRoute{
		{
			Peering: core.Peering{Connection: "broker"}, Name: "orders", Match: "q/orders", IsPrefix: true, Inbound: true,
			AddPrefix: "/queues/", RemovePrefix: "q/", RefusesResumable: true,
		},
		{Match: "a.*"},
	}, c.coreLinkRoutes())
	requireConfigReadsBack(t, c)
}

func TestConfigMistakesInALinkRouteAreNamed(t *testing.T) {
	const valid = "prefix = 'q'\ndirection = 'in'\n"
	for keys, want := range map[string]string{
		"direction = 'in'":                                            "needs a prefix or a pattern",
		"prefix = 'q'":                                                "direction: must be set",
		"pattern = '///'\ndirection = 'in'":                           "has no words",
		"prefix = 'q'\ndirection = 'up'":                              `unknown value "up"`,
		valid + "pattern = 'q.*'":                                     "a prefix or a pattern, not both",
		valid + "connection = 'a'\ncontainer = 'b'":                   "a connection or a container, not both",
		valid + "add_prefix = ' x'":                                   "starts or ends with a blank",
		valid + "name = 'n'\n[[link_route]]\n" + valid + "name = 'n'": `"n" is already used`,
	} {
		_, err := effectiveConfigIn(t.TempDir(), "[[link_route]]\n"+keys)
		assert.ErrorContains(t, err, want, keys)
	}
}
