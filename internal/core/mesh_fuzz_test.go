package core_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// FuzzMeshLink reads its input as the deeds of a rogue neighbour, and of the
// clients of the router that it is linked to. The router must not panic, must
// give every message an outcome, and must hold nothing once all have gone.
func FuzzMeshLink(f *testing.F) {
	for seed := range byte(60) {
		script := make([]byte, 600)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(script)
		f.Add(script, []byte{}, seed%2 == 0)
	}
	probe := packetOf(rogueNode, 1, record.Item{Kind: record.ItemProbe}, nil)
	for kind := range record.KindBulletin + 1 {
		f.Add([]byte{}, append(record.AppendFrameHeader(nil, kind, len(probe)), probe...), kind%2 == 0)
	}
	first := nodeOf(coretest.New(f, coretest.Interior())) // of any world
	for _, frame := range queueFrames(first) {
		f.Add([]byte{}, frame, false)
	}
	f.Fuzz(func(t *testing.T, script, raw []byte, edge bool) {
		const longest = 2000
		p := newPlot(t, script[:min(len(script), longest)], edge)
		for len(p.script) > 0 {
			p.act()
			require.LessOrEqual(t, p.router.Info().MemoryUsed, fuzzMemoryLimit)
		}
		p.rogue.write(raw[:len(raw)/2])
		p.rogue.write(raw[len(raw)/2:])
		p.finish(t)
	})
}

// A plot is a script, and those who act it.
type plot struct {
	script    []byte
	router    *coretest.Router
	rogue     *rogue
	addresses []string
	senders   []*coretest.Sender
	consumers []*coretest.Consumer
	sent      []*coretest.Sent
	flows     []string // the addresses of the rogue's
}

