package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEncodingOfLinkRoutes(t *testing.T) {
	route := Route{Container: 300, Inbound: true}
	assert.Equal(t, "\xac\x02\x00\x01", string(route.Append(nil)))

	signal := Signal{SignalTransfer, SignalFirst | SignalLast, 2, 7, []byte("t"), nil, []byte("body")}
	assert.Equal(t, "\x01\x06\x02\x07\x01t\x00\x04body", string(signal.Append(nil)))

	grant := TunnelNote{Tunnel: 5, FromClient: true, Verb: TunnelGrant, Lane: OrderedLane, Number: 9}
	note := grant.Note()
	assert.Equal(t, Note{Kind: NoteLink, Subject: 0x5b, Number: 9}, note)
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
