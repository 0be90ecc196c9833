package wire

import (
	"fmt"
	"math"
)

// The methods in this file read the next item as a typed field of a composite.
// They take the field's name for the error.

// An Optional is a uint field that may be null.
type Optional struct {
	Value uint32
	Set   bool
}

// Some returns an Optional that is set to n.
func Some(n uint32) Optional { return Optional{n, true} }

// Or returns the field's value, or the fallback if it is null.
func (o Optional) Or(fallback uint32) uint32 {
	if o.Set {
		return o.Value
	}
	return fallback
}

func (it *Items) wrongType(name, want string, v Value) {
	it.fail(fmt.Errorf("%s must be %s, but has format code %#02x", name, want, v.format()))
}

func (it *Items) missing(name string) {
	it.fail(fmt.Errorf("%s is mandatory", name))
}

func (it *Items) optional(name string) Optional {
	if it.left == 0 {
		return Optional{}
	}
	// Every transfer and disposition comes through here, so the three
	// encodings of a uint are read without the general machinery.
	switch b := it.rest; {
	case len(b) >= 5 && b[0] == formatUint:
		it.rest, it.left = b[5:], it.left-1
		return Some(be.Uint32(b[1:]))
	case len(b) >= 1 && b[0] == formatUint0:
		it.rest, it.left = b[1:], it.left-1
		return Some(0)
	case len(b) >= 2 && b[0] == formatSmallUint:
		it.rest, it.left = b[2:], it.left-1
		return Some(uint32(b[1]))
	}
	n, set := it.number(name, math.MaxUint32)
	return Optional{uint32(n), set}
}

func (it *Items) mandatory(name string) uint32 {
	o := it.optional(name)
	if !o.Set {
		it.missing(name)
	}
	return o.Value
}

func (it *Items) number(name string, limit uint64) (n uint64, set bool) {
	v := it.Next()
	if v.IsNull() {
		return 0, false
	}
	n, ok := v.Uint()
	switch {
	case !ok:
		it.wrongType(name, "an unsigned integer", v)
	case n > limit:
		it.fail(fmt.Errorf("%s is %d, but may be at most %d", name, n, limit))
	default:
		return n, true
	}
	return 0, false
}

// flag reads a boolean whose default is false.
func (it *Items) flag(name string) bool {
	if it.left == 0 {
		return false
	}
	if b := it.rest; len(b) >= 1 && b[0] >= formatNull && b[0] <= formatFalse {
		it.rest, it.left = b[1:], it.left-1
		return b[0] == formatTrue
	}
	v := it.Next()
	value, ok := v.Bool()
	if !ok {
		it.wrongType(name, "a boolean", v)
	}
	return value
}

func (it *Items) role() Role {
	if it.left == 0 || len(it.rest) > 0 && it.rest[0] == formatNull {
		it.missing("role")
	}
	return Role(it.flag("role"))
}

// present reads a field of any type. A null gives an absent value.
func (it *Items) present() Value {
	if v := it.Next(); !v.IsNull() {
		return v
	}
	return nil
}

func (it *Items) binary(name string) []byte {
	v := it.Next()
	data, ok := v.Binary()
	if !ok && !v.IsNull() {
		it.wrongType(name, "a binary", v)
	}
	return data
}

func (it *Items) textBytes(name string) []byte {
	v := it.Next()
	text, ok := v.Text()
	if !ok && !v.IsNull() {
		it.wrongType(name, "a string or a symbol", v)
	}
	return text
}

func (it *Items) text(name string) string { return string(it.textBytes(name)) }

func (it *Items) mandatoryText(name string) string {
	text := it.textBytes(name)
	if text == nil {
		it.missing(name)
	}
	return string(text)
}

func (it *Items) texts(name string) []string {
	texts, err := it.Next().Texts()
	if err != nil {
		it.fail(fmt.Errorf("%s: %w", name, err))
	}
	return texts
}

// keyed reads a map whose keys are symbols, strings or numbers, as those of
// properties and annotations are. A null gives an absent value.
func (it *Items) keyed(name string) Value {
	v := it.Next()
	entries := v.Map()
	for entries.More() {
		key := entries.Next()
		if _, isNumber := key.Uint(); !isNumber && !key.isText() {
			entries.wrongType("a key", "a symbol", key)
		}
		entries.Next()
	}
	if entries.err != nil {
		it.fail(fmt.Errorf("%s: %w", name, entries.err))
	}
	if v.IsNull() {
		return nil
	}
	return v
}
