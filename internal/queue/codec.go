package queue

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A codec writes a record or reads it, by the one walk over its fields, so the two cannot disagree.
// Numbers are unsigned varints, and texts follow their length.
type codec struct {
	b       []byte // what has been written, or is left to read
	reading bool
	err     error
}

type record interface {
	walk(c *codec)
}

func encode(b []byte, r record) []byte {
	c := codec{b: b}
	r.walk(&c)
	return c.b
}

// decode reads all of b. Byte slices in r alias it.
func decode(b []byte, r record) error {
	c := codec{b: b, reading: true}
	if r.walk(&c); len(c.b) > 0 {
		c.fail(fmt.Errorf("%d bytes follow the end", len(c.b)))
	}
	return c.err
}

var errShort = errors.New("it is cut short")

func (c *codec) fail(err error) {
	if c.b = nil; c.err == nil {
		c.err = err
	}
}

// require fails a reading whose fields make no sense.
func (c *codec) require(ok bool, what string) {
	if c.reading && !ok {
		c.fail(fmt.Errorf("%s is out of range", what))
	}
}

// maxNumber leaves room to add two numbers. As nanoseconds since 1970 it lasts until 2116.
const maxNumber = math.MaxInt64 / 2

// number walks one that is not negative.
func number[N ~int | ~int64 | ~uint8 | ~uint16 | ~uint32](c *codec, n *N) {
	if !c.reading {
		c.b = binary.AppendUvarint(c.b, uint64(min(max(int64(*n), 0), maxNumber)))
		return
	}
	value, size := binary.Uvarint(c.b)
	if *n = N(value); size <= 0 {
		c.fail(errShort)
		return
	}
	c.b = c.b[size:]
	c.require(value <= maxNumber && uint64(*n) == value, "a number")
}

// wide walks a number of eight bytes, for those that are random or a time.
func wide[N ~int64 | ~uint64](c *codec, n *N) {
	switch {
	case !c.reading:
		c.b = binary.BigEndian.AppendUint64(c.b, uint64(*n))
	case len(c.b) < 8:
		*n = 0
		c.fail(errShort)
	default:
		*n, c.b = N(binary.BigEndian.Uint64(c.b)), c.b[8:]
	}
}

// moment walks a position or a time.
func moment[N ~int64](c *codec, n *N) {
	wide(c, n)
	c.require(*n >= 0 && *n <= maxNumber, "a time")
}

// flags walks up to eight as one byte.
func (c *codec) flags(flags ...*bool) {
	var bits uint8
	for i, f := range flags {
		if *f {
			bits |= 1 << i
		}
	}
	number(c, &bits)
	for i, f := range flags {
		*f = bits&(1<<i) != 0
	}
}

func (c *codec) bytes(b *[]byte) {
	size := len(*b)
	switch number(c, &size); {
	case !c.reading:
		c.b = append(c.b, *b...)
	case size > len(c.b) || size < 0:
		*b = nil
		c.fail(errShort)
	default:
		*b, c.b = c.b[:size:size], c.b[size:]
	}
}

// maxText bounds names, keys and causes.
const maxText = 2048

func (c *codec) text(s *string) {
	if !c.reading {
		c.b = append(binary.AppendUvarint(c.b, uint64(len(*s))), *s...)
		return
	}
	var b []byte
	c.bytes(&b)
	c.require(len(b) <= maxText, "the length of a text")
	*s = string(b)
}

// state walks an AMQP outcome, or nil.
func (c *codec) state(s **wire.State) {
	var b []byte
	if !c.reading && *s != nil {
		b = (*s).Append(nil)
	}
	if c.bytes(&b); !c.reading {
		return
	}
	if *s = nil; len(b) > 0 {
		state, err := wire.ParseState(b)
		c.require(err == nil && state.IsOutcome(), "an outcome")
		*s = state
	}
}

// list walks a slice, each of whose elements takes at least a byte. Reading uses its memory again.
func list[T any](c *codec, items *[]T, walk func(*codec, *T)) {
	n := len(*items)
	if number(c, &n); !c.reading {
		for i := range *items {
			walk(c, &(*items)[i])
		}
		return
	}
	var zero T
	for *items = (*items)[:0]; len(*items) < n && c.err == nil; {
		*items = append(*items, zero)
		walk(c, &(*items)[len(*items)-1])
	}
}
