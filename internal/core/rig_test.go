package core_test

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// rigBatch is how many messages a rig sends in one read.
const rigBatch = 100

// A workload is the traffic of a rig. The zero one is 100-byte unsettled
// messages from one sender to one consumer, which accepts them by ranges.
type workload struct {
	mode       fanout.Mode
	addresses  int // each with a sender link; the messages go to them in turn
	links      int // to an address, on each consumer connection
	conns      int // of consumers
	size       int
	presettled bool
	anonymous  bool
	annotation string // x-opt-lb-mode
	singleAcks bool
	lateCredit bool // each batch waits in the router first
	user       bool // the clients have authenticated, have patterns, and give their user-id
	relayed    bool // settlement is
	routed     bool // the one consumer is a container, to which a link route leads
	traced     bool // the consumers get each message's trace

	member string // link options that make the consumers members of a queue
}

// A rig drives a core with prepared frames, and allocates nothing itself. It
// does not read the output: verify checks the core's own counts instead.
type rig struct {
	workload
	core  *core.Core
	now   time.Time
	woken []*rigConn

	sender    *rigConn
	consumers []*rigConn
	batches   []stencil // of transfers, sent in turn
	acks      stencil
	scratch   []byte
	sent      int
}

type rigConn struct {
	*core.Conn
	rig   *rig
	woken bool
}

func (c *rigConn) Wake() {
	if !c.woken {
		c.woken, c.rig.woken = true, append(c.rig.woken, c)
	}
}

// A stencil is frames with gaps for consecutive delivery ids.
type stencil struct {
	bytes []byte
	gaps  []int
}

// gapID marks a gap, and is large enough to be encoded in four bytes.
const gapID = 0xfafbfcfd

func (s *stencil) add(frames []byte) {
	s.gaps = append(s.gaps, len(s.bytes)+bytes.Index(frames, binary.BigEndian.AppendUint32(nil, gapID)))
	s.bytes = append(s.bytes, frames...)
}

func (s *stencil) fill(firstID int) []byte {
	for i, gap := range s.gaps {
		binary.BigEndian.PutUint32(s.bytes[gap:], uint32(firstID+i))
	}
	return s.bytes
}

// newRig returns a rig in its steady state.
func newRig(tb testing.TB, w workload) *rig {
	tb.Helper()
	w.addresses, w.links, w.conns, w.size = max(w.addresses, 1), max(w.links, 1), max(w.conns, 1), max(w.size, 100)
	everything, err := addr.ParsePattern("#")
	require.NoError(tb, err)
	settings := core.Settings{ID: "rig", MemoryLimit: 512 << 20, MaxMessageSize: 16 << 20, MaxConnections: 100, MaxLinks: endpoint.MaxLinks}
	settings.Rules.Add(everything, &core.Rule{Pattern: everything, Mode: w.mode, RelaysSettlement: w.relayed})
	if w.user {
		user := &access.User{Name: rigUser}
		user.Permit([]string{"other.#", "orders.*", "*.{user}.#"}, []string{"orders.#"})
		settings.Users, settings.ChecksUserID = access.NewUsers(user), true
	}

	if w.routed {
		settings.LinkRoutes = []core.LinkRoute{{Peering: core.Peering{Container: "rig"}, Match: "#", Inbound: true}}
	}

	r := &rig{workload: w, now: time.Unix(1e9, 0)}
	r.core = core.New(settings, rand.Reader, r.now)
	if w.routed {
		r.connectRouted()
	} else {
		for range w.conns {
			r.consumers = append(r.consumers, r.connectConsumers())
		}
		r.sender = r.connectSenders()
	}
	r.prepare()
	for range 3 * max(len(r.batches), w.links/rigBatch, 1) {
		r.step()
	}
	return r
}

const rigUser = "rig"

func rigAddress(i int) string { return fmt.Sprintf("orders.%d", i) }

func (r *rig) connect() *rigConn {
	c := r.open(core.RoleClient)
	r.perform(c, &wire.Begin{IncomingWindow: math.MaxUint32, HandleMax: math.MaxUint32})
	return c
}

