package management

import (
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

type props = map[string]any

// unheard is a transport whose output stays where it is.
type unheard struct{}

func (unheard) Wake() {}

// routerWith returns a router that has been up for 90 s, with one client that receives from each source.
func routerWith(tb testing.TB, container string, sources ...string) Do {
	tb.Helper()
	settings := core.Settings{ID: "A", Version: "1.2.3", MemoryLimit: 1 << 30, MaxMessageSize: 1 << 20, MaxConnections: 1, MaxLinks: 1 << 20}
	all, err := addr.ParsePattern("#")
	require.NoError(tb, err)
	settings.Rules.Add(all, &core.Rule{Pattern: all})
	start := time.Unix(1e9, 0)
	c := core.New(settings, rand.Reader, start)

	frames := wire.AppendFrame([]byte(wire.HeaderAMQP), wire.FrameAMQP, 0, &wire.Open{ContainerID: container, MaxFrameSize: 1 << 16})
	frames = wire.AppendFrame(frames, wire.FrameAMQP, 0, &wire.Begin{IncomingWindow: 100, HandleMax: math.MaxUint32})
	for i, source := range sources {
		frames = wire.AppendFrame(frames, wire.FrameAMQP, 0, &wire.Attach{
			Name: fmt.Sprint("link-", i), Handle: uint32(i), Role: wire.Receiver,
			Source: (&wire.Terminus{Kind: wire.CodeSource, Address: source}).Encode(),
		})
	}
	conn := c.Accept(unheard{}, &core.Listener{
		Options: endpoint.Options{MaxFrameSize: 1 << 16}, LinkCapacity: 10, Mechanisms: []core.Mechanism{core.Anonymous},
	}, core.Arrival{Remote: "127.0.0.1:9"}, start)
	for len(frames) > 0 {
		n := conn.Feed(frames, start)
		_, wrote := conn.TakeOutput()
		require.True(tb, n > 0 || wrote, "the router has stopped reading")
		if frames = frames[n:]; wrote {
			conn.Written(true, start)
		}
	}
	c.Advance(start.Add(90 * time.Second))
	require.Equal(tb, len(sources), c.Router().Links)
	return func(f func(*core.Core, time.Time)) { f(c, start) }
}

func encodeRequest(tb testing.TB, correlationID any, properties props, body any) []byte {
	tb.Helper()
	b, err := (&amqp.Message{
		Properties:            &amqp.MessageProperties{ReplyTo: new("back"), CorrelationID: correlationID},
		ApplicationProperties: properties,
		Value:                 body,
	}).MarshalBinary()
	require.NoError(tb, err)
	return b
}

// answer handles a request, and reads the reply with a decoder that is not ours.
func answer(t *testing.T, do Do, request []byte) *amqp.Message {
	t.Helper()
	reply, fault := Handle(core.Request{Message: request}, Node{Do: do})
	require.Nil(t, fault)
	assert.Equal(t, "back", reply.To)
	var m amqp.Message
	require.NoError(t, m.UnmarshalBinary(reply.Message))
	return &m
}

func ask(t *testing.T, do Do, properties props, body any) props {
	t.Helper()
	m := answer(t, do, encodeRequest(t, "id", properties, body))
	require.Equal(t, props{"statusCode": int32(200), "statusDescription": "OK"}, m.ApplicationProperties)
	return m.Value.(props)
}

func attributes(names ...any) props { return props{"attributeNames": names} }

func TestCorrelationIDIsEchoedInItsOwnType(t *testing.T) {
	do := routerWith(t, "app")
	for _, id := range []any{"text", uint64(7), uint64(1 << 40), amqp.UUID{1, 2}, []byte{0xff}, nil} {
		for _, operation := range []string{"GET-TYPES", "nonsense"} {
			reply := answer(t, do, encodeRequest(t, id, props{"operation": operation}, nil))
			assert.Equal(t, &amqp.MessageProperties{To: new("back"), CorrelationID: id}, reply.Properties)
		}
	}
}

func TestQuery(t *testing.T) {
	do := routerWith(t, "app", "a?name=first&group=g", "b", "c?tap=true")
	query := func(extra props, body any) any {
		extra["operation"] = "query"
		return ask(t, do, extra, body)["results"]
	}
	assert.Equal(t, []any{
		[]any{"a", "first", "g", "consumer", int64(90_000), nil, false},
		[]any{"b", "app", nil, "consumer", int64(90_000), nil, false},
		[]any{"c", "app", nil, "tap", int64(90_000), nil, nil},
	}, query(props{"type": nodeType, "name": "self", "entityType": LinkType}, attributes("address", "name", "group", "role", "no_credit_ms", "capacity", "blocked")))

	for _, one := range []any{int8(1), uint32(1), int64(1), "1"} {
		assert.Equal(t, []any{[]any{"b"}}, query(props{"type": AddressType, "offset": one, "count": one}, props{"attributeNames": []string{"address"}}))
	}
	for _, entityType := range entityTypes {
		var lastID any = math.MaxInt64
		if entityType.hasTextIDs() {
			lastID = "A"
		}
		assert.Empty(t, query(props{"type": entityType.typeName(), "after": lastID}, nil), entityType.typeName())
		assert.Empty(t, query(props{"type": entityType.typeName(), "offset": math.MaxInt64}, nil), entityType.typeName())
	}
	assert.Equal(t, []any{[]any{"A", true, "standalone", nil, true, int64(0), nil, false, false, nil, false}}, query(props{"type": RouteType}, nil))
	assert.Empty(t, query(props{"type": RouterType, "count": 0}, nil))
	noMessages := slices.Repeat([]any{int64(0)}, 9)
	assert.Equal(t, []any{append([]any{"A", "1.2.3", int64(90_000), int64(1), int64(3), int64(3), int64(0), int64(1 << 30), false}, noMessages...)},
		query(props{"type": RouterType}, attributes()), "no names means all")
}

func TestQuerySelectsAddressesByAPartAndLinksByTheirAddress(t *testing.T) {
	var names []string
	for i := range 2*rowsPerCopy + 1 {
		names = append(names, fmt.Sprint("n", i, "."+strings.Repeat("odd", i%2)+"x"))
	}
	do := routerWith(t, "app", names...)
	query := func(request props) any {
		request["operation"] = "QUERY"
		return ask(t, do, request, attributes("address"))["results"]
	}
	assert.Len(t, query(props{"type": AddressType, "contains": "odd"}), rowsPerCopy)
	assert.Equal(t, []any{[]any{"n401.oddx"}, []any{"n403.oddx"}}, query(props{"type": AddressType, "contains": "odd", "offset": 200, "count": 2}))
	assert.Empty(t, query(props{"type": AddressType, "contains": "even"}))
	assert.Equal(t, []any{[]any{"n512.x"}}, query(props{"type": LinkType, "address": "/n512.x"}))
}

func TestRead(t *testing.T) {
	do := routerWith(t, "app", "a", "b")
	read := func(entityType, by string, key any) props {
		return ask(t, do, props{"operation": "Read", "type": entityType, by: key}, nil)
	}
	b := read(AddressType, "name", "/b")
	assert.Subset(t, b, props{"address": "b", "rule": "#", "fanout": "multiple", "consumers": int64(1), "senders": int64(0)})
	assert.Equal(t, b, read(AddressType, "identity", b["id"]))
	assert.Equal(t, b, read(AddressType, "identity", fmt.Sprint(b["id"])))
	assert.Equal(t, read(RouterType, "name", "self"), read(RouterType, "identity", "A"))
	assert.Equal(t, props{
		"id": int64(1), "container": "app", "peer": "127.0.0.1:9", "links": int64(2), "uptime_ms": int64(90_000),
		"listener": nil, "user": "anonymous", "auth": "anonymous", "tls": false, "websocket": false,
	}, read(ConnectionType, "identity", 1))
}

func TestRepliesHoldOnlyValidText(t *testing.T) {
	assert.Equal(t, wire.AppendString(nil, "a\uFFFDb"), appendCell(nil, text("a\xffb")))
}

func TestExplainOperation(t *testing.T) {
	reply := ask(t, routerWith(t, "app", "a?name=eu-1"), props{"operation": "explain", "name": "/a?group=x"}, nil)
	assert.Subset(t, reply, props{"address": "a", "held_up": true})
	assert.Contains(t, reply["lines"], `held up: consumer "eu-1" has had no credit for 1m30s`)

	assert.Contains(t, ask(t, routerWith(t, "app"), props{"operation": "explain", "name": "_topo/0/B/$management"}, nil)["lines"],
		`rule: "_topo/0/B/$management" is built in, so no rule applies`)

	report, err := ParseReport(reply["report"].(string))
	require.NoError(t, err)
	lines, _ := report.Tell(nil, nil)
	assert.ElementsMatch(t, reply["lines"], lines, "the report holds all that the lines say")
}

func TestSelfDescription(t *testing.T) {
	do := routerWith(t, "app")
	var none []any
	assert.Equal(t, props{
		RouterType: none, RouteType: none, NeighbourType: none, AddressType: none, ConnectionType: none, LinkType: none,
		QueueType: none, MemberType: none, TaskType: none, LaneType: none, KeyType: none,
	}, ask(t, do, props{"operation": "GET-TYPES", "type": nodeType, "name": "self"}, nil))
	assert.Equal(t, props{QueueType: []any{"QUERY", "READ", "LANES", "CLEAR-STOPS", "HOLD", "RESUME", "RETRY", "SKIP"}},
		ask(t, do, props{"operation": "GET-OPERATIONS", "entityType": QueueType}, nil))
	assert.Equal(t, props{AddressType: []any{"QUERY", "READ", "EXPLAIN"}},
		ask(t, do, props{"operation": "get-operations", "entityType": AddressType}, nil))
	assert.Equal(t, props{ConnectionType: []any{"id", "container", "peer", "links", "uptime_ms", "listener", "user", "auth", "tls", "websocket"}},
		ask(t, do, props{"operation": "GET-ATTRIBUTES", "entityType": ConnectionType}, nil))
}

func TestEveryAttributeIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/management.md")
	require.NoError(t, err)
	_, counters, _ := strings.Cut(string(manual), "### Counters")
	for _, entityType := range entityTypes {
		_, section, _ := strings.Cut(string(manual), "### `"+entityType.typeName()+"`")
		section, _, _ = strings.Cut(section, "###")
		names := entityType.attributeNames()
		assert.Equal(t, "id", names[idColumn])
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(names))), len(names), "names are unique")
		for _, name := range names {
			assert.Contains(t, section+counters, "`"+name+"`", entityType.typeName())
		}
	}
}

