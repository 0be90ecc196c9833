package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// A kind is the first byte of a key in the index. Numbers in keys are big-endian, so that they sort.
type kind byte

const (
	kindEnd        kind = 'e' //                           -> the place up to which the index reflects the journal
	kindSegment    kind = 'g' // number                    -> usage
	kindQueue      kind = 'q' // queue                     -> name and totals
	kindMark       kind = 'm' // queue, name               -> value
	kindRemembered kind = 'r' // queue, until, identity    -> nothing
	kindMain       kind = 't' // queue, position           -> entry
	kindShelf      kind = 's' // queue, position           -> entry
	kindOfKey      kind = 'k' // queue, key hash, position -> nothing

	nowhere kind = 0
)

func appendNumber[T int64 | uint64](key []byte, n T) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(n))
}

// number decodes the rest of a key that is one number.
func number(rest []byte) (uint64, error) {
	if len(rest) != 8 {
		return 0, errMalformed
	}
	return binary.BigEndian.Uint64(rest), nil
}

// prefixEnd returns the least key above all that have the prefix, which begins with a kind.
func prefixEnd(prefix []byte) []byte {
	end := slices.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

// A queueID stands for a queue in keys.
type queueID uint32

func (id queueID) prefix(b []byte, k kind) []byte {
	return binary.BigEndian.AppendUint32(append(b, byte(k)), uint32(id))
}

func (id queueID) taskKey(b []byte, line kind, position int64) []byte {
	return appendNumber(id.prefix(b, line), position)
}

// ofKeyPrefix hashes the key, whose length is the sender's choice.
func (id queueID) ofKeyPrefix(b []byte, key string) []byte {
	hash := sha256.Sum256([]byte(key))
	return append(id.prefix(b, kindOfKey), hash[:16]...)
}

func (id queueID) rememberedKey(b []byte, r stored.Remembered) []byte {
	return append(appendNumber(id.prefix(b, kindRemembered), r.Until), r.Identity[:]...)
}

func decodeRemembered(rest []byte) (stored.Remembered, error) {
	if len(rest) != 8+len(stored.Identity{}) {
		return stored.Remembered{}, errMalformed
	}
	return stored.Remembered{Until: int64(binary.BigEndian.Uint64(rest)), Identity: stored.Identity(rest[8:])}, nil
}

func appendPlace(b []byte, p place) []byte { return appendInt(appendInt(b, p.segment), p.offset) }

func (d *decoder) place() place { return place{d.uint64(), d.int64()} }

// An entry is a task, and where its message is.
type entry struct {
	stored.Task
	body place
	sum  uint32
}

// line returns the kind of key that the entry belongs under.
func (e *entry) line() kind {
	if e.Stage == stored.Shelved {
		return kindShelf
	}
	return kindMain
}

func (e *entry) appendTo(b []byte) []byte {
	return binary.BigEndian.AppendUint32(appendPlace(appendTask(b, &e.Task), e.body), e.sum)
}

func decodeEntry(position int64, value []byte) (entry, error) {
	d := decoder{rest: value}
	e := entry{Task: stored.Task{Position: position}}
	d.task(&e.Task)
	e.body, e.sum = d.place(), d.checksum()
	return e, d.finish()
}

// totals are what is known of a queue without a scan.
type totals struct {
	name           stored.Queue
	tasks, shelved int
	bytes          int64
	lastPosition   int64
	remembered     int // of those in the index
}

func (t *totals) appendTo(b []byte) []byte {
	b = appendBytes(appendBytes(b, t.name.Address), t.name.Name)
	b = appendInt(appendInt(b, t.tasks), t.shelved)
	return appendInt(appendInt(appendInt(b, t.bytes), t.lastPosition), t.remembered)
}

func decodeTotals(value []byte) (totals, error) {
	d := decoder{rest: value}
	t := totals{stored.Queue{Address: d.string(), Name: d.string()}, d.count(), d.count(), d.int64(), d.int64(), d.count()}
	return t, d.finish()
}

// A usage says how much of a segment is still needed.
type usage struct {
	size  int64 // where its records end
	tasks int   // whose messages it holds
	live  int64 // at least the bytes that moving those would write

	stuck bool // moving or deleting it has failed, and that was logged; not stored
}

func (u *usage) appendTo(b []byte) []byte {
	return appendInt(appendInt(appendInt(b, u.size), u.tasks), u.live)
}

func decodeUsage(value []byte) (usage, error) {
	d := decoder{rest: value}
	u := usage{size: d.int64(), tasks: d.count(), live: d.int64()}
	return u, d.finish()
}
