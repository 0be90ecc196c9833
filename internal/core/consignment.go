package core

import (
	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
)

// maxConsignmentSize bounds the bytes that one unsettled car can keep from being freed.
const maxConsignmentSize = 16 << 10

// A consignment is the only leg of a [train] whose cars all went to one consumer on another
// router, as one [record.Run]. It handles acceptance. For any other fate it turns
// the car into the message and the delivery that it would otherwise have been.
type consignment struct {
	train     *train
	consumer  *remoteConsumer
	requester *Requester
	mode      fanout.Mode
	scope     fanout.Scope
	bias      fanout.Bias
	metered   bool

	first, last int64        // the numbers of its cars as targets
	body        *buffer.Body // the run's messages, which may yet come back
	cost        int          // that is charged for those
}

// consign makes a message a car of a consignment, if the choice is one remote consumer that it can leave for at once.
func (m *marshal) consign(e *envelope, r endpoint.Receipt, choices []fanout.Choice[*consumer], bytes []byte) bool {
	choice := &choices[0]
	c, isRemote := choice.Link.Value.way.(*remoteConsumer)
	if !isRemote || len(choices) > 1 || choice.Open || e.expires != 0 || len(bytes) > maxNotedSize ||
		e.address.rule.priorityOf(&e.head) != 0 || !c.canTakeUnasked(len(bytes)) {
		return false
	}
	k, mesh := m.consignment, m.core.mesh
	if k == nil || k.consumer != c || k.mode != e.mode || len(mesh.run)+record.MessageOverhead+len(bytes) > maxConsignmentSize {
		if m.depart(); m.isAnonymous() || !c.isClear() {
			return false
		}
		m.train, k = m.newTrain(e.address, r), mesh.consignments.Get()
		*k = consignment{train: m.train, consumer: c, requester: m.conn.requester, mode: e.mode, scope: choice.Scope, bias: choice.Bias}
		k.metered, m.consignment = c.meters(k.scope, k.bias), k
	}
	choice.Link = nil
	m.cars++
	m.size += len(bytes)
	mesh.run = record.AppendMessage(mesh.run, bytes)
	footprint := buffer.ChunkSize(len(bytes))
	k.cost += footprint
	m.core.memory.charge(m.train.account, messageOverhead+footprint)
	c.flow.sent += flowCost(len(bytes))
	if c.sent++; !m.train.presettled {
		c.member.Sent(m.train.receivedAt)
	}
	return true
}

// canTakeUnasked reports whether the consumer has credit for a message and its flow a grant, with no need to ask for more.
func (c *remoteConsumer) canTakeUnasked(size int) bool {
	f := c.flow
	return c.ready && f.id != 0 && f.sent+flowCost(size) <= f.limit && (!c.isMetered() || c.limit > c.sent && !c.isPollDue())
}

// isClear reports whether a message for the consumer would overtake none, and find room in the channel.
func (c *remoteConsumer) isClear() bool {
	return c.link != record.AnyTarget && !c.recalled && !c.flow.loaded && c.nextBacklog().head == nil && c.flow.peer.HasRoom()
}

// depart sends the consignment, and does for all its cars what [remoteConsumer.take] and [flow.pack] do for one.
func (k *consignment) depart(cars int) {
	t, c := k.train, k.consumer
	f := c.flow
	p := f.peer
	core, mesh := p.core, p.core.mesh
	run := record.Run{Flow: f.id, Target: record.Target{Link: c.link, Metered: k.metered}, Presettled: t.presettled, Messages: mesh.run}
	p.Note(new(run.Note()))
	k.body, mesh.run = core.host.Pool.CopyOf(mesh.run), mesh.run[:0]
	if excess := k.body.Footprint() - k.cost; excess > 0 {
		k.cost += excess
		core.memory.charge(t.account, excess)
	}

	k.first, k.last = p.lastTarget+1, p.lastTarget+int64(cars)
	p.lastTarget = k.last
	p.consigned.Append(k.last, k)
	t.legs++
	core.arrivals += uint64(cars - 1) // for those that become messages
	core.underWay += cars
	f.underWay += cars
	f.lastUsed = core.now()
	c.countTaken(cars, k.metered)
	c.address.countTransit(cars)
	c.awaitConfirmation(k.scope, k.bias)
}

// between returns the cars without a result whose numbers are from first to last.
func (k *consignment) between(first, last int64) carSet {
	from, upTo := max(first, k.first)-k.first, min(last, k.last)-k.first+1
	return k.train.waiting & (1<<upTo - 1) >> from << from
}

func (k *consignment) accept(cars carSet) {
	t, c, n := k.train, k.consumer, cars.len()
	core := c.address.core
	if !t.presettled {
		c.settled(n, t.receivedAt, accepted)
	}
	c.holding -= n
	c.lastSettled = core.now()
	c.flow.underWay -= n
	core.underWay -= n
	core.memory.refund(t.account, n*deliveryOverhead)
	t.conclude(cars, resultAccepted)
}

// unload hands on the deliveries that some cars become, in order.
func (k *consignment) unload(cars carSet, to func(*delivery)) {
	messages := k.body.Chunks()[0]
	for car := 0; cars>>car != 0; car++ {
		var bytes []byte
		if bytes, messages, _ = record.CutMessage(messages); cars>>car&1 != 0 {
			to(k.uncouple(car, bytes))
		}
	}
}

// uncouple takes a car out of the train, and returns it as a delivery that is under way.
func (k *consignment) uncouple(car int, bytes []byte) *delivery {
	t, c := k.train, k.consumer
	core := c.address.core
	core.memory.refund(t.account, messageOverhead) // its bytes stay in the body, and stay charged
	core.underWay--

	m := core.newMessage(t.account, t.address, content{borrowed: bytes}, 0)
	m.arrival, m.mode, m.presettled, m.requester = uint64(t.id)+uint64(car), k.mode, t.presettled, k.requester
	m.mayLinger, m.tapped, m.handedOver, m.firstFlow = true, true, 1, c.flow
	t.waiting &^= 1 << car
	if s := t.from; s != nil {
		m.from, m.receipt, m.receivedAt, m.inWindow = s, t.first.Plus(car), t.receivedAt, t.inWindow>>car&1 != 0
		if s.messages.push(m); t.waiting == 0 {
			t.leaveSender()
		}
	}
	d := m.newDelivery()
	d.scope, d.bias, d.metered, d.awaited = k.scope, k.bias, k.metered, !t.presettled
	d.target, d.consumer, d.sentAt = c, &c.consumer, t.receivedAt
	d.startReading()
	m.routed()
	return d
}

func (k *consignment) recycleIfDone() {
	t, p := k.train, k.consumer.flow.peer
	if t.waiting != 0 {
		return
	}
	p.consigned.Remove(k.last)
	p.core.memory.refund(t.account, k.cost)
	k.body.Release()
	*k = consignment{}
	p.core.mesh.consignments.Put(k)
	t.dropLeg()
}
