//go:build unix

package interop

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/rabbit"
)

// Every router has these, or a client that came before the mesh was up would get an ordinary link.
const brokerRules = `
[[address]]
prefix = "jobs"
fanout = "single"
receive_phase = 1

[[link_route]]
prefix = "orders"
direction = "in"
connection = "broker"
add_prefix = "/queues/"

[[link_route]]
prefix = "orders"
direction = "out"
connection = "broker"
add_prefix = "/queues/"
`

const brokerConfig = `
[[connector]]
name = "broker"
role = "container"
to = %q
user = %q
password = %q

[[auto_link]]
address = "jobs"
direction = "out"
connection = "broker"
external_address = "/queues/jobs"

[[auto_link]]
address = "jobs"
direction = "in"
connection = "broker"
external_address = "/queues/jobs"
`

// The clients are on one router and the broker is behind another. "orders" is
// reached by link routes, and "jobs" has the broker as its waypoint.
func TestBrokerRestartLosesNothingThatWasAccepted(t *testing.T) {
	t.Parallel()
	const step = 500
	broker := startRabbit(t, rabbit.Queue{Name: "orders"}, rabbit.Queue{Name: "jobs"})
	back := startInterior(t, "back", forbearing+brokerRules+fmt.Sprintf(brokerConfig, broker.HostPort, rabbit.User, rabbit.Password))
	front := startInterior(t, "front", forbearing+brokerRules, back.meshAddress)

	loads := []*brokerLoad{startBrokerLoad(t, front.url(), "orders"), startBrokerLoad(t, front.url(), "jobs")}
	for _, l := range loads {
		l.await("traffic flows, and the broker has a backlog", func() bool { return len(l.received) >= step && len(l.accepted) >= len(l.received)+step })
	}

	broker.Kill()
	require.NoError(t, broker.Start(t.Context()))
	for _, l := range loads {
		before := l.count()
		l.await("traffic flows again", func() bool { return len(l.accepted) >= before+step })
		l.finish()
	}
}

// A brokerLoad is senders and a consumer that lags behind them. Each connects again whenever its link fails.
type brokerLoad struct {
	t            *testing.T
	url, address string
	stopSending  context.CancelFunc
	senders      sync.WaitGroup
	lastID       atomic.Int64

	mu                 sync.Mutex
	accepted, received map[string]bool
	finishing          bool
	lastError          error
}

func startBrokerLoad(t *testing.T, url, address string) *brokerLoad {
	const inFlight = 8
	l := &brokerLoad{t: t, url: url, address: address, accepted: map[string]bool{}, received: map[string]bool{}}
	var sending context.Context
	sending, l.stopSending = context.WithCancel(t.Context())
	for range inFlight {
		l.senders.Go(func() { l.repeat(sending, l.send) })
	}
	var consumer sync.WaitGroup
	consumer.Go(func() { l.repeat(t.Context(), l.receive) })
	t.Cleanup(func() { l.senders.Wait(); consumer.Wait() })
	return l
}

const brokerRetry = 50 * time.Millisecond

// repeat gives work one session after another. Closing the connection is what ends its calls.
func (l *brokerLoad) repeat(ctx context.Context, work func(context.Context, *amqp.Session) error) {
	for ; ctx.Err() == nil; time.Sleep(brokerRetry) {
		conn, err := amqp.Dial(ctx, l.url, nil)
		if err != nil {
			continue
		}
		unwatch := context.AfterFunc(ctx, func() { conn.Close() })
		session, err := conn.NewSession(ctx, nil)
		if err == nil {
			err = work(context.WithoutCancel(ctx), session)
		}
		l.locked(func() bool { l.lastError = err; return true })
		unwatch()
		conn.Close()
	}
}

func (l *brokerLoad) send(ctx context.Context, session *amqp.Session) error {
	sender, err := session.NewSender(ctx, l.address, nil)
	for err == nil {
		id := strconv.FormatInt(l.lastID.Add(1), 10)
		var receipt amqp.SendReceipt
		if receipt, err = sender.SendWithReceipt(ctx, &amqp.Message{Header: &amqp.MessageHeader{Durable: true}, Data: [][]byte{[]byte(id)}}, nil); err != nil {
			break
		}
		var state amqp.DeliveryState
		state, err = receipt.Wait(ctx)
		if _, ok := state.(*amqp.StateAccepted); ok {
			l.locked(func() bool { l.accepted[id] = true; return true })
		}
		if l.locked(func() bool { return len(l.accepted) > len(l.received)+brokerBacklog }) {
			time.Sleep(brokerRetry)
		}
	}
	return err
}

// brokerBacklog is how far the consumer stays behind, so that a restart finds messages that only the broker has.
const brokerBacklog = 2000

func (l *brokerLoad) receive(ctx context.Context, session *amqp.Session) error {
	receiver, err := session.NewReceiver(ctx, l.address, &amqp.ReceiverOptions{Credit: 50})
	for err == nil {
		for l.t.Context().Err() == nil && l.locked(func() bool { return !l.finishing && len(l.accepted) < len(l.received)+brokerBacklog/2 }) {
			time.Sleep(time.Millisecond)
		}
		var m *amqp.Message
		if m, err = receiver.Receive(ctx, nil); err == nil {
			l.locked(func() bool { l.received[string(m.GetData())] = true; return true })
			err = receiver.AcceptMessage(ctx, m)
		}
	}
	return err
}

func (l *brokerLoad) locked(f func() bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return f()
}

func (l *brokerLoad) count() (accepted int) {
	l.locked(func() bool { accepted = len(l.accepted); return true })
	return accepted
}

func (l *brokerLoad) await(what string, condition func() bool) {
	l.t.Helper()
	require.EventuallyWithT(l.t, func(t *assert.CollectT) {
		l.locked(func() bool {
			return assert.True(t, condition(), "%d accepted and %d received; the last error is %v", len(l.accepted), len(l.received), l.lastError)
		})
	}, rabbit.StartTimeout, 10*time.Millisecond, "%s: %s", l.address, what)
}

func (l *brokerLoad) finish() {
	l.t.Helper()
	l.stopSending()
	l.senders.Wait()
	l.locked(func() bool { l.finishing = true; return true })
	l.await("every accepted message arrives", func() bool {
		for id := range l.accepted {
			if !l.received[id] {
				return false
			}
		}
		return true
	})
	l.t.Logf("%s: all %d accepted messages arrived", l.address, l.count())
}
