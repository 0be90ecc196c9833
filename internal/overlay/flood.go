package overlay

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// What a router says is flooded as it happens. Whoever has missed some of it
// finds out from an offer of versions, and requests the rest.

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

func (o *Overlay) version(n mesh.Node) record.Version {
	return record.Version{Node: n, Advert: o.topology.Advert(n).Seq, Directory: o.directory.Version(n)}
}

// versions returns what we can offer: all that we know of the routers in reach.
func (o *Overlay) versions() record.Versions {
	o.floodDelta()
	versions := record.Versions{o.version(o.settings.Node)}
	for _, p := range o.peerList {
		if p.reachable && !o.settings.Edge {
			versions = append(versions, o.version(p.node))
		}
	}
	return versions
}

// offer tells the neighbours of versions that they may have missed.
func (o *Overlay) offer(versions record.Versions) {
	if !o.settings.Edge {
		for _, l := range o.links {
			l.sendVersions(record.KindOffer, versions)
		}
	}
}

func (l *Link) sendVersions(kind record.Kind, versions record.Versions) {
	const perRecord = 4096
	o := l.overlay
	for part := range slices.Chunk(versions, perRecord) {
		o.frame = part.Append(o.frame[:0])
		l.sendControl(kind, o.frame)
	}
}

func (l *Link) onOffer(body []byte) error {
	var offered record.Versions
	if err := offered.Parse(body); err != nil {
		return err
	}
	l.catchUp(offered)
	return nil
}

// catchUp requests whatever is later in the given versions than in ours.
func (l *Link) catchUp(theirs record.Versions) {
	o := l.overlay
	var wanted record.Versions
	for _, v := range theirs {
		ours := o.version(v.Node)
		switch {
		case v.Node == o.settings.Node || !l.maySpeakFor(v.Node):
		case v.Directory > ours.Directory && !l.requested[v.Node]:
			l.requested[v.Node] = true
			wanted = append(wanted, ours)
		case v.Advert > ours.Advert:
			ours.Directory = wantsNoSnapshot
			wanted = append(wanted, ours)
		}
	}
	l.sendVersions(record.KindRequest, wanted)
}

// requestMissingAdverts asks for those of the routers that lie just beyond our
// reach. We may have forgotten one after it was last offered, and if its links
// have not changed, nothing else would bring it back.
func (o *Overlay) requestMissingAdverts(inUse []*Link) {
	request := func(via *Link, n mesh.Node) { via.catchUp(record.Versions{{Node: n, Advert: 1}}) }
	for _, l := range inUse {
		request(l, l.node())
	}
	for _, p := range o.peerList {
		if p.reachable && !p.IsEdge() {
			for beyond := range o.topology.Strangers(p.node) {
				request(p.via, beyond)
			}
		}
	}
}

// wantsNoSnapshot is a directory version that no list reaches.
const wantsNoSnapshot = 1 << 60

func (l *Link) onRequest(body []byte) error {
	o := l.overlay
	var theirs record.Versions
	if err := theirs.Parse(body); err != nil {
		return err
	}
	o.floodDelta()
	for _, v := range theirs {
		if o.settings.Edge && v.Node != o.settings.Node {
			continue
		}
		if o.version(v.Node).Advert > v.Advert {
			advert := o.self
			if v.Node != o.settings.Node {
				advert = o.peers[v.Node].advert
			}
			l.sendControl(record.KindAdvert, o.encodeAdvert(advert))
		}
		if v.Directory != wantsNoSnapshot {
			l.sendSnapshot(v)
		}
		if l.checkBacklog(); l.down {
			break
		}
	}
	return nil
}

// Digest returns the versions of all that the router knows, for another's [Overlay.Repair].
func (o *Overlay) Digest() []byte { return o.versions().Append(nil) }

// Repair requests what another router's digest shows us to lack, each from the
// neighbour that is nearest to its origin. Flooding should leave nothing for it to find.
func (o *Overlay) Repair(digest []byte) {
	var theirs record.Versions
	if theirs.Parse(digest) != nil {
		return
	}
	for i, v := range theirs {
		if p := o.peers[v.Node]; p != nil && p.via != nil {
			p.via.catchUp(theirs[i : i+1])
			continue
		}
		for _, l := range o.links {
			l.catchUp(theirs[i : i+1])
		}
	}
}
