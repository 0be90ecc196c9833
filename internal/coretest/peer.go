package coretest

import (
	"fmt"
	"math"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Peer is a client's connection. It follows the bytes that pass either way,
// whichever method wrote them, and so knows what the router may send.
// It sends nothing of its own accord.
type Peer struct {
	*Socket
	Ending
	Reply *wire.Open // the router's open; nil until it arrives

	t              T
	sent, received stream
	frames         []Frame
	watching       bool
	trusting       bool
	bindsAtOnce    bool // nothing that the router sends can cross the frame that is being written

	open            *wire.Open
	sessions        map[uint16]*Session // by our channel
	byRouterChannel map[uint16]*Session
	unanswered      []*Session
	linksNamed      int
	container       *Container // nil unless it is one
}

// An Ending records the router's close, end or detach.
type Ending struct {
	Ended bool
	Error *wire.Error
}

// want returns the error by value, since a linter would make every caller check a pointer.
func (e Ending) want(t T, what, why string, condition wire.Condition) (cause wire.Error) {
	t.Helper()
	require.True(t, e.Ended, "the router should have ended the %s: %s", what, why)
	if e.Error != nil {
		cause = *e.Error
	}
	require.Equal(t, condition, cause.Condition, "%s (the error is %v)", why, e.Error)
	return cause
}

// Dial returns a peer that has sent nothing, and watches frames from the start.
func (r *Router) Dial() *Peer { return r.Arrive(core.Arrival{}) }

// Arrive is Dial for a client of which more is known. Unless the arrival says so, it is not on loopback.
func (r *Router) Arrive(arrival core.Arrival) *Peer {
	p := &Peer{t: r.t, watching: true, sessions: map[uint16]*Session{}, byRouterChannel: map[uint16]*Session{}}
	p.Socket = r.accept(arrival, p.receive)
	return p
}

// Connect returns a peer that has sent its header and an open, as changed by edits.
func (r *Router) Connect(edits ...func(*wire.Open)) *Peer {
	p := r.Dial()
	p.watching = false
	p.Open(edits...)
	return p
}

// MaxFrameSize sets the size of the largest frame that a peer takes.
func MaxFrameSize(n uint32) func(*wire.Open) { return func(o *wire.Open) { o.MaxFrameSize = n } }

// Open sends the AMQP header and an open, as changed by edits.
func (p *Peer) Open(edits ...func(*wire.Open)) {
	open := &wire.Open{
		ContainerID: fmt.Sprint("client-", p.router.accepted), MaxFrameSize: 64 << 10, ChannelMax: math.MaxUint16,
	}
	for _, edit := range edits {
		edit(open)
	}
	p.WriteFrames(Frame{Header: wire.HeaderAMQP}, Frame{Body: open})
}

// Close sends a close.
func (p *Peer) Close() { p.Write(0, &wire.Close{}) }

// Write sends a frame for each performative, or a heartbeat for nil, in one write.
func (p *Peer) Write(channel uint16, bodies ...wire.Performative) {
	frames := make([]Frame, len(bodies))
	for i, body := range bodies {
		frames[i] = Frame{Channel: channel, Body: body}
	}
	p.WriteFrames(frames...)
}

// WriteFrames sends frames in one write.
func (p *Peer) WriteFrames(frames ...Frame) {
	var b []byte
	for _, f := range frames {
		b = append(b, f.Bytes()...)
	}
	p.WriteBytes(b)
}

// WriteBytes sends any bytes. Once they have been malformed, the peer is as after [Peer.Trust].
func (p *Peer) WriteBytes(b []byte) {
	for i, f := range p.sent.decode(b) {
		p.bindsAtOnce = i == 0 && p.isAtRest()
		p.noteSent(f)
	}
	p.trusting = p.trusting || p.sent.err != nil
	p.Socket.WriteBytes(b)
}

// Trust is for a peer that breaks the rules so freely that it cannot tell what
// it has allowed. It still demands that frames be well formed.
func (p *Peer) Trust() { p.trusting = true }

func (p *Peer) noteSent(f Frame) {
	switch body := f.Body.(type) {
	case *wire.Open:
		if p.open == nil {
			p.open = body
		}
	case *wire.Begin:
		if p.container != nil && body.RemoteChannel.Set {
			return
		}
		s := newSession(p, f.Channel, body)
		p.sessions[f.Channel], p.unanswered = s, append(p.unanswered, s)
	case *wire.End:
		delete(p.sessions, f.Channel)
	default:
		if s := p.sessions[f.Channel]; s != nil {
			s.noteSent(f)
		}
	}
}

// police fails the test unless the router has kept a rule. It returns ok.
func (p *Peer) police(ok bool, f Frame, rule string) bool {
	if !ok && !p.trusting {
		require.FailNow(p.t, "the router broke the protocol", "%s, but it sent %v", rule, f)
	}
	return ok
}

func (p *Peer) receive(b []byte) {
	for _, f := range p.received.decode(b) {
		if p.watching {
			p.frames = append(p.frames, f)
		}
		limit := uint32(wire.MinMaxFrameSize)
		if p.open != nil {
			limit = max(limit, p.open.MaxFrameSize)
		}
		p.police(uint32(f.Size) <= limit, f, "a frame must fit the max-frame-size")
		p.police(!p.Ended, f, "nothing may follow a close")
		if f.Body != nil && f.Type == wire.FrameAMQP {
			p.noteReceived(f)
		}
	}
	if p.received.err != nil {
		require.FailNow(p.t, "the router sent a malformed frame", "%v: % .200x", p.received.err, p.received.rest)
	}
}

func (p *Peer) noteReceived(f Frame) {
	_, isOpen := f.Body.(*wire.Open)
	p.police(isOpen == (p.Reply == nil), f, "an open comes first, and once")
	s := p.byRouterChannel[f.Channel]
	switch body := f.Body.(type) {
	case *wire.Open:
		p.Reply = body
	case *wire.Close:
		p.Ending = Ending{true, body.Error}
	case *wire.Begin:
		if p.container != nil && !body.RemoteChannel.Set && s == nil {
			p.container.noteBegin(f.Channel, body)
			return
		}
		answers := len(p.unanswered) > 0 && body.RemoteChannel == wire.Some(uint32(p.unanswered[0].Channel))
		if p.police(answers && s == nil, f, "a begin must answer ours, on a free channel") {
			s, p.unanswered = p.unanswered[0], p.unanswered[1:]
			s.Reply, p.byRouterChannel[f.Channel] = body, s
		}
	default:
		if p.police(s != nil, f, "a frame needs a session") {
			s.noteReceived(f)
		}
	}
}

// Gone reports whether the connection is closed, in any way.
func (p *Peer) Gone() bool { return p.Ended || p.AtEOF() || p.hungUp }

// WantOpen expects the connection to be open.
func (p *Peer) WantOpen(why string) {
	p.t.Helper()
	require.True(p.t, p.Reply != nil && !p.Gone(), "the connection should be open: %s (the error is %v)", why, p.Error)
}

// WantClosed expects the router to have sent a close with the given condition,
// or with no error for "", and then to have ended its output.
func (p *Peer) WantClosed(why string, condition wire.Condition) wire.Error {
	p.t.Helper()
	cause := p.want(p.t, "connection", why, condition)
	require.True(p.t, p.AtEOF(), "the router's output should end with its close")
	return cause
}
