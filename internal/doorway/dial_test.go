package doorway

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// depart dials as the user ann, and returns a function that waits for the result.
func depart(ctx context.Context, t *testing.T, l net.Listener, mechanisms ...string) func() (Departure, error) {
	t.Helper()
	d := &Dialer{Network: "tcp", Mechanisms: mechanisms, User: "ann", Password: func() (string, error) { return "sesame", nil }}
	var departure Departure
	var err error
	var dialling sync.WaitGroup
	dialling.Go(func() { departure, err = d.Dial(ctx, l.Addr().String()) })
	t.Cleanup(func() {
		if dialling.Wait(); err == nil {
			departure.Conn.Close()
		}
	})
	return func() (Departure, error) {
		dialling.Wait()
		return departure, err
	}
}

func TestDialerLogsInAndLeavesWhatFollowsUnread(t *testing.T) {
	l := listen(t)
	result := depart(t.Context(), t, l, anonymous, plain)
	server := acceptPeer(t, l)
	server.offer(anonymous, external, plain)
	server.want(&wire.SASLInit{Mechanism: plain, Response: []byte("\x00ann\x00sesame"), Hostname: "127.0.0.1"})
	say(t, server, string(wire.AppendFrame(nil, wire.FrameSASL, 0, &wire.SASLOutcome{}))+wire.HeaderAMQP)

	departure, err := result()
	require.NoError(t, err)
	assert.Equal(t, Departure{Conn: departure.Conn, Mechanism: plain, User: "ann"}, departure)
	wantText(t, departure.Conn, wire.HeaderAMQP)
}

func TestAnonymousDialerDoesWithoutSASLIfTheServerHasNone(t *testing.T) {
	l := listen(t)
	result := depart(t.Context(), t, l, anonymous)
	say(t, acceptPeer(t, l), wire.HeaderAMQP)
	second := acceptPeer(t, l)

	departure, err := result()
	require.NoError(t, err)
	departure.Conn.Close()
	assert.Empty(t, rest(t, second), "the AMQP header is the caller's to send")
}

func TestDialerSaysWhatToMend(t *testing.T) {
	for want, serve := range map[string]func(saslPeer){
		"does not speak SASL":    func(s saslPeer) { say(t, s, wire.HeaderAMQP) },
		"requires TLS":           func(s saslPeer) { say(t, s, headerTLS) },
		`began with "HTTP/1.1"`:  func(s saslPeer) { say(t, s, "HTTP/1.1 400") },
		"auth allows only PLAIN": func(s saslPeer) { s.offer(anonymous) },
		"check the credentials":  func(s saslPeer) { s.offer(plain); s.say(&wire.SASLOutcome{Code: wire.SASLFailed}) },
		"the port of a [mesh]":   func(s saslPeer) { s.offer("SIGNALBOX-MESH") },
	} {
		l := listen(t)
		result := depart(t.Context(), t, l, plain)
		serve(acceptPeer(t, l))
		_, err := result()
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*admission.RefusalError))
	}
}

func TestDialerGivesUpOnASilentServerWhenItsContextEnds(t *testing.T) {
	l, tooLate := listen(t), errors.New("too late")
	ctx, cancel := context.WithCancelCause(t.Context())
	result := depart(ctx, t, l, anonymous)
	server := acceptPeer(t, l)
	wantText(t, server, wire.HeaderSASL)
	cancel(tooLate)

	_, err := result()
	require.ErrorIs(t, err, tooLate)
	assert.Empty(t, rest(t, server))
}
