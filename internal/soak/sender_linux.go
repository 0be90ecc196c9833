package main

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

const (
	defaultRate    = 8
	defaultMaxSize = 8 << 10
	burst          = 4   // the mean number of messages that are sent together
	window         = 100 // the most that wait for an outcome
	keys           = 5   // of each sender to an ordered queue
	// needlessResends is how rarely a message that was accepted is sent again, for a queue to recognise.
	needlessResends = 50
)

// A sender sends numbered messages. To a queue it sends again what was not accepted, as the docs advise.
type sender struct {
	*client
	load   *load
	random *rand.Rand
	next   int

	mu    sync.Mutex
	again []audit.ID
}

func (s *sender) serve(session *amqp.Session) error {
	target, options := s.stream.target(), &amqp.SenderOptions{}
	if s.stream.anonymous {
		target = ""
	}
	if s.stream.Presettled {
		options.SettlementMode = amqp.SenderSettleModeSettled.Ptr()
	}
	link, err := session.NewSender(context.Background(), target, options)
	if err != nil {
		return err
	}
	s.noteAttached()
	flight := newFlight()
	defer flight.Wait()
	for {
		for _, id := range s.nextBurst(flight) {
			// After an error the rest fail too, and so are noted and kept like any other.
			err = cmp.Or(s.send(link, id, flight), err)
		}
		if err = cmp.Or(err, endOf(link)); err != nil {
			return err
		}
	}
}

// endOf returns why a link has ended, or nil.
func endOf(link *amqp.Sender) error {
	// go-amqp tells only those who send. It checks the tag next, so this one goes nowhere.
	err := link.Send(context.Background(), &amqp.Message{DeliveryTag: make([]byte, 33)}, nil)
	if e, ok := err.(*amqp.Error); ok && e.Condition == amqp.ErrCondMessageSizeExceeded { //nolint:errorlint // a link's end may wrap one too
		return nil
	}
	return err
}

// A flight is the messages of a link that wait for an outcome.
type flight struct {
	sync.WaitGroup
	places chan struct{}
}

func newFlight() *flight { return &flight{places: make(chan struct{}, window)} }

// nextBurst waits until more is due.
func (s *sender) nextBurst(f *flight) []audit.ID {
	mean := burst * float64(time.Second) / (s.load.rate * float64(cmp.Or(s.stream.rate, defaultRate)))
	time.Sleep(time.Duration(2 * mean * s.random.Float64()))
	s.mu.Lock()
	hasFailed := len(s.again) > 0
	s.mu.Unlock()
	if hasFailed {
		if s.stream.Ordered {
			f.Wait() // to go on from the first that was not accepted
		}
		return s.takeAgain()
	}
	var ids []audit.ID
	for range 1 + s.random.IntN(2*burst-1) {
		if s.load.admit() {
			s.next++
			ids = append(ids, audit.ID{Sender: s.Name, Number: s.next})
		}
	}
	return ids
}

func (s *sender) takeAgain() []audit.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := s.again
	s.again = nil
	slices.SortFunc(ids, func(a, b audit.ID) int { return cmp.Compare(a.Number, b.Number) })
	return ids
}

func (s *sender) send(link *amqp.Sender, id audit.ID, f *flight) error {
	ctx := context.Background()
	message := s.compose(id)
	f.places <- struct{}{}
	s.note(audit.Event{Kind: audit.Sent, ID: id, Key: keyOf(message), Checksum: crc32.ChecksumIEEE(message.GetData())})
	var receipt amqp.SendReceipt
	var err error
	if s.stream.Presettled {
		err = link.Send(ctx, message, nil)
	} else {
		receipt, err = link.SendWithReceipt(ctx, message, nil)
	}
	f.Go(func() {
		defer func() { <-f.places }()
		switch {
		case err != nil:
			s.settle(id, audit.LinkLost, "")
		case s.stream.Presettled:
			s.settle(id, audit.Written, "")
		default:
			outcome, detail := outcomeOf(receipt.Wait(ctx))
			s.settle(id, outcome, detail)
		}
	})
	return err
}

func outcomeOf(state amqp.DeliveryState, err error) (outcome audit.Outcome, detail string) {
	if err != nil {
		return audit.LinkLost, ""
	}
	switch state := state.(type) {
	case *amqp.StateAccepted:
		return audit.Accepted, ""
	case *amqp.StateRejected:
		if state.Error != nil {
			return audit.Outcome(state.Error.Condition), state.Error.Description
		}
	}
	return audit.Outcome(fmt.Sprintf("%T", state)), ""
}

func (s *sender) settle(id audit.ID, outcome audit.Outcome, detail string) {
	s.note(audit.Event{Kind: audit.Settled, ID: id, Outcome: outcome, Detail: detail})
	hasFailed := slices.Contains([]audit.Outcome{audit.InDoubt, audit.Undelivered, audit.LinkLost}, outcome)
	isNeedless := s.stream.Dedupes && !s.stream.Ordered && id.Try == 0 && id.Number%needlessResends == 0
	if !s.stream.Queue || !hasFailed && !isNeedless {
		s.load.finish()
		return
	}
	id.Try++
	s.mu.Lock()
	defer s.mu.Unlock()
	s.again = append(s.again, id)
}

// noise is what bodies are cut from.
var noise = func() []byte {
	b := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // never fails
	return b
}()

// compose gives every try of a message the same key and body.
func (s *sender) compose(id audit.ID) *amqp.Message {
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(id.Sender))), uint64(id.Number)))
	size := 1 + random.IntN(cmp.Or(s.stream.maxSize, defaultMaxSize)>>random.IntN(8))
	message := amqp.NewMessage(noise[random.IntN(len(noise)-size):][:size])
	message.Properties = &amqp.MessageProperties{MessageID: fmt.Sprint(id.Sender, " ", id.Number), CorrelationID: uint64(id.Try)}
	if s.stream.Ordered {
		message.Properties.GroupID = new(fmt.Sprint(id.Sender, "/", random.IntN(keys)))
	}
	switch {
	case s.stream.dynamic:
		message.Properties.To = s.load.dynamicAddress.Load()
	case s.stream.anonymous:
		message.Properties.To = new(s.stream.target())
	}
	return message
}

// idOf reads what compose wrote. A message that it cannot read gets an id that was never sent.
func idOf(message *amqp.Message) (id audit.ID) {
	if p := message.Properties; p != nil {
		text, _ := p.MessageID.(string)
		try, _ := p.CorrelationID.(uint64)
		if _, err := fmt.Sscan(text, &id.Sender, &id.Number); err == nil {
			id.Try = int(try)
		}
	}
	return id
}

func keyOf(message *amqp.Message) string {
	if message.Properties == nil || message.Properties.GroupID == nil {
		return ""
	}
	return *message.Properties.GroupID
}
