package bench

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMeasureThroughTheRelay(t *testing.T) {
	for name, adjust := range map[string]func(*Load){
		"settled":                 func(*Load) {},
		"pre-settled":             func(l *Load) { l.Presettled = true },
		"single acks":             func(l *Load) { l.SingleAcks = true },
		"one credit":              func(l *Load) { l.Credit = 1 },
		"smallest body":           func(l *Load) { l.Size = stampSize },
		"stamp across two frames": func(l *Load) { l.Size, l.Window = maxFrameSize-transferOverhead-4, 4 },
		"long address":            func(l *Load) { l.To = strings.Repeat("a", 300) },
	} {
		t.Run(name, func(t *testing.T) {
			load := briefLoad()
			adjust(&load)
			result, err := Measure(t.Context(), Server{SendAt: startRelay(t)}, load)
			require.NoError(t, err)
			assert.Positive(t, result.Rate)
		})
	}
}

func TestOneAtATimeGivesLatencyAndUsage(t *testing.T) {
	load := briefLoad()
	load.Window = 1
	result, err := Measure(t.Context(), Server{SendAt: startRelay(t), PIDs: []int{os.Getpid()}}, load)
	require.NoError(t, err)
	assert.Positive(t, result.P50Micros)
	assert.GreaterOrEqual(t, result.P99Micros, result.P50Micros)
	assert.Equal(t, UsageKnown(), result.PeakRSSMiB > 0)
}

// onTransfers replaces the transfers that edit has an entry for, by id. It is given all transfers so far.
func onTransfers(edit map[uint32]func(seen [][]byte) []byte) tamperer {
	var seen [][]byte
	return func(raw []byte, frame *composite) []byte {
		if frame.code != codeTransfer || len(seen) > 10 {
			return raw
		}
		seen = append(seen, raw)
		if f := edit[frame.number(1, 0)]; f != nil {
			return f(seen)
		}
		return raw
	}
}

func TestFaultsFailTheRun(t *testing.T) {
	type edits = map[uint32]func([][]byte) []byte
	drop := func([][]byte) []byte { return nil }
	rejected := described(0x25, amqpError("amqp:not-allowed", "no\x1b"))
	tests := []struct {
		name   string
		tamper tamperer
		want   string
	}{
		{"lost", onTransfers(edits{5: drop}), "message 6 of sender 0 came when 5 was next"},
		{
			"repeated", onTransfers(edits{5: func(seen [][]byte) []byte { return slices.Concat(seen[5], seen[5]) }}),
			"message 5 of sender 0 came when 6 was next",
		},
		{
			"reordered", onTransfers(edits{5: drop, 6: func(seen [][]byte) []byte { return slices.Concat(seen[6], seen[5]) }}),
			"message 6 of sender 0 came when 5 was next",
		},
		{
			"rejected", replacing(codeDisposition, described(codeDisposition, boolean(true), uint4(0), null, boolean(true), rejected)),
			`message 0 was refused: "amqp:not-allowed: no\x1b"`,
		},
		{
			"detached", replacing(codeFlow, described(codeDetach, uint4(0), boolean(true), amqpError("amqp:not-found", "gone"))),
			`the server detached the link: "amqp:not-found: gone"`,
		},
		{"closed", replacing(codeTransfer, described(codeClose)), "the server closed the connection"},
		{"malformed", replacing(codeFlow, []byte{0, 0x53, codeFlow, 0xc0, 200}), "malformed frame"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := Measure(t.Context(), startTamperingRelay(t, tt.tamper), briefLoad())
			assert.ErrorContains(t, err, tt.want)
		})
	}
}

func TestOrderIsExpectedOnlyWithinAKey(t *testing.T) {
	load := briefLoad()
	load.Keys = 3
	delaying5Until := func(id uint32) Server {
		return startTamperingRelay(t, onTransfers(map[uint32]func([][]byte) []byte{
			5:  func([][]byte) []byte { return nil },
			id: func(seen [][]byte) []byte { return slices.Concat(seen[id], seen[5]) },
		}))
	}
	_, err := Measure(t.Context(), delaying5Until(7), load)
	assert.NoError(t, err)
	_, err = Measure(t.Context(), delaying5Until(8), load)
	assert.ErrorContains(t, err, "message 8 of sender 0 came when 5 was next")
}

