package coretest

import (
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// Watch forgets the frames that have arrived, and keeps those that follow for the functions below.
func (p *Peer) Watch() { p.watching, p.frames = true, nil }

// TakeFrames returns the frames that have arrived since they were last looked at.
func (p *Peer) TakeFrames() []Frame {
	p.t.Helper()
	require.True(p.t, p.watching, "call Watch before looking at a connected peer's frames")
	frames := p.frames
	p.frames = nil
	return frames
}

// WantFrame takes the next frame, of any kind.
func (p *Peer) WantFrame(why string) Frame {
	p.t.Helper()
	frames := p.TakeFrames()
	require.NotEmpty(p.t, frames, "a frame should have arrived: %s", why)
	p.frames = frames[1:]
	return frames[0]
}

// WantHeader expects a protocol header next.
func (p *Peer) WantHeader(why, header string) {
	p.t.Helper()
	f := p.WantFrame(why)
	require.Equal(p.t, header, f.Header, "%s, but got %v", why, f)
}

// WantSilence expects that nothing more has arrived, not even part of a frame.
func (p *Peer) WantSilence(why string) {
	p.t.Helper()
	require.Empty(p.t, p.TakeFrames(), why)
	require.Empty(p.t, p.received.rest, why)
}

// Want expects the next frame to hold a P, such as a *wire.Attach, and returns that.
func Want[P wire.Performative](p *Peer, why string) P {
	p.t.Helper()
	f := p.WantFrame(why)
	body, ok := f.Body.(P)
	require.True(p.t, ok, "want a %T, since %s, but got %v", body, why, f)
	return body
}
