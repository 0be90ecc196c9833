package client

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// LocalManagement is the management address of the router at the other end of a connection.
const LocalManagement = "$management"

// The starts of the addresses that go on with a router's id.
const (
	routerPrefix  = "_topo/0/"
	edgePrefix    = "_edge/"
	dynamicPrefix = "$dynamic/"
)

// pageSize is how many entities a query asks for at a time.
const pageSize = 500

// A Manager asks one management address, one request at a time.
type Manager struct {
	conn     *Conn
	router   string // its id, once a [Mesh] has found that out
	action   string
	patience time.Duration // for each request
	relayed  bool          // it is not the router at the other end of conn that answers
	requests *senderLink
	replies  *amqp.Receiver
	lastID   uint64
}

// Manage attaches the links for asking a management address.
func (c *Conn) Manage(ctx context.Context, address string) (*Manager, error) {
	replies, err := c.newReceiver(ctx, "", &amqp.ReceiverOptions{DynamicAddress: true})
	if err != nil {
		return nil, err
	}
	requests, err := c.newSender(ctx, address, nil)
	if err != nil {
		return nil, err
	}
	return &Manager{conn: c, action: "ask " + quote(address), patience: c.patience, requests: requests, replies: replies}, nil
}

// Close detaches the links, so that the next listing does not show them.
// A failure is the connection's, which its next use will report.
func (m *Manager) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, m.conn.patience)
	defer cancel()
	_ = m.requests.Close(ctx)
	_ = m.replies.Close(ctx)
}

// call makes a request, and returns the body of its reply.
func (m *Manager) call(ctx context.Context, properties map[string]any) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(ctx, m.patience)
	defer cancel()
	reply, err := m.exchange(ctx, properties)
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err() // go-amqp has its own words for a wait for credit that was cut short
		}
		if m.relayed && isTimeout(err) {
			return nil, unansweredError{fmt.Errorf("cannot %s: it did not answer within %v", m.action, m.patience)}
		}
		if isTimeout(err) {
			return nil, unansweredError{m.conn.explain(err, m.action)}
		}
		return nil, m.explain(err)
	}
	if code := reply.ApplicationProperties["statusCode"]; code != int32(http.StatusOK) {
		var err error = &statusError{code, fmt.Sprint(reply.ApplicationProperties["statusDescription"])}
		if m.relayed {
			err = fmt.Errorf("cannot %s: %w", m.action, err)
		}
		return nil, err
	}
	body, ok := reply.Value.(map[string]any)
	if !ok {
		return nil, m.foreignReply()
	}
	return body, nil
}

// A statusError is a reply that says that the request failed.
type statusError struct {
	code        any    // an int32, from a Signalbox router
	description string // as it came, so not fit for a terminal
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s (status %v)", Escape(e.description), e.code)
}

// An unansweredError says that a request may or may not have arrived.
type unansweredError struct{ error }

// A forbiddenError says that a router has rejected a request for want of a right.
type forbiddenError struct{ error }

// explain words the failure of an exchange.
func (m *Manager) explain(err error) error {
	explained := m.conn.explain(err, m.action)
	if remote := remoteError(err); remote != nil && remote.Condition == amqp.ErrCond(wire.UnauthorizedAccess) {
		return forbiddenError{explained}
	}
	return explained
}

func (m *Manager) exchange(ctx context.Context, properties map[string]any) (*amqp.Message, error) {
	m.lastID++
	err := m.requests.Send(ctx, &amqp.Message{
		Properties:            &amqp.MessageProperties{ReplyTo: new(m.replies.Address()), CorrelationID: m.lastID},
		ApplicationProperties: properties,
		Value:                 amqp.Null{},
	}, nil)
	for err == nil {
		var reply *amqp.Message
		if reply, err = m.replies.Receive(ctx, nil); err != nil {
			break
		}
		// Any other reply is a late one, to a request that was given up.
		if err = m.replies.AcceptMessage(ctx, reply); reply.Properties != nil && reply.Properties.CorrelationID == m.lastID {
			return reply, nil // it stands, even if the connection has ended since
		}
	}
	if reply := m.impliedReply(properties); reply != nil {
		return reply, nil
	}
	return nil, err
}

func (m *Manager) foreignReply() error {
	return fmt.Errorf("cannot %s: the reply is not that of a Signalbox router; check --url", m.action)
}