func (r *rig) open(role core.Role) *rigConn {
	c := &rigConn{rig: r}
	c.Conn = r.core.Accept(c, &core.Listener{Role: role, Traced: r.traced, KeepsTraceOut: r.traced,
		Options: endpoint.Options{MaxFrameSize: 128 << 10}, LinkCapacity: 1000, Mechanisms: []core.Mechanism{core.External},
	}, core.Arrival{Remote: "rig", CertificateName: rigUser}, r.now)
	r.feed(c, []byte(wire.HeaderAMQP))
	r.perform(c, &wire.Open{ContainerID: "rig", MaxFrameSize: rigFrameSize})
	return c
}

// connectRouted connects a container and a sender, and has the first take the link of the second.
func (r *rig) connectRouted() {
	c := r.open(core.RoleContainer)
	r.consumers, r.sender = []*rigConn{c}, r.connectSenders()
	target := wire.Terminus{Kind: wire.CodeTarget, Address: rigAddress(0)}
	r.perform(c, &wire.Begin{RemoteChannel: wire.Some(0), IncomingWindow: math.MaxUint32, HandleMax: math.MaxUint32})
	r.perform(c, &wire.Attach{Name: "0@rig", Role: wire.Receiver, SenderSettleMode: wire.SendMixed, Target: target.Encode()})
	r.grant(c, 0, 0, math.MaxInt32)
}

func (r *rig) connectConsumers() *rigConn {
	c := r.connect()
	for i := range r.addresses * r.links {
		source := wire.Terminus{Kind: wire.CodeSource, Address: rigAddress(i % r.addresses)}
		if r.member != "" {
			source.Address += "?" + r.member
		}
		r.perform(c, &wire.Attach{
			Name: fmt.Sprint(i), Handle: uint32(i), Role: wire.Receiver, SenderSettleMode: wire.SendMixed, Source: source.Encode(),
		})
		if !r.lateCredit {
			r.grant(c, i, 0, math.MaxUint32)
		}
	}
	return c
}

func (r *rig) connectSenders() *rigConn {
	c := r.connect()
	for i := range r.addresses {
		target := wire.Terminus{Kind: wire.CodeTarget}
		if !r.anonymous {
			target.Address = rigAddress(i)
		}
		r.perform(c, &wire.Attach{Name: fmt.Sprint(i), Handle: uint32(i), SenderSettleMode: wire.SendMixed, Target: target.Encode()})
	}
	return c
}

func (r *rig) prepare() {
	r.batches = make([]stencil, max(r.addresses/rigBatch, 1))
	for i := range len(r.batches) * rigBatch {
		r.batches[i/rigBatch].add(r.transfers(i % r.addresses))
	}
	for range rigBatch {
		r.acks.add(wire.AppendFrame(nil, wire.FrameAMQP, 0,
			&wire.Disposition{Role: wire.Receiver, First: gapID, Last: gapID, Settled: true, State: wire.Accepted}))
	}
}

const rigFrameSize = 16 << 10

// transfers returns the frames of one message to the given address.
func (r *rig) transfers(address int) (frames []byte) {
	t := wire.Transfer{Handle: uint32(address), DeliveryID: wire.Some(gapID), Settled: r.presettled}
	for rest := r.message(address); len(rest) > 0; t.DeliveryID = (wire.Optional{}) {
		n := min(len(rest), rigFrameSize-wire.MaxTransferOverhead)
		t.More = n < len(rest)
		b, start := wire.BeginFrame(frames, wire.FrameAMQP, 0)
		frames, rest = wire.EndFrame(append(t.Append(b), rest[:n]...), start, 0), rest[n:]
	}
	return frames
}

