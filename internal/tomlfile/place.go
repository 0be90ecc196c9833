package tomlfile

import (
	"fmt"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// A place is where a value is written. Places form a tree of the same shape as
// the parser's values, which carry no positions of their own.
type place struct {
	line   int
	kind   placeKind
	fields map[string]*place // of a table
	items  []*place          // of an array
}

type placeKind uint8

const (
	placeValue      placeKind = iota // right of "=": a scalar, an array or an inline table
	placeTable                       // [name]
	placeTableArray                  // [[name]]
	placeImplied                     // a table that only longer keys have named so far
	placeUnreadable                  // its statement has a syntax error
)

// field returns the place of a table's key. It falls back on the table's line,
// so that no value ever depends on being found.
func (p *place) field(name string) *place {
	if child := p.fields[name]; child != nil {
		return child
	}
	return &place{line: p.line}
}

// item is to arrays what field is to tables.
func (p *place) item(i int) *place {
	if i < len(p.items) {
		return p.items[i]
	}
	return &place{line: p.line}
}

// define puts child under a dotted key of the table p. It refuses a key that
// is taken, which the parser in some cases would let one value win silently.
func (p *place) define(key []string, child *place) error {
	for _, name := range key[:len(key)-1] {
		next := p.fields[name]
		switch {
		case next == nil:
			next = &place{line: child.line, kind: placeImplied}
			p.set(name, next)
		case next.kind == placeTableArray:
			next = next.items[len(next.items)-1]
		case next.kind == placeValue:
			return fmt.Errorf("%s is already set on line %d", spell.Quote(name), next.line)
		}
		p = next
	}

	name := key[len(key)-1]
	switch old := p.fields[name]; {
	case old == nil:
		p.set(name, child)
	case old.kind == placeImplied && child.kind == placeTable:
		child.fields = old.fields
		p.set(name, child)
	case old.kind == placeTableArray && child.kind == placeTableArray:
		old.items = append(old.items, child.items...)
	case old.isHeader() && child.isHeader():
		return fmt.Errorf("this table is already on line %d; merge the two or, where there may be several, write [[%s]] for each",
			old.line, joinKey(key))
	default:
		return fmt.Errorf("already set on line %d", old.line)
	}
	return nil
}

func (p *place) set(name string, child *place) {
	if p.fields == nil {
		p.fields = make(map[string]*place)
	}
	p.fields[name] = child
}

func (p *place) isHeader() bool {
	return p.kind == placeTable || p.kind == placeTableArray
}

// joinKey spells a dotted key.
func joinKey(key []string) string {
	parts := make([]string, len(key))
	for i, name := range key {
		parts[i] = quoteKey(name)
	}
	return strings.Join(parts, ".")
}
