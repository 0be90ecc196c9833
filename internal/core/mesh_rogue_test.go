package core_test

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	rogueID             = "X"
	rogueNode mesh.Node = 2 // the routers of a world have odd ones
)

// A rogue is a neighbour that writes whatever a test says, and answers nothing.
type rogue struct {
	router *coretest.Router
	link   *core.MeshLink
	edge   bool
	deaf   bool // it reads nothing
	unread []byte

	version uint64              // of its list
	seq     map[mesh.Node]int64 // of the next item of each channel
}

func nodeOf(r *coretest.Router) mesh.Node { return mesh.Node(r.Config.Mesh.Boot) }

// newRogue links one to r, and has it advertise that link.
func newRogue(r *coretest.Router, edge bool) *rogue {
	x := &rogue{router: r, edge: edge, seq: map[mesh.Node]int64{}}
	x.link = r.Core.AddMeshLink(x, core.Neighbor{ID: rogueID, Boot: uint64(rogueNode), Edge: edge, Cost: 1, Timeout: time.Minute}, r.Now())
	r.Add(x)
	x.control(record.KindAdvert, x.advert(1).Append(nil))
	r.Converge()
	return x
}

func (x *rogue) advert(seq uint64) *record.Advert {
	links := []mesh.Link{{To: nodeOf(x.router), Cost: 1}}
	return &record.Advert{Advert: mesh.Advert{Node: rogueNode, Seq: seq, Edge: x.edge, Links: links}, ID: rogueID}
}

func (x *rogue) Wake() {}

func (x *rogue) Deadline() (time.Time, bool) { return time.Time{}, false }

func (x *rogue) Step() (moved bool) {
	if x.deaf {
		return false
	}
	if _, moved = x.link.TakeOutput(); moved {
		x.link.Written(true, x.router.Now())
	}
	return moved
}

// isUp reports whether the router still has the link.
func (x *rogue) isUp() bool { return x.router.Route(rogueID).Neighbor }

func (x *rogue) hangUp() {
	x.deaf = false
	x.router.Do(func(_ *core.Core, now time.Time) { x.link.InputEnded(now) })
}

func (x *rogue) write(b []byte) {
	input := slices.Concat(x.unread, b)
	x.unread = slices.Clone(input[x.link.Feed(input, x.router.Now()):])
	clear(input) // spoils whatever the core has wrongly kept
	x.router.Run()
}

func (x *rogue) control(kind record.Kind, body []byte) {
	x.write(append(record.AppendFrameHeader(nil, kind, len(body)), body...))
}

func (x *rogue) list(changes ...mesh.Change) {
	x.control(record.KindDelta, (&record.Delta{Node: rogueNode, From: x.version, Changes: changes}).Append(nil))
	x.version += uint64(len(changes))
}

func entryOf(link int, address string, details record.Receiver) mesh.Change {
	return mesh.Change{Entry: mesh.Entry{Link: uint64(link), Address: address, Details: details.Details()}}
}

func packetOf(from, to mesh.Node, item record.Item, payload []byte) []byte {
	stop := item.AppendStop(nil, to)
	prefix := record.Prefix{StopsSize: len(stop), PayloadSize: len(payload), Source: from, Hops: 5}
	return slices.Concat(prefix.Append(nil), stop, payload)
}

// send sends the next numbered item of its channel to a router.
func (x *rogue) send(to *coretest.Router, kind record.ItemKind, label, payload []byte) {
	node := nodeOf(to)
	x.control(record.KindData, packetOf(rogueNode, node, record.Item{Kind: kind, Seq: x.seq[node], Label: label}, payload))
	x.seq[node]++
}

func (x *rogue) notes(to *coretest.Router, notes ...record.Note) {
	var label []byte
	for _, n := range notes {
		label = n.Append(label)
	}
	x.send(to, record.ItemNotes, label, nil)
}

