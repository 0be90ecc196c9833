package core

import (
	"iter"
	"math/bits"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A train is messages for one address that arrived in a row from one sender, and were all copied straight
// into their consumers' outboxes. Such a message never waits and is never routed again, so all
// that is left to do is its outcome. Consumers mostly give one for many, and then it is handled once for many.
//
// Each of its cars fares exactly as a [message] would, and is charged much the same.
type train struct {
	id         int64
	address    *address
	account    *account
	presettled bool
	from       *sender // nil once it has every outcome, or has gone
	first      endpoint.Receipt
	legs       int32 // that exist
	receivedAt time.Duration

	// In place of a sender, if the cars come from another router.
	intake *intake
	number int64 // of the first, as a target

	waiting  carSet // have no outcome yet
	inWindow carSet
	accepted carSet                  // by some consumer, while ballots is nil
	copies   [endpoint.MaxRun]uint16 // of each car, that have no result yet
	ballots  []ballot                // nil for as long as no copies disagree
}

// carOverhead is what a car is charged beside its copies.
const carOverhead = messageOverhead - deliveryOverhead

// A carSet has a bit for each of some cars of a train; the lowest is for the first.
type carSet uint64

func (s carSet) len() int   { return bits.OnesCount64(uint64(s)) }
func (s carSet) first() int { return bits.TrailingZeros64(uint64(s)) }

// stretch returns how many cars follow each other from the first on.
func (s carSet) stretch() int { return (^(s >> s.first())).first() }

// stretches yields the first and the number of the cars of each.
func (s carSet) stretches() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for rest := s; rest != 0; {
			first, n := rest.first(), rest.stretch()
			if rest &^= (1<<n - 1) << first; !yield(first, n) {
				return
			}
		}
	}
}

// pick returns those of its cars whose rank within s has its bit set.
func (s carSet) pick(ranks uint64) (picked carSet) {
	if s.stretch() == s.len() {
		return carSet(ranks) << s.first()
	}
	for ; ranks != 0; s, ranks = s&(s-1), ranks>>1 {
		if ranks&1 != 0 {
			picked |= s & -s
		}
	}
	return picked
}

// merge takes in the result of one copy of each of some cars. With its last, a car's sender gets its outcome.
func (t *train) merge(cars carSet, r result) {
	var done carSet
	for rest := cars; rest != 0; rest &= rest - 1 {
		car := rest.first()
		if t.copies[car]--; t.copies[car] == 0 {
			done |= 1 << car
		}
	}
	switch {
	case t.ballots == nil && r.state == wire.Accepted:
		t.accepted |= cars
		t.conclude(done, r)
	case t.ballots == nil && done == cars && cars&t.accepted == 0: // they had no other copies
		t.conclude(done, r)
	default:
		t.weigh(cars, done, r)
	}
}

func (t *train) weigh(cars, done carSet, r result) {
	if t.ballots == nil {
		t.ballots = make([]ballot, bits.Len64(uint64(t.waiting)))
		for rest := t.accepted & t.waiting; rest != 0; rest &= rest - 1 {
			t.ballots[rest.first()].result = resultAccepted
		}
	}
	memory, account := &t.address.core.memory, t.account
	for rest := cars; rest != 0; rest &= rest - 1 {
		car, b := rest&-rest, &t.ballots[rest.first()]
		if b.weigh(r, done&car != 0, memory, account); done&car != 0 {
			t.conclude(car, b.result)
			memory.refund(account, b.resultCost)
			*b = ballot{}
		}
	}
}

// conclude gives some cars their outcome.
func (t *train) conclude(cars carSet, r result) {
	if cars == 0 {
		return
	}
	a, n, presettled := t.address, cars.len(), t.presettled
	t.waiting &^= cars
	a.core.memory.refund(t.account, n*carOverhead)
	if !presettled { // else its losses were counted copy by copy
		a.counts.addMany(n, r.verdict, false)
	}
	if s := t.from; s != nil {
		s.countOutcomes(a, n, r.verdict, presettled, t.receivedAt)
		t.answer(cars, r)
		if t.vacate(cars); t.waiting == 0 {
			t.leaveSender()
		}
	} else if t.intake != nil {
		t.intake.passCars(t, cars, r)
	}
}

