package overlay

import (
	"cmp"
	"slices"
	"time"
)

// uplinkRace is how long an edge that had no uplink changes to a cheaper one,
// since it dials all at once and the first to answer need not be the best.
const uplinkRace = time.Second

// chooseUplink takes the cheapest link, and of equals the oldest. After the race
// it stays until it fails, or its router drains and that of another does not.
func (o *Overlay) chooseUplink() {
	switch now := o.host.Now(); {
	case len(o.links) == 0:
		o.uplink = nil
		return
	case o.uplink == nil:
		o.raceEnds = now + uplinkRace
	case o.uplink.down, !o.uplink.isLasting() && slices.ContainsFunc(o.links, (*Link).isLasting):
		o.raceEnds = now
	case now >= o.raceEnds:
		return
	}
	o.uplink = slices.MinFunc(o.links, func(a, b *Link) int {
		return cmp.Or(trueFirst(a.isLasting(), b.isLasting()), cmp.Compare(a.neighbor.Cost, b.neighbor.Cost))
	})
}

// isLasting reports whether the neighbour has not said that it is about to stop.
func (l *Link) isLasting() bool { return !l.overlay.topology.Advert(l.node()).Draining }

// StandsBy reports whether the link is an edge's, and not its uplink.
func (l *Link) StandsBy() bool { return l.overlay.settings.Edge && l != l.overlay.uplink }
