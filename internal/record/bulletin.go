package record

import (
	"iter"

	"github.com/signalbox-router/signalbox/internal/mesh"
)

// MaxBulletinPayload bounds each of a bulletin's payloads.
const MaxBulletinPayload = 256 << 10

// A Bulletin holds what a node tells every other, once.
type Bulletin struct {
	Node mesh.Node
	Seq  uint64 // grows from 1

	payloads []byte // each after its length
}

// Add adds a copy of a payload. The bulletin must not be full.
func (bl *Bulletin) Add(payload []byte) { bl.payloads = appendText(bl.payloads, payload) }

// IsEmpty reports whether the bulletin has no payload.
func (bl *Bulletin) IsEmpty() bool { return len(bl.payloads) == 0 }

// IsFull reports whether the bulletin must take no more, so as to fit a frame.
func (bl *Bulletin) IsFull() bool { return len(bl.payloads) >= MaxFrameSize-2*MaxBulletinPayload }

// Clear removes the payloads, and keeps their memory.
func (bl *Bulletin) Clear() { bl.payloads = bl.payloads[:0] }

// Payloads yields the payloads in the order of their adding.
func (bl *Bulletin) Payloads() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for r := (reader{rest: bl.payloads}); r.more(); {
			if !yield(r.bytes()) {
				return
			}
		}
	}
}

// Append appends the record's body.
func (bl *Bulletin) Append(b []byte) []byte {
	return append(appendNumber(appendNode(b, bl.Node), bl.Seq), bl.payloads...)
}

// Parse reads the record's body.
func (bl *Bulletin) Parse(b []byte) error {
	r := reader{rest: b}
	bl.Node, bl.Seq = r.node(), uint64(r.number())
	for bl.payloads = r.rest; r.more(); {
		r.take(int(r.upTo(MaxBulletinPayload)))
	}
	return r.err
}
