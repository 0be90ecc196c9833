package overlay

import (
	"errors"
	"fmt"
	"log/slog"
	"math"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/record"
)

// An assembly is a packet that did not arrive in one piece.
type assembly struct {
	head     []byte // its prefix and stops so far
	prefix   record.Prefix
	left     int          // bytes of payload still to come
	body     *buffer.Body // nil if the payload is passed over
	reserved int
	dropped  bool // for want of memory
}

func (a *assembly) reset(o *Overlay) {
	if a.body != nil {
		a.body.Release()
	}
	o.host.Release(a.reserved)
	if cap(a.head) > maxKeptControl {
		a.head = nil
	}
	*a = assembly{head: a.head[:0]}
}

// feedPackets handles the next bytes of the link's data stream.
func (l *Link) feedPackets(b []byte) (err error) {
	for len(b) > 0 && err == nil && !l.down {
		if len(l.assembly.head) == 0 && len(b) >= record.PacketPrefixSize {
			var prefix record.Prefix
			if err := prefix.Parse(b); err != nil {
				return err
			}
			stopsEnd := record.PacketPrefixSize + prefix.StopsSize
			if end := stopsEnd + prefix.PayloadSize; end <= len(b) && prefix.PayloadSize <= l.overlay.settings.MaxMessageSize {
				err = l.onPacket(&prefix, b[record.PacketPrefixSize:stopsEnd], Payload{Borrowed: b[stopsEnd:end], Stripped: prefix.Stripped}, false)
				b = b[end:]
				continue
			}
		}
		b, err = l.assemble(b)
	}
	return err
}

// assemble adds to the packet under way, and returns the bytes that it did not need.
func (l *Link) assemble(b []byte) (rest []byte, err error) {
	a, o := &l.assembly, l.overlay
	fill := func(size int) bool {
		n := min(len(b), size-len(a.head))
		a.head, b = append(a.head, b[:n]...), b[n:]
		return len(a.head) == size
	}
	if len(a.head) < record.PacketPrefixSize {
		if !fill(record.PacketPrefixSize) {
			return nil, nil
		}
		if err := a.prefix.Parse(a.head); err != nil {
			return nil, err
		}
		a.begin(o)
	}
	if !fill(record.PacketPrefixSize + a.prefix.StopsSize) {
		return nil, nil
	}
	n := min(len(b), a.left)
	if a.left -= n; a.body != nil {
		a.body.Append(b[:n], a.left == 0)
	}
	if a.left > 0 {
		return nil, nil
	}
	// Whoever keeps the payload from here on reserves memory for it.
	o.host.Release(a.reserved)
	if a.reserved = 0; !a.dropped {
		err = l.onPacket(&a.prefix, a.head[record.PacketPrefixSize:], Payload{Body: a.body, Stripped: a.prefix.Stripped}, false)
	}
	a.reset(o)
	return b[n:], err
}

func (a *assembly) begin(o *Overlay) {
	a.left = a.prefix.PayloadSize
	switch {
	case a.left > o.settings.MaxMessageSize:
		a.prefix.Stripped = true
	case a.left == 0:
	case a.left <= buffer.MaxChunk: // too little to ask for, and each link has only one
		a.body = o.pool.NewBody()
	case o.host.Reserve(a.left):
		a.body, a.reserved = o.pool.NewBody(), a.left
	default:
		a.dropped = true
	}
}

func (l *Link) onExpress(packet []byte) error {
	var prefix record.Prefix
	if len(packet) < record.PacketPrefixSize {
		return errors.New("it ends too soon")
	}
	if err := prefix.Parse(packet); err != nil {
		return err
	}
	stops := packet[record.PacketPrefixSize:]
	if prefix.StopsSize != len(stops) || prefix.PayloadSize != 0 {
		return errors.New("it is not one packet without a payload")
	}
	return l.onPacket(&prefix, stops, Payload{}, true)
}

