package bench

import (
	"encoding/binary"
	"math"
)

// This is the little of AMQP 1.0 that the generator speaks. It shares no code
// with the router's codec, so that a fault in one cannot hide in the other.

// Descriptor codes.
const (
	codeHeartbeat      = 0x00 // not a descriptor: a frame with no body
	codeOpen           = 0x10
	codeBegin          = 0x11
	codeAttach         = 0x12
	codeFlow           = 0x13
	codeTransfer       = 0x14
	codeDisposition    = 0x15
	codeDetach         = 0x16
	codeEnd            = 0x17
	codeClose          = 0x18
	codeAccepted       = 0x24
	codeSource         = 0x28
	codeTarget         = 0x29
	codeSASLMechanisms = 0x40
	codeSASLInit       = 0x41
	codeSASLOutcome    = 0x44
	codeHeader         = 0x70
	codeProperties     = 0x73
)

// Framing, from AMQP 1.0 §2.3 and §5.3.1.
const (
	headerSize   = 8 // of a frame, and of a protocol header
	minFrameSize = 512
	frameAMQP    = 0
	frameSASL    = 1
	protocolAMQP = "AMQP\x00\x01\x00\x00"
	protocolSASL = "AMQP\x03\x01\x00\x00"
)

var be = binary.BigEndian

var null = []byte{0x40}

func boolean(v bool) []byte  { return []byte{booleanCode(v)} }
func ubyte(v byte) []byte    { return []byte{0x50, v} }
func ushort(v uint16) []byte { return be.AppendUint16([]byte{0x60}, v) }
func uint4(v uint32) []byte  { return be.AppendUint32([]byte{0x70}, v) }
func blob(s string) []byte   { return variable(0xa0, s) }
func text(s string) []byte   { return variable(0xa1, s) }
func symbol(s string) []byte { return variable(0xa3, s) }

func booleanCode(v bool) byte {
	if v {
		return 0x41
	}
	return 0x42
}

// variable encodes s under the given short constructor, or else under its long form.
func variable(short byte, s string) []byte {
	if len(s) <= math.MaxUint8 {
		return append([]byte{short, byte(len(s))}, s...)
	}
	return append(be.AppendUint32([]byte{short + 0x10}, uint32(len(s))), s...)
}

// described encodes a composite type: a descriptor code and a list of fields.
func described(code byte, fields ...[]byte) []byte {
	if len(fields) == 0 {
		return []byte{0, 0x53, code, 0x45}
	}
	var body []byte
	for _, f := range fields {
		body = append(body, f...)
	}
	out := []byte{0, 0x53, code, 0xd0}
	out = be.AppendUint32(out, uint32(len(body)+4))
	out = be.AppendUint32(out, uint32(len(fields)))
	return append(out, body...)
}

// appendFrame appends a frame on channel 0.
func appendFrame(dst []byte, kind byte, body []byte) []byte {
	dst = be.AppendUint32(dst, uint32(headerSize+len(body)))
	return append(append(dst, 2, kind, 0, 0), body...)
}

// transferOverhead is what appendTransfer adds to a payload.
const transferOverhead = headerSize + 21

// appendTransfer appends one transfer frame on handle 0, without allocating. The id is also the tag.
func appendTransfer(dst []byte, id uint32, settled, more bool, payload []byte) []byte {
	dst = be.AppendUint32(dst, uint32(transferOverhead+len(payload)))
	dst = append(dst, 2, frameAMQP, 0, 0, 0, 0x53, codeTransfer, 0xc0, 16, 6, 0x43, 0x70)
	dst = be.AppendUint32(dst, id)
	dst = append(dst, 0xa0, 4)
	dst = be.AppendUint32(dst, id)
	dst = append(dst, 0x43, booleanCode(settled), booleanCode(more))
	return append(dst, payload...)
}

// fixedWidths gives the encoded length of a value by the upper half of its constructor (§1.2).
var fixedWidths = [16]int{0x4: 1, 0x5: 2, 0x6: 3, 0x7: 5, 0x8: 9, 0x9: 17}

// width returns the encoded length of the value that starts b, or 0 if that is malformed or cut short.
func width(b []byte) int {
	n := 0
	for values := 1; values > 0; values-- {
		if n >= len(b) {
			return 0
		}
		switch kind := b[n] >> 4; {
		case fixedWidths[kind] > 0:
			n += fixedWidths[kind]
		case b[n] == 0: // a descriptor and a value follow
			n, values = n+1, values+2
		case kind >= 0xa && kind%2 == 0 && n+2 <= len(b):
			n += 2 + int(b[n+1])
		case kind >= 0xa && n+5 <= len(b):
			n += 5 + int(min(be.Uint32(b[n+1:]), uint32(len(b))))
		default:
			return 0
		}
	}
	if n > len(b) {
		return 0
	}
	return n
}

// cutDescriptor splits a numeric descriptor from b. The code is 0 if there is none.
func cutDescriptor(b []byte) (code byte, rest []byte) {
	switch {
	case len(b) >= 3 && b[0] == 0 && b[1] == 0x53:
		return b[2], b[3:]
	case len(b) >= 10 && b[0] == 0 && b[1] == 0x80:
		return b[9], b[10:]
	}
	return 0, b
}

// A composite is a described list: a performative, or an error inside one.
// Its slices alias what was parsed.
//
// Invariant: each of fields[:count] is one whole value.
type composite struct {
	code    byte
	count   int
	fields  [16][]byte
	payload []byte // what follows the list
}

// parse reports whether b starts with a well-formed composite.
func (c *composite) parse(b []byte) bool {
	c.code, b = cutDescriptor(b)
	c.count = 0
	n := width(b)
	if c.code == 0 || n == 0 {
		return false
	}
	var count uint32
	switch c.payload = b[n:]; {
	case b[0] == 0xc0 && n >= 3:
		count, b = uint32(b[2]), b[3:n]
	case b[0] == 0xd0 && n >= 9:
		count, b = be.Uint32(b[5:]), b[9:n]
	case b[0] != 0x45:
		return false
	}
	count = min(count, uint32(len(c.fields)))
	for i := range count {
		if len(b) == 0 {
			return false
		}
		// Most fields have a fixed width, and this loop is much of the generator's cost.
		if n = fixedWidths[b[0]>>4]; n == 0 || n > len(b) {
			if n = width(b); n == 0 {
				return false
			}
		}
		c.fields[i], b = b[:n], b[n:]
	}
	c.count = int(count)
	return true
}

// field returns the encoding of field i; one that was left out is null.
func (c *composite) field(i int) []byte {
	if i >= c.count {
		return null
	}
	return c.fields[i]
}

func (c *composite) has(i int) bool { return c.field(i)[0] != null[0] }

func (c *composite) flag(i int) bool {
	f := c.field(i)
	return f[0] == 0x41 || f[0] == 0x56 && f[1] == 1
}

func (c *composite) number(i int, fallback uint32) uint32 {
	switch f := c.field(i); f[0] {
	case 0x43:
		return 0
	case 0x50, 0x52:
		return uint32(f[1])
	case 0x70:
		return be.Uint32(f[1:])
	}
	return fallback
}

// text returns the string, symbol or binary in field i.
func (c *composite) text(i int) string {
	switch f := c.field(i); f[0] >> 4 {
	case 0xa:
		return string(f[2:])
	case 0xb:
		return string(f[5:])
	}
	return ""
}

// descriptor returns the code of the described value in field i, or 0.
func (c *composite) descriptor(i int) byte {
	code, _ := cutDescriptor(c.field(i))
	return code
}
