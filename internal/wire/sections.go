package wire

import (
	"errors"
	"fmt"
)

// maxSections bounds the walk of [CountSections].
const maxSections = 1 << 16

// CountSections returns how many sections of a message, given in pieces, have
// a code. It skips each by its length, and stops where no decoder could go on.
func CountSections(pieces [][]byte, code Code) (int, error) {
	r := pieceReader{more: pieces}
	count, inSection := 0, false
	for range 2 * maxSections {
		var scratch [64]byte // longer than any descriptor of the specification
		b := r.peek(scratch[:0])
		if len(b) == 0 {
			return count, nil
		}
		if b[0] != formatDescribed {
			size, err := declaredSize(b[0], b[1:])
			if err != nil {
				return count, nil //nolint:nilerr // what is not AMQP holds no section
			}
			r.skip(1 + size)
			inSection = false
			continue
		}
		found, rest, err := cutDescriptor(b[:min(len(b), len(scratch))])
		switch {
		case errors.Is(err, ErrTruncated) && len(b) >= len(scratch):
			return 0, fmt.Errorf("a section's descriptor is longer than %d bytes", len(scratch))
		case err != nil:
			return count, nil //nolint:nilerr // likewise
		case found == code && !inSection:
			count++
		}
		r.skip(uint64(min(len(b), len(scratch)) - len(rest)))
		inSection = true
	}
	return 0, fmt.Errorf("it has more than %d sections", maxSections)
}

// A pieceReader moves through bytes that lie in several pieces.
type pieceReader struct {
	piece []byte
	more  [][]byte
}

// peek returns at least the next cap(scratch) bytes, or all that are left.
func (r *pieceReader) peek(scratch []byte) []byte {
	if r.skip(0); len(r.piece) >= cap(scratch) || len(r.more) == 0 {
		return r.piece
	}
	scratch = append(scratch, r.piece...)
	for i := 0; i < len(r.more) && len(scratch) < cap(scratch); i++ {
		scratch = append(scratch, r.more[i][:min(len(r.more[i]), cap(scratch)-len(scratch))]...)
	}
	return scratch
}

func (r *pieceReader) skip(n uint64) {
	for n >= uint64(len(r.piece)) && len(r.more) > 0 {
		n, r.piece, r.more = n-uint64(len(r.piece)), r.more[0], r.more[1:]
	}
	r.piece = r.piece[min(n, uint64(len(r.piece))):]
}