var refusals = []struct {
	properties props
	body       any
	code       int32
	cause      string
}{
	{nil, nil, 400, `no application property "operation"`},
	{props{"operation": true}, nil, 400, `"operation" must be a string`},
	{props{"operation": "QUERI"}, nil, 501, `unknown operation "QUERI"; did you mean "QUERY"?`},
	{props{"operation": "QUERY", "type": nodeType}, nil, 400, "names no entity type"},
	{props{"operation": "QUERY", "type": "signalbox.links"}, nil, 400, `did you mean "signalbox.link"?`},
	{props{"operation": "GET-TYPES", "entityType": "x"}, nil, 400, `unknown entity type "x"`},
	{props{"operation": "QUERY", "type": LinkType}, attributes("credits"), 400, `no attribute "credits"; did you mean "credit"?`},
	{props{"operation": "QUERY", "type": LinkType}, attributes("id", "id"), 400, `"id" is asked for twice`},
	{props{"operation": "QUERY", "type": LinkType}, attributes(1), 400, "a list of strings"},
	{props{"operation": "QUERY", "type": LinkType}, "id", 400, "the body must be a map"},
	{props{"operation": "QUERY", "type": LinkType, "count": -1}, nil, 400, `"count" must be an integer from 0`},
	{props{"operation": "QUERY", "type": LinkType, "offset": 1.5}, nil, 400, `"offset" must be an integer`},
	{props{"operation": "READ", "type": LinkType}, nil, 400, `"name" or "identity"`},
	{props{"operation": "READ", "type": LinkType, "name": "x"}, nil, 400, "no unique name"},
	{props{"operation": "READ", "type": LinkType, "identity": 1}, nil, 404, `no signalbox.link has the identity "1"`},
	{props{"operation": "READ", "type": RouterType, "identity": "B"}, nil, 404, `the identity "B"`},
	{props{"operation": "READ", "type": AddressType, "name": "b"}, nil, 404, `no signalbox.address has the name "b"`},
	{props{"operation": "EXPLAIN"}, nil, 400, "needs an address"},
	{props{"operation": "EXPLAIN", "name": "a.*"}, nil, 400, "wildcard"},
}

