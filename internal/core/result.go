package core

import (
	"errors"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/record"
)

// This file acts on what another router says has become of the targets that it was sent. The other end is in report.go.

func (p *peer) onResult(n *record.Note) error {
	if len(n.Data) == 0 {
		return errors.New("a result has no fate")
	}
	fate := record.Fate(n.Data[0])
	if fate == record.FateUnsettled {
		return p.advanceTargets(n.Subject, n.Subject+n.Number, n.Data[1:])
	}
	r, err := resultOf(fate, n.Data[1:])
	if err != nil {
		return fmt.Errorf("a result: %w", err)
	}
	p.conclude(n.Subject, min(n.Subject+n.Number, p.lastTarget), fate, r)
	return nil
}

// conclude gives a range of targets their result, in order, whether they are deliveries or cars of consignments.
func (p *peer) conclude(first, last int64, fate record.Fate, r result) {
	end := func(d *delivery) {
		if r.verdict == superseded {
			d.returned(fate == record.FateGone)
		} else {
			d.arrived(r)
		}
	}
	for first <= last {
		var k *consignment
		upTo := last
		if _, next := p.consigned.Next(first); next != nil && (*next).first <= last {
			k, upTo = *next, (*next).first-1
		}
		if number, d, ok := p.underWay.Take(first, upTo); ok {
			first = number + 1
			end(d)
			continue
		}
		if k == nil {
			return
		}
		cars := k.between(first, last)
		if first = k.last + 1; fate != record.FateAccepted {
			k.unload(cars, end)
		} else if cars != 0 {
			k.accept(cars)
		}
		k.recycleIfDone()
	}
}

// arrived concludes a delivery that was sent to another router.
func (d *delivery) arrived(r result) {
	d.target.flow.underWay--
	switch {
	case d.awaited && r.verdict == accepted && !d.followed:
		d.settle(resultAccepted) // only a relayed message may end with another state
	case d.awaited:
		d.settle(r)
	case r.verdict == released || r.verdict == modified || r.verdict == rejected:
		d.conclude(resultAccepted) // a consumer had it, and has no say in a pre-settled message
	default:
		d.conclude(r)
	}
}

// returned takes back a delivery that was sent to another router, and that no consumer had.
func (d *delivery) returned(consumerIsGone bool) {
	c := d.target
	c.flow.underWay--
	c.holding--
	c.counts.Out--
	c.address.counts.Out--
	d.message.handedOver--
	d.unfollow()
	if d.consumer = nil; d.awaited {
		c.member.Settled(d.sentAt, c.address.core.now(), false)
	}
	if consumerIsGone {
		c.remove()
	} else {
		c.recall() // its router may have begun this, for want of memory
	}
	c.placeAgain(d)
}
