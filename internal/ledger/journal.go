package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A place is an offset in a segment of the journal.
type place struct {
	segment uint64
	offset  int64
}

func (p place) before(q place) bool {
	return cmp.Or(cmp.Compare(p.segment, q.segment), cmp.Compare(p.offset, q.offset)) < 0
}

// A record is one commit in the journal.
type record struct {
	changes []change
	bodies  place // where the first message begins; the others follow it
	end     place
}

// A journal appends records to the newest segment.
//
// Invariant: all before end is synced, and a record is begun only when the one
// before it is synced. A file that has failed is never appended to again, since
// the kernel may have dropped its pages and yet report the next sync as a success.
type journal struct {
	folder  folder
	end     place
	header  segmentHeader // of the newest segment
	file    vfs.File      // nil when the next record needs a new segment
	buffer  *bufio.Writer
	scratch []byte
}

const ioBufferSize = 256 << 10

func newJournal(f folder, header segmentHeader, end place) *journal {
	return &journal{
		folder: f, header: header, end: end,
		buffer: bufio.NewWriterSize(nil, ioBufferSize), scratch: make([]byte, recordHeaderSize),
	}
}

// append writes and syncs one record.
func (j *journal) append(changes []change) (record, error) {
	if j.file == nil {
		if err := j.beginSegment(); err != nil {
			return record{}, err
		}
	}
	r, err := j.write(changes)
	if err == nil {
		err = j.file.SyncData()
	}
	if err != nil {
		// The next segment's header will disown the record. Should the process
		// end before there is one, spoiling the record may keep it from coming back.
		if _, err := j.file.WriteAt(make([]byte, saltSize), j.end.offset); err == nil {
			_ = j.file.SyncData()
		}
		j.closeSegment()
		return record{}, err
	}
	j.end = r.end
	return r, nil
}

func (j *journal) write(changes []change) (record, error) {
	var bodySize int64
	for i := range changes {
		bodySize += changes[i].bodySize()
	}
	head := appendChanges(j.scratch[:recordHeaderSize], changes)
	copy(head, j.header.salt[:])
	binary.BigEndian.PutUint64(head[saltSize:], uint64(len(head)-recordHeaderSize))
	binary.BigEndian.PutUint64(head[saltSize+8:], uint64(bodySize))
	if cap(head) <= ioBufferSize {
		j.scratch = head
	}

	// The buffer keeps the first error for Flush.
	j.buffer.Reset(io.NewOffsetWriter(j.file, j.end.offset))
	_, _ = j.buffer.Write(head)
	sum := checksum(head)
	for i := range changes {
		for _, piece := range changes[i].body {
			_, _ = j.buffer.Write(piece)
			sum = crc32.Update(sum, castagnoli, piece)
		}
	}
	_, _ = j.buffer.Write(binary.BigEndian.AppendUint32(j.buffer.AvailableBuffer(), sum))

	bodies := place{j.end.segment, j.end.offset + int64(len(head))}
	return record{changes, bodies, place{bodies.segment, bodies.offset + bodySize + checksumSize}}, j.buffer.Flush()
}

// beginSegment starts a new segment. It replaces one that has no records, so
// that a disk which keeps failing does not collect them.
func (j *journal) beginSegment() error {
	j.closeSegment()
	header := j.header
	if j.end.offset != segmentHeaderSize {
		header = segmentHeader{number: j.end.segment + 1, previousSize: j.end.offset}
	}
	_, _ = rand.Read(header.salt[:]) // never fails
	name := segmentName(header.number)
	if err := j.folder.replace(name, bytes.NewReader(header.encode())); err != nil {
		return err
	}
	file, err := j.folder.openForWriting(name)
	if err != nil {
		return err
	}
	j.file, j.header, j.end = file, header, place{header.number, segmentHeaderSize}
	return nil
}

func (j *journal) closeSegment() {
	if j.file != nil {
		_ = j.file.Close() // all that counts is synced
		j.file = nil
	}
}
