package worker_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// turnAway plays a server that offers one SASL mechanism, and ends every attempt with a code.
func turnAway(ctx context.Context, mechanism string, code wire.SASLCode) (*amqp.Conn, error) {
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, far) }()
	go func() {
		script := wire.AppendFrame([]byte(wire.HeaderSASL), wire.FrameSASL, 0, &wire.SASLMechanisms{Mechanisms: []string{mechanism}})
		_, _ = far.Write(wire.AppendFrame(script, wire.FrameSASL, 0, &wire.SASLOutcome{Code: code}))
	}()
	return amqp.NewConn(ctx, near, &amqp.ConnOptions{SASLType: amqp.SASLTypePlain("ann", "s3cret")})
}

func TestRefusedCredentialsAreFinalButABusyRouterIsNot(t *testing.T) {
	const auth, sys, sysPerm, sysTemp = 1, 2, 3, 4
	for _, tt := range []struct {
		mechanism string
		code      wire.SASLCode
		want      string // "" if the worker keeps trying
	}{
		{"PLAIN", auth, "refused the credentials"},
		{"PLAIN", sysPerm, "refused the credentials"},
		{"EXTERNAL", auth, "takes only SASL EXTERNAL"},
		{"PLAIN", sys, ""},
		{"PLAIN", sysTemp, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			attempts := 0
			err := worker.Run(ctx, "jobs", accept, &worker.Options{
				Logger: slog.New(slog.DiscardHandler),
				Connect: func(ctx context.Context) (*amqp.Conn, error) {
					attempts++
					return turnAway(ctx, tt.mechanism, tt.code)
				},
			})
			if tt.want == "" {
				assert.NoError(t, err)
				assert.Greater(t, attempts, 1)
				return
			}
			var refusal *amqp.Error
			require.ErrorAs(t, err, &refusal)
			assert.Equal(t, amqp.ErrCondUnauthorizedAccess, refusal.Condition)
			assert.Contains(t, refusal.Description, tt.want)
			assert.Equal(t, 1, attempts)
		})
	}
}

func TestAConnectionThatIsClosedForItsUserIsFinal(t *testing.T) {
	for condition, final := range map[amqp.ErrCond]bool{
		amqp.ErrCondUnauthorizedAccess: true, amqp.ErrCondConnectionForced: false, amqp.ErrCondResourceLimitExceeded: false,
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			err := worker.Run(ctx, "jobs", accept, &worker.Options{
				Logger: slog.New(slog.DiscardHandler),
				Connect: func(context.Context) (*amqp.Conn, error) {
					return nil, &amqp.ConnError{RemoteErr: &amqp.Error{Condition: condition}}
				},
			})
			assert.Equal(t, final, err != nil, "%s: %v", condition, err)
		})
	}
}

func TestOptionsOfItsOwnAreDoneWithoutWhereTheRuleForbidsThem(t *testing.T) {
	for _, allowed := range []string{`[]`, `["name"]`, `["queue"]`, `["confirm-start"]`} {
		inBubble(t, "client_options = "+allowed+"\n[address.queue]\naccept_time = '1s'", func(_ *testing.T, r *rig) {
			r.work("jobs", func(ctx context.Context, _ *worker.Task) error { return sleep(ctx, 2*time.Second) })
			r.wantAccepted(r.send("a", "b"))
		})
	}
}

func TestAForbiddenOptionThatIsNeededIsNamed(t *testing.T) {
	for _, tt := range []struct{ declared, address, want string }{
		{declare("default"), "jobs?tasks=2", `"tasks"`},
		{"", "jobs", `"queue"`}, // with no queue declared, there is no other way to be a member
	} {
		inBubble(t, "client_options = []\n"+tt.declared, func(t *testing.T, r *rig) {
			var refusal *amqp.Error
			require.ErrorAs(t, r.work(tt.address, accept).wait(), &refusal)
			assert.Equal(t, amqp.ErrCondUnauthorizedAccess, refusal.Condition)
			assert.Contains(t, refusal.Description, "link option "+tt.want)
		})
	}
}
