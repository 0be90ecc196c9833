package overlay

import "slices"

// Nothing overtakes in a link's lane, so priority can count only among the
// messages that wait for room. Once it matters, lanes are therefore kept short.

// shortLane is the backlog of our own packets at which a link then has no room: one write under way, and the next.
const shortLane = 2 * dataPerWrite

// KeepLanesShort has messages wait with their handlers from now on, rather than
// in lanes. Links stay as busy, but a handler can choose what goes next.
func (o *Overlay) KeepLanesShort() { o.shortLanes = true }

// KeepsLanesShort reports whether [Overlay.KeepLanesShort] has been called.
func (o *Overlay) KeepsLanesShort() bool { return o.shortLanes }

func (p *Peer) isLaneLong() bool { return p.via != nil && p.via.output.data.unreserved >= shortLane }

// awaitsLane reports whether the peer's link is too far behind. If so, the peer is resumed once it is not.
func (p *Peer) awaitsLane() bool {
	if !p.isLaneLong() {
		return false
	}
	if o := p.overlay; !slices.Contains(o.awaitingLanes, p) {
		o.awaitingLanes = append(o.awaitingLanes, p)
	}
	return true
}

// resumeLanes gives each waiting peer a turn, if its link has caught up. One that fills the lane again goes to the back.
func (o *Overlay) resumeLanes() {
	for i, left := 0, len(o.awaitingLanes); left > 0; left-- {
		p := o.awaitingLanes[i]
		if p.isLaneLong() {
			i++
			continue
		}
		if o.awaitingLanes = slices.Delete(o.awaitingLanes, i, i+1); p.handler != nil {
			p.main.resume()
		}
	}
}