// report asks what the router knows of an address.
func (m *Manager) report(ctx context.Context, address string) (*management.Report, error) {
	body, err := m.call(ctx, map[string]any{"operation": "EXPLAIN", "name": address})
	if err != nil {
		return nil, err
	}
	text, _ := body["report"].(string)
	report, err := management.ParseReport(text)
	if err != nil {
		return nil, m.foreignReply()
	}
	return report, nil
}

// An Entity is a row of a listing. Its values are strings, int64s, bools and nils.
type Entity struct {
	Attributes []string
	Values     []any
}

// Get returns the value of an attribute, or nil.
func (e Entity) Get(attribute string) any {
	if i := slices.Index(e.Attributes, attribute); i >= 0 {
		return e.Values[i]
	}
	return nil
}

// Query yields every entity of a type, or ends with an error. It pages by id,
// so an entity that exists throughout is yielded exactly once.
//
// The connection's own traces are left out: the asking is not what was asked about.
func (m *Manager) Query(ctx context.Context, entityType string) iter.Seq2[Entity, error] {
	return m.query(ctx, entityType, QueueName{}, map[QueueName]gap{})
}

// query is Query for the entities of some queues. It notes each queue that the router does not list in full.
func (m *Manager) query(ctx context.Context, entityType string, only QueueName, gaps map[QueueName]gap) iter.Seq2[Entity, error] {
	return func(yield func(Entity, error) bool) {
		request := only.addTo(map[string]any{"operation": "QUERY", "entityType": entityType, "count": int32(pageSize)})
		for {
			page, err := m.page(ctx, request, gaps)
			if err != nil {
				yield(Entity{}, err)
				return
			}
			for _, e := range page {
				if m.isOwn(e) || isIdleRoute(e) {
					continue
				}
				if m.discountOwn(e); !yield(e, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
			request["after"] = page[len(page)-1].Get("id")
		}
	}
}

func (m *Manager) page(ctx context.Context, request map[string]any, gaps map[QueueName]gap) ([]Entity, error) {
	body, err := m.call(ctx, request)
	if err != nil {
		return nil, err
	}
	attributes, hasAttributes := listOf[string](body["attributeNames"])
	rows, hasRows := listOf[[]any](body["results"])
	if !hasAttributes || !hasRows {
		return nil, m.foreignReply()
	}
	readGaps(body["partial"], gaps)
	page := make([]Entity, len(rows))
	for i, values := range rows {
		if len(values) != len(attributes) {
			return nil, m.foreignReply()
		}
		page[i] = Entity{attributes, values}
	}
	return page, nil
}

// isOwn reports whether e is the manager's connection, one of that one's links, or its reply address.
func (m *Manager) isOwn(e Entity) bool {
	return e.Get("container") == m.conn.container || e.Get("address") == m.listedReplyAddress()
}

// listedReplyAddress returns the reply address as routers list it, which not every vocabulary tells the client.
func (m *Manager) listedReplyAddress() string {
	address := addr.Normalize(m.replies.Address())
	if rest, ok := strings.CutPrefix(address, edgePrefix); ok {
		return routerPrefix + rest
	}
	return address
}

// isIdleRoute reports whether e is an address that no client of its router uses, and that
// only leads to a router's management or to a reply address. Asking through the
// mesh leaves those behind for some seconds, so each listing would show the one before.
func isIdleRoute(e Entity) bool {
	address, _ := e.Get("address").(string)
	return (strings.HasPrefix(address, dynamicPrefix) || strings.HasPrefix(address, routerPrefix)) &&
		e.Get("senders") == int64(0) && e.Get("consumers") == e.Get("remote_consumers") && e.Get("waiting") == int64(0)
}

// discountOwn takes what isOwn hides out of the totals of the router that the manager is connected to.
func (m *Manager) discountOwn(e Entity) {
	// A dynamic address names its router, and only a router's id is a string.
	id, ok := e.Get("id").(string)
	if !ok {
		return
	}
	if replies := m.listedReplyAddress(); !strings.HasPrefix(replies, dynamicPrefix+id+"/") && !strings.HasPrefix(replies, routerPrefix+id+"/") {
		return
	}
	own := map[string]int64{"connections": 1, "links": 2, "addresses": 1}
	for i, attribute := range e.Attributes {
		if total, ok := e.Values[i].(int64); ok {
			e.Values[i] = total - own[attribute]
		}
	}
}

// listOf reads an AMQP list whose items all have one type.
func listOf[T any](v any) ([]T, bool) {
	list, ok := v.([]any)
	items := make([]T, len(list))
	for i := 0; ok && i < len(list); i++ {
		items[i], ok = list[i].(T)
	}
	return items, ok
}
