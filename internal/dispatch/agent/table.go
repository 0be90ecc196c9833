package agent

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/management"
)

// How much is done each time that the core is locked.
const (
	keysPerLock = 1024
	rowsPerLock = 128
)

// listingLife is how long the keys of a listing are kept for its next page.
const listingLife = 30 * time.Second

// A table is an entity type that may have very many entities, each of which the core describes as an Info.
//
// Clients page by offset. So that entities which come and go move no others from one page to another,
// the first page collects the keys of all, and the later pages go by those. Clients that list at the
// same time share the latest keys.
type table[Key cmp.Ordered, Info any] struct {
	do       management.Do
	keys     func(*core.Core) iter.Seq[Key] // in any order, and some perhaps twice
	describe func(*core.Core, Key) (Info, bool)
	parse    func(identity string) (Key, bool)
	columns  map[string]func(*Info) any

	namesAreKeys bool // else finding a name takes a search

	listing  []Key // sorted; nil once its last page is out
	lastPage time.Time
}

// parseID is a table's parse where identities are numbers.
func parseID(identity string) (int64, bool) {
	id, err := strconv.ParseInt(identity, 10, 64)
	return id, err == nil
}

func formatID(id int64) string { return strconv.FormatInt(id, 10) }

// walk calls visit with the core locked for each value of a sequence, and unlocks it in between.
func walk[T any](do management.Do, values func(*core.Core) iter.Seq[T], visit func(*core.Core, T)) {
	var next func() (T, bool)
	var stop func()
	do(func(c *core.Core, _ time.Time) { next, stop = iter.Pull(values(c)) })
	defer stop()
	for more := true; more; {
		do(func(c *core.Core, _ time.Time) {
			for range keysPerLock {
				var value T
				if value, more = next(); !more {
					return
				}
				visit(c, value)
			}
		})
	}
}

func collectKeys[Key cmp.Ordered](do management.Do, keys func(*core.Core) iter.Seq[Key]) []Key {
	var all []Key
	walk(do, keys, func(_ *core.Core, key Key) { all = append(all, key) })
	slices.Sort(all)
	return slices.Compact(all)
}

func (t *table[Key, Info]) rows(skip *int) iter.Seq[row] {
	return func(yield func(row) bool) {
		if *skip == 0 || t.listing == nil || time.Since(t.lastPage) > listingLife {
			t.listing = collectKeys(t.do, t.keys)
		}
		t.lastPage = time.Now()
		at := min(*skip, len(t.listing))
		*skip -= at
		var page []Info
		var current *Info
		get := func(attribute string) any { return t.get(current, attribute) }
		for ; at < len(t.listing); at += len(page) {
			page = t.copyPage(at, page[:0])
			for i := range page {
				if current = &page[i]; !yield(get) {
					return
				}
			}
		}
		t.listing = nil
	}
}

// copyPage describes the next entities of the listing. Those that are gone lose their
// places in it, since the client counts only the rows that it is given.
func (t *table[Key, Info]) copyPage(at int, page []Info) []Info {
	keys := t.listing[at:min(at+rowsPerLock, len(t.listing))]
	t.do(func(c *core.Core, _ time.Time) {
		for _, key := range keys {
			if info, ok := t.describe(c, key); ok {
				keys[len(page)], page = key, append(page, info)
			}
		}
	})
	t.listing = slices.Delete(t.listing, at+len(page), at+len(keys))
	return page
}

func (t *table[Key, Info]) get(info *Info, attribute string) any {
	if column := t.columns[attribute]; column != nil {
		return column(info)
	}
	return nil
}

func (t *table[Key, Info]) find(attribute, value string) row {
	if key, ok := t.parse(value); ok {
		var info Info
		t.do(func(c *core.Core, _ time.Time) { info, ok = t.describe(c, key) })
		if ok && t.get(&info, attribute) == value {
			return func(attribute string) any { return t.get(&info, attribute) }
		}
	}
	if attribute == "identity" || t.namesAreKeys {
		return nil
	}
	search := table[Key, Info]{do: t.do, keys: t.keys, describe: t.describe, columns: t.columns}
	for get := range search.rows(new(0)) {
		if get(attribute) == value {
			return get
		}
	}
	return nil
}

// constant makes a column that is the same for every entity.
func constant[Info any](value any) func(*Info) any { return func(*Info) any { return value } }
