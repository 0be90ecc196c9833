package overlay

import (
	"maps"
	"slices"

	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// Whoever has missed some of a flood finds out from an offer of versions, and requests the rest.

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
// A list may be long and every neighbour may offer it, so only one is asked at a time.
func (l *Link) catchUp(theirs record.Versions) {
	if l.down {
		return // a route may lead by it until the next reroute, but it would owe its snapshots for ever
	}
	o := l.overlay
	var wanted record.Versions
	for _, v := range theirs {
		if v.Node == o.settings.Node || !l.maySpeakFor(v.Node) {
			continue
		}
		ours := o.version(v.Node)
		if v.Directory > ours.Directory {
			if o.fetching[v.Node] == nil {
				o.fetching[v.Node], wanted = l, append(wanted, ours)
				continue
			}
			l.offered[v.Node] = max(l.offered[v.Node], v.Directory)
		}
		if v.Advert > ours.Advert {
			ours.Directory = wantsNoSnapshot
			wanted = append(wanted, ours)
		}
	}
	if len(wanted) > 0 {
		l.sendVersions(record.KindRequest, wanted)
	}
}

// endFetch follows a snapshot, or the loss of the link that owed it. Another may have offered more meanwhile.
func (o *Overlay) endFetch(n mesh.Node) {
	delete(o.fetching, n)
	for _, l := range o.links {
		if version, ok := l.offered[n]; ok {
			delete(l.offered, n)
			l.catchUp(record.Versions{{Node: n, Directory: version}})
		}
	}
}

func (o *Overlay) fetchElsewhere(lost *Link) {
	for _, n := range slices.Sorted(maps.Keys(o.fetching)) {
		if o.fetching[n] == lost {
			o.endFetch(n)
		}
	}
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
		if p := o.peers[v.Node]; p != nil && p.via != nil && !p.via.down {
			p.via.catchUp(theirs[i : i+1])
			continue
		}
		for _, l := range o.links {
			l.catchUp(theirs[i : i+1])
		}
	}
}
