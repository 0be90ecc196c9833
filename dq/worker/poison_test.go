package worker_test

import (
	"bytes"
	"context"
	"net"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq/worker"
)

// A charConn turns a body of the int 0x20ac into the char "€", which is valid AMQP that go-amqp cannot decode.
type charConn struct{ net.Conn }

func (c charConn) Write(b []byte) (int, error) {
	return c.Conn.Write(bytes.ReplaceAll(b, []byte{0x77, 0x71, 0, 0, 0x20, 0xac}, []byte{0x77, 0x73, 0, 0, 0x20, 0xac}))
}

func TestMessageThatCannotBeDecodedFailsAlone(t *testing.T) {
	inBubble(t, "[address.queue]\nmax_attempts = 5\n", func(t *testing.T, r *rig) {
		const taskTime = 5 * time.Second
		r.work("jobs?tasks=4", func(ctx context.Context, _ *worker.Task) error { return sleep(ctx, taskTime) })
		socket, err := r.router.Dial()
		require.NoError(t, err)
		conn, err := amqp.NewConn(t.Context(), charConn{socket}, nil)
		require.NoError(t, err)
		defer conn.Close()
		session, err := conn.NewSession(t.Context(), nil)
		require.NoError(t, err)
		sender, err := session.NewSender(t.Context(), "jobs", nil)
		require.NoError(t, err)

		healthy := r.send("one", "two")
		time.Sleep(time.Second)
		poison, err := sender.SendWithReceipt(t.Context(), &amqp.Message{Value: int32(0x20ac)}, nil)
		require.NoError(t, err)
		for _, sent := range healthy {
			assert.IsType(t, &amqp.StateAccepted{}, r.outcome(sent), "it ran beside the poison only once")
		}
		assert.IsType(t, &amqp.StateRejected{}, r.outcome(&poison))

		r.outcome(r.send("first that is new")[0])
		start := time.Now()
		for _, sent := range r.send("a", "b", "c", "d") {
			r.outcome(sent)
		}
		assert.Equal(t, taskTime, time.Since(start), "the worker takes four at once again")
	})
}

func TestRejectionThatCannotBeEncodedKeepsTheConnection(t *testing.T) {
	inBubble(t, "[address.queue]\n", func(t *testing.T, r *rig) {
		r.work("jobs", func(context.Context, *worker.Task) error {
			return worker.Reject(&amqp.Error{Description: "no good", Info: map[string]any{"took": struct{}{}}})
		})
		assert.Equal(t, &amqp.StateRejected{Error: &amqp.Error{Condition: "signalbox:task-failed", Description: "no good"}}, r.outcome(r.send("bad")[0]))
	})
}

func TestNilHandlerIsAnError(t *testing.T) {
	assert.ErrorContains(t, worker.Run(t.Context(), "jobs", nil, nil), "the handler is nil")
}
