package endpoint

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A rig is a connection with one session, its handler and its peer. Most of
// this package is tested through the core; the tests here need a handler of their own.
type rig struct {
	t    *testing.T
	conn *Conn

	onAttach func(*Request) *wire.Error
	link     *Outbound
	waiting  bool // what Supply answers
	supplied int
}

const rigFrameSize = wire.MinMaxFrameSize

func newRig(t *testing.T, window uint32) *rig {
	t.Helper()
	r := &rig{t: t, onAttach: func(*Request) *wire.Error { return nil }}
	host := &Host{ContainerID: "router", MaxMessageSize: 1 << 20, Pool: buffer.NewPool(1 << 20)}
	r.conn = host.NewConn(&Options{MaxFrameSize: 64 << 10}, r, 0)
	r.conn.Feed([]byte(wire.HeaderAMQP))
	r.write(&wire.Open{ContainerID: "client", MaxFrameSize: rigFrameSize})
	r.write(&wire.Begin{IncomingWindow: window, HandleMax: math.MaxUint32})
	r.output()
	return r
}

func (r *rig) Mechanisms() []string          { return nil }
func (r *rig) Authenticate(*wire.SASLInit)   {}
func (r *rig) WithoutSASL() *wire.Error      { return nil }
func (r *rig) Opened(*wire.Open) *wire.Error { return nil }
func (r *rig) Faulted(string, *wire.Error)   {}
func (r *rig) Introduce(*wire.Open)          {}
func (r *rig) Dismissed(*wire.Error)         {}
func (r *rig) Closed()                       {}
func (r *rig) Wake()                         {}
func (r *rig) Detached()                     {}

func (r *rig) Supply() bool {
	r.supplied++
	return r.waiting
}

func (r *rig) AttachInbound(_ *Inbound, request *Request) (InboundHandler, *wire.Error) {
	return nil, r.onAttach(request)
}

func (r *rig) AttachOutbound(l *Outbound, request *Request) (OutboundHandler, *wire.Error) {
	r.link = l
	return r, r.onAttach(request)
}

func (r *rig) write(p wire.Performative) {
	frame := wire.AppendFrame(nil, wire.FrameAMQP, 0, p)
	require.Equal(r.t, len(frame), r.conn.Feed(frame))
}

func (r *rig) output() []byte {
	segments, ok := r.conn.TakeOutput()
	b := slices.Concat(segments...)
	if ok {
		r.conn.Written(true)
	}
	return b
}

// read decodes each frame of the given kind that the router has written into p, and returns their payloads.
func (r *rig) read(kind wire.Code, p interface{ Decode(list wire.Value) error }) (payloads [][]byte) {
	for b := r.output(); len(b) > 0; {
		h, fault := wire.ParseFrameHeader(b, rigFrameSize)
		require.Nil(r.t, fault)
		code, fields, payload, err := wire.CutDescribed(b[h.Offset:h.Size])
		require.NoError(r.t, err)
		if b = b[h.Size:]; code == kind {
			require.NoError(r.t, p.Decode(fields))
			payloads = append(payloads, payload)
		}
	}
	return payloads
}

func (r *rig) attach(role wire.Role, mode wire.SenderSettleMode) (reply wire.Attach) {
	r.write(&wire.Attach{Name: "link", Role: role, SenderSettleMode: mode})
	require.Len(r.t, r.read(wire.CodeAttach, &reply), 1)
	return reply
}

// flow gives the link credit and the session a window, both counted from their start.
func (r *rig) flow(credit, window uint32, drain bool) {
	r.write(&wire.Flow{IncomingWindow: window, Handle: wire.Some(0), LinkCredit: wire.Some(credit), Drain: drain})
}

// A delivery counts what it is told.
type delivery struct{ flushed, settled int }

func (d *delivery) Flushed(bool)        { d.flushed++ }
func (d *delivery) Abandoned()          {}
func (d *delivery) Settled(*wire.State) { d.settled++ }

type watchedDelivery struct {
	delivery
	progressed int
}

func (d *watchedDelivery) Progressed() { d.progressed++ }