func newPlot(t *testing.T, script []byte, edge bool) *plot {
	t.Helper()
	r := coretest.New(t, coretest.LinkTimeout(time.Hour), coretest.MemoryLimit(fuzzMemoryLimit), coretest.LinkCapacity(8),
		coretest.Rule("hasty", func(r *core.Rule) { r.DropForSlowConsumer, r.StallTimeout = true, 3*time.Second }))
	p := &plot{script: script, router: r, rogue: newRogue(r, edge)}
	p.consumers = []*coretest.Consumer{r.Consumer("plain").Credit(2), r.Consumer("hasty"), r.Consumer("", coretest.Dynamic()).Credit(1)}
	p.consumers = append(p.consumers, joinQueue(r, "queue=q", "tasks=2", "complete-time=1s"))
	p.addresses = []string{
		"plain", "hasty", "far", jobs, p.consumers[2].Address(), "$dynamic/X/0", "$dynamic/X/target-0", "$management", "_topo/0/X/$management",
	}
	for _, address := range append([]string{""}, p.addresses[:7]...) {
		p.senders = append(p.senders, r.Sender(address))
	}
	p.rogue.list(entryOf(1, "plain", record.Receiver{FirstCredit: 2}), entryOf(2, "far", record.Receiver{FirstCredit: 1}))
	p.open()
	return p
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

// rarely is for deeds that end the link, after which a script shows little.
func (p *plot) rarely() bool { return p.number(48) == 47 }

func (p *plot) act() {
	oneOf(p, p.send, p.send, p.send, p.receive, p.attach, p.list, p.note, p.note, p.result, p.result, p.open, p.parcel, p.parcel, p.stray, p.meddle, p.meddle, func() {
		p.router.Sleep(oneOf(p, time.Millisecond, 200*time.Millisecond, 1100*time.Millisecond, 5*time.Second))
	})()
}

func (p *plot) message() coretest.Message {
	m := inMode(oneOf(p, "none", "spread", "closest", "round_robin", "sorted"), "")
	m.To, m.Size, m.Presettled = oneOf(p, p.addresses...), oneOf(p, 0, 0, 5*kib, 30*kib), oneOf(p, false, true)
	m.TTL = oneOf(p, 0, 0, time.Second)
	return m
}

func (p *plot) send() {
	if s, m := oneOf(p, p.senders...), p.message(); s.Credit() > 0 && m.To != "$management" {
		if sent := s.SendMessage(m); !m.Presettled {
			p.sent = append(p.sent, sent)
		}
	}
}

func (p *plot) receive() {
	if c := oneOf(p, p.consumers...); !c.Gone() {
		for _, m := range c.Credit(p.number(3)).Take() {
			if !m.Presettled && !c.Gone() {
				m.Settle(oneOf(p, wire.Accepted, wire.Released, wire.Rejected(nil)))
			}
		}
	}
}

func (p *plot) attach() {
	i := p.number(len(p.consumers))
	p.consumers[i].Peer.HangUp()
	p.consumers[i] = p.router.Consumer(oneOf(p, p.addresses...) + oneOf(p, "", "", "?group=g", "?tap=true", "?name=a", "?queue=q"))
}

func (p *plot) list() {
	change := entryOf(p.number(6), oneOf(p, p.addresses...), record.Receiver{
		Role: oneOf(p, record.RoleConsumer, record.RoleConsumer, record.RoleTap, record.RoleCreator),
		Name: oneOf(p, "", "a"), Group: oneOf(p, "", "g"), FirstCredit: p.number(3),
		Drops: oneOf(p, false, true), StallTimeout: oneOf(p, 0, time.Second),
	})
	change.Removed = p.number(3) == 0
	p.rogue.list(change)
}

func (p *plot) open() {
	p.flows = append(p.flows, oneOf(p, p.addresses...))
	p.rogue.notes(p.router, openNote(len(p.flows), p.flows[len(p.flows)-1]))
}

// link returns the id of one of the router's links, of any kind, or [record.AnyTarget].
func (p *plot) link() int64 {
	ids := []int64{record.AnyTarget}
	for _, l := range p.router.Core.Links(wholeListing, nil) {
		if l.Role != core.RoleSender || len(ids) == 1 {
			ids = append(ids, l.ID)
		}
	}
	return oneOf(p, ids...)
}

func (p *plot) note() {
	n := record.Note{Subject: int64(p.number(8)), Number: oneOf[int64](p, 0, 1, 2, 40*kib, mib, 1<<60)}
	switch n.Kind = oneOf(p, record.NoteWant, record.NoteGiveUp, record.NoteGrant, record.NoteReady, record.NotePoll, record.NoteRecall, record.NoteStalled); {
	case p.rarely():
		n.Kind = oneOf(p, record.NoteClose, record.NoteOpen, record.NoteResult, record.NoteParcel)
	case n.Kind == record.NotePoll || n.Kind == record.NoteRecall || n.Kind == record.NoteStalled:
		n.Subject = p.link()
	case n.Kind == record.NoteReady:
		n.Data = (&record.Readiness{Waited: oneOf(p, 0, time.Millisecond, time.Hour), Pulls: p.rarely()}).Append(nil)
	}
	p.rogue.notes(p.router, n)
}

func (p *plot) result() {
	fate, state := record.Fate(p.number(int(record.FateGone)+1)), wire.Rejected(wire.Errorf("app:failed", "no"))
	if fate == record.FateSettled || p.rarely() {
		state = oneOf(p, state, wire.Accepted, wire.Released, wire.Rejected(nil), &wire.State{Kind: wire.CodeModified})
	}
	n := resultNote(int64(p.number(16)), fate, state)
	n.Number = oneOf[int64](p, 0, 0, 3, 1<<60)
	p.rogue.notes(p.router, n)
}

func (p *plot) parcel() {
	m := p.message()
	parcel := record.Parcel{
		Flow: int64(1 + p.number(len(p.flows))), Presettled: m.Presettled, Taps: oneOf(p, false, true), TTL: m.TTL,
		Anonymous: int64(p.number(2)), Mode: fanout.Mode{Fanout: oneOf(p, fanout.Multiple, fanout.Single), Bias: oneOf(p, everyBias...)},
	}
	m.Size = oneOf(p, 0, 0, 0, m.Size)
	for range oneOf(p, 1, 1, 0, 3) {
		parcel.Targets = append(parcel.Targets, record.Target{Link: p.link(), Metered: oneOf(p, false, true)})
	}
	p.rogue.parcel(p.router, parcel, m)
}

// stray sends an item out of turn, or a control record about any node.
func (p *plot) stray() {
	x, self := p.rogue, nodeOf(p.router)
	node := rogueNode
	if !x.edge || p.rarely() {
		node = oneOf(p, rogueNode, self, 4)
	}
	switch p.number(6) {
	case 0:
		x.control(oneOf(p, record.KindOffer, record.KindRequest), record.Versions{{Node: node, Advert: uint64(p.number(3)), Directory: uint64(p.number(9))}}.Append(nil))
	case 1:
		a := x.advert(uint64(p.number(256)))
		a.Node, a.Links = node, oneOf(p, a.Links, a.Links, a.Links, nil, slices.Concat([]mesh.Link{{To: 2, Cost: 1}, {To: 4, Cost: 1}}, a.Links))
		x.control(record.KindAdvert, a.Append(nil))
	case 2:
		x.version += 2
		x.control(record.KindOffer, record.Versions{{Node: node, Directory: x.version}}.Append(nil))
		entry := entryOf(p.number(6), oneOf(p, p.addresses...), record.Receiver{FirstCredit: 1}).Entry
		if node != self {
			x.control(record.KindSnapshot, (&record.Snapshot{Node: node, Version: x.version, Entries: []mesh.Entry{entry, entry}}).Append(nil))
		}
	default:
		item := record.Item{Kind: oneOf(p, record.ItemAck, record.ItemProbe, record.ItemGap), Ack: int64(p.number(2)), Round: int64(p.number(2)), Seq: int64(p.number(9))}
		if p.rarely() {
			item.Generation, item.Ack = int64(p.number(2)), int64(p.number(20))
		}
		x.control(record.KindData, packetOf(node, oneOf(p, self, self, rogueNode, 4), item, nil))
	}
}

func (p *plot) finish(t *testing.T) {
	t.Helper()
	p.rogue.hangUp()
	for _, c := range p.consumers {
		c.Peer.HangUp()
	}
	p.router.Sleep(2 * time.Minute)
	for _, sent := range p.sent {
		require.True(t, sent.Outcome != nil || sent.Sender.Gone(), "a message has no outcome")
	}
	require.Len(t, p.router.Core.Routers(), 1, "all others are forgotten")
	for _, a := range p.router.Core.Addresses(wholeListing, nil) {
		require.Zero(t, a.Consumers+a.Taps, "%q has links that are gone", a.Name)
	}
}
