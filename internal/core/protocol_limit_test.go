package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestHandshakeMustFinishInTenSeconds(t *testing.T) {
	r := coretest.New(t)
	mute, inSASL, dribbling, punctual := r.Dial(), r.Dial(), r.Dial(), r.Dial()
	dribbling.WriteBytes([]byte(wire.HeaderAMQP))
	r.Sleep(9 * time.Second)
	startSASL(inSASL)
	dribbling.Write(0, nil)

	r.Sleep(time.Second - time.Nanosecond)
	punctual.Open()
	late := []*coretest.Peer{mute, inSASL, dribbling}
	for _, p := range late {
		require.False(t, p.AtEOF(), "the time is not up")
	}
	r.Sleep(time.Nanosecond)
	for _, p := range late {
		require.True(t, p.AtEOF(), "progress does not restart the clock")
	}
	require.Contains(t, dribbling.WantClosed("it got far enough to be told why", wire.ResourceLimitExceeded).Description, "10s")
	r.Sleep(time.Minute)
	punctual.WantOpen("it opened in time")
}

func TestHandshakeFramesAreLimitedTo64KiB(t *testing.T) {
	r := coretest.New(t)
	open := func(size int) []byte {
		f := coretest.Frame{Body: &wire.Open{MaxFrameSize: 512}}
		f.Payload = make([]byte, size-len(f.Bytes()))
		return append([]byte(wire.HeaderAMQP), f.Bytes()...)
	}
	within, over := r.Dial(), r.Dial()
	within.WriteBytes(open(64 << 10))
	within.WantOpen("its frame is at the limit")
	over.WriteBytes(open(64<<10 + 1)[:16])
	require.Contains(t, over.WantClosed("the frame's header is enough to tell", wire.FramingError).Description, "65536")
}

func TestSessionsPerConnectionAreLimited(t *testing.T) {
	p := coretest.New(t).Connect()
	require.Equal(t, uint16(4095), p.Reply.ChannelMax)
	var last *coretest.Session
	for range 4096 {
		last = p.Begin()
	}
	last.End()
	wantRoundTrip(p.Begin(), "an ended session makes room")
	p.Begin()
	require.Contains(t, p.WantClosed("the channel is above the channel-max", wire.FramingError).Description, "4096")
}

func TestClientsOwnChannelMaxAndHandleMaxAreKept(t *testing.T) {
	p := coretest.New(t).Connect(func(o *wire.Open) { o.ChannelMax = 1 })
	s := p.Begin(func(b *wire.Begin) { b.HandleMax = 1 })
	wantRoundTrip(s, "handles 0 and 1 are allowed")
	s.Sender("")
	s.WantEnded("the router has no handle to answer with", wire.ResourceLimitExceeded)

	p.Begin().WantActive("channel 1 is allowed")
	p.Begin()
	p.WantClosed("the router has no channel to answer on", wire.ResourceLimitExceeded)
}

func TestLinksPerConnectionAreLimited(t *testing.T) {
	r := coretest.New(t)
	s := r.Connect().Begin()
	var last *coretest.Sender
	r.Batch(func() {
		for range 100_000 {
			last = s.Sender("orders")
		}
	})
	last.WantAttached("it is the 100,000th")
	require.Contains(t, s.Peer.Begin().Sender("orders").WantRefused("all sessions count", wire.ResourceLimitExceeded).Description, "100000")
	wantRoundTrip(r.Connect().Begin(), "other connections never notice")
	last.Detach()
	s.Sender("orders").WantAttached("a detached link makes room")
}

func TestRefusedLinksThatAreNeverDetachedAreLimited(t *testing.T) {
	s := coretest.New(t).Connect().Begin()
	var attaches []byte
	for handle := range uint32(200_000) {
		attaches = wire.AppendFrame(attaches, wire.FrameAMQP, s.Channel, &wire.Attach{Handle: 1 + handle, Role: wire.Receiver})
	}
	s.Peer.Trust()
	s.Peer.Socket.WriteBytes(attaches) // past the peer, which would keep a record of each
	s.WantActive("it is at the limit")
	s.Consumer("")
	s.Peer.WantClosed("each refused link holds a handle until the client detaches it", wire.ResourceLimitExceeded)
}

