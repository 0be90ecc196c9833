package agent

import (
	"context"
	"io"
	"maps"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/router"
)

type props = map[string]any

// A rig is a router that has an agent, and a client that manages it.
type rig struct {
	t        *testing.T
	router   *router.Router
	requests *amqp.Sender
	replies  *amqp.Receiver
}

// startRig takes the text of a router.toml. Unless that has listeners, the router gets one on a free port.
func startRig(t *testing.T, toml string) *rig {
	t.Helper()
	config, err := router.ParseConfig("test.toml", []byte(toml), func(c *router.Config) {
		if len(c.Listeners) == 0 {
			c.Listeners = []router.ListenerConfig{{Listen: "127.0.0.1:0"}}
		}
	})
	require.NoError(t, err)
	r, err := router.New(config, &router.Options{LogOutput: io.Discard})
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- r.Serve(With(context.Background(), r)) }()
	t.Cleanup(func() {
		assert.NoError(t, r.Close())
		assert.NoError(t, <-served)
	})

	g := &rig{t: t, router: r}
	session := g.connect(&amqp.ConnOptions{ContainerID: "manager"})
	g.requests = g.sender(session, "$management")
	g.replies, err = session.NewReceiver(t.Context(), "", &amqp.ReceiverOptions{DynamicAddress: true})
	require.NoError(t, err)
	return g
}

func (g *rig) connect(options *amqp.ConnOptions) *amqp.Session {
	g.t.Helper()
	conn, err := amqp.Dial(g.t.Context(), "amqp://"+g.router.Addrs()[0].String(), options)
	require.NoError(g.t, err)
	g.t.Cleanup(func() { conn.Close() })
	session, err := conn.NewSession(g.t.Context(), nil)
	require.NoError(g.t, err)
	return session
}

func (g *rig) sender(session *amqp.Session, target string) *amqp.Sender {
	g.t.Helper()
	sender, err := session.NewSender(g.t.Context(), target, nil)
	require.NoError(g.t, err)
	return sender
}

func (g *rig) receiver(session *amqp.Session, source string) *amqp.Receiver {
	g.t.Helper()
	receiver, err := session.NewReceiver(g.t.Context(), source, nil)
	require.NoError(g.t, err)
	return receiver
}

// An answer is a reply, with its body as plain values.
type answer struct {
	code        int
	description string
	body        any
}

func (g *rig) call(properties, body props) answer {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	request := &amqp.Message{Properties: &amqp.MessageProperties{ReplyTo: new(g.replies.Address())}, ApplicationProperties: properties}
	if request.Value = body; body == nil {
		request.Value = props{}
	}
	require.NoError(g.t, g.requests.Send(ctx, request, nil))
	reply, err := g.replies.Receive(ctx, nil)
	require.NoError(g.t, err)
	require.NoError(g.t, g.replies.AcceptMessage(ctx, reply))
	status := reply.ApplicationProperties
	return answer{int(status["statusCode"].(int32)), status["statusDescription"].(string), schema.Plain(reply.Value)}
}

// must returns the body of a reply, which has to have the given status.
func (g *rig) must(code int, properties, body props) props {
	g.t.Helper()
	a := g.call(properties, body)
	require.Equal(g.t, code, a.code, a.description)
	return a.body.(props)
}

// query returns the entities of a type, or of all for "". More may hold further application properties.
func (g *rig) query(typeName string, more props) []props {
	g.t.Helper()
	properties := props{"operation": "QUERY", "type": "org.amqp.management", "name": "self", "entityType": typeName}
	maps.Copy(properties, more)
	body := g.must(200, properties, nil)
	var entities []props
	for _, cells := range body["results"].([]any) {
		e := props{}
		for i, name := range body["attributeNames"].([]any) {
			e[name.(string)] = cells.([]any)[i]
		}
		entities = append(entities, e)
	}
	return entities
}

// where returns the entities of a type whose attribute has a value.
func (g *rig) where(typeName, attribute string, value any) (found []props) {
	g.t.Helper()
	for _, e := range g.query(typeName, nil) {
		if e[attribute] == value {
			found = append(found, e)
		}
	}
	return found
}

// await waits until exactly one entity of a type has all of some attributes, and returns it.
func (g *rig) await(typeName string, attributes props) props {
	g.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		all := g.query(typeName, nil)
		var found []props
		for _, e := range all {
			if hasAll(e, attributes) {
				found = append(found, e)
			}
		}
		if len(found) == 1 {
			return found[0]
		}
		require.True(g.t, time.Now().Before(deadline), "no single %s has %v among %v", typeName, attributes, all)
	}
}

func hasAll(e, attributes props) bool {
	for name, value := range attributes {
		if !assert.ObjectsAreEqual(schema.Plain(value), e[name]) {
			return false
		}
	}
	return true
}

func assertHas(t *testing.T, e, attributes props) {
	t.Helper()
	for name, value := range attributes {
		assert.Equal(t, schema.Plain(value), e[name], name)
	}
}
