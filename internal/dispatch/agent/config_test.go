package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/router"
)

const (
	managed = "[router]\nmanage = 'configure'\n"

	addressType, linkRouteType, autoLinkType = "router.config.address", "router.config.linkRoute", "router.config.autoLink"
)

func creating(typeName string) props { return props{"operation": "CREATE", "type": typeName} }

func deleting(typeName string, e props) props {
	return props{"operation": "DELETE", "type": typeName, "identity": e["identity"]}
}

func (g *rig) refused(code int, cause string, properties, body props) {
	g.t.Helper()
	a := g.call(properties, body)
	assert.Equal(g.t, code, a.code, a.description)
	assert.Contains(g.t, a.description, cause)
}

func column(entities []props, attribute string) (values []any) {
	for _, e := range entities {
		values = append(values, e[attribute])
	}
	return values
}

func TestWhatIsCreatedReadsBackAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	g, files := startRig(t, managed), certtest.NewAuthority(t).IssueServer()
	for typeName, attributes := range map[string]props{
		addressType:   {"pattern": "a/*/b", "distribution": "closest", "ingressPhase": 5, "egressPhase": 6, "priority": 3, "enableFallback": true},
		linkRouteType: {"prefix": "a.b", "dir": "out", "containerId": "broker", "addExternalPrefix": "x.", "delExternalPrefix": "a."},
		autoLinkType:  {"addr": "a", "direction": "in", "phase": 2, "connection": "broker", "externalAddress": "queue/a"},
		"sslProfile":  {"certFile": files.Cert, "privateKeyFile": files.Key, "caCertFile": files.CA, "uidFormat": "on2", "protocols": "TLSv1.2"},
		"listener": {
			"host": "localhost", "port": "0", "role": "route-container", "saslMechanisms": "ANONYMOUS", "authenticatePeer": false,
			"linkCapacity": 7, "maxFrameSize": 4096, "maxSessions": 9, "idleTimeoutSeconds": 120, "stripAnnotations": "in",
			"multiTenant": true, "http": true, "metrics": false, "openProperties": props{"rack": 4},
		},
		"authServicePlugin": {"host": "127.0.0.1", "port": portOf(t, g.router.Addrs()[0]), "realm": "staff"},
	} {
		before := g.query(typeName, nil)
		attributes["name"] = "new"
		created := g.must(201, creating(typeName), attributes)
		assertHas(t, created, attributes)
		assert.Equal(t, created, g.must(200, props{"operation": "READ", "type": typeName, "name": "new"}, nil))
		g.refused(400, "Name conflicts with an existing entity", creating(typeName), attributes)

		g.must(204, deleting(typeName, created), nil)
		assert.Equal(t, before, g.query(typeName, nil))
		g.refused(404, "", deleting(typeName, created), nil)
	}
}

func TestCreateTellsOfItsWarnings(t *testing.T) {
	t.Parallel()
	const warning = "listener.authenticatePeer: admits anyone, since the only one of the saslMechanisms is ANONYMOUS"
	g := startRig(t, managed+"[log]\nlevel = 'warn'")
	created := g.must(201, creating("listener"), props{"host": "127.0.0.1", "port": "0", "name": "open", "authenticatePeer": true, "saslMechanisms": "ANONYMOUS"})
	assert.Equal(t, []any{warning}, created["warnings"])
	g.await("logStats", props{"identity": "logStats/DEFAULT", "warningCount": 1})
	assert.Contains(t, fmt.Sprint(g.call(props{"operation": "GET-LOG"}, nil).body), warning)
	assert.NotContains(t, g.must(201, creating(addressType), props{"prefix": "a"}), "warnings")
}

func portOf(t *testing.T, address net.Addr) string {
	t.Helper()
	return strconv.Itoa(address.(*net.TCPAddr).Port)
}

func TestCreatedRuleAppliesUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	g := startRig(t, "")
	session := g.connect(nil)
	rule := g.must(201, creating(addressType), props{"prefix": "closed", "distribution": "unavailable"})
	_, err := session.NewReceiver(t.Context(), "closed.1", nil)
	assert.ErrorContains(t, err, string(amqp.ErrCondNotFound))
	g.refused(400, "has the pattern", creating(addressType), props{"pattern": "closed/#"})

	g.must(204, deleting(addressType, rule), nil)
	g.receiver(session, "closed.1")
}

func TestRulesAreShownAsWrittenWithWhatTheyInherit(t *testing.T) {
	t.Parallel()
	rules := startRig(t, `address = [
		{ prefix = "z", send_phase = 0, receive_phase = 1 },
		{ pattern = "#", fanout = "single", bias = "closest" },
		{ pattern = "a/*", fanout = "multiple", name = "news" },
	]`).query(addressType, nil)
	require.Len(t, rules, 2, "the rule # is the router's default")
	assertHas(t, rules[0], props{"name": "address/0", "prefix": "z", "pattern": nil, "distribution": "closest", "waypoint": true, "priority": -1})
	assertHas(t, rules[1], props{"name": "news", "prefix": nil, "pattern": "a/*", "distribution": "multicast", "waypoint": false})
}

