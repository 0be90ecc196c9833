package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTunnelNoteRoundTrip(t *testing.T) {
	grant := TunnelNote{Tunnel: 5, FromClient: true, Verb: TunnelGrant, Lane: OrderedLane, Number: 9}
	note := grant.Note()
	assert.Equal(t, grant, TunnelNoteOf(&note))
}

func FuzzRoute(f *testing.F) { fuzzRecord(f, 0, []Route{{1, true, false}, {maxNumber, false, true}}) }

func FuzzSignal(f *testing.F) {
	seed(f, (&Signal{SignalCredit, SignalDrain, maxNumber, maxNumber, []byte("tag"), []byte("state"), []byte("data")}).Append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		var want, got Signal
		if _, err := want.Cut(b); err != nil || len(b) > MaxFrameSize {
			return
		}
		encoded := want.Append(nil)
		rest, err := got.Cut(encoded)
		require.NoError(t, err)
		require.Empty(t, rest)
		require.Equal(t, want, got)
		require.LessOrEqual(t, len(encoded), want.MaxSize())
	})
}
