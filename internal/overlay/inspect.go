package overlay

import (
	"iter"
	"time"
)

// This file is what management shows of the overlay.

// Addresses yields the addresses of the directory; see [mesh.Directory.Addresses].
func (o *Overlay) Addresses() iter.Seq[string] { return o.directory.Addresses() }

// RoutedAt returns when the routes were last worked out, which follows every change of the topology.
func (o *Overlay) RoutedAt() time.Duration { return o.pace.last }

// LinksOf yields the other routers to which one says that it has a link in use: for an edge, its
// uplink. A nil peer stands for this router, here and in what is yielded.
func (o *Overlay) LinksOf(p *Peer) iter.Seq[*Peer] {
	advert := o.self.Advert
	if p != nil {
		advert = o.topology.Advert(p.node)
	}
	return func(yield func(*Peer) bool) {
		for _, link := range advert.Links {
			if to := o.peers[link.To]; (to != nil || link.To == o.settings.Node) && !yield(to) {
				return
			}
		}
	}
}
