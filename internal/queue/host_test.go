package queue

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file is the router around a plot's queue. It has no ledger, and its mesh leads nowhere.

type fakeHost struct {
	Host // nil, so that any use of the ledger fails
	*plot
}

func (fakeHost) Wake()                    {}
func (h fakeHost) NewID() int64           { return h.newID() }
func (fakeHost) Opened(bool)              {}
func (fakeHost) Report(Event)             {}
func (fakeHost) Publish(int64, Entry)     {}
func (fakeHost) Withdraw(int64)           {}
func (fakeHost) HasRoom(dq.RouterID) bool { return true }
func (fakeHost) Reach() int               { return 2 }

func (h fakeHost) Announce(b []byte) {
	require.NoError(h.t, decode(b, new(beat)), "whatever it has heard, it says nothing garbled")
}

func (h fakeHost) Tell(_ dq.RouterID, notices []byte) {
	for c := (codec{b: notices, reading: true}); len(c.b) > 0; {
		n := new(Pool).blank(kind(c.b[0]))
		c.b = c.b[1:]
		n.walk(&c)
		require.NoError(h.t, c.err, "whatever it has heard, it says nothing garbled: %T", n)
		h.told = append(h.told, n)
	}
}

type fakeMessage struct {
	*plot
	settled, released bool
}

func (m *fakeMessage) Dispatch(h *Handout) {
	require.False(m.t, m.released, "Release is the last call")
	switch to := h.Member.Router; {
	case to == ourselves.ID:
		m.queue.Arrive(h, m.newCopy())
	case slices.ContainsFunc(others, func(r Router) bool { return r.ID == to }):
		m.away = append(m.away, *h)
	default:
		m.queue.Stranded(h)
	}
}

func (m *fakeMessage) Settle(o Outcome) {
	require.False(m.t, m.released, "Release is the last call")
	require.True(m.t, o.Fate == Completed || o.State != nil, "a failure says why")
	m.settled = true
}

func (*fakeMessage) IsAwaited() bool { return true }

func (m *fakeMessage) Release() {
	require.True(m.t, m.settled && !m.released, "a message is released once, after its outcome")
	m.released = true
	m.unreleased--
}

func (m *fakeMessage) DeadLetter(position int64, _ string, _ *wire.Error) {
	m.letters = append(m.letters, position)
}

func (*fakeMessage) Pieces() [][]byte   { return nil }
func (*fakeMessage) MayStay() bool      { return true }
func (*fakeMessage) SetAside()          {}
func (*fakeMessage) CutOff(*wire.Error) {}

type fakeCopy struct {
	*plot
	done bool
}

func (p *plot) newCopy() *fakeCopy {
	p.unreleased++
	return &fakeCopy{plot: p}
}

func (*fakeCopy) Fits(to Link, _ *Handout) bool { return !to.(*fakeLink).tiny }
func (*fakeCopy) HasID([]byte) bool             { return false }

func (c *fakeCopy) Drop() {
	require.False(c.t, c.done, "a copy is sent or dropped once")
	c.done = true
	c.unreleased--
}

func (c *fakeCopy) Send(to Link, a *Attempt) {
	c.Drop()
	l := to.(*fakeLink)
	l.credit--
	l.held = append(l.held, a)
	require.LessOrEqual(c.t, l.member.jobs.Len(), l.member.settings.Tasks, "no router can push a member past its limit")
}

type fakeLink struct {
	*plot
	id            int64
	member        *Member
	credit        int
	blocked, tiny bool
	held          []*Attempt
}

func (*fakeLink) HasSizeLimit() bool { return true }
func (l *fakeLink) Credit() int      { return l.credit }
func (l *fakeLink) Ready() bool      { return l.credit > 0 && !l.blocked }

func (l *fakeLink) Expel(*wire.Error) {
	l.links, l.credit = slices.DeleteFunc(l.links, func(other *fakeLink) bool { return other == l }), 0
	for len(l.held) > 0 {
		l.settle(0, nil)
	}
	l.member.Detached()
}

func (l *fakeLink) settle(i int, outcome *wire.State) {
	a := l.held[i]
	l.held = slices.Delete(l.held, i, i+1)
	a.Settled(outcome)
}