func (x *rogue) parcel(to *coretest.Router, p record.Parcel, m coretest.Message) {
	p.Size = len(m.Bytes())
	x.send(to, record.ItemParcel, p.Append(nil), m.Bytes())
}

func openNote(flow int, address string) record.Note {
	return record.Note{Kind: record.NoteOpen, Subject: int64(flow), Data: []byte(address)}
}

func resultNote(target int64, fate record.Fate, state *wire.State) record.Note {
	return record.Note{Kind: record.NoteResult, Subject: target, Data: state.Append([]byte{byte(fate)})}
}

// onlyLink returns the id of the only link that a router has.
func onlyLink(t *testing.T, r *coretest.Router) int64 {
	t.Helper()
	links := r.Core.Links(wholeListing, nil)
	require.Len(t, links, 1)
	return links[0].ID
}

// Without this, the tests below could pass because the rogue is never understood.
func TestMeshRogueThatBehavesIsServed(t *testing.T) {
	r, _ := chain(t, 2)
	x, c := newRogue(r[0], true), r[1].Consumer("in").Credit(1)
	x.notes(r[1], openNote(1, "in"))
	x.parcel(r[1], record.Parcel{Flow: 1, Targets: []record.Target{{Link: onlyLink(t, r[1])}}}, coretest.Message{Body: "one"})
	c.WantMessage("the edge sent it", "one")

	x.list(entryOf(1, "out", record.Receiver{FirstCredit: 1}))
	sent := r[1].Sender("out").Send("two")
	x.notes(r[1], resultNote(1, record.FateSettled, wire.Released))
	sent.WantReleased("the edge said so")
	assert.True(t, x.isUp())
}

func TestMeshRouterOfALaterVersionIsUnderstood(t *testing.T) {
	const optionalKind = 32
	r, _ := chain(t, 2)
	x, c := newRogue(r[0], false), r[1].Consumer("in").Credit(1)
	advert := x.advert(2)
	advert.Protocol, advert.Additions = 2, "more"
	x.control(record.KindAdvert, advert.Append(nil))
	x.control(optionalKind, []byte("news"))
	x.notes(r[1], record.Note{Kind: optionalKind, Data: []byte("news")}, openNote(1, "in"))
	x.parcel(r[1], record.Parcel{Flow: 1, Targets: []record.Target{{Link: onlyLink(t, r[1])}}}, coretest.Message{Body: "one"})
	c.WantMessage("the frame and the note of unknown kinds were skipped", "one")

	s, longer := r[1].Sender("out"), entryOf(2, "out", record.Receiver{FirstCredit: 1})
	longer.Details += "more"
	x.list(entryOf(1, "out", record.Receiver{Role: record.RoleRoute + 1}), longer)
	assert.Equal(t, 1, addressInfo(t, r[1], "out").Consumers, "the entry with more fields is one, and that of an unknown role is not")
	sent := s.Send("two")
	x.notes(r[1], resultNote(1, record.FateSettled, wire.Released))
	sent.WantReleased("its router said so")
	assert.True(t, x.isUp())
}

