package sim

import (
	"fmt"
	"hash/crc32"
	"iter"
	"strings"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// A crossing is a message's passage between two neighbours, either way.
type crossing struct {
	between [2]string
	message int
}

// A wiretap reads one direction of a connection, to trace it and to count the messages that cross.
type wiretap struct {
	run      *run
	from, to string
	frames   []byte // not yet a whole one
	packets  []byte // likewise
}

func (s *run) newWiretap(from, to *coretest.Router) func([]byte) {
	return (&wiretap{run: s, from: from.Config.ID, to: to.Config.ID}).read
}

func must(err error) {
	if err != nil {
		fail("routers write what can be read: %v", err)
	}
}

func (w *wiretap) read(b []byte) {
	w.frames = append(w.frames, b...)
	for len(w.frames) >= record.FrameHeaderSize {
		kind, size, err := record.ParseFrameHeader(w.frames)
		if must(err); len(w.frames) < record.FrameHeaderSize+size {
			return
		}
		body := w.frames[record.FrameHeaderSize:][:size]
		w.frames = w.frames[record.FrameHeaderSize+size:]
		switch {
		case kind == record.KindData:
			w.readPackets(body)
		case kind == record.KindExpress:
			(&wiretap{run: w.run, from: w.from, to: w.to}).readPackets(body) // apart from the data stream
		case kind != record.KindHeartbeat && w.run.trace != nil:
			w.run.tracef("    %s>%s %v %s", w.from, w.to, kind, describeControl(kind, body))
		}
	}
}

func (w *wiretap) readPackets(b []byte) {
	w.packets = append(w.packets, b...)
	for len(w.packets) >= record.PacketPrefixSize {
		var prefix record.Prefix
		must(prefix.Parse(w.packets))
		rest := w.packets[record.PacketPrefixSize:]
		if len(rest) < prefix.StopsSize+prefix.PayloadSize {
			return
		}
		stops, payload := rest[:prefix.StopsSize], rest[prefix.StopsSize:][:prefix.PayloadSize]
		w.packets = rest[len(stops)+len(payload):]
		content := []string{w.count(payload)}
		for _, it := range itemsOf(stops) {
			for note := range notesOf(it) {
				for _, message := range messagesIn(note) {
					content = append(content, w.count(message))
				}
			}
		}
		if w.run.trace != nil {
			w.run.tracef("    %s>%s from %s%s%s", w.from, w.to, w.run.nameOf(uint64(prefix.Source)), strings.Join(content, ""), w.describeStops(stops))
		}
	}
}

func messagesIn(note record.Note) (messages [][]byte) {
	if note.Kind == record.NoteParcel {
		_, message, err := note.SplitParcel()
		must(err)
		return [][]byte{message}
	}
	for rest := note.Data; note.Kind == record.NoteRun && len(rest) > 0; {
		message, others, whole := record.CutMessage(rest)
		if !whole {
			fail("routers write what can be read: a run ends within a message")
		}
		messages, rest = append(messages, message), others
	}
	return messages
}

// count records that a message has crossed, if the bytes are one, and describes it for a trace.
func (w *wiretap) count(message []byte) string {
	number, isMessage := numberIn(message)
	if !isMessage {
		return ""
	}
	w.run.crossings[crossing{[2]string{min(w.from, w.to), max(w.from, w.to)}, number}]++
	if w.run.trace == nil {
		return ""
	}
	return fmt.Sprintf(" with m%d (%08x)", number, crc32.ChecksumIEEE(message))
}

func itemsOf(stops []byte) iter.Seq2[mesh.Node, record.Item] {
	return func(yield func(mesh.Node, record.Item) bool) {
		for len(stops) > 0 {
			to, stop, rest, err := record.CutStop(stops)
			must(err)
			var it record.Item
			if must(it.Parse(stop)); !yield(to, it) {
				return
			}
			stops = rest
		}
	}
}

func notesOf(it record.Item) iter.Seq[record.Note] {
	return func(yield func(record.Note) bool) {
		for label := it.Label; it.Kind == record.ItemNotes && len(label) > 0; {
			var note record.Note
			rest, err := note.Cut(label)
			if must(err); !yield(note) {
				return
			}
			label = rest
		}
	}
}

func (s *run) nameOf(boot uint64) string {
	for _, r := range s.routers {
		if r.Config.Mesh.Boot == boot {
			return r.Config.ID
		}
	}
	return "a former run"
}

func describeControl(kind record.Kind, body []byte) string {
	var parsed interface{ Parse([]byte) error }
	switch kind {
	case record.KindAdvert:
		parsed = new(record.Advert)
	case record.KindOffer, record.KindRequest:
		parsed = new(record.Versions)
	case record.KindDelta:
		parsed = new(record.Delta)
	case record.KindSnapshot:
		parsed = new(record.Snapshot)
	case record.KindBulletin:
		return describeBulletin(body)
	default:
		return fmt.Sprintf("%q", body)
	}
	must(parsed.Parse(body))
	return fmt.Sprintf("%q", fmt.Sprintf("%+v", parsed))
}

func describeBulletin(body []byte) string {
	var bulletin record.Bulletin
	must(bulletin.Parse(body))
	var beats []string
	for payload := range bulletin.Payloads() {
		beats = append(beats, describeQueueLabel(payload))
	}
	return fmt.Sprintf("number %d with the heartbeats %v", bulletin.Seq, beats)
}

func describeQueueLabel(label []byte) string {
	address, queue, payload, err := record.CutQueueLabel(label)
	must(err)
	return fmt.Sprintf("%s/%s %x", address, queue, payload)
}

func describeNote(note record.Note) string {
	if note.Kind == record.NoteQueue {
		return describeQueueLabel(note.Data)
	}
	return fmt.Sprintf("%d %d %.8q", note.Subject, note.Number, note.Data)
}

var (
	itemNames = map[record.ItemKind]string{
		record.ItemAck: "ack", record.ItemProbe: "probe", record.ItemGap: "gap", record.ItemParcel: "parcel", record.ItemNotes: "notes",
	}
	noteNames = map[record.NoteKind]string{
		record.NoteOpen: "open", record.NoteClose: "close", record.NoteWant: "want", record.NotePoll: "poll",
		record.NoteRecall: "recall", record.NoteStalled: "stalled", record.NoteGiveUp: "give-up",
		record.NoteGrant: "grant", record.NoteReady: "ready", record.NoteResult: "result", record.NoteParcel: "parcel",
		record.NoteQueue: "queue", record.NoteRun: "run",
	}
)

func (w *wiretap) describeStops(stops []byte) string {
	var text strings.Builder
	for to, it := range itemsOf(stops) {
		fmt.Fprintf(&text, "; to %s: %s gen=%d round=%d seq=%d ack=%d",
			w.run.nameOf(uint64(to)), itemNames[it.Kind], it.Generation, it.Round, it.Seq, it.Ack)
		if it.Kind == record.ItemParcel {
			var parcel record.Parcel
			must(parcel.Parse(it.Label))
			fmt.Fprintf(&text, " flow=%d size=%d targets=%v", parcel.Flow, parcel.Size, parcel.Targets)
		}
		for note := range notesOf(it) {
			fmt.Fprintf(&text, " %s(%s)", noteNames[note.Kind], describeNote(note))
		}
	}
	return text.String()
}
