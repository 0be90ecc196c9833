// Package record reads and writes what routers say to each other once a mesh
// link is open. docs/mesh-protocol.md describes the layers:
//
//	frame    what a link carries: a control record, or a chunk of its data stream
//	packet   what the data stream carries: a payload, and its stops
//	stop     one destination of a packet, as an item of the channel to it
//	parcel   a stop's label that makes the payload a message
//	note     one of the small records in a stop's label that has no payload
//
// Numbers are unsigned varints unless said otherwise, and texts follow their
// length. Parsers alias their input, except for strings, and return an error
// for whatever they cannot read.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/signalbox-router/signalbox/internal/mesh"
)

var be = binary.BigEndian

var (
	errShort = errors.New("it ends too soon")
	errLong  = errors.New("it has bytes left over")
	errRange = errors.New("a number is out of range")
)

// maxName bounds ids, addresses and other names.
const maxName = 2048

// A reader takes fields from the front of a record. Its first error sticks,
// and every later field is zero.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

func (r *reader) more() bool { return len(r.rest) > 0 }

// end returns the error of a record that should have been read to its end.
func (r *reader) end() error {
	if r.more() {
		return errLong
	}
	return r.err
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail(errShort)
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) flag() bool { return r.byte() != 0 }

// node reads eight bytes, since a random number gains nothing from a varint.
func (r *reader) node() mesh.Node {
	if b := r.take(8); b != nil {
		return mesh.Node(be.Uint64(b))
	}
	return 0
}

// maxNumber leaves room to add numbers up without overflow.
const maxNumber = math.MaxInt64 >> 2

func (r *reader) number() int64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		n := r.rest[0]
		r.rest = r.rest[1:]
		return int64(n)
	}
	n, size := binary.Uvarint(r.rest)
	switch {
	case size == 0:
		r.fail(errShort)
	case size < 0 || n > maxNumber:
		r.fail(errRange)
	default:
		r.rest = r.rest[size:]
		return int64(n)
	}
	return 0
}

func (r *reader) upTo(limit int64) int64 {
	n := r.number()
	if n > limit {
		r.fail(fmt.Errorf("the number %d is above %d", n, limit))
		return 0
	}
	return n
}

// maxDuration is about 73 years, in whole milliseconds.
const maxDuration = maxNumber - maxNumber%time.Millisecond

func (r *reader) millis() time.Duration {
	return time.Duration(r.upTo(maxDuration.Milliseconds())) * time.Millisecond
}

func (r *reader) bytes() []byte { return r.take(int(r.upTo(math.MaxInt32))) }

func (r *reader) name() string { return string(r.take(int(r.upTo(maxName)))) }

func appendNumber[N int | int64 | uint32 | uint64](b []byte, n N) []byte {
	return binary.AppendUvarint(b, uint64(n))
}

// appendMillis rounds up, so that a short time does not become none.
func appendMillis(b []byte, d time.Duration) []byte {
	return appendNumber(b, (min(d, maxDuration) + time.Millisecond - 1).Milliseconds())
}

func appendNode(b []byte, n mesh.Node) []byte { return be.AppendUint64(b, uint64(n)) }

func appendText[S string | []byte](b []byte, s S) []byte {
	return append(appendNumber(b, len(s)), s...)
}

func appendFlag(b []byte, set bool) []byte {
	if set {
		return append(b, 1)
	}
	return append(b, 0)
}
