package ledger

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/signalbox-router/signalbox/internal/stored"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

const checksumSize = 4

func checksum(pieces ...[]byte) (sum uint32) {
	for _, piece := range pieces {
		sum = crc32.Update(sum, castagnoli, piece)
	}
	return sum
}

// appendChecksum appends the checksum of all of b.
func appendChecksum(b []byte) []byte { return binary.BigEndian.AppendUint32(b, checksum(b)) }

// endsInChecksum reports whether b is a result of appendChecksum.
func endsInChecksum(b []byte) bool {
	n := len(b) - checksumSize
	return n >= 0 && checksum(b[:n]) == binary.BigEndian.Uint32(b[n:])
}

func appendInt[T int | int64 | uint32 | uint64](b []byte, n T) []byte {
	return binary.AppendUvarint(b, uint64(n))
}

func appendBytes[T string | []byte](b []byte, s T) []byte {
	return append(appendInt(b, len(s)), s...)
}

// The flags of a task.
const (
	flagDeadLetter = 1 << iota
	flagIdentity
	allFlags = flagDeadLetter | flagIdentity
)

// appendTask appends all of t but its position.
func appendTask(b []byte, t *stored.Task) []byte {
	var flags byte
	if t.DeadLetter {
		flags |= flagDeadLetter
	}
	if t.Identity == (stored.Identity{}) {
		b = append(b, flags)
	} else {
		b = append(append(b, flags|flagIdentity), t.Identity[:]...)
	}
	b = appendBytes(b, t.Key)
	b = appendInt(b, t.Expires)
	b = appendInt(b, t.Size)
	b = appendInt(b, t.Format)
	return appendProgress(b, &t.Progress)
}

func appendProgress(b []byte, p *stored.Progress) []byte {
	b = append(b, byte(p.Stage))
	b = appendInt(b, p.Attempts)
	b = appendInt(b, p.Releases)
	b = appendBytes(b, p.Cause)
	return appendInt(b, p.Since)
}

var errMalformed = errors.New("malformed record")

// A decoder takes values from the front of rest. After a fault it returns zeros.
// Nothing that it returns aliases rest, but for the result of take.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) require(ok bool) {
	if !ok {
		d.rest, d.failed = nil, true
	}
}

// finish returns an error unless all was decoded without a fault.
func (d *decoder) finish() error {
	if d.failed || len(d.rest) > 0 {
		return errMalformed
	}
	return nil
}

func (d *decoder) take(n int) (b []byte) {
	if d.require(n <= len(d.rest)); !d.failed {
		b, d.rest = d.rest[:n], d.rest[n:]
	}
	return b
}

func (d *decoder) byte() byte {
	if b := d.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (d *decoder) checksum() uint32 {
	if b := d.take(checksumSize); b != nil {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

func (d *decoder) uint64() uint64 {
	n, size := binary.Uvarint(d.rest)
	d.require(size > 0)
	d.take(max(size, 0))
	return n
}

func (d *decoder) int64() int64 { return int64(d.uint64()) }

// count decodes a number that cannot be negative.
func (d *decoder) count() int {
	n := int(d.uint64())
	d.require(n >= 0)
	return max(n, 0)
}

func (d *decoder) string() string { return string(d.take(d.count())) }

// bytes returns nil for an empty value.
func (d *decoder) bytes() []byte { return append([]byte(nil), d.take(d.count())...) }

func (d *decoder) identity() (id stored.Identity) {
	copy(id[:], d.take(len(id)))
	return id
}

func (d *decoder) task(t *stored.Task) {
	flags := d.byte()
	d.require(flags&^allFlags == 0)
	t.DeadLetter = flags&flagDeadLetter != 0
	if flags&flagIdentity != 0 {
		t.Identity = d.identity()
	}
	t.Key = d.string()
	t.Expires = d.int64()
	t.Size = d.count()
	t.Format = uint32(d.uint64())
	t.Progress = d.progress()
}

func (d *decoder) progress() stored.Progress {
	stage := stored.Stage(d.byte())
	d.require(stage <= stored.Shelved)
	return stored.Progress{Stage: stage, Attempts: d.count(), Releases: d.count(), Cause: d.bytes(), Since: d.int64()}
}
