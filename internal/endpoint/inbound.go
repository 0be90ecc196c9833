package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// An InboundHandler takes the messages of an [Inbound] link.
type InboundHandler interface {
	// Receive takes the next piece of a message. If it returns false, the
	// connection is paused until [Inbound.Resume], and the piece is then
	// offered again, perhaps with more bytes if it was not the last.
	Receive(f *Fragment) (taken bool)
	// Aborted says that the message under way will not be completed.
	Aborted()
	// CreditReturned says that the peer gave up credit without sending.
	CreditReturned()
	// Detached ends the link, and any message under way. If it has a cause, the
	// router ended it, and its deliveries can be settled during the call.
	Detached(cause *wire.Error)
}

// A Receipt is what it takes to settle a delivery that arrived.
type Receipt struct {
	id      uint32
	settled bool
	second  bool // the peer settles first
}

// Presettled reports whether the sender wants no outcome.
func (r Receipt) Presettled() bool { return r.settled }

// A Fragment is a piece of a message. It is valid only during [InboundHandler.Receive].
type Fragment struct {
	Bytes       []byte
	First, Last bool
	Format      uint32
	Receipt     Receipt     // final on the last piece
	State       *wire.State // that the sender gave in its transfers; nil nearly always, and final on the last piece
}

// An Inbound is a link on which the peer sends.
type Inbound struct {
	link
	handler      InboundHandler
	settleSecond bool
	draining     bool

	// The message under way.
	receiving bool
	resumed   bool // so it is to be ignored
	size      int
	fragment  Fragment
}

func newInbound(base link, attach *wire.Attach) *Inbound {
	base.deliveryCount = attach.InitialDeliveryCount
	return &Inbound{link: base, settleSecond: attach.ReceiverSettleMode == wire.SettleSecond}
}

// Receiving reports whether a message has used its credit, but has not been taken whole.
func (l *Inbound) Receiving() bool { return l.receiving }

// Draining reports whether the peer was asked to drain, and has had no grant since.
func (l *Inbound) Draining() bool { return l.draining }

// Grant raises the link's credit to n. Credit is never lowered: the peer may
// have used it already, and go-amqp's count would wrap around.
func (l *Inbound) Grant(n int) {
	l.setCredit(max(l.credit, uint32(n)))
	l.draining = false
	l.sendFlow(false)
}

// Drain asks the peer to give back the credit that it has no messages for.
func (l *Inbound) Drain() {
	l.draining = true
	l.sendFlow(true)
}

// Resume ends a pause that the link's handler began.
func (l *Inbound) Resume() {
	if c := l.session.conn; c.payload.link == l && c.payload.refused {
		c.payload.refused, c.lastHeard = false, c.host.Now
		c.handler.Wake()
	}
}

// Detach ends the link, and tells the peer why.
func (l *Inbound) Detach(cause *wire.Error) { detach(l, cause) }

// Leave ends a link that the router no longer wants, which is nobody's fault.
func (l *Inbound) Leave(p Parting) { leave(l, p) }

func (l *Inbound) onFlow(flow wire.Flow) {
	// The sender's count runs ahead of ours by the credit that it gave up.
	if ahead := int32(flow.DeliveryCount.Or(l.deliveryCount) - l.deliveryCount); ahead > 0 {
		l.deliveryCount += uint32(ahead)
		if l.setCredit(l.credit - min(uint32(ahead), l.credit)); l.passage != nil {
			l.passage.forgone = uint32(ahead)
		}
		l.handler.CreditReturned()
	}
	if flow.Echo {
		l.sendFlow(l.draining)
	}
}

func (l *Inbound) detached(cause *wire.Error) {
	l.Resume() // the rest of its frame is discarded
	// A broker discards what is rejected, so it hears that only if the message itself is at fault.
	if l.receiving && cause != nil && (!l.isOurs && l.passage == nil || cause.Condition == wire.MessageSizeExceeded) {
		l.Settle(l.fragment.Receipt, wire.Rejected(cause))
	}
	l.receiving = false
	l.handler.Detached(cause)
}
