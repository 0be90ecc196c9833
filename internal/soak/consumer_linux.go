package main

import (
	"context"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

const (
	ampleCredit = 1000
	// maxWork is the longest that a message is usually held, so that a fault finds some unsettled.
	maxWork = 40 * time.Millisecond
	// longWork outlasts the start of a router, but not half of drainTimeout.
	longWork = 2 * time.Second

	// One in so many...
	rejections = 100  // messages is rejected, unless a queue orders or stores it
	retries    = 50   // attempts is modified or released
	longTasks  = 200  // attempts takes longWork
	hungTasks  = 1000 // attempts exceeds completeTime, where the stream has one
	forgotten  = 150  // is the number of the message that a planted loss takes
)

// A consumer is a plain consumer, a tap or a queue's member.
type consumer struct {
	*client
	load   *load
	source string
}

func (c *consumer) serve(session *amqp.Session) error {
	source, options := c.source, &amqp.ReceiverOptions{Credit: ampleCredit}
	if c.stream.Scarce {
		options.Credit = 1
	}
	if c.stream.dynamic {
		source, options.DynamicAddress = "", true
	}
	link, err := session.NewReceiver(context.Background(), source, options)
	if err != nil {
		return err
	}
	if c.stream.dynamic {
		c.load.dynamicAddress.Store(new(link.Address()))
	}
	c.noteAttached()
	var handOut []*amqp.Message
	for {
		message, err := link.Receive(context.Background(), nil)
		if err != nil {
			return err
		}
		handOut = append(handOut, message)
		if len(handOut) >= packageSize(message) {
			go c.work(link, handOut, now())
			handOut = nil
		}
	}
}

func packageSize(message *amqp.Message) int {
	size, _ := message.Annotations["x-opt-signalbox-package-size"].(int64)
	return int(size)
}

// work handles the messages of a hand-out in order, and releases those behind a failure of their key.
// An error in settling means that the link has ended, which serve notes.
func (c *consumer) work(link *amqp.Receiver, handOut []*amqp.Message, began audit.Time) {
	ctx := context.Background()
	failed := map[string]bool{}
	for _, message := range handOut {
		key := keyOf(message)
		if failed[key] {
			_ = link.ReleaseMessage(ctx, message)
			continue
		}
		id := idOf(message)
		outcome := c.handle(id)
		if !c.load.forgets(c.stream, id) {
			fence, _ := message.Annotations["x-opt-signalbox-fence"].(string)
			c.note(audit.Event{
				Kind: audit.Handled, ID: id, Key: key, Checksum: crc32.ChecksumIEEE(message.GetData()),
				Began: began, Fence: fence, Outcome: outcome,
			})
		}
		if settle(ctx, link, message, outcome) != nil {
			return
		}
		failed[key], began = outcome == audit.Retry, now()
	}
}

// handle takes its time over a message, and decides on the outcome.
func (c *consumer) handle(id audit.ID) audit.Outcome {
	s := c.stream
	time.Sleep(rand.N(maxWork))
	switch {
	case s.hangs && rand.N(hungTasks) == 0:
		time.Sleep(completeTime + time.Second)
		return audit.Overdue
	case s.Queue && rand.N(retries) == 0:
		return audit.Retry
	case s.Queue && rand.N(longTasks) == 0:
		time.Sleep(longWork)
	case id.Number%rejections == 1 && !s.Ordered && !s.Stored && !s.Presettled:
		return audit.Rejected
	}
	return audit.Accepted
}

func settle(ctx context.Context, link *amqp.Receiver, message *amqp.Message, outcome audit.Outcome) error {
	switch {
	case outcome == audit.Rejected:
		return link.RejectMessage(ctx, message, &amqp.Error{Condition: amqp.ErrCond(audit.Rejected)})
	case outcome != audit.Retry:
		return link.AcceptMessage(ctx, message)
	case rand.N(2) == 0:
		return link.ReleaseMessage(ctx, message)
	default:
		return link.ModifyMessage(ctx, message, &amqp.ModifyMessageOptions{DeliveryFailed: true})
	}
}
