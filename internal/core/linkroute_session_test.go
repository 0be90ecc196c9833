package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A sharedSession is two clients' senders whose links share a session at the broker. The slow one has begun a message.
type sharedSession struct {
	*routedWorld
	slow, other       *coretest.Sender
	slowFar, otherFar *coretest.Consumer
	rest              []coretest.Frame
}

func shareSession(w *routedWorld, pieceSize int) *sharedSession {
	w.broker.HangUp()
	w.broker = w.far.Container("broker", func(o *wire.Open) { o.ChannelMax = 4 })
	w.Converge()
	s := &sharedSession{routedWorld: w}
	s.slow, s.slowFar = w.sender(w.session(), "q.a")
	s.other, s.otherFar = w.sender(w.session(), "q.b")
	s.slowFar.Credit(1)
	s.otherFar.Credit(100)
	s.rest = s.slow.Frames(coretest.Message{Body: "slow", Size: 300_000}, pieceSize)
	s.sendPiece()
	return s
}

func (s *sharedSession) sendPiece() {
	s.slow.Peer.WriteFrames(s.rest[0])
	s.rest = s.rest[1:]
}

func TestStalledMessageOnASharedSessionIsAborted(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		s := shareSession(w, 100)
		s.Sleep(2 * holdUpLimit)
		s.slow.WantAttached("nobody waits for it")

		s.other.Send("one")
		s.Sleep(holdUpLimit - instant)
		s.sendPiece() // a trickle is no progress
		s.otherFar.WantIdle("the session has an incomplete message")
		s.Sleep(instant)
		s.slow.WantDetached("it has held up another for too long", wire.ResourceLimitExceeded)
		assert.Equal(t, 1, s.slowFar.Aborted)
		s.otherFar.WantMessage("the session is free again", "one")
	})
}

func TestSlowMessageOnASharedSessionMayFinish(t *testing.T) {
	s := shareSession(newRoutedWorld(t, nil), 70_000)
	s.other.Send("one")
	for len(s.rest) > 0 {
		s.Sleep(holdUpLimit - instant)
		s.sendPiece()
	}
	s.slowFar.WantMessage("it kept making progress", "slow")
	s.otherFar.WantMessage("it was next", "one")
}

func TestMessageThatTheContainerHoldsUpIsNotAborted(t *testing.T) {
	s := shareSession(newRoutedWorld(t, nil), 100)
	s.slowFar.Session.OpenWindow(0)
	s.sendPiece()
	s.other.Send("one")
	s.Sleep(2*holdUpLimit - time.Second)
	s.slowFar.Session.OpenWindow(1000)
	s.Sleep(holdUpLimit - instant)
	s.slow.WantAttached("its time counts from when the container could take more")
	s.Sleep(instant)
	s.slow.WantDetached("now the silence is its own", wire.ResourceLimitExceeded)
}

func TestClientThatAStalledMessagePausesIsNotDetachedForIt(t *testing.T) {
	onEveryPath(t, func(_ *testing.T, w *routedWorld) {
		s := shareSession(w, 100)
		s.other.Session.Consumer("plain") // so that its pause holds up another link
		for !s.other.Peer.Paused() {
			s.other.SendMessage(coretest.Message{Size: 400_000})
		}
		s.Sleep(holdUpLimit - instant)
		s.slow.Peer.WriteFrames(s.rest[:700]...) // its last progress
		s.Sleep(holdUpLimit)
		s.slow.WantDetached("it is the cause", wire.ResourceLimitExceeded)
		s.Sleep(2 * holdUpLimit)
		s.other.WantAttached("it was only a victim")
	}, coretest.MemoryLimit(smallMemory))
}