func TestMeshEdgeCannotSpeakForAnother(t *testing.T) {
	for name, say := range map[string]func(x *rogue, victim mesh.Node){
		"its advert": func(x *rogue, victim mesh.Node) {
			x.control(record.KindAdvert, (&record.Advert{Advert: mesh.Advert{Node: victim, Seq: 99, Edge: true}, ID: rogueID}).Append(nil))
		},
		"its id": func(x *rogue, _ mesh.Node) {
			a := x.advert(2)
			a.ID = "R2"
			x.control(record.KindAdvert, a.Append(nil))
		},
		"as an interior router": func(x *rogue, _ mesh.Node) {
			a := x.advert(2)
			a.Edge = false
			x.control(record.KindAdvert, a.Append(nil))
		},
		"its list": func(x *rogue, victim mesh.Node) {
			x.control(record.KindDelta, (&record.Delta{Node: victim, Changes: []mesh.Change{entryOf(1, "path", record.Receiver{})}}).Append(nil))
		},
		"its snapshot": func(x *rogue, victim mesh.Node) {
			x.control(record.KindOffer, record.Versions{{Node: victim, Advert: 99, Directory: 99}}.Append(nil))
			x.control(record.KindSnapshot, (&record.Snapshot{Node: victim, Version: 99}).Append(nil))
		},
		"its channel": func(x *rogue, victim mesh.Node) {
			x.control(record.KindData, packetOf(victim, nodeOf(x.router), record.Item{Generation: 99}, nil))
		},
		"its datagram": func(x *rogue, victim mesh.Node) {
			x.control(record.KindDatagram, (&record.Datagram{From: victim, To: nodeOf(x.router)}).Append(nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 2)
			x := newRogue(r[0], true)
			say(x, nodeOf(r[1]))
			r[0].Converge()
			assert.Equal(t, endpoint.Finished, x.link.Status())
			wantLogged(t, r[0], "mesh link down", "ERROR", "peer=X")
			assert.Empty(t, r[0].Core.TakeDatagrams())
			wantPath(r[0], r[1], "the mesh carries on")
		})
	}
}

func TestMeshEdgeCannotTakeOverAnothersAddresses(t *testing.T) {
	r, _ := chain(t, 2)
	x, replies := newRogue(r[0], true), r[1].Consumer("", coretest.Dynamic()).Credit(1)
	for i, address := range []string{replies.Address(), "$management", "_topo/0/R2/$management"} {
		x.list(entryOf(i+1, address, record.Receiver{FirstCredit: 10}))
		r[0].Sender(address).Send("one")
		e, err := r[0].Core.Explain(address)
		require.NoError(t, err)
		assert.NotContains(t, e.Routers, rogueID, address)
	}
	replies.WantMessage("the address is its own", "one")
}

func TestMeshOutcomeForAPresettledMessageDoesNoHarm(t *testing.T) {
	r, _ := chain(t, 1, coretest.LinkCapacity(1))
	x := newRogue(r[0], true)
	x.list(entryOf(1, "out", record.Receiver{FirstCredit: 1}))
	s := r[0].Sender("out")
	s.SendMessage(presettled("one"))
	require.NotPanics(t, func() { x.notes(r[0], resultNote(1, record.FateSettled, wire.Released)) })
	assert.Zero(t, r[0].Info().MemoryUsed)
}

func TestMeshEdgeCannotCloseTheLinksOfOthers(t *testing.T) {
	r, cables := chain(t, 2)
	newRogue(r[0], true).send(r[1], record.ItemNotes, []byte("junk"), nil)
	assert.True(t, cables[0].Up(), "the router between them only passed it on")
}

func TestMeshEntryThatChangesItsRoleLeavesNothingBehind(t *testing.T) {
	r, _ := chain(t, 1)
	x := newRogue(r[0], true)
	r[0].Sender("out")
	x.list(entryOf(1, "out", record.Receiver{Role: record.RoleTap}), entryOf(1, "out", record.Receiver{}))
	x.hangUp()
	r[0].Sleep(2 * leaveAfter)
	info := addressInfo(t, r[0], "out")
	assert.Zero(t, info.Taps+info.Consumers)
}

func TestMeshParcelWithCountlessTargetsStaysUnderTheMemoryLimit(t *testing.T) {
	r, _ := chain(t, 1, coretest.MemoryLimit(mib))
	x := newRogue(r[0], true)
	r[0].Consumer("in")
	x.notes(r[0], openNote(1, "in"))
	x.parcel(r[0], record.Parcel{Flow: 1, Targets: slices.Repeat([]record.Target{{Link: onlyLink(t, r[0])}}, 50_000)}, coretest.Message{})
	assert.LessOrEqual(t, r[0].Info().MemoryUsed, mib)
}

