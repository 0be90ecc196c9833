package overlay

import (
	"errors"
	"iter"

	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// Publish changes our own list in the directory.
func (o *Overlay) Publish(c mesh.Change) {
	if len(o.delta.Changes) == 0 {
		o.delta.From = o.directory.Version(o.settings.Node)
	}
	o.directory.Apply(o.settings.Node, c)
	if o.delta.Changes = append(o.delta.Changes, c); len(o.delta.Changes) == record.MaxEntriesPerRecord {
		o.floodDelta()
	}
}

// Lookup yields the entries that the routers which are present have for an address.
func (o *Overlay) Lookup(address string) iter.Seq2[PeerHandler, mesh.Entry] {
	return func(yield func(PeerHandler, mesh.Entry) bool) {
		for node, entry := range o.directory.Lookup(address) {
			if p := o.peers[node]; p != nil && p.handler != nil && !yield(p.handler, entry) {
				return
			}
		}
	}
}

func (o *Overlay) floodDelta() {
	if len(o.delta.Changes) > 0 {
		o.frame = o.delta.Append(o.frame[:0])
		o.flood(record.KindDelta, o.frame, o.settings.Node, nil)
		clear(o.delta.Changes)
		o.delta.Changes = o.delta.Changes[:0]
	}
}

func (l *Link) onDelta(body []byte) error {
	o := l.overlay
	d := &o.heard
	if err := d.Parse(body); err != nil {
		return err
	}
	if !l.maySpeakFor(d.Node) {
		return errEdgeOverreach
	}
	if err := l.checkChanges(len(d.Changes)); err != nil {
		return err
	}
	held, to := o.directory.Version(d.Node), d.From+uint64(len(d.Changes))
	switch {
	case d.Node == o.settings.Node || to <= held:
	case d.From > held:
		l.catchUp(record.Versions{{Node: d.Node, Directory: to}})
	default:
		o.flood(record.KindDelta, body, d.Node, l)
		p := o.peer(d.Node)
		for _, c := range d.Changes[held-d.From:] {
			if c, ok := o.directory.Apply(d.Node, c); ok && p.handler != nil {
				p.handler.Listed(c)
			}
		}
	}
	return nil
}

// sendSnapshot answers a request. If we know no more than the neighbour, the answer is an empty one of version 0.
func (l *Link) sendSnapshot(theirs record.Version) {
	o := l.overlay
	s := record.Snapshot{Node: theirs.Node}
	var entries []mesh.Entry
	if version := o.directory.Version(s.Node); version > theirs.Directory {
		s.Version, entries = version, o.directory.Entries(s.Node)
	}
	for s.More = true; s.More; {
		n := min(len(entries), record.MaxEntriesPerRecord)
		s.Entries, entries = entries[:n], entries[n:]
		s.More = len(entries) > 0
		o.frame = s.Append(o.frame[:0])
		l.sendControl(record.KindSnapshot, o.frame)
	}
}

func (l *Link) onSnapshot(body []byte) error {
	o := l.overlay
	var s record.Snapshot
	switch err := s.Parse(body); {
	case err != nil:
		return err
	case o.fetching[s.Node] != l:
		return errors.New("nobody asked for it")
	case l.snapshot.More && (s.Node != l.snapshot.Node || s.Version != l.snapshot.Version):
		return errors.New("it interrupts another")
	}
	s.Entries = append(l.snapshot.Entries, s.Entries...)
	if err := l.checkListLength(len(s.Entries)); err != nil {
		return err
	}
	if l.snapshot = s; s.More {
		return nil
	}
	l.snapshot = record.Snapshot{}
	defer o.endFetch(s.Node)
	if s.Version <= o.directory.Version(s.Node) {
		return nil
	}
	p := o.peer(s.Node)
	for _, c := range o.directory.Replace(s.Node, s.Version, s.Entries) {
		if p.handler != nil {
			p.handler.Listed(c)
		}
	}
	o.offer(record.Versions{o.version(s.Node)}) // the changes that we skipped were not passed on
	return nil
}
