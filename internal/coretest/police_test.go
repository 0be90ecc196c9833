package coretest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A witness is a T that keeps its failure instead of reporting it.
type witness struct {
	failure string
	cleanup func()
}

func (w *witness) Errorf(format string, args ...any) { w.failure = fmt.Sprintf(format, args...) }
func (w *witness) FailNow()                          { panic(w) }
func (w *witness) Helper()                           {}
func (w *witness) Cleanup(f func())                  { w.cleanup = f }
func (w *witness) Failed() bool                      { return w.failure != "" }

func TestPeerCatchesARouterThatBreaksTheRules(t *testing.T) {
	const consumer, sender = 0, 1 // the router's handles
	transfer := func(id uint32, more bool) Frame {
		return Frame{Body: &wire.Transfer{Handle: consumer, DeliveryID: wire.Some(id), More: more}}
	}
	settle := func(first, last uint32) Frame {
		return Frame{Body: &wire.Disposition{Role: wire.Receiver, First: first, Last: last, Settled: true, State: wire.Accepted}}
	}
	lower := &wire.Flow{NextIncomingID: wire.Some(0), Handle: wire.Some(sender), DeliveryCount: wire.Some(0), LinkCredit: wire.Some(1)}
	for rule, frames := range map[string][]Frame{
		"must fit the max-frame-size":  {{Body: transfer(0, false).Body, Payload: make([]byte, 512)}},
		"room in the session's window": {transfer(0, true), transfer(0, true), transfer(0, false)},
		"needs link credit":            {transfer(0, false), transfer(1, false)},
		"ids are consecutive":          {transfer(1, false)},
		"must not be reversed":         {settle(1, 0)},
		"and only one":                 {settle(0, 0), settle(0, 0)},
		"before its link's detach":     {{Body: &wire.Detach{Handle: sender}}, settle(0, 0)},
		"never lowered":                {{Body: lower}},
		"nothing may follow a close":   {{Body: &wire.Close{}}, {}},
		"malformed frame":              {{Body: Composite(wire.CodeFlow)}},
	} {
		w := new(witness)
		r := New(w)
		r.Consumer("out")
		s := r.Connect(MaxFrameSize(512)).Begin(Window(2))
		s.Consumer("in").Credit(1)
		s.Sender("out").Send("waits")

		last := len(frames) - 1
		for _, f := range frames[:last] {
			s.Peer.receive(f.Bytes())
		}
		require.PanicsWithValue(t, w, func() { s.Peer.receive(frames[last].Bytes()) }, rule)
		require.Contains(t, w.failure, rule)
	}
}

func TestCleanUpCatchesWhatACoreStillHolds(t *testing.T) {
	w := new(witness)
	r := New(w)
	r.Sender("$management").Send("never answered")
	_, taken := r.Core.NextRequest()
	require.True(t, taken)
	require.PanicsWithValue(t, w, w.cleanup)
	require.Contains(t, w.failure, "should hold nothing")
}