func (r *rig) message(address int) (b []byte) {
	var start int
	if r.annotation != "" {
		b, start = wire.BeginMap(wire.AppendDescriptor(b, wire.CodeMessageAnnotations))
		b = wire.EndCompound(wire.AppendString(wire.AppendSymbol(b, "x-opt-lb-mode"), r.annotation), start)
	}
	if r.user {
		b, start = wire.BeginComposite(b, wire.CodeProperties)
		b = wire.EndComposite(wire.AppendString(wire.AppendBinary(wire.AppendNull(b), []byte(rigUser)), rigAddress(address)), start)
	} else if r.anonymous {
		b, start = wire.BeginComposite(b, wire.CodeProperties)
		b = wire.EndComposite(wire.AppendString(wire.AppendNull(wire.AppendNull(b)), rigAddress(address)), start)
	}
	return wire.AppendBinary(wire.AppendDescriptor(b, wire.CodeData), make([]byte, r.size))
}

// step takes rigBatch messages from their sender to their outcome.
func (r *rig) step() {
	r.now = r.now.Add(50 * time.Microsecond)
	r.feed(r.sender, r.batches[r.sent/rigBatch%len(r.batches)].fill(r.sent))
	for _, c := range r.consumers {
		if r.lateCredit {
			r.grant(c, 0, r.sent, rigBatch)
		}
		r.acceptBatch(c)
	}
	r.sent += rigBatch
}

// acceptBatch has a consumer accept the batch that was just sent, as the workload would.
func (r *rig) acceptBatch(c *rigConn) {
	switch {
	case r.presettled:
	case r.singleAcks:
		r.feed(c, r.acks.fill(r.sent))
	default:
		ack := wire.Disposition{Role: wire.Receiver, First: uint32(r.sent), Last: uint32(r.sent + rigBatch - 1), Settled: true, State: wire.Accepted}
		b, start := wire.BeginFrame(r.scratch[:0], wire.FrameAMQP, 0)
		r.scratch = wire.EndFrame(ack.Append(b), start, 0)
		r.feed(c, r.scratch)
	}
}

func (r *rig) grant(c *rigConn, handle, received int, credit uint32) {
	flow := wire.Flow{
		IncomingWindow: math.MaxUint32,
		Handle:         wire.Some(uint32(handle)), DeliveryCount: wire.Some(uint32(received)), LinkCredit: wire.Some(credit),
	}
	b, start := wire.BeginFrame(r.scratch[:0], wire.FrameAMQP, 0)
	r.scratch = wire.EndFrame(flow.Append(b), start, 0)
	r.feed(c, r.scratch)
}

func (r *rig) perform(c *rigConn, p wire.Performative) {
	r.feed(c, wire.AppendFrame(nil, wire.FrameAMQP, 0, p))
}

// feed does what a transport does for one read, with sockets that take everything.
func (r *rig) feed(c *rigConn, b []byte) {
	c.Feed(b, r.now)
	for len(r.woken) > 0 {
		last := len(r.woken) - 1
		c, r.woken = r.woken[last], r.woken[:last]
		c.woken = false
		if _, ok := c.TakeOutput(); ok {
			c.Written(true, r.now)
		}
	}
}

// verify checks that every message went all the way.
func (r *rig) verify(tb testing.TB) {
	tb.Helper()
	if r.routed {
		r.verifyRouted(tb)
		return
	}
	var got core.Counts
	for _, a := range r.core.Addresses(core.Page{Limit: r.addresses}, nil) {
		got.In, got.Out, got.Accepted, got.Lost = got.In+a.In, got.Out+a.Out, got.Accepted+a.Accepted, got.Lost+a.Lost
	}
	want := core.Counts{In: uint64(r.sent), Out: uint64(r.sent * r.conns)}
	if !r.presettled {
		want.Accepted = want.In
	}
	require.Equal(tb, want, got)
	require.Zero(tb, r.core.Router().MemoryUsed)
}

func (r *rig) verifyRouted(tb testing.TB) {
	tb.Helper()
	sent, accepted := uint64(r.sent), uint64(r.sent)
	if r.presettled {
		accepted = 0
	}
	links := r.core.Links(core.Page{Limit: 2}, nil)
	require.Len(tb, links, 2)
	require.Equal(tb, []core.Counts{{In: sent, Accepted: accepted}, {Out: sent, Accepted: accepted}}, []core.Counts{links[0].Counts, links[1].Counts})
}
