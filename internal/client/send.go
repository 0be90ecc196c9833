package client

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/linkopt"
)

const (
	// maxInFlight bounds the messages without an outcome, should the server's credit not.
	maxInFlight = 4096
	// noticeAfter is how long a wait lasts before it is worth a word.
	noticeAfter = 500 * time.Millisecond
	// lastOutcomes is how long outcomes are still awaited once the sending has been cut short.
	lastOutcomes = time.Second
)

// SendOptions say how to send. All are optional.
type SendOptions struct {
	Mode       string // the link's lb-mode
	Subject    string
	Key        string // the group-id
	MessageID  string // in which "{n}" stands for the message's number, from 1
	Presettled bool

	// Timeout bounds each wait for credit or for an outcome. Waiting for a body does not count.
	Timeout time.Duration
	// Waiting is called when such a wait has become long, at most once with each
	// argument: whether any message has gone out. It is not called after Send returns.
	Waiting func(started bool)
	// Progress is called with the number of messages sent, and of those that have succeeded and
	// failed, after each message and each outcome. It must be brief. Its calls never overlap.
	Progress func(sent, succeeded, failed int)
}

// Send sends a message for each body, in order, and returns what became of them. It goes on
// past messages that are not accepted; an error means that it stopped before the end.
//
// The bodies are read on another goroutine, which outlives Send while it is blocked in reading one.
func (c *Conn) Send(ctx context.Context, address string, bodies iter.Seq2[[]byte, error], options SendOptions) (Tally, error) {
	link, err := c.newSender(ctx, address, options.link())
	if err != nil {
		return Tally{}, err
	}
	s := &sending{SendOptions: options, conn: c, link: link, action: "send to " + quote(address), noticed: map[bool]bool{}}
	s.ctx, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	defer s.stop(nil)
	defer context.AfterFunc(ctx, func() { s.stop(ErrInterrupted) })()
	// Only closing the connection ends a write that the server does not read.
	defer context.AfterFunc(s.ctx, func() { time.AfterFunc(lastOutcomes, c.Close) })()

	receipts := make(chan amqp.SendReceipt, maxInFlight)
	var collector sync.WaitGroup
	collector.Go(func() { s.collect(receipts) })
	err = s.transmit(readAhead(s.ctx, bodies), receipts)
	close(receipts)
	collector.Wait()
	if err == nil {
		err = s.finish()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.Waiting = nil
	return s.tally, err
}

func (o *SendOptions) link() *amqp.SenderOptions {
	link := &amqp.SenderOptions{Name: "send", SettlementMode: amqp.SenderSettleModeUnsettled.Ptr()}
	if o.Presettled {
		link.SettlementMode = amqp.SenderSettleModeSettled.Ptr()
	}
	if o.Mode != "" {
		link.Properties = map[string]any{linkopt.Prefix + "lb-mode": o.Mode}
	}
	return link
}

// message makes text an AMQP string, which every library hands over as text, and anything else a data section.
func (o *SendOptions) message(number int, body []byte) *amqp.Message {
	m := &amqp.Message{}
	if utf8.Valid(body) {
		m.Value = string(body)
	} else {
		m.Data = [][]byte{body}
	}
	if o.Subject != "" || o.Key != "" || o.MessageID != "" {
		m.Properties = &amqp.MessageProperties{Subject: nilIfEmpty(o.Subject), GroupID: nilIfEmpty(o.Key)}
	}
	if o.MessageID != "" {
		m.Properties.MessageID = strings.ReplaceAll(o.MessageID, "{n}", strconv.Itoa(number))
	}
	return m
}

func nilIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

type bodyOrError struct {
	body []byte
	err  error
}

// readAhead turns bodies into a channel, so that waiting for one can be given up.
func readAhead(ctx context.Context, bodies iter.Seq2[[]byte, error]) <-chan bodyOrError {
	next := make(chan bodyOrError, 1)
	go func() {
		defer close(next)
		for body, err := range bodies {
			select {
			case next <- bodyOrError{body, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return next
}

// sending is one call of Send: one goroutine transmits, and another collects the outcomes.
type sending struct {
	SendOptions
	conn   *Conn
	link   *senderLink
	action string

	ctx  context.Context
	stop context.CancelCauseFunc // the first cause is the one reported

	mu      sync.Mutex // guards what follows, and Waiting
	tally   Tally
	noticed map[bool]bool
}

func (s *sending) count(update func(*Tally)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if update(&s.tally); s.Progress != nil {
		s.Progress(s.tally.Sent, s.tally.Succeeded, s.tally.Failed())
	}
}

// fail stops the sending because of a link's error, and returns why it stopped.
func (s *sending) fail(err error) error {
	s.stop(s.conn.explain(err, s.action))
	return context.Cause(s.ctx)
}

func (s *sending) transmit(bodies <-chan bodyOrError, receipts chan<- amqp.SendReceipt) error {
	for number := 1; ; number++ {
		select {
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case <-s.conn.conn.Done():
			return s.fail(s.conn.lossCause())
		case next, ok := <-bodies:
			if !ok {
				return context.Cause(s.ctx)
			}
			if next.err != nil {
				return next.err
			}
			if err := s.transmitOne(s.message(number, next.body), receipts); err != nil {
				return s.fail(err)
			}
		}
	}
}

func (s *sending) transmitOne(m *amqp.Message, receipts chan<- amqp.SendReceipt) (err error) {
	var receipt amqp.SendReceipt
	s.watch(func() {
		if s.Presettled {
			err = s.link.Send(s.ctx, m, nil)
		} else {
			receipt, err = s.link.SendWithReceipt(s.ctx, m, nil)
		}
	})
	// An AMQP error that is not wrapped is go-amqp's own, from before the message's last frame.
	own, unsent := err.(*amqp.Error) //nolint:errorlint // see above
	switch {
	case err == nil && s.Presettled:
		s.count(func(t *Tally) { t.Sent++; t.Succeeded++ })
	case err == nil:
		s.count(func(t *Tally) { t.Sent++ })
		receipts <- receipt
	case unsent && own.Condition == amqp.ErrCondMessageSizeExceeded:
		s.count(func(t *Tally) { t.fail(tooLarge(s.link.MaxMessageSize())) })
		return nil
	case unsent || errors.Is(err, context.Canceled):
		s.count(func(t *Tally) { t.fail(notSent) })
	default:
		s.count(func(t *Tally) { t.fail(noOutcome) })
	}
	return err
}

func (s *sending) collect(receipts <-chan amqp.SendReceipt) {
	for receipt := range receipts {
		var state amqp.DeliveryState
		var err error
		s.watch(func() { state, err = awaitOutcome(&receipt) })
		if err != nil {
			s.stop(s.conn.explain(err, s.action))
		}
		s.count(func(t *Tally) { t.settle(state) })
	}
}

// awaitOutcome waits until a message is settled or its link ends. If both have happened,
// go-amqp reports either at random, so only repeated errors mean that there is no outcome.
func awaitOutcome(receipt *amqp.SendReceipt) (state amqp.DeliveryState, err error) {
	for range 64 {
		if state, err = receipt.Wait(context.Background()); err == nil {
			break
		}
	}
	return state, err
}

// finish returns why outcomes are missing, if any are. Pre-settled messages
// have none: for them, the answer to a detach shows that the server has read all.
func (s *sending) finish() error {
	if !s.Presettled {
		if s.tally.Failed() == 0 {
			return nil
		}
		return context.Cause(s.ctx)
	}
	var err error
	s.watch(func() { err = s.link.Close(s.ctx) })
	if err != nil {
		return s.fail(err)
	}
	return nil
}

// watch runs a wait for the server, under the notice and the timeout.
func (s *sending) watch(wait func()) {
	defer time.AfterFunc(noticeAfter, s.notice).Stop()
	if s.Timeout > 0 {
		defer time.AfterFunc(s.Timeout, func() { s.stop(ErrTimeout) }).Stop()
	}
	wait()
}

func (s *sending) notice() {
	s.mu.Lock()
	defer s.mu.Unlock()
	started := s.tally.Sent > 0
	if s.Waiting != nil && !s.noticed[started] && s.ctx.Err() == nil {
		s.noticed[started] = true
		s.Waiting(started)
	}
}
