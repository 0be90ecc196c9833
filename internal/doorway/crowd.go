package doorway

import (
	"container/list"
	"fmt"
	"net/netip"
	"sync"

	"github.com/signalbox-router/signalbox/internal/source"
)

// A crowd is the unfinished handshakes. It makes room by evicting the oldest,
// since refusing the newest would let silent sockets keep every client out.
//
// Invariant: no list is empty, and total is the sum of their lengths.
type crowd struct {
	limit, sourceLimit     int
	routerFull, sourceFull error

	mu       sync.Mutex
	bySource map[netip.Prefix]*list.List // of *visitor, oldest first
	total    int
	entered  uint64
}

type visitor struct {
	source netip.Prefix
	number uint64        // in order of entry
	place  *list.Element // nil once it has left
	evict  func(cause error)
}

func newCrowd(limit int) crowd {
	limit = max(limit, 1)
	sourceLimit := max(limit/2, 1)
	return crowd{
		limit: limit, sourceLimit: sourceLimit, bySource: map[netip.Prefix]*list.List{},
		routerFull: fmt.Errorf("the router is over its limit of %d unfinished handshakes", limit),
		sourceFull: fmt.Errorf("this source address is over its limit of %d unfinished handshakes", sourceLimit),
	}
}

// Enter counts a handshake until leave is called, which may be more than once.
// If that passes a limit, it first calls the evict function of the oldest handshake
// of the busiest source that the limit covers, with no lock held. That call may
// overlap the evicted one's leave.
func (d *Doorway) Enter(from netip.Addr, evict func(cause error)) (leave func()) {
	v := &visitor{source: source.Group(from), evict: evict}
	if evicted, cause := d.crowd.add(v); evicted != nil {
		evicted.evict(cause)
	}
	return func() {
		d.crowd.mu.Lock()
		defer d.crowd.mu.Unlock()
		d.crowd.remove(v)
	}
}

func (c *crowd) add(v *visitor) (evicted *visitor, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line := c.bySource[v.source]
	if line == nil {
		line = list.New()
		c.bySource[v.source] = line
	}
	c.entered++
	c.total++
	v.number, v.place = c.entered, line.PushBack(v)
	switch {
	case line.Len() > c.sourceLimit:
		evicted, cause = oldest(line), c.sourceFull
	case c.total > c.limit:
		evicted, cause = oldest(c.busiest()), c.routerFull
	default:
		return nil, nil
	}
	c.remove(evicted)
	return evicted, cause
}

func oldest(line *list.List) *visitor { return line.Front().Value.(*visitor) }

func (c *crowd) busiest() (busiest *list.List) {
	for _, line := range c.bySource {
		if busiest == nil || line.Len() > busiest.Len() || line.Len() == busiest.Len() && oldest(line).number < oldest(busiest).number {
			busiest = line
		}
	}
	return busiest
}

func (c *crowd) remove(v *visitor) {
	if v.place == nil {
		return
	}
	line := c.bySource[v.source]
	if line.Remove(v.place); line.Len() == 0 {
		delete(c.bySource, v.source)
	}
	v.place = nil
	c.total--
}
