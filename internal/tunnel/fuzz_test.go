package tunnel

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// What two Ends do together is tested through the core. Here one End hears what no other would say.

// A rig is one End with its site, its connection's handler, and the escort of its links.
type rig struct {
	endpoint.Handler // whatever the rig does not answer is never called
	end              *End
	conn             *endpoint.Conn

	charged, links int
	closed         bool
}

func (*rig) WithoutSASL() *wire.Error      { return nil }
func (*rig) Opened(*wire.Open) *wire.Error { return nil }
func (*rig) Introduce(*wire.Open)          {}
func (*rig) Faulted(string, *wire.Error)   {}
func (*rig) Wake()                         {}
func (*rig) Closed()                       {}

func (r *rig) AttachInbound(l *endpoint.Inbound, request *endpoint.Request) (endpoint.InboundHandler, *wire.Error) {
	r.links++
	_, handler, refusal := r.end.AddSender(l, 1, request.Attach, r)
	return handler, refusal
}

func (r *rig) AttachOutbound(l *endpoint.Outbound, request *endpoint.Request) (endpoint.OutboundHandler, *wire.Error) {
	r.links++
	_, handler, refusal := r.end.AddReceiver(l, 1, request.Attach, r)
	return handler, refusal
}

func (*rig) Answered(*wire.Attach)                  {}
func (*rig) Inspect(*endpoint.Fragment) *wire.Error { return nil }
func (*rig) Carried(bool)                           {}
func (*rig) Concluded(*wire.State)                  {}
func (*rig) HoldsCredit() bool                      { return false }
func (r *rig) Ended()                               { r.links-- }

type rigSite struct{ *rig }

func (s rigSite) Charge(n int)         { s.charged += n }
func (rigSite) Admits(int, bool) bool  { return true }
func (rigSite) Room() int              { return 1 << 20 }
func (rigSite) Now() time.Duration     { return 0 }
func (rigSite) Await()                 {}
func (rigSite) CanSend() bool          { return true }
func (rigSite) Send(record.TunnelNote) {}
func (s rigSite) Closed()              { s.closed = true }

func (s rigSite) Admit(l *Link, _ int64, _ *wire.Attach) (_ Escort, refusal *wire.Error) {
	if l.Session, refusal = s.conn.Begin(); refusal == nil {
		s.links++
	}
	return s.rig, refusal
}

func (r *rig) write(bodies ...wire.Performative) {
	for _, body := range bodies {
		r.conn.Feed(wire.AppendFrame(nil, wire.FrameAMQP, 0, body))
	}
}

// newRig returns a container's End, or a client's whose link 1 is a sender and link 2 a receiver.
func newRig(isClient bool) *rig {
	r, pool := &rig{}, buffer.NewPool(0)
	r.end = (&Host{Pool: pool, Lost: wire.Errorf(wire.DetachForced, "lost")}).NewEnd(rigSite{r}, isClient)
	r.conn = (&endpoint.Host{MaxMessageSize: 1 << 20, Pool: pool}).NewConn(&endpoint.Options{MaxFrameSize: 1 << 16}, r, 0)
	r.conn.Feed([]byte(wire.HeaderAMQP))
	r.write(&wire.Open{ContainerID: "party", MaxFrameSize: wire.MinMaxFrameSize, ChannelMax: 9})
	if isClient {
		r.write(&wire.Begin{IncomingWindow: 3, HandleMax: math.MaxUint32},
			&wire.Attach{Name: "in", Role: wire.Sender}, &wire.Attach{Name: "out", Handle: 1, Role: wire.Receiver})
	}
	return r
}

func FuzzSignals(f *testing.F) {
	attach, state := (&wire.Attach{Name: "link"}).Append(nil), wire.Accepted.Append(nil)
	var story []byte
	for _, s := range []record.Signal{
		{Kind: record.SignalAttach, Link: 1, Data: attach},
		{Kind: record.SignalAttach, Link: 2, Data: attach},
		{Kind: record.SignalCredit, Link: 1, Number: 5, Flags: record.SignalDrain},
		{Kind: record.SignalOutcome, Link: 1, Number: 1, State: state},
		{Kind: record.SignalTransfer, Link: 2, Flags: record.SignalFirst, Tag: []byte("t"), Data: make([]byte, 600)},
		{Kind: record.SignalUpdate, Link: 2, Number: 1, State: state},
		{Kind: record.SignalTransfer, Link: 2, Flags: record.SignalAborted},
		{Kind: record.SignalAdvance, Link: 2, Number: 4},
		{Kind: record.SignalTransfer, Link: 2, Flags: record.SignalFirst | record.SignalLast, Data: []byte("waits")},
		{Kind: record.SignalDetach, Link: 1},
		{Kind: record.SignalDetach, Link: 2, Flags: record.SignalLost},
	} {
		story = s.Append(story)
		for _, isClient := range []bool{false, true} {
			f.Add(isClient, s.Append(nil))
			f.Add(isClient, story)
		}
	}
	f.Fuzz(func(t *testing.T, isClient bool, signals []byte) {
		r := newRig(isClient)
		err := r.end.Hear(record.TunnelNote{Verb: record.TunnelSignals, Lane: record.OrderedLane, Signals: signals})
		require.Equal(t, len(signals) > buffer.MaxChunk, err != nil)
		r.end.Flush()
		r.conn.InputEnded()
		r.end.Orphan()
		r.end.Flush()
		require.True(t, r.closed)
		require.Zero(t, r.links)
		require.Zero(t, r.charged)
	})
}
