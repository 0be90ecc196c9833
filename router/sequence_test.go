package router

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"
)

// A sequence is messages whose bodies follow from their numbers, so that any loss, swap or damage shows.
type sequence struct {
	seed    byte
	count   int
	size    func(i int) int
	written atomic.Int64 // how many of them the sender has written
}

func sameSize(size int) func(int) int { return func(int) int { return size } }

func (s *sequence) body(i int) []byte {
	seed := [32]byte{31: s.seed}
	binary.BigEndian.PutUint32(seed[:], uint32(i))
	body := make([]byte, s.size(i))
	_, _ = rand.NewChaCha8(seed).Read(body) // it never fails
	return body
}

// write sends every message, and waits for no outcome.
func (s *sequence) write(ctx context.Context, sender *amqp.Sender) (receipts []amqp.SendReceipt, err error) {
	for i := range s.count {
		receipt, err := sender.SendWithReceipt(ctx, amqp.NewMessage(s.body(i)), nil)
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt)
		s.written.Add(1)
	}
	return receipts, nil
}

// send sends every message, and checks that each is accepted.
func (s *sequence) send(ctx context.Context, sender *amqp.Sender) error {
	receipts, err := s.write(ctx, sender)
	if err != nil {
		return err
	}
	return allAccepted(ctx, receipts)
}

func allAccepted(ctx context.Context, receipts []amqp.SendReceipt) error {
	for i, receipt := range receipts {
		state, err := receipt.Wait(ctx)
		if err != nil {
			return err
		}
		if _, ok := state.(*amqp.StateAccepted); !ok {
			return fmt.Errorf("message %d has the outcome %v", i, state)
		}
	}
	return nil
}

// receive checks and accepts every message.
func (s *sequence) receive(ctx context.Context, receiver *amqp.Receiver) error {
	for i := range s.count {
		m, err := receiver.Receive(ctx, nil)
		if err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
		if !bytes.Equal(s.body(i), m.GetData()) {
			return fmt.Errorf("message %d is not the one sent", i)
		}
		if err := receiver.AcceptMessage(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// pass sends the sequence from one client to another.
func (s *sequence) pass(t *testing.T, from, to *client) {
	t.Helper()
	receiver, sender := to.receiver("passage", 100), from.sender("passage")
	sent := inBackground(func() error { return s.send(from.ctx, sender) })
	require.NoError(t, s.receive(to.ctx, receiver))
	require.NoError(t, await(t, sent))
	require.NoError(t, receiver.Close(to.ctx))
}

func wantDelivery(t *testing.T, from, to *client) {
	t.Helper()
	(&sequence{count: 3, size: sameSize(10)}).pass(t, from, to)
}
