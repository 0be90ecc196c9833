package endpoint

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func newReceivingRig(t *testing.T, window uint32) *rig {
	t.Helper()
	r := newRig(t, window)
	r.attach(wire.Receiver, wire.SendMixed)
	r.flow(1000, window, false)
	return r
}

func TestReceivedReachesTheUnsettledWatchersInRange(t *testing.T) {
	r := newReceivingRig(t, 100)
	var below, done, first, last, above watchedDelivery
	var blind delivery
	for _, d := range []Delivery{&below, &first, &done, &blind, &last, &above} {
		r.link.SendCopy(d, []byte("m"), true)
	}
	progress := func() []int {
		return []int{below.progressed, first.progressed, done.progressed, last.progressed, above.progressed}
	}
	r.write(&wire.Disposition{Role: wire.Receiver, First: 2, Last: 2, Settled: true, State: wire.Accepted})
	r.write(&wire.Disposition{Role: wire.Receiver, First: 1, Last: 4, State: wire.Received})
	require.Equal(t, []int{0, 1, 0, 1, 0}, progress())

	r.write(&wire.Disposition{Role: wire.Receiver, First: 4, Last: math.MaxInt32, State: wire.Received})
	require.Equal(t, []int{0, 1, 0, 2, 1}, progress(), "each one counts, however wide its range")

	r.write(&wire.Disposition{Role: wire.Receiver, Last: 5})
	r.write(&wire.Disposition{Role: wire.Sender, Last: 5, State: wire.Received})
	require.Equal(t, []int{0, 1, 0, 2, 1}, progress(), "no state is no sign, and nor is one of the other direction")
	require.Zero(t, first.settled+blind.settled+last.settled)
	require.Empty(t, r.read(wire.CodeDisposition, new(wire.Disposition)), "progress is not confirmed")
}

func TestTwoPiecesAreCopiedAsOneMessage(t *testing.T) {
	r := newReceivingRig(t, 100)
	var d delivery
	r.link.SendCopyOf(&d, []byte("head "), []byte("rest"), true)
	r.link.SendCopyOf(&d, nil, []byte("rest"), true)
	require.Equal(t, [][]byte{[]byte("head rest"), []byte("rest")}, r.read(wire.CodeTransfer, new(wire.Transfer)))
	require.Equal(t, 2, d.flushed)
}

func TestStampedMessageArrivesWholeThroughAnyWindow(t *testing.T) {
	random := make([]byte, buffer.MaxChunk+2000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	for _, window := range []uint32{1, 2, math.MaxInt32} {
		for _, headSize := range []int{0, 30, rigFrameSize - wire.MaxTransferOverhead, 3 * rigFrameSize} {
			for _, skip := range []int{0, 10, buffer.MaxChunk, buffer.MaxChunk + 1, len(random)} {
				r := newReceivingRig(t, window)
				body := r.conn.host.Pool.NewBody()
				body.Append(random, true)
				head := bytes.Clone(random[100:][:headSize])
				want := slices.Concat(head, random[skip:])

				var d delivery
				r.link.SendStamped(&d, head, body, skip, true)
				clear(head) // it was only borrowed
				r.flow(1000, math.MaxInt32, false)

				var last wire.Transfer
				got := slices.Concat(r.read(wire.CodeTransfer, &last)...)
				require.True(t, bytes.Equal(want, got), "window %d, head %d, skip %d", window, headSize, skip)
				require.Equal(t, wire.Transfer{DeliveryID: wire.Some(0)}, last)
				require.Equal(t, 1, d.flushed)
			}
		}
	}
}

func TestTasksNeedNoAllocation(t *testing.T) {
	r := newReceivingRig(t, math.MaxInt32)
	body := r.conn.host.Pool.NewBody()
	body.Append(make([]byte, 2000), true)
	head, d := make([]byte, 50), new(watchedDelivery)
	answers := wire.AppendFrame(nil, wire.FrameAMQP, 0, &wire.Disposition{Role: wire.Receiver, Last: 1000, State: wire.Received})
	answers = wire.AppendFrame(answers, wire.FrameAMQP, 0, &wire.Disposition{Role: wire.Receiver, Last: 1000, Settled: true, State: wire.Accepted})
	require.Zero(t, testing.AllocsPerRun(10, func() {
		r.link.SendCopyOf(d, head, head, true)
		r.link.SendStamped(d, head, body, 10, true)
		r.conn.TakeOutput()
		r.conn.Written(true)
		r.conn.Feed(answers)
	}))
	require.Equal(t, watchedDelivery{delivery{22, 22}, 22}, *d)
}

func TestResupplyEndsADrainThatWasKeptOpen(t *testing.T) {
	r := newReceivingRig(t, 100)
	var flow wire.Flow
	r.waiting = true
	r.flow(5, 100, true)
	r.link.Resupply()
	require.Empty(t, r.read(wire.CodeFlow, &flow), "the handler still says that messages wait")

	r.waiting = false
	r.link.Resupply()
	r.link.Resupply()
	require.Len(t, r.read(wire.CodeFlow, &flow), 1)
	require.Equal(t, []any{true, wire.Some(5), wire.Some(0)}, []any{flow.Drain, flow.DeliveryCount, flow.LinkCredit})

	r.write(&wire.Detach{Closed: true})
	r.supplied = 0
	r.link.Resupply()
	require.Zero(t, r.supplied, "a timer may outlive its link")
}

func TestHandlerMayOverruleOnlyARequestForSettledMessages(t *testing.T) {
	for _, c := range []struct {
		role                   wire.Role
		asked, want            wire.SenderSettleMode
		overrules, settledOnly bool
	}{
		{wire.Receiver, wire.SendSettled, wire.SendSettled, false, true},
		{wire.Receiver, wire.SendSettled, wire.SendUnsettled, true, true},
		{wire.Receiver, wire.SendMixed, wire.SendMixed, true, false},
		{wire.Sender, wire.SendSettled, wire.SendSettled, true, false},
	} {
		r := newRig(t, 100)
		r.onAttach = func(request *Request) *wire.Error {
			require.Equal(t, c.settledOnly, request.SettledOnly, "%+v", c)
			request.SendUnsettled = c.overrules
			return nil
		}
		require.Equal(t, c.want, r.attach(c.role, c.asked).SenderSettleMode, "%+v", c)
		if c.role == wire.Receiver {
			require.Equal(t, c.want == wire.SendSettled, r.link.SendsSettled(), "%+v", c)
		}
	}
}

func TestOnlyAnAdmittedLinkGetsTheHandlersProperties(t *testing.T) {
	b, start := wire.BeginMap(nil)
	properties := wire.Value(wire.EndCompound(wire.AppendLong(wire.AppendSymbol(b, "tasks"), 3), start))
	for refusal, want := range map[*wire.Error]wire.Value{nil: properties, {Condition: wire.NotAllowed}: nil} {
		r := newRig(t, 100)
		r.onAttach = func(request *Request) *wire.Error {
			request.ReplyProperties = properties
			return refusal
		}
		require.Equal(t, want, r.attach(wire.Receiver, wire.SendMixed).Properties)
	}
}
