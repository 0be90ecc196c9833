package queue

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file is what the other routers of a plot do. They pick values that mean something, or nearly.

func (p *plot) key() string { return oneOf(p, "", "a", "b") }

func (p *plot) identity() stored.Identity { return stored.Identity{oneOf[byte](p, 0, 0, 1, 2)} }

func (p *plot) count() int { return oneOf(p, 1, 1, 2, 3, 0, maxNumber) }

func (p *plot) outcome() *wire.State {
	return oneOf(p, wire.Accepted, wire.Rejected(nil), wire.Rejected(wire.Errorf(ConditionExpired, "late")), wire.Released)
}

// position returns one of ours, or else one of the few that other routers use.
func (p *plot) position() int64 {
	if tasks := p.queue.Tasks(0, 8); len(tasks) > 0 && p.number(2) == 0 {
		position, _ := positionOf(oneOf(p, tasks...).ID)
		return position
	}
	return oneOf[int64](p, 1, 2, 3, 4, 0, maxNumber)
}

func (p *plot) member() dq.MemberID {
	if members := p.queue.Members(); len(members) > 0 && p.number(8) < 7 {
		return oneOf(p, members...).ID
	}
	return dq.MemberID{Router: dq.RouterID(p.number(5)), Link: int64(p.number(4))}
}

func (p *plot) term(from Router) Term {
	return Term{Epoch: p.queue.follower.term.Epoch + oneOf[int64](p, 0, 1, 1, -1), Router: from.ID, Round: int64(p.number(2))}
}

// garble now and then changes a byte.
func (p *plot) garble(b []byte) []byte {
	if len(b) > 0 && p.number(16) == 15 {
		b[p.number(len(b))] ^= byte(p.number(256))
	}
	return b
}

// list gives a router the members 1 and 2, and a part under the id 3 or 4.
func (p *plot) list() {
	id := oneOf[int64](p, 1, 2, 3, 3, 3, 4)
	var r record = &part{epoch: oneOf(p, 0, 0, p.pool.Now.Milliseconds()), member: oneOf[int64](p, 1, 2), settings: p.settings()}
	if id < 3 {
		r = new(memberSettings(p.memberSettings()))
	}
	_ = p.queue.Listed(oneOf(p, others...), id, Entry{IsMember: id < 3, Data: string(p.garble(encode(nil, r)))})
}

func (p *plot) say(from Router, notices ...notice) {
	var b []byte
	for _, n := range notices {
		b = append(b, encodeWhole(n)...)
	}
	_ = p.queue.Hear(from, p.garble(b))
	clear(b) // spoils whatever the queue has wrongly kept
}

// follow answers our claim, and lead makes one.
func (p *plot) follow() {
	for _, from := range others {
		if peer := p.queue.byID[from.ID]; peer != nil && peer.session != nil {
			p.say(from, &report{session: peer.session.id}, &room{link: 1, capacity: dq.Capacity{Tasks: 2, Messages: 4}}, &reported{})
		}
	}
}

func (p *plot) lead() {
	from := oneOf(p, others...)
	p.say(from, &claim{term: p.term(from), entry: p.queue.self.entry, clock: p.pool.Now, settings: p.settings()})
}

func (p *plot) tell() {
	from := oneOf(p, others...)
	switch leader := p.queue.follower.leader; p.number(3) {
	case 0:
		if leader != nil && leader.ID != ourselves.ID {
			from = leader.Router
		}
		p.say(from, p.noticeOfLeader())
	case 1:
		p.say(from, p.noticeOfFollower())
	default:
		p.tellOfAttempt(from)
	}
}

func (p *plot) noticeOfLeader() notice {
	switch p.number(5) {
	case 0, 1:
		return &assign{p.member(), int64(p.count()), p.number(3), oneOf(p, true, false), []int64{p.position(), p.position()}[:oneOf(p, 1, 1, 2, 0)]}
	case 2, 3:
		return &verdict{p.position(), ruling(p.number(int(reviveAll) + 1)), p.outcome()}
	}
	return p.noticeOfEither()
}

