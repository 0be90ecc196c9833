package overlay

import (
	"log/slog"

	"github.com/signalbox-router/signalbox/internal/record"
)

// A BulletinReader is a [PeerHandler] that is given what its router announces.
type BulletinReader interface {
	// Bulletin delivers a payload, whose bytes are valid only during the call.
	Bulletin(payload []byte) error
}

// Announce sends a copy of a payload to every other router, at the end of the
// batch. It may be lost, but arrives at most once and never after a later one.
// It must have at most [record.MaxBulletinPayload] bytes.
func (o *Overlay) Announce(payload []byte) {
	if len(payload) > record.MaxBulletinPayload {
		o.host.Log(slog.LevelError, "mesh bulletin too large", slog.Int("size", len(payload)), slog.Int("limit", record.MaxBulletinPayload))
		return
	}
	if o.bulletin.Add(payload); o.bulletin.IsFull() {
		o.floodBulletin()
	}
}

func (o *Overlay) floodBulletin() {
	o.floodDelta() // a payload may speak of what was published before it
	o.bulletin.Seq++
	o.frame = o.bulletin.Append(o.frame[:0])
	o.bulletin.Clear()
	o.spread(o.frame, nil)
}

// spread sends a bulletin on every link but the one that brought it, if one did. Unlike
// [Overlay.flood] it relies on no link of the origin's, which may be dead and not yet given up.
func (o *Overlay) spread(body []byte, from *Link) {
	for _, l := range o.links {
		if l != from && !l.isCongested() {
			l.sendControl(record.KindBulletin, body)
		}
	}
}

func (l *Link) onBulletin(body []byte) error {
	o := l.overlay
	var b record.Bulletin
	switch err := b.Parse(body); {
	case err != nil:
		return err
	case !l.maySpeakFor(b.Node):
		return errEdgeOverreach
	case b.Node == o.settings.Node:
		return nil
	}
	p := o.peer(b.Node)
	if b.Seq <= p.lastBulletin {
		return nil
	}
	if p.lastBulletin = b.Seq; !o.settings.Edge {
		o.spread(body, l)
	}
	err := p.read(&b)
	if err != nil && b.Node != l.node() {
		// The neighbour only passed it on. Were the link closed, any edge could close any link.
		o.host.Log(slog.LevelError, "mesh bulletin dropped", slog.String("peer", p.ID()), slog.String("cause", garbledError(p.ID(), err).Error()))
		return nil
	}
	return err
}

func (p *Peer) read(b *record.Bulletin) error {
	if reader, ok := p.handler.(BulletinReader); ok {
		for payload := range b.Payloads() {
			if err := reader.Bulletin(payload); err != nil {
				return err
			}
		}
	}
	return nil
}
