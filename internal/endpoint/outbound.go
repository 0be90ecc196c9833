package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// An OutboundHandler supplies the messages of an [Outbound] link.
type OutboundHandler interface {
	// Supply says that the link's credit, or its room to send, has changed.
	// The handler sends while the link is [Outbound.Ready], and reports
	// whether messages are still waiting.
	Supply() (waiting bool)
	// Detached ends the link. Its unsettled deliveries have been told.
	Detached()
}

// An Outbound is a link on which the peer receives.
type Outbound struct {
	link
	handler        OutboundHandler
	settleMode     wire.SenderSettleMode
	draining       bool
	maxMessageSize uint64
	ticket         ticket // on session.blocked

	unsettled       int
	oldestUnsettled int64 // no unsettled delivery of the link has a lower id
}

func newOutbound(base link, attach *wire.Attach) *Outbound {
	return &Outbound{link: base, settleMode: attach.SenderSettleMode, maxMessageSize: attach.MaxMessageSize}
}

// SendsSettled reports whether the link sends its messages settled, whatever their senders did.
func (l *Outbound) SendsSettled() bool { return l.settleMode == wire.SendSettled }

// MaxMessageSize returns the size of the largest message that the peer takes, or 0 for any.
func (l *Outbound) MaxMessageSize() uint64 { return l.maxMessageSize }

// Draining reports whether the link's credit goes back to the peer as soon as no message waits.
func (l *Outbound) Draining() bool { return l.draining }

// Ready reports whether a message can be sent now. After a no, the handler's
// Supply is called when that may have changed.
func (l *Outbound) Ready() bool {
	if l.credit == 0 || l.state != attached {
		return false
	}
	if l.session.canSend() {
		return true
	}
	l.session.blocked.join(l, &l.ticket)
	l.session.awaitRoom()
	return false
}

// Resupply calls the handler's Supply again, and so ends a drain that the
// handler has kept open by saying that messages wait. It does nothing on a link that has ended.
func (l *Outbound) Resupply() {
	if l.state == attached {
		l.supply()
	}
}

// Detach ends the link, and tells the peer why.
func (l *Outbound) Detach(cause *wire.Error) {
	detach(l, cause)
	l.session.awaitRoom() // the link may have been in the middle of a message
}

// Leave ends a link that the router no longer wants, which is nobody's fault.
func (l *Outbound) Leave(p Parting) {
	leave(l, p)
	l.session.awaitRoom()
}

func (l *Outbound) onFlow(flow wire.Flow) {
	if flow.LinkCredit.Set {
		l.setCredit(remaining(flow.DeliveryCount.Value, flow.LinkCredit.Value, l.deliveryCount))
	}
	l.draining = flow.Drain
	l.session.resume() // the flow may have opened the window, for which others have waited longer
	l.supply()
	if flow.Echo && (!flow.Drain || l.draining) { // else the end of the drain was the echo
		l.sendFlow(l.draining)
	}
}

func (l *Outbound) supply() {
	waiting := l.handler.Supply()
	switch {
	case !l.draining || l.state != attached:
	case l.session.sending.link == l, l.IsStreaming(): // the answer must follow the message's last frame
	case !waiting || l.credit == 0:
		l.spend(l.credit)
		l.draining = false
		l.sendFlow(true)
	}
}

func (l *Outbound) detached(*wire.Error) {
	s := l.session
	s.blocked.leave(&l.ticket)
	l.endStream()
	if s.sending.link == l {
		s.conn.out.notify(s.sending.delivery)
		s.sending.delivery.Abandoned()
		s.sending = transmission{}
	}
	if l.unsettled > 0 {
		s.loseUnsettled(l.oldestUnsettled, l)
	}
	l.handler.Detached()
}
