package management

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
)

// A queueTable declares an entity type whose entities are queues, or belong to
// one. An id is its queue's number in fixed width, and then what tells the queue's parts apart.
// So a page starts at its queue, and the core is locked for one queue at a time.
type queueTable[Info any] struct {
	schema[part[Info]]

	// list copies some of a queue's parts: at least those that come next behind a suffix.
	list   func(c *core.Core, q core.QueueRef, afterSuffix string) batch[Info]
	suffix func(*Info) string
}

// A batch is what is copied of a queue while the core is locked once.
type batch[Info any] struct {
	infos     []Info
	more      bool // another follows
	cutShort  bool // the queue has parts that this router cannot list
	scattered bool // with no scheduler to gather them, other routers have their own
}

// A part is a row of a [queueTable].
type part[Info any] struct {
	id, address, queue string
	now                time.Duration // since the Unix epoch
	info               *Info
}

// A gap names a queue that is not all listed, and its scheduler's router if it has one.
type gap struct {
	address, queue, router string
	cutShort, scattered    bool // as in a batch
}

const queueIDWidth = 16

func fixedWidth(n int64) string { return fmt.Sprintf("%0*x", queueIDWidth, n) }

// cutNumber undoes fixedWidth at the start of a text. Any other start counts as 0.
func cutNumber(s string) (n int64, rest string) {
	width := min(len(s), queueIDWidth)
	u, err := strconv.ParseUint(s[:width], 16, 62)
	if err != nil {
		return 0, ""
	}
	return int64(u), strings.TrimPrefix(s[width:], "/")
}

func (t *queueTable[Info]) hasTextIDs() bool { return true }

func (t *queueTable[Info]) isOfQueues() bool { return true }

func (t *queueTable[Info]) named(Inspect, string) (_ row, hasNames bool) { return nil, false }

func (t *queueTable[Info]) identified(inspect Inspect, id string) row {
	number, suffix := cutNumber(id)
	if serial, _ := cutNumber(suffix); serial > 0 {
		suffix = fixedWidth(serial - 1) // spares copying the parts before it
	} else {
		suffix = ""
	}
	for p := range t.parts(inspect, number, suffix, everyRow) {
		if p.id == id {
			return t.row(&p)
		} else if p.id > id {
			break
		}
	}
	return nil
}

func (t *queueTable[Info]) rows(inspect Inspect, s selection) iter.Seq[row] {
	return func(yield func(row) bool) {
		number, suffix := cutNumber(s.afterText)
		skip, left := s.offset, s.count
		for p := range t.parts(inspect, number, suffix, s) {
			switch {
			case p.id <= s.afterText:
			case skip > 0:
				skip--
			case left > 0 && yield(t.row(&p)):
				left--
			default:
				return
			}
		}
	}
}

// parts yields, by id, those of the selected queues from a number on. It may leave out those up to a suffix in that queue.
func (t *queueTable[Info]) parts(inspect Inspect, number int64, suffix string, s selection) iter.Seq[part[Info]] {
	return func(yield func(part[Info]) bool) {
		for {
			parts, q, more, found := t.copyBatch(inspect, number, suffix, s)
			for _, p := range parts {
				if !yield(p) {
					return
				}
			}
			switch {
			case !found:
				return
			case more:
				number, suffix = q, t.suffix(parts[len(parts)-1].info)
			default:
				number, suffix = q+1, ""
			}
		}
	}
}

// copyBatch returns sorted parts of the first queue from a number on, and that queue's number.
func (t *queueTable[Info]) copyBatch(inspect Inspect, from int64, suffix string, s selection) (_ []part[Info], number int64, more, found bool) {
	var b batch[Info]
	var shared part[Info]
	var scheduler string
	inspect(func(c *core.Core) {
		var q core.QueueRef
		q, found = c.NextQueue(from, s.address)
		if number = q.ID; !found || s.queue != "" && q.Name != s.queue {
			return
		}
		if number != from {
			suffix = ""
		}
		shared = part[Info]{address: q.Address, queue: q.Name, now: c.UnixNow()}
		if b = t.list(c, q, suffix); b.cutShort {
			scheduler = q.Info().SchedulerRouter
		}
	})
	if (b.cutShort || b.scattered) && s.noteGap != nil {
		s.noteGap(gap{shared.address, shared.queue, scheduler, b.cutShort, b.scattered})
	}
	prefix, parts := fixedWidth(number), make([]part[Info], len(b.infos))
	for i := range b.infos {
		shared.id, shared.info = prefix, &b.infos[i]
		if t.suffix != nil {
			shared.id += "/" + t.suffix(shared.info)
		}
		parts[i] = shared
	}
	slices.SortFunc(parts, func(a, b part[Info]) int { return cmp.Compare(a.id, b.id) })
	return parts, number, b.more, found
}

// partSchema starts a schema with the attributes that say whose part an entity is.
func partSchema[Info any](name, queueAttribute string, attributes ...attribute[part[Info]]) schema[part[Info]] {
	return schema[part[Info]]{name, append([]attribute[part[Info]]{
		{"id", func(p *part[Info]) cell { return text(p.id) }},
		{"address", func(p *part[Info]) cell { return text(p.address) }},
		{queueAttribute, func(p *part[Info]) cell { return text(p.queue) }},
	}, attributes...)}
}

// of declares an attribute that depends on the entity's own description alone.
func of[Info any](name string, get func(*Info) cell) attribute[part[Info]] {
	return attribute[part[Info]]{name, func(p *part[Info]) cell { return get(p.info) }}
}
