package storedtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/amqpfix"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

// Rules declares the queues that [Clients] use, for the end of a router.toml.
const Rules = `
[[address]]
prefix = "plain"
queue = { settle = "stored", tasks = 16, max_attempts = 0, retry_delay = "1ms" }

[[address]]
prefix = "ordered"
queue = { settle = "stored", tasks = 16, max_attempts = 0, retry_delay = "1ms", ordered = true }

[[address]]
prefix = "packaged"
queue = { settle = "stored", tasks = 16, max_attempts = 0, ordered = true, lanes = 3, package_messages = 8 }
`

var addresses = []string{"plain", "ordered", "packaged"}

const (
	keysPerQueue    = 8
	membersPerQueue = 2
	sendWindow      = 32
	memberCredit    = 64
	failureOdds     = 32 // one in so many single tasks is to be tried again
	pollInterval    = 5 * time.Millisecond
)

// Clients are the senders and members on one connection. They work until it or their context ends.
type Clients struct {
	history *History
	server  client.Server
	ctx     context.Context
	cancel  context.CancelFunc
	conn    *amqp.Conn
	session *amqp.Session
	running sync.WaitGroup
}

// Connect connects to a router that has the [Rules]. The clients before these must have been closed.
func (h *History) Connect(ctx context.Context, hostPort string) (*Clients, error) {
	h.thaw()
	c := &Clients{history: h, server: client.Server{HostPort: hostPort}}
	var err error
	if c.conn, err = amqp.Dial(ctx, "amqp://"+hostPort, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()}); err != nil {
		return nil, err
	}
	if c.session, err = c.conn.NewSession(ctx, nil); err != nil {
		c.conn.Close()
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c, nil
}

// Close ends the connection, and returns once the clients will record nothing more.
func (c *Clients) Close() {
	c.cancel()
	c.conn.Close()
	c.running.Wait()
}

// Send starts to send up to n tasks to each queue.
func (c *Clients) Send(n int, chance *rand.Rand) error {
	for _, address := range addresses {
		link, err := c.session.NewSender(c.ctx, address, nil)
		if err != nil {
			return err
		}
		amqpfix.CloseWith(c.conn, link)
		sent, own := make(chan sending, sendWindow), rand.New(rand.NewPCG(chance.Uint64(), 0))
		c.running.Go(func() { c.send(link, n, own, sent) })
		c.running.Go(func() { c.noteOutcomes(sent) })
	}
	return nil
}

type sending struct {
	number  int
	receipt amqp.SendReceipt
}

func (c *Clients) send(link *amqp.Sender, n int, chance *rand.Rand, sent chan<- sending) {
	defer close(sent)
	for range n {
		var key string
		if link.Address() != "plain" {
			key = fmt.Sprint(link.Address(), "-", chance.IntN(keysPerQueue))
		}
		number, ok := c.history.send(key)
		if !ok {
			return
		}
		m := amqp.NewMessage(body(number))
		m.Properties = &amqp.MessageProperties{MessageID: uint64(number)}
		if key != "" {
			m.Properties.GroupID = &key
		}
		receipt, err := link.SendWithReceipt(c.ctx, m, nil)
		if err != nil {
			return
		}
		sent <- sending{number, receipt}
	}
}

// body is of up to about 1 KiB, and unlike any other.
func body(number int) []byte {
	return bytes.Repeat([]byte(strconv.Itoa(number)+" "), 1+number*7919%200)
}

// noteOutcomes leaves a task in doubt unless it is accepted, or rejected as one that is not stored.
func (c *Clients) noteOutcomes(sent <-chan sending) {
	for s := range sent {
		state, _ := s.receipt.Wait(c.ctx) // nil if the link has ended
		switch state := state.(type) {
		case *amqp.StateAccepted:
			c.history.accept(s.number)
		case *amqp.StateRejected:
			if state.Error == nil || state.Error.Condition != "signalbox:in-doubt" {
				c.history.reject(s.number)
			}
		}
	}
}

// Work starts members of each queue.
func (c *Clients) Work(chance *rand.Rand) error {
	for _, address := range addresses {
		for range membersPerQueue {
			link, err := c.session.NewReceiver(c.ctx, address, &amqp.ReceiverOptions{Credit: memberCredit})
			if err != nil {
				return err
			}
			own := rand.New(rand.NewPCG(chance.Uint64(), 0))
			c.running.Go(func() { c.work(link, own) })
		}
	}
	return nil
}

func (c *Clients) work(link *amqp.Receiver, chance *rand.Rand) {
	for handout := 0; ; {
		m, err := link.Receive(c.ctx, nil)
		if err != nil {
			return
		}
		if index, inPackage := m.Annotations["x-opt-signalbox-package-index"]; !inPackage || fmt.Sprint(index) == "0" {
			handout = c.history.newHandout()
		}
		if link.Address() != "packaged" && chance.IntN(failureOdds) == 0 {
			err = link.ModifyMessage(c.ctx, m, &amqp.ModifyMessageOptions{DeliveryFailed: true})
		} else {
			c.complete(m, handout)
			err = link.AcceptMessage(c.ctx, m)
		}
		if err != nil {
			return
		}
	}
}

func (c *Clients) complete(m *amqp.Message, handout int) {
	id, _ := m.Annotations["x-opt-signalbox-task"].(string)
	if m.Properties != nil && id != "" {
		if number, ok := m.Properties.MessageID.(uint64); ok && bytes.Equal(m.GetData(), body(int(number))) {
			c.history.complete(int(number), handout, id)
			return
		}
	}
	c.history.fail(fmt.Errorf("task %q: %w: %.40q", id, ErrPhantom, m.GetData()))
}

// Await waits until the history's counts are as wanted.
func (c *Clients) Await(wanted func(Counts) bool) error {
	for {
		counts, changed := c.history.Counts()
		if wanted(counts) {
			return nil
		}
		select {
		case <-changed:
		case <-c.ctx.Done():
			return fmt.Errorf("stuck at %+v: %w", counts, errors.Join(c.ctx.Err(), c.history.Check()))
		}
	}
}

// AwaitEmpty waits until the router says that its queues have members, and store nothing.
func (c *Clients) AwaitEmpty() error {
	return AwaitListing(c.ctx, c.server.HostPort, management.QueueType, func(queues []client.Entity) bool {
		empty := 0
		for _, q := range queues {
			if q.Get("state") == "serving" && q.Get("stored") == int64(0) {
				empty++
			}
		}
		return empty == len(addresses)
	})
}

// AwaitListing asks a router for its entities of a type until they are as wanted.
func AwaitListing(ctx context.Context, hostPort, entityType string, wanted func([]client.Entity) bool) error {
	conn, err := client.Dial(ctx, client.Server{HostPort: hostPort}, client.DialOptions{Patience: time.Minute})
	if err != nil {
		return err
	}
	defer conn.Close()
	manager, err := conn.Manage(ctx, client.LocalManagement)
	if err != nil {
		return err
	}
	var last []client.Entity
	for poll := time.Tick(pollInterval); ; <-poll {
		var listing []client.Entity
		for entity, err := range manager.Query(ctx, entityType) {
			if err != nil {
				return fmt.Errorf("waiting for a change of %v: %w", last, err)
			}
			listing = append(listing, entity)
		}
		if last = listing; wanted(listing) {
			return nil
		}
	}
}
