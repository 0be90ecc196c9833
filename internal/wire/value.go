package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

var be = binary.BigEndian

// Format codes (§1.6).
const (
	formatDescribed  = 0x00
	formatNull       = 0x40
	formatTrue       = 0x41
	formatFalse      = 0x42
	formatUint0      = 0x43
	formatUlong0     = 0x44
	formatList0      = 0x45
	formatUbyte      = 0x50
	formatByte       = 0x51
	formatSmallUint  = 0x52
	formatSmallUlong = 0x53
	formatSmallInt   = 0x54
	formatSmallLong  = 0x55
	formatBoolean    = 0x56
	formatUshort     = 0x60
	formatShort      = 0x61
	formatUint       = 0x70
	formatInt        = 0x71
	formatFloat      = 0x72
	formatChar       = 0x73
	formatDecimal32  = 0x74
	formatUlong      = 0x80
	formatLong       = 0x81
	formatDouble     = 0x82
	formatTimestamp  = 0x83
	formatDecimal64  = 0x84
	formatDecimal128 = 0x94
	formatUUID       = 0x98
	formatBinary8    = 0xa0
	formatString8    = 0xa1
	formatSymbol8    = 0xa3
	formatBinary32   = 0xb0
	formatString32   = 0xb1
	formatSymbol32   = 0xb3
	formatList8      = 0xc0
	formatMap8       = 0xc1
	formatList32     = 0xd0
	formatMap32      = 0xd1
	formatArray8     = 0xe0
	formatArray32    = 0xf0
)

// ErrTruncated reports a value that runs past the end of its input.
var ErrTruncated = errors.New("a value is longer than the bytes that hold it")

var errFormatCode = errors.New("a value starts with an invalid format code")

// A Value is exactly one encoded AMQP value, constructor included, or is empty
// where a value is absent. Its accessors report whether it has their type, and
// accept every encoding of that type.
//
// Invariant: its length agrees with its constructor. [Cut] and the Append
// functions are the sources of Values; what lies inside a compound value is
// checked only as it is read, or by [Validate].
type Value []byte

// Cut splits the first value from b by its length alone. Both results alias b.
func Cut(b []byte) (v Value, rest []byte, err error) {
	n := shortLength(b)
	if n > 0 {
		return Value(b[:n:n]), b[n:], nil
	}
	// A described value is two values, either of which may be described too.
	for missing := 1; missing > 0; {
		if n == len(b) {
			return nil, b, ErrTruncated
		}
		format := b[n]
		n++
		if format == formatDescribed {
			missing++
			continue
		}
		size, err := dataSize(format, b[n:])
		if err != nil {
			return nil, b, err
		}
		n += size
		missing--
	}
	return Value(b[:n:n]), b[n:], nil
}

// shortLengths has, by the high four bits of its format (§1.2), the length of a value that is
// of a fixed width, or the length up to its data of one whose size takes one byte.
var shortLengths = [16]uint8{0x4: 1, 0x5: 2, 0x6: 3, 0x7: 5, 0x8: 9, 0x9: 17, 0xa: 2, 0xc: 2, 0xe: 2}

// shortLength returns the length of the value that starts b, if that is one of those, as most are. Otherwise it returns 0.
func shortLength(b []byte) int {
	if len(b) == 0 {
		return 0
	}
	n := int(shortLengths[b[0]>>4])
	if n == 2 && b[0] >= formatBinary8 && len(b) > 1 {
		n += int(b[1])
	}
	if n > len(b) {
		return 0
	}
	return n
}

// dataSize returns how many bytes of b belong to a value of the given format.
func dataSize(format byte, b []byte) (int, error) {
	size, err := declaredSize(format, b)
	if size > uint64(len(b)) {
		return 0, ErrTruncated
	}
	return int(size), err
}

// declaredSize is dataSize for a value that may go on past b. The format's high four bits tell (§1.2).
func declaredSize(format byte, b []byte) (size uint64, err error) {
	switch category := format >> 4; category {
	case 0x4:
		return 0, nil
	case 0x5, 0x6, 0x7, 0x8, 0x9:
		size = 1 << (category - 0x5)
	case 0xa, 0xc, 0xe:
		if len(b) < 1 {
			return 0, ErrTruncated
		}
		size = 1 + uint64(b[0])
	case 0xb, 0xd, 0xf:
		if len(b) < 4 {
			return 0, ErrTruncated
		}
		size = 4 + uint64(be.Uint32(b))
	default:
		return 0, errFormatCode
	}
	return size, nil
}

func (v Value) format() byte {
	if len(v) == 0 {
		return formatNull
	}
	return v[0]
}

// IsNull reports whether v is null or absent.
func (v Value) IsNull() bool { return v.format() == formatNull }

// Bool reads a boolean.
func (v Value) Bool() (value, ok bool) {
	switch v.format() {
	case formatTrue:
		return true, true
	case formatFalse:
		return false, true
	case formatBoolean:
		return v[1] != 0, true
	}
	return false, false
}

// Uint reads an integer of any type that is not negative.
func (v Value) Uint() (uint64, bool) {
	switch v.format() {
	case formatUint0, formatUlong0:
		return 0, true
	case formatUbyte, formatSmallUint, formatSmallUlong:
		return uint64(v[1]), true
	case formatUshort:
		return uint64(be.Uint16(v[1:])), true
	case formatUint:
		return uint64(be.Uint32(v[1:])), true
	case formatUlong:
		return be.Uint64(v[1:]), true
	}
	if n, ok := v.signed(); ok && n >= 0 {
		return uint64(n), true
	}
	return 0, false
}

// Int reads an integer of any type that fits an int64.
func (v Value) Int() (int64, bool) {
	if n, ok := v.Uint(); ok && n <= math.MaxInt64 {
		return int64(n), true
	}
	return v.signed()
}

func (v Value) signed() (int64, bool) {
	switch v.format() {
	case formatByte, formatSmallInt, formatSmallLong:
		return int64(int8(v[1])), true
	case formatShort:
		return int64(int16(be.Uint16(v[1:]))), true
	case formatInt:
		return int64(int32(be.Uint32(v[1:]))), true
	case formatLong:
		return int64(be.Uint64(v[1:])), true
	}
	return 0, false
}

// Timestamp reads a time as milliseconds since the Unix epoch.
func (v Value) Timestamp() (int64, bool) {
	if v.format() != formatTimestamp {
		return 0, false
	}
	return int64(be.Uint64(v[1:])), true
}

// Text reads a string or a symbol. The result aliases v.
func (v Value) Text() ([]byte, bool) {
	switch v.format() {
	case formatString8, formatSymbol8:
		return v[2:], true
	case formatString32, formatSymbol32:
		return v[5:], true
	}
	return nil, false
}

func (v Value) isText() bool {
	_, ok := v.Text()
	return ok
}

// Binary reads a binary. The result aliases v.
func (v Value) Binary() ([]byte, bool) {
	switch v.format() {
	case formatBinary8:
		return v[2:], true
	case formatBinary32:
		return v[5:], true
	}
	return nil, false
}

// Described splits a described value into its descriptor's code and the value
// that it describes.
func (v Value) Described() (Code, Value, bool) {
	code, inner, err := cutDescriptor(v)
	return code, inner, err == nil
}
