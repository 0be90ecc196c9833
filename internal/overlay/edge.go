package overlay

import (
	"errors"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/mesh"
)

// Interior routers are fully trusted, but an edge is not. It speaks only for
// itself, and all that it can make others hold has a bound that no honest one comes near.

var errEdgeOverreach = errors.New("an edge router speaks for another")

// maySpeakFor reports whether the link may bring what a node says.
func (l *Link) maySpeakFor(n mesh.Node) bool { return !l.neighbor.Edge || n == l.node() }

// isFlooded reports whether an edge has made us write more than its channel's
// window allows, resending included, by asking or acknowledging without reading.
func (l *Link) isFlooded() bool {
	return l.neighbor.Edge && l.output.data.unreserved > 2*maxWindow+8*l.overlay.settings.MaxMessageSize
}

// checkUnacknowledged allows for a window of small messages, which travel as notes too.
func (p *Peer) checkUnacknowledged() error {
	if n := p.main.unackedNotes + p.express.unackedNotes; n > 2*maxWindow && p.IsEdge() {
		return fmt.Errorf("the edge router has not acknowledged %d bytes of answers", n)
	}
	return nil
}

// checkChanges looks at the length of an edge's list only now and then, since that takes a while.
func (l *Link) checkChanges(n int) error {
	o := l.overlay
	if l.changes += n; !l.neighbor.Edge || l.changes <= o.settings.MaxLinks {
		return nil
	}
	l.changes = 0
	return l.checkListLength(len(o.directory.Entries(l.node())))
}

func (l *Link) checkListLength(n int) error {
	if limit := l.overlay.settings.MaxLinks; l.neighbor.Edge && n > limit {
		return fmt.Errorf("the edge router lists %d links, which exceeds the max_links of %d of the router that it joins", n, limit)
	}
	return nil
}
