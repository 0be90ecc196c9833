package core_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// This file is what a rogue says of the queue "q" on jobs. It spells out the
// bytes that package queue pins, whose own fuzz target goes deeper.

const rogueMemberLink, roguePartEntry = 8, 9

func eightBytes(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// rogueTerm is later than any that a router of a world makes.
func rogueTerm() []byte {
	return slices.Concat(binary.AppendUvarint(nil, 1<<44), eightBytes(uint64(rogueNode)), []byte{1})
}

func queueLabel(payload ...[]byte) []byte {
	return record.AppendQueueLabel(nil, jobs, "q", slices.Concat(payload...))
}

func queueNote(notices ...[]byte) record.Note {
	return record.Note{Kind: record.NoteQueue, Data: queueLabel(notices...)}
}

// queueEntries lists the rogue's part in the queue, and a member with the default settings.
func queueEntries() []mesh.Change {
	settings := binary.AppendUvarint(binary.AppendUvarint([]byte{1}, uint64(heartbeat)), uint64(activation))
	return []mesh.Change{
		entryOf(rogueMemberLink, jobs, record.Receiver{Role: record.RoleMember, Queue: "q", Data: string(append(settings, 1, 0, 0, 1, 0))}),
		entryOf(roguePartEntry, jobs, record.Receiver{Role: record.RoleQueue, Queue: "q", Data: "\x00"}),
	}
}

// queueReport says that the rogue's member is heavy and has room. Since a rogue reads nothing, it answers each likely session.
func queueReport() record.Note {
	var reports []byte
	for session := range byte(128) {
		reports = slices.Concat(reports, []byte{5, session}, eightBytes(0), []byte{0})
	}
	return queueNote(reports, []byte{9, rogueMemberLink, 0, 9, 2, 2, 2}, []byte{6})
}

func queueOffer(position int) record.Note {
	return queueNote([]byte{7}, eightBytes(uint64(position)), []byte{0, 1, 2, 0})
}

func queueBulletin(seq int) []byte {
	b := record.Bulletin{Node: rogueNode, Seq: uint64(seq)}
	b.Add(queueLabel(rogueTerm(), eightBytes(0), []byte{0}))
	return b.Append(nil)
}

func rogueTask(flow, link int64, position int) record.Parcel {
	handout := slices.Concat(eightBytes(uint64(position)), binary.AppendUvarint(nil, uint64(link)), rogueTerm(), []byte{byte(position), 1, 0, 0, 0, 0, 1})
	return record.Parcel{Flow: flow, Task: record.AppendQueueLabel(nil, "", "q", handout)}
}

// queueFrames returns a frame for each way in which a plot's router hears of queues, but for parcels.
func queueFrames(to mesh.Node) (frames [][]byte) {
	add := func(kind record.Kind, body []byte) {
		frames = append(frames, append(record.AppendFrameHeader(nil, kind, len(body)), body...))
	}
	add(record.KindBulletin, queueBulletin(1))
	add(record.KindDelta, (&record.Delta{Node: rogueNode, From: 2, Changes: queueEntries()}).Append(nil))
	add(record.KindData, packetOf(rogueNode, to, record.Item{Kind: record.ItemNotes, Seq: 1, Label: new(queueOffer(1)).Append(nil)}, nil))
	return frames
}

// meddle is a plot's deed that concerns the queue.
func (p *plot) meddle() {
	x, r := p.rogue, p.router
	switch p.number(8) {
	case 0, 1:
		x.list(queueEntries()...)
		x.notes(r, queueReport())
	case 2:
		change := oneOf(p, queueEntries()...)
		change.Removed = true
		x.list(change)
	case 3:
		note := queueOffer(p.number(4))
		if p.rarely() {
			note.Data[p.number(len(note.Data))] = byte(p.number(256))
		}
		x.notes(r, note)
	case 4:
		x.control(record.KindBulletin, queueBulletin(1+p.number(255)))
	default:
		p.flows = append(p.flows, oneOf(p, jobs, jobs, jobs, "plain"))
		x.notes(r, openNote(len(p.flows), p.flows[len(p.flows)-1]))
		x.parcel(r, rogueTask(int64(len(p.flows)), max(p.link(), 0), p.number(4)), p.message())
	}
}

// Without this, the fuzz target could pass because the rogue is never understood.
func TestQueueRogueThatBehavesIsServed(t *testing.T) {
	r, _ := chain(t, 1)
	x, member := newRogue(r[0], false), joinQueue(r[0], "queue=q")
	link := onlyLink(t, r[0])
	x.list(queueEntries()...)
	x.notes(r[0], queueReport())
	r[0].Sender(jobs).Send("one")
	member.WantIdle("the rogue's member is heavier")

	x.notes(r[0], queueOffer(1), openNote(1, jobs))
	x.control(record.KindBulletin, queueBulletin(1))
	x.parcel(r[0], rogueTask(1, link, 1), coretest.Message{Body: "two"})
	require.Equal(t, "X/0000000000000001", taskIDOf(member.WantMessage("the rogue has handed it out", "two")))
	require.Equal(t, 2, r[0].Queue(jobs, "q").Running)
	require.True(t, x.isUp())
	x.hangUp()
}

func TestQueueRogueThatIsGarbledLosesItsLinkOnly(t *testing.T) {
	for name, garble := range map[string]func(*rogue){
		"a notice": func(x *rogue) { x.notes(x.router, queueNote([]byte{0xff})) },
		"a label":  func(x *rogue) { x.notes(x.router, record.Note{Kind: record.NoteQueue, Data: []byte{9}}) },
		"a hand-out": func(x *rogue) {
			x.notes(x.router, openNote(1, jobs))
			x.parcel(x.router, record.Parcel{Flow: 1, Task: record.AppendQueueLabel(nil, "", "q", []byte{1})}, coretest.Message{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 1)
			x, member := newRogue(r[0], false), joinQueue(r[0], "queue=q")
			garble(x)
			require.False(t, x.isUp())
			x.hangUp()
			sent := r[0].Sender(jobs).Send("one")
			member.WantMessages("the queue goes on", "one")[0].Accept()
			sent.WantAccepted("the member accepted")
		})
	}
}
