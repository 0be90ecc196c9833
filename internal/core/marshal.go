package core

import (
	"math"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// A marshal makes up trains from one run of a sender's messages.
//
// Invariant: until its train departs, nothing else is routed and no outcome arrives.
// So whatever can be counted once for all the cars is counted then.
type marshal struct {
	*sender
	train       *train         // nil between trains
	only        *localConsumer // of the train's address, if it has no other: there is then nothing to choose
	consignment *consignment   // if its cars are for another router
	cars        int
	size        int // of them all
}

// mayRide reports whether a message has room, and needs nothing but to be given to consumers.
func (m *marshal) mayRide(e *envelope, size int) bool {
	a := e.address
	if a == nil || e.hasTrace || !m.core.memory.withinShare(&a.account, size) {
		return false
	}
	return m.train != nil && m.train.address == a ||
		a.consumers.Len() > 0 && a.openQueues == 0 && !a.isTapped() && !a.rule.RelaysSettlement && m.cutOffBy == nil && !m.core.IsDraining()
}

// send routes a message that mayRide: as a car, if each consumer that is chosen can take it at once.
func (m *marshal) send(e *envelope, r endpoint.Receipt, bytes []byte) {
	a := e.address
	if c := m.only; c != nil && c.address == a && c.outlet.link.HasRoomFor(len(bytes), 0) {
		c.board(m.train, m.addCar(1, len(bytes)), bytes)
		return
	}
	choices := a.choose(e.mode)
	if !m.canTakeAtOnce(choices, len(bytes)) {
		if m.consign(e, r, choices, bytes) {
			return
		}
		m.depart()
		message := m.newMessage(e, r, content{borrowed: bytes}, 0)
		a.distribute(message.newDelivery(), choices)
		message.routed()
		return
	}
	if m.train == nil || m.train.address != a || m.consignment != nil {
		m.depart()
		m.train = m.newTrain(a, r)
	}
	car := m.addCar(len(choices), len(bytes))
	for i := range choices {
		c := choices[i].Link.Value.way.(*localConsumer)
		choices[i].Link = nil
		if c.board(m.train, car, bytes); a.consumers.Len() == 1 {
			m.only = c
		}
	}
}

func (m *marshal) addCar(copies, size int) carSet {
	t, car := m.train, m.cars
	m.cars++
	m.size += size
	t.copies[car] = uint16(copies)
	m.core.memory.charge(&t.address.account, carOverhead+copies*(deliveryOverhead+size))
	return 1 << car
}

func (m *marshal) canTakeAtOnce(choices []fanout.Choice[*consumer], size int) bool {
	others := len(choices) - 1
	if others > 0 && (others >= math.MaxUint16 || len(choices)*(deliveryOverhead+size) >= m.core.memory.sharedFree()) {
		return false // see [outlet.mayCopy]
	}
	for i := range choices {
		c, isLocal := choices[i].Link.Value.way.(*localConsumer)
		if !isLocal || choices[i].Open || !c.ready || c.outlet.conn.listener.KeepsTraceOut || !c.outlet.link.HasRoomFor(size, others) {
			return false
		}
	}
	return true
}

// board sends the consumer its copy of a car.
func (c *localConsumer) board(t *train, car carSet, bytes []byte) {
	link, l := c.outlet.link, c.boarding
	if l != nil && l.next == link.Next() {
		link.Extend(bytes, l.awaited)
	} else {
		l = t.newLeg(c)
		link.SendCopy(l, bytes, l.awaited)
	}
	l.next = link.Next()
	l.cars |= car
	l.copied += int32(len(bytes))
	if l.awaited {
		c.member.Sent(t.receivedAt)
	}
	if link.Credit() == 0 {
		c.setReady(false)
	}
}

func (m *marshal) newTrain(a *address, first endpoint.Receipt) *train {
	t := m.core.newTrain(a, &a.account, first.Presettled())
	t.from, t.first = m.sender, first
	return t
}

func (c *Core) newTrain(a *address, account *account, presettled bool) *train {
	t := c.trains.Get()
	c.arrivals++
	t.id, t.address, t.account, t.presettled, t.receivedAt = int64(c.arrivals), a, account, presettled, c.now()
	a.hold()
	return t
}

func (t *train) newLeg(c *localConsumer) *leg {
	core := t.address.core
	l := core.legs.Get()
	*l = leg{train: t, consumer: c, inOutbox: true, awaited: !t.presettled && !c.outlet.link.SendsSettled()}
	t.legs++
	c.boarding, core.boarding = l, append(core.boarding, l)
	return l
}

// depart completes the train, if there is one.
func (m *marshal) depart() {
	if m.train != nil {
		m.book(m.train)
		*m = marshal{sender: m.sender}
	}
}

func (m *marshal) book(t *train) {
	presettled := t.presettled
	m.countAdmitted(t.address, m.cars, m.size, presettled)
	t.waiting = 1<<m.cars - 1
	m.trains.Append(t.id, t)
	if m.occupy(t.address, m.cars, presettled) {
		t.inWindow = t.waiting
	}
	if m.consignment != nil {
		m.consignment.depart(m.cars)
	} else {
		m.core.bookLegs(false)
	}
}

// bookLegs counts the cars that have boarded.
func (c *Core) bookLegs(metered bool) {
	for i, l := range c.boarding {
		n := l.cars.len()
		c.boarding[i], l.consumer.boarding, l.open = nil, nil, l.cars
		c.underWay += n
		l.consumer.countTaken(n, metered)
		l.consumer.outlet.countSent(n, l.awaited)
	}
	c.boarding = c.boarding[:0]
}