func TestMeshEdgeThatIgnoresItsGrantsStarvesNoOtherAddress(t *testing.T) {
	r, _ := chain(t, 1, coretest.MemoryLimit(mib))
	x := newRogue(r[0], true)
	r[0].Consumer("in")
	targets := []record.Target{{Link: onlyLink(t, r[0])}}
	x.notes(r[0], openNote(1, "in"))
	for range 1000 {
		x.parcel(r[0], record.Parcel{Flow: 1, Targets: targets}, coretest.Message{Size: kib})
	}
	wantFlowing(r[0], "healthy", 20*kib)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// None of this is a message, so the router's own count of its memory does not show it.
func TestMeshEdgeCannotGrowARouterWithoutBound(t *testing.T) {
	const (
		rounds, perRound = 1500, 100
		bound            = 32 * mib
	)
	name := func(i int) string { return strconv.Itoa(i) + strings.Repeat("x", 900) }
	entries := func(round int) (changes []mesh.Change) {
		for i := range perRound {
			changes = append(changes, entryOf(round*perRound+i+1, name(round*perRound+i), record.Receiver{}))
		}
		return changes
	}
	for what, do := range map[string]func(x *rogue, round int){
		"probes whose answers it does not read": func(x *rogue, _ int) {
			x.deaf = true
			x.control(record.KindData, slices.Repeat(packetOf(rogueNode, nodeOf(x.router), record.Item{Kind: record.ItemProbe}, nil), 15*perRound))
		},
		"polls whose answers it does not acknowledge": func(x *rogue, _ int) {
			link := x.router.Core.Links(wholeListing, nil)[0].ID
			x.notes(x.router, slices.Repeat([]record.Note{{Kind: record.NotePoll, Subject: link, Number: 1 << 60}}, 30*perRound)...)
		},
		"flows": func(x *rogue, round int) {
			var notes []record.Note
			for i := range perRound {
				notes = append(notes, openNote(round*perRound+i+1, name(round*perRound+i)))
			}
			x.notes(x.router, notes...)
		},
		"entries": func(x *rogue, round int) { x.list(entries(round)...) },
		"parts of a snapshot": func(x *rogue, round int) {
			x.control(record.KindOffer, record.Versions{{Node: rogueNode, Directory: 1}}.Append(nil))
			s := record.Snapshot{Node: rogueNode, Version: 1, More: true}
			for _, c := range entries(round) {
				s.Entries = append(s.Entries, c.Entry)
			}
			x.control(record.KindSnapshot, s.Append(nil))
		},
	} {
		t.Run(what, func(t *testing.T) {
			r, _ := chain(t, 1, coretest.MemoryLimit(4*mib), func(c *coretest.Config) { c.MaxLinks = 1000 })
			r[0].Consumer("in").Credit(1)
			x, before := newRogue(r[0], true), liveHeap()
			for round := 0; round < rounds && x.isUp(); round++ {
				do(x, round)
			}
			assert.Less(t, liveHeap()-before, bound)
			x.hangUp()
		})
	}
}

func TestMeshEdgeThatWinsGrantsByARuseStarvesNoOtherAddress(t *testing.T) {
	for name, ruse := range map[string]func(flow int) []record.Note{
		"a new flow for each message": func(flow int) []record.Note { return []record.Note{openNote(flow, "in")} },
		"a message too large to keep": func(flow int) []record.Note {
			return []record.Note{openNote(flow, "in"), {Kind: record.NoteWant, Subject: int64(flow), Number: 1 << 30}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 1, coretest.MemoryLimit(mib))
			x := newRogue(r[0], true)
			r[0].Consumer("in")
			targets, flow := []record.Target{{Link: onlyLink(t, r[0])}}, 0
			for range 1000 {
				if notes := ruse(flow + 1); flow == 0 || len(notes) == 1 {
					x.notes(r[0], notes...)
					flow++
				}
				x.parcel(r[0], record.Parcel{Flow: int64(flow), Targets: targets}, coretest.Message{Size: kib})
			}
			wantFlowing(r[0], "healthy", 20*kib)
		})
	}
}