func (p *plot) noticeOfFollower() notice {
	switch p.number(10) {
	case 0:
		return &run{oneOf(p, false, true), []int64{p.position(), p.position()}[:oneOf(p, 1, 2, 0)]}
	case 1, 2:
		return &offer{
			position: p.position(), key: p.key(), size: p.count(), identity: p.identity(), stored: oneOf(p, false, true), untried: oneOf(p, true, false),
			stage: oneOf(p, waiting, waiting, running, failed, shelved), member: p.member(), number: int64(p.count()),
		}
	case 3, 4:
		return &ended{
			position: p.position(), next: next(p.number(3)), state: oneOf(p, nil, p.outcome()), pause: time.Duration(p.count()),
			avoid: p.member(), othersAtOnce: oneOf(p, false, true), refused: []dq.MemberID{p.member()}[:p.number(2)],
		}
	case 5:
		return &room{link: int64(p.number(3)), gone: p.number(4) == 3, capacity: dq.Capacity{Weight: uint32(p.number(3)), Tasks: p.count(), Messages: p.count()}}
	case 6:
		return &pin{int64(p.number(2)), p.key()}
	case 7:
		return &tally{tasks: p.count(), horizon: oneOf(p, 0, p.position())}
	case 8:
		return &outdated{p.term(others[0])}
	}
	return p.noticeOfEither()
}

func (p *plot) noticeOfEither() notice {
	if p.number(2) == 0 {
		return &remembered{reach{dq.RouterID(p.number(4)), int64(p.count())}, p.identity(), oneOf(p, time.Minute, 0, maxNumber)}
	}
	m := dq.Mark{Kind: oneOf(p, dq.Held, dq.Blocked, dq.Stopped, dq.LaneCount), Name: oneOf(p, p.key(), "*"), Value: int64(p.number(4))}
	return &mark{Mark: m, stamp: p.pool.Now + time.Duration(p.number(4)), cleared: oneOf(p, false, true)}
}

func (p *plot) tellOfAttempt(from Router) {
	position, attempt := p.position(), attemptID{link: p.member().Link}
	if len(p.away) > 0 && p.number(4) < 3 {
		h := oneOf(p, p.away[max(len(p.away)-3, 0):]...)
		position, attempt = h.Position, h.attemptID()
		if i := slices.IndexFunc(others, func(r Router) bool { return r.ID == h.Member.Router }); i >= 0 {
			from = others[i]
		}
	}
	ended := &result{position: position, attempt: attempt, ending: ending(p.number(int(endings)))}
	if ended.ending == rejected {
		ended.state = p.outcome()
	}
	p.say(from, oneOf[notice](p, ended, ended, ended, &holding{position, attempt, p.count()}, &forget{position}, &greeted{}))
}

func (p *plot) handOut() {
	from := oneOf(p, others...)
	h := Handout{Member: p.member(), Term: p.term(from), Number: int64(p.number(4)), Attempt: p.count(), Stored: oneOf(p, false, true), Key: p.key(), Size: p.count()}
	for h.Index = range oneOf(p, 1, 2, 3) {
		h.Position, h.Index, h.Size = p.position(), oneOf(p, h.Index, h.Index, 0), oneOf(p, h.Size, h.Size, h.Size, 2)
		p.arrive(from, p.garble(encode(nil, &h)))
	}
}

func (p *plot) arrive(from Router, encoded []byte) {
	var h Handout
	if p.queue.ParseHandout(&h, from, encoded) == nil {
		p.queue.Arrive(&h, p.newCopy())
	}
}

func (p *plot) beat() {
	from := oneOf(p, others...)
	status := &Status{Recovering: oneOf(p, false, true), Lanes: []dq.LaneInfo{{Member: p.member()}}, loads: []load{{member: p.member()}}}
	_ = p.queue.HearBeat(from, p.garble(encode(nil, &beat{p.term(from), p.pool.Now, oneOf(p, nil, encode(nil, status))})))
}
