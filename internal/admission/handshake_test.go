package admission

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestBothEndsAgree(t *testing.T) {
	for _, tt := range []struct {
		name, zone     string
		cost, wantCost int
	}{
		{"one zone", "eu", 0, 1},
		{"the dialler's cross_zone_cost", "us", 0, 7},
		{"the dialler's link", "us", 4, 4},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := newGate(t, "D", Config{Self: Identity{Zone: "eu", LinkTimeout: time.Second, Versions: Versions{1, 3}}, CrossZoneCost: 7})
			l := newGate(t, "L", Config{Self: Identity{Zone: tt.zone, Versions: Versions{2, 5}}, CrossZoneCost: 99})
			dialled, accepted := meet(t, d, l, Request{Cost: tt.cost})
			require.NoError(t, errors.Join(dialled.err, accepted.err))
			assert.Equal(t, Peer{l.config.Self, 3, tt.wantCost, tt.cost > 0, accepted.conn.LocalAddr().String(), nil}, dialled.peer)
			assert.Equal(t, Peer{d.config.Self, 3, tt.wantCost, tt.cost > 0, dialled.conn.LocalAddr().String(), nil}, accepted.peer)
		})
	}
}

func TestRefusalsAfterSASLReachBothEnds(t *testing.T) {
	twin := Config{Admit: func(Peer) error { return errors.New("a twin") }}
	for _, tt := range []struct {
		name              string
		dialler, listener Config
		claim             func(string) bool
		kind              Kind
		reason            string
	}{
		{"versions", Config{Self: Identity{Versions: Versions{2, 3}}}, Config{}, nil, Misconfigured, `"D", which speaks 2 to 3`},
		{"the listener's twin", Config{}, twin, nil, Conflict, "a twin"},
		{"the dialler's twin", twin, Config{}, nil, Conflict, "a twin"},
		{"linked already", Config{}, Config{}, func(string) bool { return false }, Redundant, "linked already"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d, l := newGate(t, "D", tt.dialler), newGate(t, "L", tt.listener)
			for range 3 {
				dialled, accepted := meet(t, d, l, Request{Claim: tt.claim})
				var atDialler, atListener *RefusalError
				require.ErrorAs(t, dialled.err, &atDialler)
				require.ErrorAs(t, accepted.err, &atListener)
				assert.Equal(t, RefusalError{tt.kind, atListener.Reason, !atListener.ByPeer}, *atDialler)
				assert.Contains(t, atListener.Reason, tt.reason)
			}
			wantLines := 1
			if tt.kind == Redundant {
				wantLines = 0
			}
			assert.Equal(t, wantLines, strings.Count(l.log.String(), "\n"))
		})
	}
}

func TestRouterThatDialsItselfSaysNothing(t *testing.T) {
	g := newGate(t, "A", Config{})
	dialled, _ := meet(t, g, g, Request{})
	var refusal *RefusalError
	require.ErrorAs(t, dialled.err, &refusal)
	assert.Equal(t, Self, refusal.Kind)
	assert.Empty(t, g.log.String())
}

func TestSilentPeersTimeOutAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, "L", Config{})
		silent := func() <-chan result {
			_, in := net.Pipe()
			return g.accepting(t, in)
		}
		start := time.Now()
		var waiting []<-chan result
		for range maxUnfinishedPerSource {
			waiting = append(waiting, silent())
		}
		synctest.Wait()
		assert.ErrorContains(t, (<-silent()).err, "which is the limit")
		assert.Zero(t, time.Since(start), "the refusal is prompt")

		for _, done := range waiting {
			assert.ErrorContains(t, (<-done).err, "did not finish within 10s")
		}
		assert.Equal(t, Timeout, time.Since(start))
		assert.Empty(t, g.bySource)
		assert.Zero(t, g.unfinished)
	})
}

func TestCancellingEndsAHandshakeAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		out, _ := net.Pipe()
		start := time.Now()
		_, _, err := newGate(t, "D", Config{}).Dial(ctx, out, Request{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestRefusalIsLoggedAgainAfterAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r recent
		assert.True(t, r.isNew("a"))
		assert.False(t, r.isNew("a"))
		assert.True(t, r.isNew("b"))
		time.Sleep(repeatAfter)
		assert.True(t, r.isNew("a"))
		assert.Len(t, r.until, 1)
	})
}