// onPacket passes a packet on towards its other stops, and then takes what it brings for us.
func (l *Link) onPacket(prefix *record.Prefix, stops []byte, payload Payload, express bool) error {
	o := l.overlay
	if !l.maySpeakFor(prefix.Source) {
		return errEdgeOverreach
	}
	var ours []byte
	for len(stops) > 0 {
		to, item, rest, err := record.CutStop(stops)
		if err != nil {
			o.router.discard()
			return fmt.Errorf("a packet's stops: %w", err)
		}
		if to == o.settings.Node {
			ours = item
		} else if p := o.peers[to]; p != nil && p.via != nil && prefix.Hops > 0 && !o.settings.Edge {
			fork := o.router.fork(p.via)
			fork.stops = append(fork.stops, stops[:len(stops)-len(rest)]...)
		}
		stops = rest
	}
	switch onward := (record.Prefix{Source: prefix.Source, Hops: prefix.Hops - 1}); {
	case len(o.router.forks) == 0:
	case express:
		o.forwardExpress(onward)
	default:
		o.forward(onward, payload, true)
	}
	// A router that we cannot yet answer will ask again.
	p := o.peers[prefix.Source]
	if ours == nil || p == nil || p.handler == nil {
		return nil
	}
	err := p.receive(ours, payload)
	if err != nil && prefix.Source != l.node() {
		// The neighbour only passed it on. Were the link closed, any edge could close any link.
		o.host.Log(slog.LevelError, "mesh channel reset", slog.String("peer", p.ID()), slog.String("cause", garbledError(p.ID(), err).Error()))
		return nil
	}
	return err
}

// A packetRouter sorts the stops of one packet by the link that each leaves on.
type packetRouter struct {
	forks []fork
}

type fork struct {
	link  *Link
	stops []byte
}

func (r *packetRouter) fork(l *Link) *fork {
	for i := range r.forks {
		if r.forks[i].link == l {
			return &r.forks[i]
		}
	}
	if len(r.forks) < cap(r.forks) {
		r.forks = r.forks[:len(r.forks)+1] // with the memory of its stops
	} else {
		r.forks = append(r.forks, fork{})
	}
	f := &r.forks[len(r.forks)-1]
	f.link, f.stops = l, f.stops[:0]
	return f
}

func (r *packetRouter) discard() {
	for i := range r.forks {
		r.forks[i].link = nil
	}
	r.forks = r.forks[:0]
}

// forward sends one copy of the payload on each link that the router has stops for.
func (o *Overlay) forward(prefix record.Prefix, payload Payload, inTransit bool) {
	prefix.PayloadSize, prefix.Stripped = payload.Len(), payload.Stripped
	for _, f := range o.router.forks {
		prefix.StopsSize = len(f.stops)
		size := record.PacketPrefixSize + prefix.StopsSize + prefix.PayloadSize
		if f.link.down || inTransit && !o.host.Reserve(size) {
			continue
		}
		lane := &f.link.output.data
		if lane.isEmpty() {
			f.link.wake()
		}
		var space [record.PacketPrefixSize]byte
		lane.write(prefix.Append(space[:0]))
		lane.write(f.stops)
		lane.writePayload(payload)
		if inTransit {
			lane.owe(size)
		}
	}
	o.router.discard()
}

// forwardExpress is forward for a packet that has no payload, and overtakes data.
func (o *Overlay) forwardExpress(prefix record.Prefix) {
	for _, f := range o.router.forks {
		if !f.link.isCongested() {
			prefix.StopsSize = len(f.stops)
			o.frame = append(prefix.Append(o.frame[:0]), f.stops...)
			f.link.sendControl(record.KindExpress, o.frame)
		}
	}
	o.router.discard()
}

// originate sends a packet of our own to the stops that the router has.
func (o *Overlay) originate(body *buffer.Body, express bool) {
	if prefix := (record.Prefix{Source: o.settings.Node, Hops: o.maxHops()}); express {
		o.forwardExpress(prefix)
	} else {
		o.forward(prefix, Payload{Body: body}, false)
	}
}

// maxHops ends a packet that circles while routers disagree.
func (o *Overlay) maxHops() uint16 { return uint16(min(len(o.peerList)+4, math.MaxUint16)) }
