package bench

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGapIsTheLongestTimeBetweenSamples(t *testing.T) {
	var r receiver
	r.sample(0, 100)
	r.takeLongestGap()
	for _, now := range []time.Duration{101, 131, 140} {
		r.sample(0, now)
	}
	assert.Equal(t, time.Duration(30), r.takeLongestGap())
}

func TestADisturbanceThatLosesAMessageFailsTheRun(t *testing.T) {
	var dropOne atomic.Bool
	relay := func() Server {
		return startTamperingRelay(t, func(raw []byte, frame *composite) []byte {
			if frame.code == codeTransfer && dropOne.Swap(false) {
				return nil
			}
			return raw
		})
	}
	gap, err := MeasureGap(t.Context(), relay(), briefLoad(), func() error { return nil })
	require.NoError(t, err)
	assert.Positive(t, gap)

	_, err = MeasureGap(t.Context(), relay(), briefLoad(), func() error { dropOne.Store(true); return nil })
	assert.ErrorIs(t, err, errSequence)
}
