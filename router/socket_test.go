package router

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A fullSocket is a consumer that has credit for more than its socket holds, and is not reading.
type fullSocket struct {
	messages *sequence
	receipts []amqp.SendReceipt
	conn     net.Conn
	receiver *amqp.Receiver
	resume   func()
}

func fillSocket(t *testing.T, r *Router) fullSocket {
	t.Helper()
	// 12 MiB, several times what the kernel buffers. Small bodies are copied, and large ones shared.
	messages := &sequence{count: 48, size: func(i int) int { return []int{1 << 20, 10, 3000, 20_000}[i%4] }}
	socket := dialSocket(t, r)
	require.NoError(t, socket.(*net.TCPConn).SetReadBuffer(256<<10))
	conn := &deafConn{Conn: socket}
	consumer := newClient(t, conn)
	receiver := consumer.receiver("scans", int32(messages.count))
	resume := conn.deafen(t)

	producer := newClient(t, dialSocket(t, r))
	receipts, err := messages.write(producer.ctx, producer.sender("scans"))
	require.NoError(t, err)
	producer.sync()
	return fullSocket{messages, receipts, socket, receiver, resume}
}

func TestConsumerThatReadsLateLosesNothing(t *testing.T) {
	r := serve(t, newRouter(t, onFreePort()))
	late := fillSocket(t, r)
	wantDelivery(t, newClient(t, dialSocket(t, r)), newClient(t, dialSocket(t, r))) // it holds up nobody else

	late.resume()
	require.NoError(t, late.messages.receive(patiently(t), late.receiver))
	assert.NoError(t, allAccepted(patiently(t), late.receipts))
}

func TestConsumerThatDiesWithAFullSocketLeavesOutcomes(t *testing.T) {
	config := onFreePort()
	config.Addresses = []AddressRule{{Pattern: "#", Linger: new(time.Duration(0))}}
	dead := fillSocket(t, serve(t, newRouter(t, config)))
	dead.conn.Close()

	var conditions strings.Builder
	ctx := patiently(t)
	for _, receipt := range dead.receipts {
		state, err := receipt.Wait(ctx)
		require.NoError(t, err)
		require.IsType(t, &amqp.StateRejected{}, state)
		fmt.Fprintln(&conditions, state.(*amqp.StateRejected).Error.Condition)
	}
	assert.Regexp(t, `^(signalbox:in-doubt\n)+(signalbox:undelivered\n)*$`, conditions.String())
}

func littleMemory(config Config) Config {
	config.Router.MemoryLimit = 1 << 20
	return config
}

// A flood is a sender that uses its first credit for far more than fits in
// littleMemory, and a consumer that has given no credit.
type flood struct {
	messages *sequence
	sent     <-chan error
	receiver *amqp.Receiver
}

func startFlood(t *testing.T, r *Router, dial dialer) flood {
	t.Helper()
	f := flood{messages: &sequence{count: 100, size: sameSize(40_000)}}
	f.receiver = newClient(t, dial(t, r)).receiver("flood", manualCredit)
	producer := newClient(t, dial(t, r))
	sender := producer.sender("flood")
	f.sent = inBackground(func() error { return f.messages.send(producer.ctx, sender) })
	return f
}

func (f flood) wantAllOfIt(t *testing.T) {
	t.Helper()
	require.NoError(t, f.receiver.IssueCredit(uint32(f.messages.count)))
	require.NoError(t, f.messages.receive(patiently(t), f.receiver))
	assert.NoError(t, await(t, f.sent))
}

func hasPausedSocket(r *Router) bool {
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	for s := range r.engine.sockets {
		if s.paused {
			return true
		}
	}
	return false
}

func TestPausedSenderResumes(t *testing.T) {
	forEachTransport(t, func(t *testing.T, dial dialer) {
		r := serve(t, newRouter(t, littleMemory(onFreePort())))
		flood := startFlood(t, r, dial)
		require.Eventually(t, func() bool { return hasPausedSocket(r) }, patience, time.Millisecond)
		wantDelivery(t, newClient(t, dial(t, r)), newClient(t, dial(t, r))) // other addresses flow meanwhile
		flood.wantAllOfIt(t)
	})
}

func TestPausedSenderIsNotTakenForIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRouter(t, littleMemory(withoutListener()))
		flood := startFlood(t, r, dialMemory)

		time.Sleep(defaultIdleTimeout + time.Second)
		require.True(t, hasPausedSocket(r))
		assert.Less(t, flood.messages.written.Load()*40_000, int64(1<<20), "the router took less than its memory_limit")
		flood.wantAllOfIt(t)
	})
}

// A choppyConn cuts what is written to it into pieces of the given sizes, in turn.
type choppyConn struct {
	net.Conn
	sizes []int
	turn  int
}

func (c *choppyConn) Write(b []byte) (written int, err error) {
	for written < len(b) && err == nil {
		var n int
		n, err = c.Conn.Write(b[written:min(len(b), written+c.sizes[c.turn%len(c.sizes)])])
		written += n
		c.turn++
	}
	return written, err
}

func TestInputCutAtOddPlaces(t *testing.T) {
	cuts := [][]int{{1}, {7, 2, 9}, {smallRead - 1}, {smallRead}, {smallRead + 1, 3}, {1, 30_000}}
	forEachTransport(t, func(t *testing.T, dial dialer) {
		for _, sizes := range cuts {
			t.Run(fmt.Sprint(sizes), func(t *testing.T) {
				r := serve(t, newRouter(t, onFreePort()))
				from := newClient(t, &choppyConn{Conn: dial(t, r), sizes: sizes})
				to := newClient(t, &choppyConn{Conn: dial(t, r), sizes: sizes})
				bodies := []int{0, 1, 300, smallRead - 40, smallRead, 2*smallRead + 1}
				(&sequence{count: len(bodies), size: func(i int) int { return bodies[i] }}).pass(t, from, to)
			})
		}
	})
}

func TestLongFramesThatAreNoTransfers(t *testing.T) {
	long := strings.Repeat("0123456789", 5000)
	forEachTransport(t, func(t *testing.T, dial dialer) {
		for _, size := range []int{1000, smallRead + 1, 1 << 20} {
			t.Run(fmt.Sprint("pieces of ", size), func(t *testing.T) {
				r := serve(t, newRouter(t, onFreePort()))
				c := newClient(t, &choppyConn{Conn: dial(t, r), sizes: []int{size}})
				options := &amqp.ReceiverOptions{Properties: map[string]any{"padding": long}}
				receiver, err := c.session.NewReceiver(c.ctx, "verbose", options)
				require.NoError(t, err, "a long attach")
				sender := c.sender("verbose")
				sent := inBackground(func() error { return sender.Send(c.ctx, amqp.NewMessage([]byte("x")), nil) })

				m, err := receiver.Receive(c.ctx, nil)
				require.NoError(t, err)
				require.NoError(t, receiver.RejectMessage(c.ctx, m, &amqp.Error{Condition: "app:no", Description: long}))
				var rejection *amqp.Error
				require.ErrorAs(t, await(t, sent), &rejection)
				assert.Equal(t, long, rejection.Description, "a long disposition")
			})
		}
	})
}

// Every reader writes to other connections' sockets, so this is for the race detector above all.
func TestConcurrentTraffic(t *testing.T) {
	const addresses, subscribers = 6, 3
	r := serve(t, newRouter(t, onFreePort()))
	var clients []*client
	for _, dial := range []dialer{dialSocket, dialSocket, dialSocket, dialMemory} {
		clients = append(clients, newClient(t, dial(t, r)))
	}
	var tasks []func(context.Context) error
	for a := range addresses {
		address := fmt.Sprint("topic.", a)
		messages := &sequence{seed: byte(a), count: 150, size: func(i int) int { return 1 << (i % 17) }}
		for s := range subscribers {
			receiver := clients[(a+s)%len(clients)].receiver(address, int32(1+20*s))
			tasks = append(tasks, func(ctx context.Context) error { return messages.receive(ctx, receiver) })
		}
		sender := clients[a%len(clients)].sender(address)
		tasks = append(tasks, func(ctx context.Context) error { return messages.send(ctx, sender) })
	}

	var results []<-chan error
	ctx := patiently(t)
	for _, task := range tasks {
		results = append(results, inBackground(func() error { return task(ctx) }))
	}
	for range 20 { // meanwhile, others come and drop away
		conn := dialSocket(t, r)
		newClient(t, conn).receiver("topic.0?tap=true", 100)
		conn.Close()
	}
	for _, result := range results {
		assert.NoError(t, await(t, result))
	}
}