func TestDeletingARuleForEveryAddressBringsTheDefaultBack(t *testing.T) {
	t.Parallel()
	translated, err := conf.Translate(conf.Options{}, conf.Source{Name: "a.conf", Data: []byte("router {\ndefaultDistribution: unavailable\n}\n")})
	require.NoError(t, err)
	g := startRig(t, "[router]\nvocabulary = 'dispatch'")
	require.NoError(t, g.router.Update(func(c *router.Config) error {
		c.Router.Labels, c.Addresses = translated.Config.Router.Labels, translated.Config.Addresses
		return nil
	}))
	session := g.connect(nil)
	rule := g.must(201, creating(addressType), props{"pattern": "#"})
	g.receiver(session, "a")

	g.must(204, deleting(addressType, rule), nil)
	assert.Empty(t, g.query(addressType, nil))
	assertHas(t, g.query("router", nil)[0], props{"defaultDistribution": "unavailable"})
	_, err = session.NewReceiver(t.Context(), "b", nil)
	assert.ErrorContains(t, err, string(amqp.ErrCondNotFound))
	assert.Equal(t, router.SettlementRelay, g.router.Effective().Addresses[0].Settlement)
}

func TestIdentitiesOutlastDeletionsAndReloads(t *testing.T) {
	t.Parallel()
	g := startRig(t, `auto_link = [{ address = "a", direction = "in" }, { address = "a", direction = "in" }, { address = "b", direction = "in" }]`)
	links := g.query(autoLinkType, nil)
	assert.Equal(t, []any{"autoLink/0", "autoLink/1", "autoLink/2"}, column(links, "name"))

	g.must(204, deleting(autoLinkType, links[0]), nil)
	assert.Equal(t, links[1:], g.query(autoLinkType, nil), "not even its twin takes its identity")

	config := g.router.Config()
	config.AutoLinks = append([]router.AutoLinkConfig{{Address: "c", Direction: router.DirectionOut}}, config.AutoLinks...)
	require.NoError(t, g.router.Reload(config))
	reloaded := g.query(autoLinkType, nil)
	assert.Equal(t, links[1:], reloaded[1:])
	assert.NotContains(t, column(links, "identity"), reloaded[0]["identity"])
}

func TestConnectorReportsItsConnectionAndWhatDependsOnIt(t *testing.T) {
	t.Parallel()
	broker, g := startRig(t, "[router]\nid = 'broker'"), startRig(t, managed)
	g.must(201, creating(linkRouteType), props{"prefix": "routed", "direction": "in", "connection": "out"})
	g.must(201, creating(autoLinkType), props{"address": "a", "direction": "out", "connection": "out"})
	awaitStatus := func(status string) {
		g.await(linkRouteType, props{"operStatus": status})
		g.await(autoLinkType, props{"operStatus": status})
	}
	awaitStatus("inactive")

	port := portOf(t, broker.router.Addrs()[0])
	connector := g.must(201, creating("connector"), props{"name": "out", "port": port, "role": "route-container"})
	assertHas(t, connector, props{"identity": "connector/127.0.0.1:" + port + ":out", "failoverUrls": "amqp://127.0.0.1:" + port})
	assert.Contains(t, g.await("connector", props{"connectionStatus": "SUCCESS"})["connectionMsg"], "container_id=broker")
	awaitStatus("active")

	g.must(204, deleting("connector", connector), nil)
	awaitStatus("inactive")
}

func TestDeletedListenerKeepsItsConnections(t *testing.T) {
	t.Parallel()
	g := startRig(t, managed)
	listener := g.query("listener", nil)[0]
	assertHas(t, listener, props{"identity": "listener/127.0.0.1:0", "name": "listener/127.0.0.1:0"})
	g.must(204, deleting("listener", listener), nil)
	assert.Empty(t, g.router.Addrs())
	assert.Empty(t, g.query("listener", nil), "this request came by it")
}

