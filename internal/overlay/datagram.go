package overlay

import (
	"bytes"
	"slices"

	"github.com/signalbox-router/signalbox/internal/record"
)

// SendDatagram sends a payload to the router with the given id, or drops it if it cannot.
func (o *Overlay) SendDatagram(to string, payload []byte) {
	if len(payload) > record.MaxDatagramSize {
		return
	}
	d := record.Datagram{From: o.settings.Node, Hops: int(o.maxHops()), Payload: payload}
	if p := o.byID[to]; p != nil && p.reachable {
		d.To = p.node
		p.via.sendDatagram(&d)
	} else if i := slices.IndexFunc(o.links, func(l *Link) bool { return l.neighbor.ID == to && !l.neighbor.Edge }); i >= 0 {
		d.To = o.links[i].node() // a neighbour whose advert is still on its way
		o.links[i].sendDatagram(&d)
	}
}

func (l *Link) sendDatagram(d *record.Datagram) {
	if o := l.overlay; !l.isCongested() {
		o.frame = d.Append(o.frame[:0])
		l.sendControl(record.KindDatagram, o.frame)
	}
}

func (l *Link) onDatagram(body []byte) error {
	o := l.overlay
	var d record.Datagram
	if err := d.Parse(body); err != nil {
		return err
	}
	switch from, to := o.peers[d.From], o.peers[d.To]; {
	case l.neighbor.Edge: // datagrams are the roster's, and edges are not in it
		return errEdgeOverreach
	case d.To == o.settings.Node && d.From == l.node():
		// A neighbour joins the roster as soon as its link is up, perhaps ahead of its advert.
		o.host.Datagram(l.neighbor.ID, bytes.Clone(d.Payload))
	case d.To == o.settings.Node && from != nil && from.handler != nil:
		o.host.Datagram(from.ID(), bytes.Clone(d.Payload))
	case to != nil && to.reachable && d.Hops > 0 && !o.settings.Edge:
		d.Hops--
		to.via.sendDatagram(&d)
	}
	return nil
}