// A script is a peer that has said all that it will, and ignores what it is told.
type script struct {
	net.Conn
	input *bytes.Reader
}

func newScript(input []byte) script {
	conn, _ := net.Pipe()
	return script{conn, bytes.NewReader(input)}
}

func (s script) Read(b []byte) (int, error)  { return s.input.Read(b) }
func (s script) Write(b []byte) (int, error) { return len(b), nil }

func transcript(sasl ...wire.Performative) []byte {
	b := []byte(wire.HeaderSASL)
	for _, p := range sasl {
		b = wire.AppendFrame(b, wire.FrameSASL, 0, p)
	}
	self := Identity{ID: "peer", Boot: 1 << 60, LinkTimeout: time.Second, Versions: Versions{1, 1}}
	b = wire.AppendFrame(append(b, wire.HeaderAMQP...), wire.FrameAMQP, 0, &hello{Identity: self, crossZoneCost: 1})
	return wire.AppendFrame(b, wire.FrameAMQP, 0, nil)
}

func diallerTranscript() []byte {
	return transcript(&wire.SASLInit{Mechanism: Mechanism, Response: []byte{byte(diallingInterior)}})
}

func listenerTranscript() []byte {
	return transcript(&wire.SASLMechanisms{Mechanisms: []string{Mechanism}}, &outcome{})
}

func TestNothingIsReadBeyondTheHandshake(t *testing.T) {
	g := newGate(t, "A", Config{})
	accepted, _, err := g.Accept(t.Context(), newScript(append(diallerTranscript(), "records"...)))
	require.NoError(t, err)
	dialled, _, err := g.Dial(t.Context(), newScript(append(listenerTranscript(), "records"...)), Request{Claim: anyPeer})
	require.NoError(t, err)
	for _, conn := range []net.Conn{accepted, dialled} {
		rest, err := io.ReadAll(conn)
		require.NoError(t, err)
		assert.Equal(t, "records", string(rest))
	}
}

func FuzzHandshake(f *testing.F) {
	f.Add(diallerTranscript())
	f.Add(listenerTranscript())
	f.Add(transcript(&wire.SASLInit{Mechanism: "ANONYMOUS"}))
	f.Add(wire.AppendFrame(bytes.TrimSuffix(listenerTranscript(), wire.AppendFrame(nil, wire.FrameAMQP, 0, nil)),
		wire.FrameAMQP, 0, verdict(refusef("no"))))
	f.Add([]byte("GET / HTTP/1.1\r\n"))
	g := newGate(f, "A", Config{})
	f.Fuzz(func(t *testing.T, input []byte) {
		_, accepted, acceptErr := g.Accept(t.Context(), newScript(input))
		_, dialled, dialErr := g.Dial(t.Context(), newScript(input), Request{Claim: anyPeer})
		for _, r := range []result{{nil, accepted, acceptErr}, {nil, dialled, dialErr}} {
			if p := r.peer; r.err == nil {
				require.NotEmpty(t, p.ID)
				require.NotZero(t, p.Boot)
				require.Equal(t, uint32(1), p.Version)
				require.True(t, 1 <= p.Cost && p.Cost <= MaxCost, p.Cost)
				require.GreaterOrEqual(t, p.LinkTimeout, MinLinkTimeout)
			}
		}
	})
}

func TestClientPortThatBecomesAMeshPortIsNoticed(t *testing.T) {
	g := newGate(t, "D", Config{Secrets: SecretFiles{Mesh: writeFile(t, secretA)}})
	_, _, err := g.Dial(t.Context(), newScript([]byte(wire.HeaderAMQP)), Request{})
	require.EqualError(t, err, reasonRouterAtClient)
	require.Len(t, g.clientPorts.until, 1)

	_, _, err = g.Dial(t.Context(), newScript(listenerTranscript()), Request{})
	require.Error(t, err, "it never goes on without TLS")
	assert.Empty(t, g.clientPorts.until)
}
