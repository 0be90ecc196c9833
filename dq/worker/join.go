package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/amqpfix"
	"github.com/signalbox-router/signalbox/internal/linkopt"
)

const controlAddress = "$queue"

// A request is what a worker asks for when it attaches.
type request struct {
	address string
	given   map[string]any // link options, by key
	implied map[string]any // more of them, which it does without if the router refuses them
}

func newRequest(address string, o *Options) (request, error) {
	name, query := linkopt.Split(address)
	if name == "" {
		return request{}, errors.New("the address is empty")
	}
	inQuery, err := linkopt.ParseReceiver(query, nil)
	if err != nil {
		return request{}, err
	}
	r := request{address: address, given: o.linkOptions(), implied: map[string]any{}}
	if o.Queue == "" && inQuery.Queue == "" {
		r.implied["queue"] = "default"
	}
	if !o.Member.ConfirmStart && !inQuery.Member.ConfirmStart {
		r.implied["confirm-start"] = true // so that the rule's accept time binds this member
	}
	return r, nil
}

func (o *Options) linkOptions() map[string]any {
	options := map[string]any{}
	if o.Queue != "" {
		options["queue"] = o.Queue
	}
	if o.Name != "" {
		options["name"] = o.Name
	}
	if o.Member.ConfirmStart {
		options["confirm-start"] = true
	}
	setOption(options, "scheduler-weight", o.Member.SchedulerWeight)
	setOption(options, "heartbeat", o.Member.Heartbeat)
	setOption(options, "activation", o.Member.Activation)
	setOption(options, "weight", o.Member.Weight)
	setOption(options, "accept-time", o.Member.AcceptTime)
	setOption(options, "complete-time", o.Member.CompleteTime)
	setOption(options, "tasks", o.Member.Tasks)
	return options
}

func setOption[T uint16 | uint32 | int | time.Duration](options map[string]any, key string, value *T) {
	if value != nil {
		options[key] = fmt.Sprint(*value)
	}
}

// attach makes a link without credit. A link that named no queue might become a plain
// consumer, and draw messages that no queue then gets, so the implied options come first.
func (r request) attach(ctx context.Context, session *amqp.Session) (*amqp.Receiver, error) {
	const manualCredit = -1
	implied := maps.Clone(r.implied)
	var queueRefusal error // why the link names no queue
	for {
		properties := map[string]any{}
		for _, options := range []map[string]any{implied, r.given} {
			for key, value := range options {
				properties[linkopt.Prefix+key] = value
			}
		}
		link, err := session.NewReceiver(ctx, r.address, &amqp.ReceiverOptions{Credit: manualCredit, Properties: properties})
		if err == nil && link.Properties()[linkopt.Prefix+"queue"] == nil {
			if queueRefusal != nil {
				return nil, queueRefusal
			}
			return nil, &amqp.Error{Condition: amqp.ErrCondNotImplemented, Description: "the server has no distributed queues"}
		}
		key := refusedOption(err)
		if implied[key] == nil {
			return link, err
		}
		if delete(implied, key); key == "queue" {
			queueRefusal = err
		}
	}
}

// refusedOption returns the key of the link option that a refusal is about, if it is about one.
func refusedOption(err error) (key string) {
	if refusal := refusalIn(err); refusal != nil {
		_, rest, _ := strings.Cut(refusal.Description, `link option "`)
		key, _, _ = strings.Cut(rest, `"`)
	}
	return key
}

// refusalIn returns the router's answer if err is the refusal of a link. Go-amqp
// wraps the errors with which a connection, a session or an attached link ends.
func refusalIn(err error) *amqp.Error {
	refusal, _ := err.(*amqp.Error) //nolint:errorlint // see above
	return refusal
}

// finalRefusal returns the router's answer if an error of join would only come again, and otherwise nil.
func finalRefusal(err error) *amqp.Error {
	refusal := refusalIn(err)
	if refusal == nil {
		return amqpfix.Denial(err)
	}
	switch refusal.Condition {
	case amqp.ErrCondResourceLimitExceeded, amqp.ErrCondInternalError, amqp.ErrCondDetachForced, amqp.ErrCondConnectionForced:
		return nil
	default:
		return refusal
	}
}

// join connects, and becomes a member that has no credit yet.
func (w *worker) join(ctx context.Context) (_ *membership, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	m := &membership{worker: w}
	if m.conn, err = w.connect(ctx); err != nil {
		return nil, fmt.Errorf("%w", err) // wrapped, so that it is never taken for a link's refusal
	}
	defer func() {
		if err != nil {
			m.conn.Close()
		}
	}()
	session, err := m.conn.NewSession(ctx, nil)
	if err != nil {
		return nil, err
	}
	m.control, err = session.NewSender(ctx, controlAddress, &amqp.SenderOptions{SettlementMode: amqp.SenderSettleModeUnsettled.Ptr()})
	if err != nil {
		return nil, err
	}
	amqpfix.CloseWith(m.conn, m.control)
	if m.link, err = w.request.attach(ctx, session); err != nil {
		return nil, err
	}
	m.terms = termsIn(m.link.Properties())
	return m, nil
}

// Terms are a member's effective settings, as the router has stated them.
type terms struct {
	queue                    string
	tasks, packageMessages   int64
	acceptTime, completeTime time.Duration // 0: no limit
}

func termsIn(properties map[string]any) terms {
	number := func(key string) int64 {
		n, _ := properties[linkopt.Prefix+key].(int64)
		return n
	}
	queue, _ := properties[linkopt.Prefix+"queue"].(string)
	return terms{
		queue:           queue,
		tasks:           max(number("tasks"), 1),
		packageMessages: max(number("package-messages"), 1),
		acceptTime:      time.Duration(number("accept-time")) * time.Millisecond,
		completeTime:    time.Duration(number("complete-time")) * time.Millisecond,
	}
}

// credit is enough for a full package as each of the member's tasks.
func (t terms) credit() uint32 { return uint32(min(t.tasks*t.packageMessages, math.MaxInt32)) }
