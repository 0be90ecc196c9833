package wire

import (
	"errors"
	"fmt"
)

var (
	errNotList = errors.New("a list was expected")
	errNotMap  = errors.New("a map was expected")
	errOddMap  = errors.New("a map has a key without a value")
)

// Items reads the values of a list, or the keys and values of a map, in turn.
// The first error sticks: later reads find nothing, and [Items.Err] returns it.
type Items struct {
	rest []byte
	left uint32
	err  error
}

// List reads v as a list. A null has no items.
func (v Value) List() Items {
	switch v.format() {
	case formatNull, formatList0:
		return Items{}
	case formatList8, formatList32:
		return v.items()
	}
	return Items{err: errNotList}
}

// Map reads v as a map, whose items are keys and values by turns. A null has no items.
func (v Value) Map() Items {
	switch v.format() {
	case formatNull:
		return Items{}
	case formatMap8, formatMap32:
		items := v.items()
		if items.left%2 != 0 {
			return Items{err: errOddMap}
		}
		return items
	}
	return Items{err: errNotMap}
}

func (v Value) items() Items {
	count, rest, err := cutCount(v[0], v[1:])
	return Items{rest: rest, left: count, err: err}
}

// cutCount splits the data of a list, map or array after its size and count.
func cutCount(format byte, data []byte) (count uint32, rest []byte, err error) {
	wide := format&0x10 != 0
	switch {
	case wide && len(data) >= 8:
		return be.Uint32(data[4:]), data[8:], nil
	case !wide && len(data) >= 2:
		return uint32(data[1]), data[2:], nil
	}
	return 0, nil, ErrTruncated
}

// More reports whether an item is left.
func (it *Items) More() bool { return it.left > 0 }

// Err returns the first error met.
func (it *Items) Err() error { return it.err }

// Next returns the next item. Past the last it returns an absent value, as the
// trailing fields of a composite type may be left out (§1.4).
func (it *Items) Next() Value {
	if it.left == 0 {
		return nil
	}
	if n := shortLength(it.rest); n > 0 {
		v := Value(it.rest[:n:n])
		it.rest, it.left = it.rest[n:], it.left-1
		return v
	}
	v, rest, err := Cut(it.rest)
	if err != nil {
		it.fail(err)
		return nil
	}
	it.rest = rest
	it.left--
	return v
}

// Skip passes over n items.
func (it *Items) Skip(n int) {
	for ; n > 0 && it.left > 0; n-- {
		it.Next()
	}
}

func (it *Items) fail(err error) {
	if it.err == nil {
		it.err = err
	}
	it.left = 0
}

// checkEntries checks that v is a map whose keys and values can be told apart. It looks into none of them.
func checkEntries(v Value) error {
	entries := v.Map()
	for entries.More() {
		entries.Next()
	}
	return entries.err
}

// Lookup returns the value under a string or symbol key in the map v, or an
// absent value.
func (v Value) Lookup(key string) (Value, error) {
	items := v.Map()
	for items.More() {
		k, value := items.Next(), items.Next()
		if text, ok := k.Text(); ok && string(text) == key {
			return value, items.err
		}
	}
	return nil, items.err
}

// Texts reads a list or an array of strings or symbols. A single one, or a
// null, will do too, as in any field that is marked multiple (§1.4).
func (v Value) Texts() ([]string, error) {
	if text, ok := v.Text(); ok {
		return []string{string(text)}, nil
	}
	if format := v.format(); format == formatArray8 || format == formatArray32 {
		return arrayTexts(v)
	}
	var texts []string
	items := v.List()
	for items.More() {
		texts = append(texts, items.text("an item"))
	}
	return texts, items.err
}

func arrayTexts(v Value) ([]string, error) {
	count, rest, err := cutCount(v[0], v[1:])
	if err != nil || count == 0 {
		return nil, err
	}
	if len(rest) == 0 {
		return nil, ErrTruncated
	}
	format, rest := rest[0], rest[1:]
	prefix, ok := textPrefix(format)
	if !ok {
		return nil, fmt.Errorf("an array of strings or symbols was expected, not of format %#02x", format)
	}
	var texts []string
	for range count {
		size, err := dataSize(format, rest)
		if err != nil {
			return nil, err
		}
		texts, rest = append(texts, string(rest[prefix:size])), rest[size:]
	}
	return texts, nil
}

// textPrefix returns the width of the length that leads a string or symbol.
func textPrefix(format byte) (width int, isText bool) {
	switch format {
	case formatString8, formatSymbol8:
		return 1, true
	case formatString32, formatSymbol32:
		return 4, true
	}
	return 0, false
}