func (t *train) answer(cars carSet, r result) {
	if t.presettled {
		return
	}
	state := r.forSender(t.from.releases(t.address.rule))
	for first, n := range cars.stretches() {
		t.from.link.SettleRun(t.first.Plus(first), n, state)
	}
}

// vacate gives the places of some cars in their sender's window to other messages.
func (t *train) vacate(cars carSet) {
	if cars &= t.inWindow; cars != 0 {
		t.inWindow &^= cars
		t.from.held -= cars.len()
		t.from.markStale()
	}
}

// orphan lets the train go on without its sender, whose link has ended.
func (t *train) orphan(byRouter bool) {
	if byRouter {
		t.answer(t.waiting, result{inDoubt, errLinkEnded})
	}
	t.leaveSender()
}

func (t *train) leaveSender() {
	t.from.trains.Remove(t.id)
	t.from = nil
}

// A leg is the copies of some cars that one consumer was sent in a row. It is to them what a [delivery] is to one.
type leg struct {
	train    *train
	consumer *localConsumer
	cars     carSet
	open     carSet          // of those, that have no result yet
	next     endpoint.Serial // with which it could be extended
	copied   int32           // bytes in the outbox
	inOutbox bool
	awaited  bool // its consumer's outcomes are, rather than its being written
}

// Flushed implements [endpoint.Delivery].
func (l *leg) Flushed(written bool) {
	l.train.address.core.memory.refund(l.train.account, int(l.copied))
	switch l.inOutbox = false; {
	case l.awaited:
		l.recycleIfDone()
	case written:
		l.conclude(l.open, resultAccepted)
	default:
		l.conclude(l.open, resultInDoubt)
	}
}

// Abandoned implements [endpoint.Delivery]. It is never called, since each car is one frame.
func (l *leg) Abandoned() {}

// Settled implements [endpoint.Delivery].
func (l *leg) Settled(outcome *wire.State) { l.settle(l.open, consumerResult(outcome)) }

// SettledSome implements [endpoint.Run].
func (l *leg) SettledSome(which uint64, outcome *wire.State) {
	ranks := which >> (endpoint.MaxRun - l.cars.len()) // which ends at the highest bit, and ranks start at the lowest
	l.settle(l.cars.pick(ranks), consumerResult(outcome))
}

func (l *leg) settle(cars carSet, r result) {
	l.consumer.settled(cars.len(), l.train.receivedAt, r.verdict)
	l.conclude(cars, r)
}

// conclude gives some of the copies their result.
func (l *leg) conclude(cars carSet, r result) {
	t, n := l.train, cars.len()
	a := t.address
	l.open &^= cars
	l.consumer.holding -= n
	l.consumer.lastSettled = a.core.now()
	a.core.underWay -= n
	a.core.memory.refund(t.account, n*deliveryOverhead)
	if t.presettled && r.verdict != accepted && (t.intake == nil || t.intake.closed) { // else its sender's router counts them
		for range n {
			a.lose(r)
		}
	}
	t.merge(cars, r)
	l.recycleIfDone()
}

func (l *leg) recycleIfDone() {
	if l.open != 0 || l.inOutbox {
		return
	}
	t := l.train
	l.train, l.consumer = nil, nil
	t.address.core.legs.Put(l)
	t.dropLeg()
}

func (t *train) dropLeg() {
	if t.legs--; t.legs == 0 {
		a := t.address
		t.address, t.account, t.intake, t.inWindow, t.accepted, t.ballots = nil, nil, nil, 0, 0, nil
		a.core.trains.Put(t)
		a.release()
	}
}