func TestRefusalsNameTheCause(t *testing.T) {
	do := routerWith(t, "app", "a")
	for _, tt := range refusals {
		reply := answer(t, do, encodeRequest(t, "id", tt.properties, tt.body))
		assert.Equal(t, tt.code, reply.ApplicationProperties["statusCode"], tt.cause)
		assert.Contains(t, reply.ApplicationProperties["statusDescription"], tt.cause)
	}
}

func TestOversizeReplyIsRefusedRatherThanCut(t *testing.T) {
	long := strings.Repeat("x", 1000)
	do := routerWith(t, long, slices.Repeat([]string{long}, 6000)...)
	reply := answer(t, do, encodeRequest(t, "id", props{"operation": "QUERY", "type": LinkType}, nil))
	assert.Contains(t, reply.ApplicationProperties["statusDescription"], "would exceed 16 MiB")
}

func TestRequestsWithoutAReply(t *testing.T) {
	noReplyTo, err := (&amqp.Message{ApplicationProperties: props{"operation": "GET-TYPES"}}).MarshalBinary()
	require.NoError(t, err)
	reply, fault := Handle(core.Request{Message: noReplyTo}, Node{})
	assert.Nil(t, fault)
	assert.Zero(t, reply)

	_, fault = Handle(core.Request{Message: noReplyTo[:len(noReplyTo)-1]}, Node{})
	require.NotNil(t, fault)
	assert.Equal(t, wire.DecodeError, fault.Condition)
}

func FuzzHandle(f *testing.F) {
	for _, tt := range refusals {
		f.Add(encodeRequest(f, "id", tt.properties, tt.body))
	}
	for _, op := range operations {
		f.Add(encodeRequest(f, amqp.UUID{}, props{"operation": op.name, "type": AddressType, "name": "a", "count": 2, "offset": 1}, attributes("id")))
	}
	do := routerWith(f, "app", "a", "a?group=g", "b?tap=true")
	f.Fuzz(func(t *testing.T, message []byte) {
		reply, fault := Handle(core.Request{Message: message, From: core.Requester{Loopback: true}}, Node{Do: do, Reload: func() error { return nil }, Drain: func() {}})
		if fault != nil || reply.To == "" {
			require.Zero(t, reply)
			return
		}
		// A reply has the sections of a request, so the same parser validates it.
		request, _ := parseRequest(message)
		parsed, err := parseRequest(reply.Message)
		require.NoError(t, err)
		code, _ := parsed.property("statusCode").Int()
		require.Contains(t, []int64{200, 400, 404, 501}, code)
		require.Equal(t, wire.AppendValue(nil, request.correlationID), wire.AppendValue(nil, parsed.correlationID))
	})
}
