package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// content is a message's bytes. They are borrowed from the read buffer for as
// long as it takes to route the message, and get a body only if they must outlive that.
type content struct {
	borrowed []byte
	body     *buffer.Body
}

func (c content) size() int {
	if c.body != nil {
		return c.body.Len()
	}
	return len(c.borrowed)
}

// contiguous returns the bytes, if they lie together.
func (c content) contiguous() ([]byte, bool) {
	if c.body == nil {
		return c.borrowed, true
	}
	if chunks := c.body.Chunks(); len(chunks) == 1 {
		return chunks[0], true
	}
	return nil, false
}

// A message is one that is in the router. It is recycled when its last delivery is.
//
// Until [message.routed], the routing counts as a delivery in all three counts.
type message struct {
	messageState
	first delivery // most messages have no other, and tasks not even that
}

type messageState struct {
	core    *Core
	account *account
	address *address // nil for a tap's copy, whose fate concerns nobody
	content
	format  uint32
	mode    fanout.Mode
	arrival uint64
	expires time.Duration // 0: never

	from       *sender // nil once it has the outcome, or has gone
	receipt    endpoint.Receipt
	receivedAt time.Duration
	prev, next *message // in from.messages

	firstFlow      *flow // that it was queued for
	inSeveralFlows bool

	presettled  bool
	mayLinger   bool
	inWindow    bool
	tapped      bool
	firstUsed   bool
	missesQueue bool // one of its address's has not accepted it
	hasTrace    bool // from its sender, on a listener that reads those
	keepsTrace  bool // and that trace counts
	priority    int8 // between routers, above the default

	requester *Requester // who sent it; nil if a router did, or if it has come from another and is no request

	letter *letter // if it is a dead letter

	// Of one that another router sent.
	intake    *intake
	number    int64 // by which that router awaits the result, if it left the routing to this one
	anonymous int64 // its sender's id there, if that is anonymous

	deliveries int32 // that exist
	open       int32 // of those, that have no result yet
	readers    int32 // of those, that need the content
	handedOver int32 // that a consumer has, or may have had
	ballot           // whose cost covers the sender's state too

	relayedMessage
}

// newMessage returns a message that the caller routes, and then calls routed on.
func (c *Core) newMessage(account *account, a *address, content content, format uint32) *message {
	m := c.messages.Get()
	c.arrivals++
	m.core, m.account, m.address, m.content, m.format, m.arrival = c, account, a, content, format, c.arrivals
	m.deliveries, m.open, m.readers = 1, 1, 1
	cost := messageOverhead
	if content.body != nil {
		cost += content.body.Share().Footprint()
	}
	c.memory.charge(account, cost)
	if a != nil {
		a.hold()
	}
	return m
}

// routeAgain begins another routing of m, which [message.routed] ends like the first.
func (m *message) routeAgain() {
	m.open++
	m.pin()
}

// pin keeps m and its content until unpin.
func (m *message) pin() {
	m.deliveries++
	m.addReader()
}

func (m *message) unpin() {
	m.dropReader()
	m.dropDelivery()
}

// routed ends the routing of m, and with it the loan of its bytes.
func (m *message) routed() {
	m.borrowed = nil
	m.dropReader()
	m.merge(result{})
	m.dropDelivery()
}

// addReader keeps the content until dropReader.
func (m *message) addReader() {
	if m.readers++; m.body == nil {
		m.copyContent()
	}
}

func (m *message) copyContent() {
	m.body = m.core.host.Pool.CopyOf(m.borrowed)
	m.core.memory.charge(m.account, m.body.Footprint())
}

func (m *message) dropReader() {
	if m.readers--; m.readers == 0 {
		m.dropContent()
	}
}

func (m *message) dropContent() {
	if m.body != nil {
		m.core.memory.refund(m.account, m.body.Footprint())
		m.body.Release()
		m.body = nil
	}
}

// merge takes in one delivery's result. With the last, the sender gets its outcome.
func (m *message) merge(r result) {
	m.open--
	if r.state == wire.Accepted && m.result.verdict <= accepted { // spares nearly every message a call
		m.result = r
	} else if r.verdict != superseded {
		m.weigh(r)
	}
	if m.open > 0 || m.address == nil {
		if m.decided > 0 {
			m.tellIfDecided()
		}
		return
	}
	r = m.outcome()
	if !m.presettled { // else its losses were counted copy by copy
		m.address.counts.add(r.verdict, false)
	}
	switch {
	case m.from != nil:
		m.from.settle(m, r)
	case m.intake != nil:
		m.core.traffic.OtherOutcomes.add(r.verdict, m.presettled)
		m.intake.pass(m.number, r)
	case m.letter != nil:
		m.letter.conclude(r)
	}
}

func (m *message) weigh(r result) { m.ballot.weigh(r, m.open == 0, &m.core.memory, m.account) }

func (m *message) outcome() result {
	if m.missesQueue && m.result.verdict == accepted {
		return resultMissesQueue
	}
	return m.result
}

func (m *message) dropDelivery() {
	if m.deliveries--; m.deliveries == 0 {
		m.recycle()
	}
}

func (m *message) recycle() {
	c := m.core
	c.memory.refund(m.account, messageOverhead+m.resultCost)
	if m.address != nil {
		m.address.release()
	}
	if m.firstUsed {
		m.first = delivery{}
	}
	m.messageState = messageState{}
	c.messages.Put(m)
}

// A messageList holds a sender's messages.
type messageList struct {
	head, tail *message
}

func (l *messageList) push(m *message) {
	if m.prev = l.tail; l.tail == nil {
		l.head = m
	} else {
		l.tail.next = m
	}
	l.tail = m
}

func (l *messageList) remove(m *message) {
	if m.prev == nil {
		l.head = m.next
	} else {
		m.prev.next = m.next
	}
	if m.next == nil {
		l.tail = m.prev
	} else {
		m.next.prev = m.prev
	}
	m.prev, m.next = nil, nil
}
