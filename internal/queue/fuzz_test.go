package queue

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

var (
	ourselves = Router{ID: 2, Name: "us"}
	others    = []Router{{ID: 1, Name: "A"}, {ID: 3, Name: "B"}, {ID: 4, Name: "B"}} // the last two are runs of one
)

// FuzzOtherRouters reads its input as the deeds of routers that say anything, in
// any order, and of this router's senders and members. The queue must not panic or
// spin, and must have given each message an outcome once all have gone.
func FuzzOtherRouters(f *testing.F) {
	for seed := range 200 {
		script := make([]byte, 1000)
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(script)
		f.Add(script, encodeWhole(samples[seed%len(samples)].record))
	}
	f.Fuzz(func(t *testing.T, script, raw []byte) {
		const longest = 3000
		p := newPlot(t, script[:min(len(script), longest)])
		for len(p.script) > 0 {
			p.act()
			p.flush()
		}
		p.sayAnything(raw)
		p.finish()
	})
}

func TestGarbledInputIsAnError(t *testing.T) {
	q, from := newPlot(t, nil).queue, others[0]
	assert.ErrorContains(t, q.Hear(from, []byte{byte(kindGreeted), 0xff}), "unknown kind 255")
	assert.ErrorIs(t, q.Hear(from, []byte{byte(kindForget), 1}), errShort)
	assert.ErrorIs(t, q.HearBeat(from, nil), errShort)
	assert.ErrorContains(t, q.HearBeat(from, encode(nil, &beat{status: []byte{1}})), "status")
	assert.ErrorIs(t, q.Listed(from, 1, Entry{}), errShort)
	assert.ErrorIs(t, q.Listed(from, 2, Entry{IsMember: true, Data: "\x01"}), errShort)
	assert.False(t, q.IsOpen(), "a garbled member is none")
}

// A plot is a script, and those who act it.
type plot struct {
	t      *testing.T
	script []byte
	pool   Pool
	queue  *Queue
	lastID int64

	links      []*fakeLink
	away       []Handout // to other routers' members
	told       []notice  // to other routers
	letters    []int64
	unreleased int // messages and copies
}

func newPlot(t *testing.T, script []byte) *plot {
	t.Helper()
	p := &plot{t: t, script: script, pool: Pool{Now: 1000 * time.Second}}
	p.start()
	return p
}

func (p *plot) start() {
	p.queue = New(fakeHost{plot: p}, &p.pool, Options{Self: ourselves, Settings: p.settings(), Member: dq.DefaultMemberSettings(), Linger: 10 * time.Second})
}

func (p *plot) newID() int64 {
	p.lastID++
	return p.lastID
}

// number returns the script's next one below n.
func (p *plot) number(n int) int {
	if len(p.script) == 0 {
		return 0
	}
	b := p.script[0]
	p.script = p.script[1:]
	return int(b) % n
}

func oneOf[T any](p *plot, choices ...T) T { return choices[p.number(len(choices))] }

func (p *plot) flush() {
	next, ended := p.queue.Flush()
	require.Greater(p.t, next, p.pool.Now, "a deadline lies ahead")
	if ended {
		require.Zero(p.t, p.unreleased, "a queue that has ended holds nothing")
		p.start()
	}
}

func (p *plot) act() {
	oneOf(p, p.submit, p.submit, p.join, p.work, p.work, p.list, p.list, p.follow, p.lead, p.tell, p.tell, p.tell, p.tell, p.handOut, p.beat, p.mishap, func() {
		p.pool.Now += oneOf(p, time.Millisecond, 200*time.Millisecond, 1100*time.Millisecond, 6*time.Second)
	})()
}

func (p *plot) settings() dq.Settings {
	s := dq.DefaultSettings()
	s.MaxAttempts, s.DeadLetter, s.DedupeWindow = oneOf(p, 2, 0), oneOf(p, "", "failed"), oneOf(p, 0, time.Minute)
	if s.Ordered = oneOf(p, false, true); s.Ordered {
		s.Lanes, s.PackageMessages, s.OnError, s.MaxParked = p.number(3), oneOf(p, 1, 3), oneOf(p, dq.Block, dq.Park, dq.Skip), 2
	}
	return s
}

func (p *plot) memberSettings() dq.MemberSettings {
	s := dq.DefaultMemberSettings()
	s.SchedulerWeight, s.Tasks, s.CompleteTime = oneOf[uint16](p, 1, 2), oneOf(p, 1, 3), oneOf(p, 0, time.Second)
	return s
}

func (p *plot) submit() {
	if p.queue.IsOpen() {
		p.unreleased++
		p.queue.Submit(&fakeMessage{plot: p}, &Submission{
			Sender: 1, Key: p.key(), Identity: p.identity(), Size: 10, Expires: oneOf(p, 0, 0, p.pool.Now+time.Second),
		})
	}
}

func (p *plot) join() {
	if len(p.links) == 3 {
		oneOf(p, p.links...).Expel(nil)
		return
	}
	l := &fakeLink{plot: p, id: p.newID(), credit: oneOf(p, 100, 2), tiny: p.number(8) == 7}
	var err error
	if l.member, err = p.queue.Join(l.id, l, "", "", p.memberSettings()); err == nil {
		p.links = append(p.links, l)
	}
}

func (p *plot) work() {
	if len(p.links) == 0 {
		return
	}
	switch l, deed := oneOf(p, p.links...), p.number(16); {
	case deed == 15:
		l.member.Leave()
	case deed > 11 || len(l.held) == 0:
		l.credit, l.blocked = oneOf(p, 100, 1, 0), p.number(4) == 3
		l.member.Supply()
	case deed > 9:
		oneOf(p, l.held...).Progressed()
	default:
		refusal := &wire.State{Kind: wire.CodeModified, UndeliverableHere: true}
		l.settle(p.number(len(l.held)), oneOf(p, wire.Accepted, wire.Rejected(nil), wire.Released, refusal))
	}
}

func (p *plot) mishap() {
	q, from := p.queue, oneOf(p, others...)
	switch p.number(6) {
	case 0:
		q.Lost(from.ID)
	case 1:
		q.Reset(from.ID)
	case 2:
		q.Unlisted(from.ID, int64(p.number(4)))
	case 3:
		if len(p.away) > 0 {
			q.Stranded(new(oneOf(p, p.away...)))
		}
	case 4:
		p.concludeLetters()
	default:
		q.Info()
		q.Members()
		q.Lanes()
		q.Keys(10)
	}
}

func (p *plot) concludeLetters() {
	for len(p.letters) > 0 {
		position := p.letters[0]
		p.letters = p.letters[1:]
		p.queue.DeadLettered(position, position%2 == 0)
	}
}

// sayAnything gives the same bytes to each function that takes any from another router.
func (p *plot) sayAnything(raw []byte) {
	for _, from := range others[:2] {
		_ = p.queue.Hear(from, slices.Clone(raw))
		_ = p.queue.HearBeat(from, slices.Clone(raw))
		_ = p.queue.Listed(from, 1, Entry{IsMember: true, Data: string(raw)})
		_ = p.queue.Listed(from, 3, Entry{Data: string(raw)})
		p.arrive(from, raw)
		p.flush()
	}
}

func (p *plot) finish() {
	for _, from := range others {
		p.queue.Lost(from.ID)
	}
	for len(p.links) > 0 {
		p.links[0].Expel(nil)
	}
	for range 3 {
		p.flush()
		p.concludeLetters()
		p.pool.Now += time.Minute
	}
	require.Zero(p.t, p.unreleased, "every message has its outcome, and every copy is sent or dropped")
}
