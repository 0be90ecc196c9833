package management

import (
	"iter"
	"math"
	"strconv"
	"sync"

	"github.com/signalbox-router/signalbox/internal/core"
)

// How much is done each time that the core is locked.
const (
	rowsPerCopy = 256
	rowsPerSkip = 4096
)

// An entityType is a table, whatever the type of its rows.
type entityType interface {
	typeName() string
	attributeNames() []string
	// hasTextIDs reports whether ids are strings, and not numbers.
	hasTextIDs() bool
	// isOfQueues reports whether a selection may name an address and a queue.
	isOfQueues() bool
	// rows yields the selected entities, in the order of their ids. Each is valid until the next.
	rows(Inspect, selection) iter.Seq[row]
	// named returns the entity with a name, or nil. It reports whether names tell its entities apart.
	named(inspect Inspect, name string) (_ row, hasNames bool)
	// identified returns the entity with an id, or nil.
	identified(inspect Inspect, id string) row
}

// A row is a copy of an entity. It returns the attribute at an index of attributeNames.
type row func(column int) cell

// idColumn is where every table has its attribute "id".
const idColumn = 0

// A selection is a run of rows: those behind an id, less the first offset, and at most count.
type selection struct {
	after, offset, count int64
	afterText            string // in place of after, where ids are strings
	contains             string // a part of the name, among addresses

	// Among queues and their parts; the address also among links.
	address, queue string    // empty: any
	noteGap        func(gap) // may be nil
}

var everyRow = selection{count: math.MaxInt64}

// A schema names an entity type and its attributes. The core describes an entity as an Info.
type schema[Info any] struct {
	name       string
	attributes []attribute[Info]
}

type attribute[Info any] struct {
	name string
	get  func(*Info) cell
}

func (t *schema[Info]) typeName() string { return t.name }

func (t *schema[Info]) isOfQueues() bool { return false }

func (t *schema[Info]) attributeNames() []string {
	names := make([]string, len(t.attributes))
	for i, a := range t.attributes {
		names[i] = a.name
	}
	return names
}

func (t *schema[Info]) row(info *Info) row {
	return func(column int) cell { return t.attributes[column].get(info) }
}

// A table declares an entity type whose ids are numbers, and which may be long.
type table[Info any] struct {
	schema[Info]
	list     func(*core.Core, core.Page, []Info) []Info
	position func(*Info) int64                     // what core.Page.After is compared with
	find     func(*core.Core, string) (Info, bool) // by name; nil if names are not unique
	matches  func(*Info, *selection) bool          // nil if a selection has nothing to match
	cursors  sync.Pool                             // of *cursor[Info]
}

// A cursor holds the page that a listing has reached. Cursors are used again,
// since collecting the garbage of a long listing would delay messages.
type cursor[Info any] struct {
	page []Info
	info *Info // in the page
	row  row   // of info
}

func (t *table[Info]) takeCursor() *cursor[Info] {
	if c, ok := t.cursors.Get().(*cursor[Info]); ok {
		return c
	}
	c := &cursor[Info]{}
	c.row = func(column int) cell { return t.attributes[column].get(c.info) }
	return c
}

func (c *cursor[Info]) rowAt(i int) row {
	c.info = &c.page[i]
	return c.row
}

func (t *table[Info]) hasTextIDs() bool { return false }

func (t *table[Info]) identified(inspect Inspect, identity string) row {
	id, _ := strconv.ParseInt(identity, 10, 64) // 0 is nobody's
	if page := t.copyPage(inspect, core.Page{After: max(id, 1) - 1, Limit: 1}, nil); len(page) == 1 && t.position(&page[0]) == id {
		return t.row(&page[0])
	}
	return nil
}

func (t *table[Info]) named(inspect Inspect, name string) (_ row, hasNames bool) {
	if t.find == nil {
		return nil, false
	}
	var found row
	inspect(func(c *core.Core) {
		if info, ok := t.find(c, name); ok {
			found = t.row(&info)
		}
	})
	return found, true
}

func (t *table[Info]) rows(inspect Inspect, s selection) iter.Seq[row] {
	return func(yield func(row) bool) {
		c := t.takeCursor()
		defer t.cursors.Put(c)
		if s.contains != "" || s.address != "" {
			t.search(inspect, s, c, yield)
			return
		}
		after, ok := t.skip(inspect, s.after, s.offset)
		for left := s.count; ok && left > 0; left -= rowsPerCopy {
			c.page = t.copyPage(inspect, core.Page{After: after, Limit: int(min(left, rowsPerCopy))}, c.page)
			for i := range c.page {
				if !yield(c.rowAt(i)) {
					return
				}
				after = t.position(&c.page[i])
			}
			ok = len(c.page) == rowsPerCopy
		}
	}
}

// search is rows for a selection that not every row matches.
func (t *table[Info]) search(inspect Inspect, s selection, c *cursor[Info], yield func(row) bool) {
	for more := true; more && s.count > 0; {
		c.page = t.copyPage(inspect, core.Page{After: s.after, Limit: rowsPerCopy}, c.page)
		for i := range c.page {
			switch s.after = t.position(&c.page[i]); {
			case !t.matches(&c.page[i], &s):
			case s.offset > 0:
				s.offset--
			case s.count == 0 || !yield(c.rowAt(i)):
				return
			default:
				s.count--
			}
		}
		more = len(c.page) == rowsPerCopy
	}
}

// skip returns the position that lies n rows behind another, if there are that many.
func (t *table[Info]) skip(inspect Inspect, after, n int64) (int64, bool) {
	for ; n > 0; n -= rowsPerSkip {
		last := t.copyPage(inspect, core.Page{After: after, Skip: int(min(n, rowsPerSkip)) - 1, Limit: 1}, nil)
		if len(last) == 0 {
			return 0, false
		}
		after = t.position(&last[0])
	}
	return after, true
}

func (t *table[Info]) copyPage(inspect Inspect, p core.Page, buffer []Info) (page []Info) {
	inspect(func(c *core.Core) { page = t.list(c, p, buffer) })
	return page
}