func TestStrandIsTheGroupIDOrTheAddress(t *testing.T) {
	decode := func(load Load) (decoded amqp.Message) {
		message := newTemplate(&load)
		message.setStrand(0xbeef)
		require.NoError(t, decoded.UnmarshalBinary(message.encoded))
		assert.Len(t, decoded.GetData(), load.Size)
		return decoded
	}
	assert.Equal(t, "0000beef", *decode(Load{Size: 100, Keys: 1 << 16}).Properties.GroupID)
	spread := Load{Size: 100, To: "a", Addresses: 1 << 16}
	assert.Equal(t, spread.source(0xbeef), *decode(spread).Properties.To, "where the link with that handle receives")
}

func TestLossIsCounted(t *testing.T) {
	load := briefLoad()
	load.Presettled = true
	loss, err := MeasureLoss(t.Context(), Server{SendAt: startRelay(t)}, load)
	require.NoError(t, err)
	assert.Positive(t, loss.Expected)
	assert.Zero(t, loss.Lost)

	r, ctx := newRun(t.Context(), load)
	defer r.hangUp()
	r.allowsGaps = true
	require.NoError(t, r.connect(ctx, startTamperingRelay(t, onTransfers(map[uint32]func([][]byte) []byte{0: func([][]byte) []byte { return nil }}))))
	require.NoError(t, r.start(ctx))
	r.load.Patience = time.Nanosecond
	loss, err = r.countLoss(ctx)
	require.NoError(t, err)
	assert.Positive(t, loss.Lost)
}

func TestLibraryThroughTheRelay(t *testing.T) {
	result, err := MeasureLibrary(t.Context(), Server{SendAt: startRelay(t)}, briefLoad())
	require.NoError(t, err)
	assert.Positive(t, result.Rate)
}

func TestMissingOutcomesFailTheRun(t *testing.T) {
	load := briefLoad()
	load.Window = wideWindow
	r, ctx := newRun(t.Context(), load)
	defer r.hangUp()
	require.NoError(t, r.connect(ctx, startTamperingRelay(t, replacing(codeDisposition, nil))))
	require.NoError(t, r.start(ctx))

	r.load.Patience = time.Nanosecond
	assert.ErrorContains(t, r.finish(ctx), "outcomes expected and 0 received")
}

func TestLeftoversOfAnotherRunAreNotCounted(t *testing.T) {
	message := newTemplate(&Load{Size: 100})
	stamp{run: 0, seq: 77}.put(message.stamp) // no run has the id 0
	server := startTamperingRelay(t, onTransfers(map[uint32]func([][]byte) []byte{
		0: func(seen [][]byte) []byte {
			return append(appendTransfer(nil, 999, true, false, message.encoded), seen[0]...)
		},
	}))
	_, err := Measure(t.Context(), server, briefLoad())
	assert.NoError(t, err)
}

func TestCancellingEndsTheRun(t *testing.T) {
	interrupted := errors.New("interrupted")
	for name, code := range map[string]byte{"in the handshake": codeBegin, "under load": codeTransfer} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			server := startTamperingRelay(t, func(raw []byte, frame *composite) []byte {
				if frame.code == code {
					cancel(interrupted)
				}
				return raw
			})
			load := briefLoad()
			load.Duration = time.Hour
			_, err := Measure(ctx, server, load)
			assert.ErrorIs(t, err, interrupted)
		})
	}
}

func TestTally(t *testing.T) {
	competing, copying := &Load{Receivers: 2}, &Load{Receivers: 2, Copies: true}
	tests := []struct {
		name               string
		load               *Load
		received, accepted uint64 // of 4 sent
		seqSum             uint32
		ok                 bool
	}{
		{"all once", competing, 4, 4, 0 + 1 + 2 + 3, true},
		{"all twice, as copies", copying, 8, 4, 12, true},
		{"pre-settled", &Load{Presettled: true}, 4, 0, 6, true},
		{"one lost", competing, 3, 4, 1 + 2 + 3, false},
		{"one repeated", competing, 5, 4, 0 + 0 + 1 + 2 + 3, false},
		{"a repeat makes up for a loss", competing, 4, 4, 0 + 1 + 1 + 3, false},
		{"a copy missing", copying, 7, 4, 12, false},
		{"one never settled", competing, 4, 3, 6, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			books := tally{received: tt.received}
			books.addSender(tt.load, 4, tt.accepted)
			assert.Equal(t, tt.ok, books.check(tt.seqSum) == nil)
		})
	}
}

func TestValidateReportsEveryMistake(t *testing.T) {
	require.NoError(t, DefaultLoad().Validate())
	load := DefaultLoad()
	load.Size, load.Duration = 15, 0
	assert.EqualError(t, load.Validate(), "size must be from 16 to 1073741824, not 15\nduration must be positive")
}
