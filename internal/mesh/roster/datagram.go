package roster

import "encoding/binary"

// A kind is a datagram's first byte. Unknown kinds are dropped, so a later release may add some.
type kind byte

const (
	kindPacket  kind = 1 + iota // one of memberlist's packets
	kindRequest                 // a piece of a stream, from the end that dialled
	kindReply                   // a piece of a stream, from the end that accepted
)

func (k kind) isPiece() bool { return k == kindRequest || k == kindReply }

const (
	headerSize      = 1                  // kind
	pieceHeaderSize = headerSize + 8 + 4 // and stream id, piece number

	maxPacketSize = 4 << 10 // memberlist aims at 1400 bytes
	maxPieceSize  = 32 << 10
)

// A datagram is what one roster sends to another. Integers are big-endian.
type datagram struct {
	kind   kind
	stream uint64 // pieces only: chosen by the end that dialled
	number uint32 // pieces only: counts from 0 in each direction
	body   []byte // an empty piece ends the stream
}

func (d datagram) encode() []byte {
	b := make([]byte, 0, pieceHeaderSize+len(d.body))
	b = append(b, byte(d.kind))
	if d.kind.isPiece() {
		b = binary.BigEndian.AppendUint64(b, d.stream)
		b = binary.BigEndian.AppendUint32(b, d.number)
	}
	return append(b, d.body...)
}

// parseDatagram reads b, which the result's body aliases.
func parseDatagram(b []byte) (_ datagram, ok bool) {
	if len(b) < headerSize {
		return datagram{}, false
	}
	d := datagram{kind: kind(b[0]), body: b[headerSize:]}
	switch {
	case d.kind == kindPacket:
		return d, len(d.body) > 0 && len(d.body) <= maxPacketSize
	case d.kind.isPiece() && len(b) >= pieceHeaderSize:
		d.stream = binary.BigEndian.Uint64(b[headerSize:])
		d.number = binary.BigEndian.Uint32(b[headerSize+8:])
		d.body = b[pieceHeaderSize:]
		return d, len(d.body) <= maxPieceSize
	default:
		return datagram{}, false
	}
}
