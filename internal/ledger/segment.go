package ledger

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	segmentMagic      = "\x01sbxjrnl" // the format version comes first
	saltSize          = 8
	segmentHeaderSize = 8 + 8 + 8 + saltSize + checksumSize
	recordHeaderSize  = saltSize + 8 + 8
)

// A segmentHeader begins each file of the journal.
type segmentHeader struct {
	number       uint64
	previousSize int64 // where the records of the segment before end; what follows there was never committed
	// Each record begins with the salt. It is random, so no sender can make a message look like a record.
	salt [saltSize]byte
}

func (h segmentHeader) encode() []byte {
	b := binary.BigEndian.AppendUint64([]byte(segmentMagic), h.number)
	b = binary.BigEndian.AppendUint64(b, uint64(h.previousSize))
	return appendChecksum(append(b, h.salt[:]...))
}

// A segment is a file of the journal that is open for reading its records.
type segment struct {
	segmentHeader
	file vfs.File
	size int64
}

func openSegment(f folder, number uint64) (*segment, error) {
	file, err := f.open(segmentName(number))
	if err != nil {
		return nil, err
	}
	s := &segment{segmentHeader: segmentHeader{number: number}, file: file}
	if err := s.readHeader(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *segment) readHeader() error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.size = info.Size()
	b := make([]byte, segmentHeaderSize)
	if _, err := s.file.ReadAt(b, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	s.previousSize = int64(binary.BigEndian.Uint64(b[16:]))
	copy(s.salt[:], b[24:])
	if !bytes.Equal(b, s.encode()) {
		return damagedf("%s has a bad header", segmentName(s.number))
	}
	return nil
}

func (s *segment) close() { _ = s.file.Close() }

// readAll visits the records before end, all of which must be intact.
func (s *segment) readAll(end int64, visit func(record) error) error {
	reached, err := s.readIntact(min(end, s.size), visit)
	if err == nil && reached != end {
		return s.damagedAt(reached)
	}
	return err
}

// readToTear visits the records of the newest segment, of which the last may
// be torn, and returns where the intact ones end.
func (s *segment) readToTear(visit func(record) error) (int64, error) {
	reached, err := s.readIntact(s.size, visit)
	if err != nil {
		return 0, err
	}
	// If a later record was begun, the bad one had been synced.
	window := make([]byte, min(ioBufferSize, s.size-reached))
	for offset := reached + 1; offset+saltSize <= s.size; offset += int64(len(window) - saltSize + 1) {
		n, err := s.file.ReadAt(window, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if bytes.Contains(window[:n], s.salt[:]) {
			return 0, s.damagedAt(reached)
		}
	}
	return reached, nil
}

func (s *segment) damagedAt(offset int64) error {
	return damagedf("%s has a bad or missing record at byte %d", segmentName(s.number), offset)
}

var errBadRecord = errors.New("bad record")

// readIntact visits records until it reaches end or a bad one, and returns how
// far it came. A record's slice of changes is valid only during its visit.
func (s *segment) readIntact(end int64, visit func(record) error) (int64, error) {
	r := recordReader{
		salt: s.salt,
		in:   bufio.NewReaderSize(io.NewSectionReader(s.file, segmentHeaderSize, s.size), int(min(ioBufferSize, s.size))),
		at:   place{s.number, segmentHeaderSize},
	}
	for r.at.offset < end {
		next, err := r.next(end)
		switch {
		case errors.Is(err, errBadRecord):
			return r.at.offset, nil
		case errors.Is(err, errMalformed):
			return 0, s.damagedAt(r.at.offset) // its checksum is right, so it is not torn
		case err == nil:
			err = visit(next)
		}
		if err != nil {
			return 0, err
		}
	}
	return r.at.offset, nil
}

// A recordReader checks and decodes records without holding their messages.
type recordReader struct {
	salt    [saltSize]byte
	in      *bufio.Reader
	at      place
	head    []byte
	changes []change
}

// next reads a record that must not reach beyond end.
func (r *recordReader) next(end int64) (record, error) {
	room := end - r.at.offset - recordHeaderSize - checksumSize
	if room < 0 {
		return record{}, errBadRecord
	}
	header, err := r.in.Peek(recordHeaderSize)
	if err != nil {
		return record{}, err
	}
	changesSize, bodySize := binary.BigEndian.Uint64(header[saltSize:]), binary.BigEndian.Uint64(header[saltSize+8:])
	if !bytes.HasPrefix(header, r.salt[:]) || changesSize > uint64(room) || bodySize > uint64(room)-changesSize {
		return record{}, errBadRecord
	}

	headSize := recordHeaderSize + int(changesSize)
	r.head = slices.Grow(r.head[:0], headSize)[:headSize]
	if _, err := io.ReadFull(r.in, r.head); err != nil {
		return record{}, err
	}
	if err := r.checkRest(checksum(r.head), int64(bodySize)); err != nil {
		return record{}, err
	}
	if r.changes, err = decodeChanges(r.changes[:0], r.head[recordHeaderSize:], int64(bodySize)); err != nil {
		return record{}, err
	}
	bodies := place{r.at.segment, r.at.offset + int64(headSize)}
	r.at.offset = bodies.offset + int64(bodySize) + checksumSize
	return record{r.changes, bodies, r.at}, nil
}

// checkRest passes over a record's messages and its checksum, given that of its head.
func (r *recordReader) checkRest(sum uint32, bodySize int64) error {
	for bodySize > 0 {
		piece, err := r.in.Peek(int(min(bodySize, int64(max(r.in.Buffered(), 1)))))
		if err != nil {
			return err
		}
		sum = crc32.Update(sum, castagnoli, piece)
		n, _ := r.in.Discard(len(piece)) // they are buffered
		bodySize -= int64(n)
	}
	var want [checksumSize]byte
	if _, err := io.ReadFull(r.in, want[:]); err != nil {
		return err
	}
	if sum != binary.BigEndian.Uint32(want[:]) {
		return errBadRecord
	}
	return nil
}
