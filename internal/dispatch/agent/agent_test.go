package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

const asDispatch = `router = { id = "A", vocabulary = "dispatch" }` + "\n"

func TestBothProtocolsShareTheAddress(t *testing.T) {
	for vocabulary, typeless := range map[string]string{"signalbox": "signalbox.link", "dispatch": schema.RouterLink.FullName()} {
		t.Run(vocabulary, func(t *testing.T) {
			g := startRig(t, `router = { id = "A", vocabulary = "`+vocabulary+`" }`)
			for _, name := range []string{"signalbox.router", "router", schema.Router.FullName()} {
				assert.Equal(t, "A", g.query(name, nil)[0]["id"], name)
			}
			assert.Contains(t, g.must(200, props{"operation": "EXPLAIN", "name": "log/x"}, nil), "lines")
			assert.Equal(t, answer{200, "OK", []any{}}, g.call(props{"operation": "get-mgmt-nodes"}, nil))
			assert.Contains(t, g.must(200, props{"operation": "GET-TYPES"}, nil), typeless, "with no type, the vocabulary decides")
		})
	}
}

func TestFailuresSayWhy(t *testing.T) {
	g := startRig(t, asDispatch)
	link := g.query("router.link", nil)[0]["identity"]
	for _, test := range []struct {
		properties, body props
		code             int
		description      string
	}{
		{props{}, nil, 400, `no application property "operation"`},
		{props{"operation": "qeury"}, nil, 501, `"QUERY"`},
		{props{"operation": "QUERY", "type": "connectiom"}, nil, 400, `"connection"`},
		{props{"operation": "QUERY", "type": "connection", "count": "many"}, nil, 400, `"count" must be an integer`},
		{props{"operation": "QUERY", "type": "connection"}, props{"attributeNames": 1}, 400, "list of"},
		{props{"operation": "QUERY", "type": "router.node"}, props{"attributeNames": []any{"nextHopp"}}, 404, `"nextHop"`},
		{props{"operation": "READ", "type": "connection"}, nil, 400, "No name or identity provided"},
		{props{"operation": "READ", "type": "router.address", "name": "M0nowhere"}, nil, 404, "Not Found"},
		{props{"operation": "READ", "identity": "router.node/B"}, nil, 404, "No entity with identity=router.node/B"},
		{props{"operation": "READ", "identity": link}, nil, 404, "No entity"},
		{props{"operation": "CREATE"}, nil, 400, `"type"`},
		{props{"operation": "CREATE", "type": "router.config.exchange"}, nil, 501, "exchange"},
		{props{"operation": "CREATE", "type": "connection"}, nil, 403, "Forbidden"},
		{props{"operation": "DELETE", "type": "router.link", "identity": link}, nil, 403, "Forbidden"},
		{props{"operation": "UPDATE", "type": "router.link", "identity": link}, props{"adminStatus": "disabled"}, 501, "cannot be disabled"},
		{props{"operation": "UPDATE", "type": "router.link", "identity": link}, props{"adminStatus": "off"}, 400, "adminStatus: unknown value"},
		{props{"operation": "UPDATE", "type": "router.link", "identity": link}, props{"colour": "red"}, 400, `no attribute "colour"`},
	} {
		a := g.call(test.properties, test.body)
		assert.Equal(t, test.code, a.code, "%v", test.properties)
		assert.Contains(t, a.description, test.description)
	}
}

func TestChangesNeedTheRightToWrite(t *testing.T) {
	g := startRig(t, `router = { manage = "read" }`)
	own := g.query("connection", nil)[0]["identity"]
	a := g.call(props{"operation": "UPDATE", "type": "connection", "identity": own}, props{"adminStatus": "deleted"})
	assert.Equal(t, 403, a.code)
	assert.Len(t, g.query("connection", nil), 1)
}

func TestQueryOfAllTypesHasIdentitiesThatCanBeRead(t *testing.T) {
	g := startRig(t, asDispatch)
	all, counts := g.query("", nil), map[any]int{}
	for _, e := range all {
		counts[e["type"]]++
		identity, short := e["identity"].(string), strings.TrimPrefix(e["type"].(string), schema.Prefix+".")
		assert.True(t, identity == "self" || strings.HasPrefix(identity, short+"/"), "%s is a %s", identity, short)
		if identity != "self" {
			assert.Equal(t, e["type"], g.must(200, props{"operation": "READ", "identity": identity}, nil)["type"])
		}
	}
	assertHas(t, g.query("router", nil)[0], props{
		"linkCount": counts[schema.RouterLink.FullName()], "addrCount": counts[schema.RouterAddress.FullName()], "connectionCount": 1,
	})

	for offset := range all {
		page := g.query("", props{"offset": offset, "count": 1})
		require.Len(t, page, 1)
		assert.Equal(t, all[offset]["identity"], page[0]["identity"])
	}
	assert.Empty(t, g.query("", props{"offset": len(all)}))
	assert.Empty(t, g.query("", props{"count": 0}))
}

func TestTypesAreDescribed(t *testing.T) {
	g := startRig(t, "")
	name := schema.Connection.FullName()
	describe := func(operation string) any {
		lists := g.must(200, props{"operation": operation, "entityType": "connection"}, nil)
		assert.Len(t, lists, 1)
		return lists[name]
	}
	assert.Equal(t, []any{schema.Prefix + ".operationalEntity", schema.Prefix + ".entity"}, describe("GET-TYPES"))
	assert.Equal(t, []any{"UPDATE", "READ"}, describe("GET-OPERATIONS"))
	assert.Contains(t, describe("GET-ATTRIBUTES"), "sslCipher")
}
