package wire

import (
	"bytes"
	"errors"
	"fmt"
)

const (
	// maxSections and maxValues bound the walk of [CountSections], which a client could otherwise make long.
	maxSections = 1 << 16
	maxValues   = 1 << 20
	// maxDescriptor is longer than any descriptor of the specification.
	maxDescriptor = 64
)

// CountSections returns how many sections of a message, given in pieces, have
// a code. It stops where no decoder could go on.
//
// Some decoders find the end of a list, map or array by its size, and others by
// its count. From where the two disagree, whatever looks like such a section counts.
func CountSections(pieces [][]byte, code Code) (int, error) {
	r := pieceReader{more: pieces}
	count, inSection := 0, false
	var scratch [maxDescriptor]byte
	for range 2 * maxSections {
		b := r.peek(scratch[:0])
		if len(b) == 0 {
			return count, nil
		}
		if isCompound(b[0]) {
			if start := r; !r.skipValue(0) {
				if start.values = r.values; r.values <= maxValues {
					count += start.countLookalikes(code)
				}
				if start.values > maxValues {
					return 0, fmt.Errorf("its lists and maps have more than %d values", maxValues)
				}
				return count, nil
			}
			inSection = false
			continue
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
		case mayPassFor(code, found) && !inSection:
			count++
		}
		r.skip(uint64(min(len(b), len(scratch)) - len(rest)))
		inSection = true
	}
	return 0, fmt.Errorf("it has more than %d sections", maxSections)
}

// mayPassFor reports whether some decoder could take a section for one of the wanted
// code. That goes for any unknown descriptor: rhea reads the string "115" as 0x73.
func mayPassFor(wanted, found Code) bool {
	return found == wanted || found < CodeHeader || found > CodeFooter
}

// A pieceReader moves through bytes that lie in several pieces.
type pieceReader struct {
	piece  []byte
	more   [][]byte
	offset uint64 // how far it was told to skip, which may be past the end
	values int    // how many it has looked at
}

// peek returns at least the next cap(scratch) bytes, or all that are left.
func (r *pieceReader) peek(scratch []byte) []byte {
	if len(r.more) == 0 {
		return r.piece
	}
	return r.peekAcross(scratch)
}

func (r *pieceReader) peekAcross(scratch []byte) []byte {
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
	r.offset += n
	for n >= uint64(len(r.piece)) && len(r.more) > 0 {
		n, r.piece, r.more = n-uint64(len(r.piece)), r.more[0], r.more[1:]
	}
	r.piece = r.piece[min(n, uint64(len(r.piece))):]
}

func isCompound(format byte) bool { return format >= formatList8 }

// skipValue reports whether every size in the next value agrees with its count.
func (r *pieceReader) skipValue(depth int) bool {
	format, ok := r.skipConstructor(depth)
	return ok && r.skipData(format, depth)
}

// skipSimple is a short cut for skipValue. It skips a short value that holds no others, if one lies ahead in this piece.
func (r *pieceReader) skipSimple() bool {
	n := shortLength(r.piece)
	if n == 0 || isCompound(r.piece[0]) || r.values >= maxValues {
		return false
	}
	r.piece, r.offset, r.values = r.piece[n:], r.offset+uint64(n), r.values+1
	return true
}

func (r *pieceReader) skipConstructor(depth int) (format byte, ok bool) {
	for ; depth <= MaxNesting; depth++ {
		if r.skip(0); len(r.piece) == 0 {
			break
		}
		format = r.piece[0]
		if r.skip(1); format != formatDescribed {
			return format, true
		}
		if !r.skipValue(depth + 1) {
			break
		}
	}
	return 0, false
}

func (r *pieceReader) skipData(format byte, depth int) bool {
	if r.values++; r.values > maxValues {
		return false
	}
	var scratch [8]byte // for a size and a count
	b := r.peek(scratch[:0])
	size, err := declaredSize(format, b)
	if err != nil || !isCompound(format) {
		r.skip(size)
		return err == nil
	}
	end := r.offset + size
	var count uint32
	switch wide := format&0x10 != 0; {
	case wide && len(b) >= 8:
		count = be.Uint32(b[4:])
		r.skip(8)
	case !wide && len(b) >= 2:
		count = uint32(b[1])
		r.skip(2)
	default:
		return false
	}
	if format >= formatArray8 && (count > 0 || r.offset < end) {
		return r.skipElements(count, end, depth+1) && r.offset == end
	}
	for count > 0 && (depth < MaxNesting && r.skipSimple() || r.skipValue(depth+1)) {
		count--
	}
	return count == 0 && r.offset == end
}

func (r *pieceReader) skipElements(count uint32, end uint64, depth int) bool {
	format, ok := r.skipConstructor(depth)
	if size, err := declaredSize(format, nil); ok && err == nil { // all have one size
		r.skip(uint64(count) * size)
		return true
	}
	for ; ok && count > 0; count-- {
		ok = r.offset < end && r.skipData(format, depth)
	}
	return ok
}

// countLookalikes counts the places in all the remaining bytes where a list with the code could start.
func (r *pieceReader) countLookalikes(code Code) (count int) {
	for r.skip(0); len(r.piece) > 0 && r.values <= maxValues; {
		i := bytes.IndexByte(r.piece, formatDescribed)
		if i < 0 {
			r.skip(uint64(len(r.piece)))
			continue
		}
		r.values += maxDescriptor
		r.skip(uint64(i))
		var scratch [maxDescriptor]byte
		if b := r.peek(scratch[:0]); isLookalike(b[:min(len(b), len(scratch))], code) {
			count++
		}
		r.skip(1)
	}
	return count
}

// isLookalike takes only the code or a text as the descriptor: the bytes of sizes and counts seem to be all sorts of others.
func isLookalike(b []byte, code Code) bool {
	found, rest, err := cutDescriptor(b)
	if err != nil || len(rest) == 0 || rest[0] != formatList8 && rest[0] != formatList32 {
		return false
	}
	descriptor := Value(b[1 : len(b)-len(rest)])
	n, _ := descriptor.Int()
	_, isText := descriptor.Text()
	return n == int64(code) || isText && mayPassFor(code, found)
}
