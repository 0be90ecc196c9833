package queue

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// roster is what the directory says of the queue.
type roster struct {
	self    *peer
	peers   []*peer // this router, and those that are listed or have notices waiting
	byID    map[dq.RouterID]*peer
	members map[dq.MemberID]*listedMember

	anyMember   dq.MemberSettings // of the last to join
	lingerUntil time.Duration     // if there is no member; 0 once it has passed
	lingerTimer timer
}

// A peer is a router, as far as it concerns one queue.
type peer struct {
	Router
	entry   int64 // the id under which it lists its part in the queue; 0 if it does not
	members int
	notices []byte   // that have not left yet
	session *session // while we lead it
	greeted bool     // its crew has said what it holds of ours
}

type listedMember struct {
	id              dq.MemberID
	name, container string
	settings        dq.MemberSettings
}

func (q *Queue) initRoster() {
	q.byID, q.members, q.anyMember = map[dq.RouterID]*peer{}, map[dq.MemberID]*listedMember{}, q.options.Member
	q.self = q.peer(q.options.Self)
}

func (r *roster) peer(router Router) *peer {
	p := r.byID[router.ID]
	if p == nil {
		p = &peer{Router: router}
		r.byID[router.ID], r.peers = p, append(r.peers, p)
	}
	return p
}

func (r *roster) dropPeers(drop func(*peer) bool) {
	r.peers = slices.DeleteFunc(r.peers, func(p *peer) bool {
		if p == r.self || !drop(p) {
			return false
		}
		delete(r.byID, p.ID)
		return true
	})
}

// memberName falls back on the container id, and is empty for a member that has gone.
func (r *roster) memberName(id dq.MemberID) string {
	if m := r.members[id]; m != nil {
		return cmp.Or(m.name, m.container)
	}
	return ""
}

// timing returns settings that have the queue's heartbeat and activation.
func (q *Queue) timing() *dq.MemberSettings {
	if claim, ok := q.election.Scheduler(); ok && q.members[claim.Member] != nil {
		return &q.members[claim.Member].settings
	}
	return &q.anyMember
}

// publish lists this router's part in the queue, with its claim if it schedules.
func (q *Queue) publish() {
	if q.self.entry == 0 {
		return
	}
	var p part
	if l := q.leader; l != nil {
		p = part{epoch: l.claim.Epoch, member: l.claim.Member.Link, settings: q.settings}
	}
	q.host.Publish(q.self.entry, Entry{Data: string(encode(nil, &p))})
}

// Listed takes in another router's entry in the directory, new or changed.
func (q *Queue) Listed(from Router, id int64, e Entry) error {
	if q.byID[from.ID] == nil {
		q.election.Withdrawn(from.ID) // what it claimed before it was lost
	}
	p := q.peer(from)
	defer q.rosterChanged()
	if e.IsMember {
		m := &listedMember{id: dq.MemberID{Router: from.ID, Link: id}, name: e.Name, container: e.Container}
		err := decode([]byte(e.Data), (*memberSettings)(&m.settings))
		if err != nil {
			return err
		}
		if q.members[m.id] != nil {
			// A reload may have shortened its activation time, by which the silence so far must not be judged.
			q.election.Heard(from.ID, q.now())
		}
		q.addMember(p, m)
		return nil
	}
	var listed part
	if err := decode([]byte(e.Data), &listed); err != nil {
		return err
	}
	if listed.epoch == 0 {
		q.election.Withdrawn(from.ID)
	} else {
		q.election.Claimed(dq.Claim{Member: dq.MemberID{Router: from.ID, Link: listed.member}, Epoch: listed.epoch}, q.now())
		q.adopt(listed.settings, listed.epoch)
	}
	if p.entry != id {
		p.entry = id
		q.crew.greet(p)
	}
	return nil
}

// Unlisted takes in the removal of another router's entry.
func (q *Queue) Unlisted(from dq.RouterID, id int64) {
	p := q.byID[from]
	if p == nil {
		return
	}
	if id == p.entry {
		p.entry = 0
		q.election.Withdrawn(from)
		q.rosterChanged()
	} else if member := (dq.MemberID{Router: from, Link: id}); q.members[member] != nil {
		q.election.Leave(member)
		q.removeMember(p, member)
	}
}

func (q *Queue) addMember(p *peer, m *listedMember) {
	if q.members[m.id] == nil {
		p.members++
	}
	q.members[m.id], q.anyMember, q.lingerUntil = m, m.settings, 0
	q.election.Join(dq.Candidate{ID: m.id, Name: m.name, Weight: m.settings.SchedulerWeight})
	q.membersChanged()
}

func (q *Queue) removeMember(p *peer, id dq.MemberID) {
	p.members--
	if delete(q.members, id); len(q.members) == 0 {
		q.lingerUntil = q.now() + q.options.Linger
		q.timers.Arm(&q.lingerTimer, (*lingering)(q), q.lingerUntil)
	}
	q.membersChanged()
}

func (q *Queue) membersChanged() {
	q.origin.membersChanged = true
	q.rosterChanged()
	q.reviewOpen()
}

func (q *Queue) rosterChanged() {
	if q.leader != nil {
		q.leader.rosterChanged = true
	}
	q.wake()
}

func (q *Queue) lingers() bool { return q.lingerUntil != 0 }

// IsOpen reports whether the queue takes tasks.
func (q *Queue) IsOpen() bool { return len(q.members) > 0 || q.lingers() || q.options.Stored }

func (q *Queue) reviewOpen() {
	if open := q.IsOpen(); open != q.open {
		q.open = open
		q.host.Opened(open)
	}
}

// lingering is a Queue as its linger timer sees it.
type lingering Queue

func (l *lingering) onTimer() {
	q := (*Queue)(l)
	if !q.lingers() || !q.isDue(&q.lingerTimer, l, q.lingerUntil) {
		return
	}
	q.lingerUntil = 0
	q.origin.giveUpAll(fmt.Sprintf("the queue %q had no member for the linger time of %v", q.options.ID.Name, q.options.Linger))
	q.settings, q.settingsEpoch, q.anyMember = q.options.Settings, 0, q.options.Member
	q.reviewOpen()
}

// isDue reports whether a deadline has come. If it has not, it arms t for it.
func (q *Queue) isDue(t *timer, owner timerOwner, when time.Duration) bool {
	if when <= q.now() {
		return true
	}
	q.timers.Arm(t, owner, when)
	return false
}

// Reset says that whatever was on its way to or from a router may have been lost.
func (q *Queue) Reset(router dq.RouterID) {
	if p := q.disconnect(router); p != nil && p.entry != 0 {
		q.crew.greet(p)
	}
}

// Lost says that a router is out of reach. Its entries go with it.
func (q *Queue) Lost(router dq.RouterID) {
	p := q.disconnect(router)
	if p == nil {
		return
	}
	q.election.Lost(router)
	for id := range q.members {
		if id.Router == router {
			q.removeMember(p, id)
		}
	}
	q.dropPeers(func(other *peer) bool { return other == p })
}

func (q *Queue) disconnect(router dq.RouterID) *peer {
	q.crew.loseOrigin(router)
	p := q.byID[router]
	if p != nil {
		p.greeted = false
		if q.follower.leader == p {
			q.follower.leader = nil
		}
		if p.session != nil {
			p.session.end()
		}
	}
	q.origin.loseCrew(router)
	if p != nil {
		p.notices = p.notices[:0]
		q.rosterChanged()
	}
	return p
}
