package record

import "fmt"

// A Kind says what a frame holds.
type Kind uint8

// The kinds of frame. All but KindData are control records.
const (
	KindHeartbeat Kind = iota + 1
	KindData           // the next bytes of the data stream
	KindAdvert         // an [Advert]
	KindOffer          // [Versions] that the sender holds
	KindRequest        // [Versions] that the sender holds, and wants later ones of
	KindDelta          // a [Delta]
	KindSnapshot       // a part of a [Snapshot]
	KindDatagram       // a [Datagram]
	KindGoodbye        // the last frame; its text says why
	KindExpress        // a whole packet with no payload, which overtakes the data stream
	KindBulletin       // a [Bulletin]
)

// isOptional reports whether a kind of frame or note is one that a later version
// may send to any router, since those that do not know it skip it.
func isOptional[K Kind | NoteKind](k K) bool { return 32 <= k && k < 64 }

func (k Kind) String() string {
	names := [...]string{"heartbeat", "data", "advert", "offer", "request", "delta", "snapshot", "datagram", "goodbye", "express", "bulletin"}
	if k < KindHeartbeat || k > KindBulletin {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return names[k-1]
}

const (
	// FrameHeaderSize covers a frame's kind, and the length of its body in three bytes.
	FrameHeaderSize = 4
	// MaxFrameSize bounds a frame's body.
	MaxFrameSize = 1 << 20
)

// ParseFrameHeader reads the first [FrameHeaderSize] bytes of b.
func ParseFrameHeader(b []byte) (kind Kind, size int, err error) {
	kind, size = Kind(b[0]), int(be.Uint32(b)&(1<<24-1))
	switch {
	case (kind < KindHeartbeat || kind > KindBulletin) && !isOptional(kind):
		return 0, 0, fmt.Errorf("a frame is of the unknown %v", kind)
	case size > MaxFrameSize:
		return 0, 0, fmt.Errorf("a frame has %d bytes, but the limit is %d", size, MaxFrameSize)
	}
	return kind, size, nil
}

// AppendFrameHeader appends the header of a frame whose body has the given size.
func AppendFrameHeader(b []byte, kind Kind, size int) []byte {
	return be.AppendUint32(b, uint32(kind)<<24|uint32(size))
}
