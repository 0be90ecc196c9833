package record

import (
	"errors"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/mesh"
)

const (
	// PacketPrefixSize covers what starts a packet, in fixed widths: the sizes
	// of its stops (4) and payload (4), its source (8), hops (2) and flags (1).
	PacketPrefixSize = 19

	// MaxStopsSize bounds the stops of a packet.
	MaxStopsSize = 8 << 20
	// MaxPayloadSize bounds the payload of a packet.
	MaxPayloadSize = 1<<31 - 1 - MaxStopsSize - PacketPrefixSize
)

// A Prefix starts a packet. Its stops follow, and then its payload.
type Prefix struct {
	StopsSize, PayloadSize int
	Source                 mesh.Node
	Hops                   uint16 // that it may still take
	// Stripped says that a router on the way left out a payload above its
	// max_message_size. The packet goes on, so that its channel does.
	Stripped bool
}

// Append appends the prefix.
func (p *Prefix) Append(b []byte) []byte {
	b = be.AppendUint32(be.AppendUint32(b, uint32(p.StopsSize)), uint32(p.PayloadSize))
	return appendFlag(be.AppendUint16(appendNode(b, p.Source), p.Hops), p.Stripped)
}

// Parse reads the first [PacketPrefixSize] bytes of b.
func (p *Prefix) Parse(b []byte) error {
	_ = b[PacketPrefixSize-1]
	stops, payload := be.Uint32(b), be.Uint32(b[4:])
	if stops == 0 || stops > MaxStopsSize || payload > MaxPayloadSize {
		return fmt.Errorf("a packet has stops of %d bytes and a payload of %d", stops, payload)
	}
	*p = Prefix{int(stops), int(payload), mesh.Node(be.Uint64(b[8:])), be.Uint16(b[16:]), b[18] != 0}
	return nil
}

// CutStop splits the first stop from a packet's stops. Routers on the way read
// only where it goes, and pass on all of it as it is.
func CutStop(stops []byte) (to mesh.Node, item, rest []byte, err error) {
	r := reader{rest: stops}
	to, item = r.node(), r.bytes()
	return to, item, r.rest, r.err
}

// An ItemKind says what an [Item] is for.
type ItemKind uint8

// The kinds of item. Parcels and notes are numbered, and sent again until they are acknowledged.
const (
	ItemAck    ItemKind = iota
	ItemProbe           // asks whether all before Seq has arrived
	ItemGap             // says that something of Round has not
	ItemParcel          // the label is a [Parcel]
	ItemNotes           // the label is [Note]s
)

// An Item is what a stop brings to its end of a channel.
type Item struct {
	Kind       ItemKind
	Express    bool  // it belongs to the express channel, not the main one
	Generation int64 // of both channels; it grows when either end gives up their contents
	Ack        int64 // how many numbered items the sender has received
	Round      int64 // how often the numbered items were started over
	Seq        int64
	Label      []byte
}

const expressBit = 0x80 // in the byte of an item's kind

// AppendStop appends a stop that takes the item to a node.
func (it *Item) AppendStop(b []byte, to mesh.Node) []byte {
	var space [1 + 4*10]byte
	head := append(space[:0], byte(it.Kind))
	if it.Express {
		head[0] |= expressBit
	}
	head = appendNumber(appendNumber(appendNumber(appendNumber(head, it.Generation), it.Ack), it.Round), it.Seq)
	b = appendNumber(appendNode(b, to), len(head)+len(it.Label))
	return append(append(b, head...), it.Label...)
}

// Parse reads an item that [CutStop] returned.
func (it *Item) Parse(b []byte) error {
	r := reader{rest: b}
	kind := r.byte()
	it.Kind, it.Express = ItemKind(kind&^expressBit), kind&expressBit != 0
	it.Generation, it.Ack, it.Round, it.Seq = r.number(), r.number(), r.number(), r.number()
	if it.Label = r.rest; it.Kind > ItemNotes {
		return errors.New("an item is of an unknown kind")
	}
	return r.err
}
