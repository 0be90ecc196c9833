package linkopt

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// maxLength is the length in bytes of the longest value, once decoded.
const maxLength = addr.MaxLength

// An option is one setting of the options struct O.
type option[O any] struct {
	key  string
	bare string // what the key means in a query with no "="; empty if nothing
	read func(options *O, value string) error
}

// A table is all the options of one kind of link.
type table[O any] []option[O]

// A role names a kind of link and its opposite, to explain a misplaced option.
type role struct {
	name, opposite string
	oppositeIndex  func(key string) int
}

// index returns the position of an option, or -1. Keys are spelled as freely
// as enumerated values, so that "lb_mode" works as well as "lb-mode".
func (t table[O]) index(key string) int {
	return slices.IndexFunc(t, func(o option[O]) bool { return spell.Equal(key, o.key) })
}

func (t table[O]) keys() []string {
	keys := make([]string, len(t))
	for i, o := range t {
		keys[i] = o.key
	}
	return keys
}

func (t table[O]) parse(query string, properties []Property, r role) (O, error) {
	var none O
	if query == "" && len(properties) == 0 {
		return none, nil
	}
	p := parser[O]{table: t, role: r, given: make([]string, len(t))}
	for field := range strings.SplitSeq(query, "&") {
		if err := p.setField(field); err != nil {
			return none, err
		}
	}
	clear(p.given) // a property may differ from the query, and replaces it
	for _, property := range properties {
		if err := p.set(property.Key, property.Value); err != nil {
			return none, err
		}
	}
	return p.options, nil
}

// A parser gathers the options of one link.
type parser[O any] struct {
	table   table[O]
	role    role
	options O
	given   []string // by position in table: the value from the current source, if any
}

// setField reads one "key=value" of a query.
func (p *parser[O]) setField(field string) error {
	if field == "" {
		return nil
	}
	rawKey, rawValue, hasValue := strings.Cut(field, "=")
	// Unlike QueryUnescape, PathUnescape leaves "+" alone.
	key, keyErr := url.PathUnescape(rawKey)
	value, valueErr := url.PathUnescape(rawValue)
	if keyErr != nil || valueErr != nil {
		return fmt.Errorf(`link option %s has a "%%" without two hexadecimal digits; write "%%25" for "%%" itself`,
			spell.Quote(field))
	}
	if i := p.table.index(key); i >= 0 && !hasValue {
		value = p.table[i].bare
	}
	return p.set(key, value)
}

func (p *parser[O]) set(key, value string) error {
	i := p.table.index(key)
	if i < 0 {
		return p.unknownError(key, value)
	}
	err := checkValue(value, p.given[i])
	if err == nil {
		err = p.table[i].read(&p.options, value)
	}
	if err != nil {
		return fmt.Errorf("link option %q: %w", p.table[i].key, err)
	}
	p.given[i] = value
	return nil
}

func checkValue(value, earlier string) error {
	switch {
	case value == "":
		return errors.New("the value is empty")
	case len(value) > maxLength:
		return fmt.Errorf("value %s is %d bytes long; the limit is %d", spell.Quote(value), len(value), maxLength)
	case !utf8.ValidString(value):
		return fmt.Errorf("value %s is not valid UTF-8", spell.Quote(value))
	case earlier != "" && earlier != value:
		return fmt.Errorf("given twice, as %s and as %s", spell.Quote(earlier), spell.Quote(value))
	}
	return nil
}

func (p *parser[O]) unknownError(key, value string) error {
	named := spell.Quote(key)
	if value != "" {
		named += " (set to " + spell.Quote(value) + ")"
	}
	if p.role.oppositeIndex(key) >= 0 {
		return fmt.Errorf("link option %s is for a %s, and this link is a %s", named, p.role.opposite, p.role.name)
	}
	return fmt.Errorf("unknown link option %s for a %s; %s", named, p.role.name, spell.Hint(key, p.table.keys()))
}
