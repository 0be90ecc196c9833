package client

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/go-amqp"
)

// LocalManagement is the management address of the router at the other end of a connection.
const LocalManagement = "$management"

// pageSize is how many entities a query asks for at a time.
const pageSize = 500

// A Manager asks one management address, one request at a time.
type Manager struct {
	conn     *Conn
	action   string
	requests *amqp.Sender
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
	c.replyAddresses = append(c.replyAddresses, replies.Address())
	return &Manager{conn: c, action: "ask " + quote(address), requests: requests, replies: replies}, nil
}

// call makes a request, and returns the body of its reply.
func (m *Manager) call(ctx context.Context, properties map[string]any) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(ctx, m.conn.patience)
	defer cancel()
	reply, err := m.exchange(ctx, properties)
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err() // go-amqp has its own words for a wait for credit that was cut short
		}
		return nil, m.conn.explain(err, m.action)
	}
	if code := reply.ApplicationProperties["statusCode"]; code != int32(http.StatusOK) {
		return nil, fmt.Errorf("%s (status %v)", Escape(fmt.Sprint(reply.ApplicationProperties["statusDescription"])), code)
	}
	body, ok := reply.Value.(map[string]any)
	if !ok {
		return nil, m.foreignReply()
	}
	return body, nil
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
			return reply, err
		}
	}
	return nil, err
}

func (m *Manager) foreignReply() error {
	return fmt.Errorf("cannot %s: the reply is not that of a Signalbox router; check --url", m.action)
}

// An Explanation says in plain words what an address does with messages.
type Explanation struct {
	Address string   `json:"address"`
	HeldUp  bool     `json:"held_up"`
	Lines   []string `json:"lines"`
}

// Explain asks about an address.
func (m *Manager) Explain(ctx context.Context, address string) (Explanation, error) {
	body, err := m.call(ctx, map[string]any{"operation": "EXPLAIN", "name": address})
	if err != nil {
		return Explanation{}, err
	}
	var e Explanation
	var ok bool
	if e.Lines, ok = listOf[string](body["lines"]); !ok {
		return e, m.foreignReply()
	}
	e.Address, _ = body["address"].(string)
	e.HeldUp, _ = body["held_up"].(bool)
	return e, nil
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
	return func(yield func(Entity, error) bool) {
		request := map[string]any{"operation": "QUERY", "entityType": entityType, "count": int32(pageSize)}
		for {
			page, err := m.page(ctx, request)
			if err != nil {
				yield(Entity{}, err)
				return
			}
			for _, e := range page {
				if m.conn.isOwn(e) {
					continue
				}
				if m.conn.discountOwn(e); !yield(e, nil) {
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

func (m *Manager) page(ctx context.Context, request map[string]any) ([]Entity, error) {
	body, err := m.call(ctx, request)
	if err != nil {
		return nil, err
	}
	attributes, hasAttributes := listOf[string](body["attributeNames"])
	rows, hasRows := listOf[[]any](body["results"])
	if !hasAttributes || !hasRows {
		return nil, m.foreignReply()
	}
	page := make([]Entity, len(rows))
	for i, values := range rows {
		if len(values) != len(attributes) {
			return nil, m.foreignReply()
		}
		page[i] = Entity{attributes, values}
	}
	return page, nil
}

// isOwn reports whether e is this connection, one of its links, or one of its reply addresses.
func (c *Conn) isOwn(e Entity) bool {
	address, _ := e.Get("address").(string)
	return e.Get("container") == c.container || slices.Contains(c.replyAddresses, address)
}

// discountOwn takes what isOwn hides out of the totals of the router that c is connected to.
func (c *Conn) discountOwn(e Entity) {
	// A dynamic address names its router, and only a router's id is a string.
	if id, ok := e.Get("id").(string); !ok || !strings.HasPrefix(c.replyAddresses[0], "$dynamic/"+id+"/") {
		return
	}
	managers := int64(len(c.replyAddresses))
	own := map[string]int64{"connections": 1, "links": 2 * managers, "addresses": managers}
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
