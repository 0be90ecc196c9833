package overlay

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// flood passes on what a node said, from the link that brought it, or nil if we said it.
func (o *Overlay) flood(kind record.Kind, body []byte, origin mesh.Node, from *Link) {
	if from != nil && o.settings.Edge {
		return
	}
	advert := o.topology.Advert(origin)
	for _, l := range o.links {
		if from != nil {
			// The origin tells its own neighbours. Should one of those links fail,
			// its next advert leaves that neighbour out, and has the versions.
			if _, told := advert.LinkTo(l.node()); told || l.node() == origin || l.node() == from.node() {
				continue
			}
		}
		l.sendControl(kind, body)
	}
}

// advertise floods a new advert if our links have changed.
func (o *Overlay) advertise(links []mesh.Link) {
	if slices.Equal(links, o.self.Links) && o.draining == o.self.Draining {
		return
	}
	o.self.Seq++
	o.self.Links, o.self.Draining = links, o.draining
	o.topology.Update(o.self.Advert)
	o.flood(record.KindAdvert, o.encodeAdvert(o.self), o.settings.Node, nil)
}

func (o *Overlay) encodeAdvert(a record.Advert) []byte {
	a.Directory = o.directory.Version(a.Node)
	o.frame = a.Append(o.frame[:0])
	return o.frame
}

func (l *Link) onAdvert(body []byte) error {
	o := l.overlay
	// Each comes by every link, so most are no news, and are read no further.
	v, err := record.VersionOfAdvert(body)
	switch {
	case err != nil:
		return err
	case !l.maySpeakFor(v.Node):
		return errEdgeOverreach
	case v.Node != o.settings.Node && v.Advert > o.topology.Advert(v.Node).Seq:
		if err := l.takeAdvert(body); err != nil {
			return err
		}
	}
	// Even if it is no news, since the link that brought it first may fail before it answers.
	l.catchUp(record.Versions{v})
	return nil
}

func (l *Link) takeAdvert(body []byte) error {
	o := l.overlay
	var a record.Advert
	if err := a.Parse(body); err != nil {
		return err
	}
	if l.neighbor.Edge && (a.ID != l.neighbor.ID || !a.Edge || len(a.Links) > 1) {
		return errEdgeOverreach
	}
	o.topology.Update(a.Advert)
	o.peer(a.Node).advert, o.topologyChanged = a, true
	o.flood(record.KindAdvert, body, a.Node, l)
	return nil
}