func TestRefusedChangeLeavesTheConfiguration(t *testing.T) {
	t.Parallel()
	g, files := startRig(t, managed), certtest.NewAuthority(t).IssueServer()
	profile := g.must(201, creating("sslProfile"), props{"name": "own", "certFile": files.Cert, "privateKeyFile": files.Key})
	g.must(201, creating("listener"), props{"host": "127.0.0.1", "port": "0", "sslProfile": "own"})
	before := g.router.Config()

	g.refused(400, `"own"`, deleting("sslProfile", profile), nil)
	g.refused(400, "cannot listen", creating("listener"), props{"host": "127.0.0.1", "port": portOf(t, g.router.Addrs()[0])})
	g.refused(400, "standalone", creating("listener"), props{"host": "127.0.0.1", "port": "0", "role": "inter-router"})
	g.refused(400, "at most 9", creating(autoLinkType), props{"address": "a", "direction": "in", "phase": 10})
	assert.Equal(t, before, g.router.Config())
}

func TestLogLevelIsTheLowestOfItsModules(t *testing.T) {
	t.Parallel()
	g := startRig(t, managed+"[log]\nlevel = 'warn'")
	updating := func(module string) props { return props{"operation": "UPDATE", "identity": "log/" + module} }
	enable := func(module, levels string, want router.LogLevel) {
		assertHas(t, g.must(200, updating(module), props{"enable": levels}), props{"enable": levels})
		assert.Equal(t, want, g.router.Effective().Log.Level)
	}
	enable("AGENT", "TRACE , Error", router.LogDebug)
	enable("DEFAULT", "error+", router.LogDebug)
	enable("AGENT", "default", router.LogError)
	g.refused(400, "unknown level", updating("AGENT"), props{"enable": "loud"})

	path := filepath.Join(t.TempDir(), "log")
	g.refused(400, "one log", updating("AGENT"), props{"outputFile": path})
	g.refused(400, "is empty", updating("DEFAULT"), props{"outputFile": ""})
	assertHas(t, g.must(200, updating("DEFAULT"), props{"outputFile": path}), props{"outputFile": path, "enable": "error+"})
	assert.FileExists(t, path)

	require.NoError(t, g.router.Update(func(c *router.Config) error { c.Log = router.LogConfig{}; return nil }))
	assertHas(t, g.where("log", "module", "DEFAULT")[0], props{"enable": "info+", "outputFile": "stderr"})
}

func TestLatestRecordsAreCountedAndCanBeRead(t *testing.T) {
	t.Parallel()
	g := startRig(t, "[log]\nlevel = 'error'")
	began := time.Now().Unix()
	g.router.Logger().Error("first")
	g.router.Logger().Error("second", "peer", "B")
	g.await("logStats", props{"identity": "logStats/DEFAULT", "errorCount": 2})

	lines := g.call(props{"operation": "get-log", "limit": "1"}, nil).body.([]any)
	require.Len(t, lines, 1)
	line := lines[0].([]any)
	assert.Equal(t, []any{"ROUTER_LS", "error", "second peer=B", nil, nil}, line[:5])
	assert.GreaterOrEqual(t, line[5], began)
	assert.Len(t, g.call(props{"operation": "GET-LOG"}, nil).body, 2)
}

func TestSchemaIsTheSameInBothForms(t *testing.T) {
	t.Parallel()
	g := startRig(t, "")
	described := g.must(200, props{"operation": "GET-SCHEMA"}, nil)
	group := described["entityTypes"].(props)["vhostUserGroupSettings"].(props)["attributes"].(props)
	assert.Equal(t, props{"type": "boolean", "default": false, "create": true}, group["allowDynamicSource"])
	assert.NotContains(t, group["users"], "default")

	text, err := json.Marshal(described)
	require.NoError(t, err)
	assert.JSONEq(t, string(text), g.call(props{"operation": "GET-JSON-SCHEMA"}, nil).body.(string))
}

func TestMetricsGoWithTheVocabularyAndAreDocumented(t *testing.T) {
	t.Parallel()
	scrape := func(g *rig) string {
		response, err := http.Get("http://" + g.router.Addrs()[0].String() + "/metrics")
		require.NoError(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(text)
	}
	const listener = "[[listener]]\nlisten = '127.0.0.1:0'\nhttp = {}\n"
	assert.NotContains(t, scrape(startRig(t, listener)), "qdr_")

	g := startRig(t, listener+"[router]\nvocabulary = 'dispatch'")
	g.must(201, creating(autoLinkType), props{"address": "a", "direction": "in"})
	text := scrape(g)
	assert.Contains(t, text, "# TYPE qdr_auto_links_total gauge\nqdr_auto_links_total 1\n")
	assert.Contains(t, text, "# TYPE qdr_deliveries_ingress_total counter\n")
	assert.Contains(t, text, "\nqdr_links_total 2\n")

	shown := g.query("router", nil)[0]
	docs, err := os.ReadFile("../../../docs/qdmanage.md")
	require.NoError(t, err)
	for _, m := range slices.Concat(gauges, counters) {
		assert.IsType(t, int64(0), shown[m.attribute], m.attribute)
		assert.Contains(t, string(docs), "`"+m.name+"`")
	}
}