func TestNamesAreLimitedTo1024Bytes(t *testing.T) {
	r := coretest.New(t)
	s := r.Connect().Begin()
	for what, attach := range map[string]func(text string) *coretest.Link{
		"a link's name": func(text string) *coretest.Link { return s.Consumer("orders", coretest.LinkName(text)).Link },
		"a source":      func(text string) *coretest.Link { return s.Consumer(text).Link },
		"a target":      func(text string) *coretest.Link { return s.Sender(text).Link },
		"an option":     func(text string) *coretest.Link { return s.Consumer("orders?group=" + text).Link },
		"a property": func(text string) *coretest.Link {
			return s.Consumer("orders", coretest.Property("signalbox:name", wire.AppendString(nil, text))).Link
		},
	} {
		attach(strings.Repeat("n", 1024)).WantAttached(what + " is at the limit")
		cause := attach(strings.Repeat("n", 1025)).WantRefused(what+" is too long", wire.InvalidField)
		require.Regexp(t, "1,?024", cause.Description, what)
	}
	s.Sender("").SendMessage(coretest.Message{To: strings.Repeat("n", 1025)}).WantRejected("its address is too long", wire.InvalidField)

	container := func(n int) *coretest.Peer {
		return r.Connect(func(o *wire.Open) { o.ContainerID = strings.Repeat("n", n) })
	}
	container(1024).WantOpen("its id is at the limit")
	require.Contains(t, container(1025).WantClosed("its id is too long", wire.InvalidField).Description, "1024")
}

func TestNestingIsLimitedWhereTheRouterParses(t *testing.T) {
	const enclosing = 2 // the attach's list, and its properties
	r := coretest.New(t)
	c := r.Consumer("orders", coretest.Property("deep", nestedLists(64-enclosing))).Credit(1)
	c.WantAttached("it nests 64 deep")

	p := r.Connect()
	attach := *c.Request
	attach.Properties = nil
	coretest.Property("deep", nestedLists(65-enclosing))(&attach, nil)
	p.Begin().Write(&attach)
	require.Contains(t, p.WantClosed("it nests 65 deep", wire.DecodeError).Description, "64")

	deepBody := append(wire.AppendDescriptor(nil, wire.CodeValue), nestedLists(1000)...)
	r.Sender("orders").SendMessage(coretest.Message{Raw: deepBody})
	require.Equal(t, deepBody, c.WantAny("bodies are never parsed").Bytes)
}

func TestMaxConnectionsRefusesTheNextByName(t *testing.T) {
	r := coretest.New(t, func(c *coretest.Config) { c.MaxConnections = 2 })
	first, second := r.Connect(), r.Connect()
	for range 2 {
		require.Contains(t, r.Connect().WantClosed("two are open", wire.ResourceLimitExceeded).Description, "max_connections of 2")
	}
	wantRoundTrip(first.Begin(), "the others never notice")
	second.Close()
	r.Connect().WantOpen("a closed connection makes room")
}

func TestMaxLinksRefusesTheNextByName(t *testing.T) {
	r := coretest.New(t, func(c *coretest.Config) { c.MaxLinks = 2 })
	c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
	for _, l := range []*coretest.Link{r.Sender("other").Link, r.Consumer("other").Link} {
		require.Contains(t, l.WantRefused("two are attached", wire.ResourceLimitExceeded).Description, "max_links of 2")
	}
	s.Send("one")
	c.WantMessage("the others never notice", "one")
	s.Detach()
	r.Sender("other").WantAttached("a detached link makes room")
}

func TestOversizeMessageIsRefusedBeforeItsExcessIsBuffered(t *testing.T) {
	const limit = 100_000
	r := coretest.New(t, coretest.MaxMessageSize(limit))
	c, s := r.Consumer("orders").Credit(2), r.Sender("orders")
	require.Equal(t, uint64(limit), s.Reply.MaxMessageSize)
	opaque := func(size int) coretest.Message { return coretest.Message{Raw: make([]byte, size), Format: 1} }
	s.Peer.WriteFrames(s.Frames(opaque(limit), 60_000)...)
	c.WantAny("it is at the limit").Accept()

	frames := s.Frames(opaque(limit+1), 60_000)
	last := frames[1].Bytes()
	s.Peer.WriteBytes(append(frames[0].Bytes(), last[:5000]...))
	require.Contains(t, s.WantDetached("the frame's size tells", wire.MessageSizeExceeded).Description, "max_message_size")
	s.Latest().WantRejected("it is too large", wire.MessageSizeExceeded)
	require.Zero(t, r.Info().MemoryUsed)

	s.Peer.WriteBytes(last[5000:])
	c.WantIdle("the rest was discarded")
	wantRoundTrip(s.Session, "the session goes on")
}
