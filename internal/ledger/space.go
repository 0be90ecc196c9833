package ledger

import (
	"crypto/rand"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
)

const (
	minSegmentSize = 64 << 10
	maxSegmentSize = 32 << 20
)

// A space keeps enough of the disk free for a backlog to drain, which takes
// writing before it frees anything. Tasks are refused well before the disk is
// full; and should something else fill it, a file held in reserve is given up.
type space struct {
	folder      folder
	segmentSize int64 // the unit of all margins; smaller on a small disk
	free        int64 // when last measured
	reserved    bool
}

func newSpace(f folder) (*space, error) {
	disk, err := f.fs.GetDiskUsage(f.dir)
	if err != nil {
		return nil, fmt.Errorf("measuring the disk: %w", err)
	}
	s := &space{folder: f, segmentSize: int64(min(max(disk.TotalBytes/32, minSegmentSize), maxSegmentSize))}
	info, err := f.fs.Stat(f.path(reserveName))
	s.reserved = err == nil && info.Size() >= s.reserveSize()
	return s, s.measure()
}

func (s *space) reserveSize() int64 { return s.segmentSize / 4 }

// headroom is the free space that tasks may not take.
func (s *space) headroom() int64 { return 2 * s.segmentSize }

// short reports whether there is too little room to invite more tasks.
func (s *space) short() bool { return s.free < s.needed(s.segmentSize) }

// errCramped is the failure of an index that was stopped on purpose. What it has on disk is durable.
var errCramped = fmt.Errorf("%w: what room is left is for the journal", ErrFull)

// cramped reports whether what room is left must be kept for the journal.
// One compaction of the index could take it all, and then no backlog could drain.
func (s *space) cramped() bool { return s.free < s.segmentSize }

// needed returns the free space that adding growth bytes calls for.
func (s *space) needed(growth int64) int64 {
	if !s.reserved {
		growth += s.reserveSize()
	}
	return growth + s.headroom()
}

func (s *space) measure() error {
	disk, err := s.folder.fs.GetDiskUsage(s.folder.dir)
	if err != nil {
		return fmt.Errorf("measuring the disk: %w", err)
	}
	if s.free = int64(min(disk.AvailBytes, 1<<62)); s.free < s.reserveSize() {
		s.releaseReserve()
	}
	return nil
}

// claim returns an error unless growth bytes of tasks may be added.
func (s *space) claim(growth int64) error {
	if needed := s.needed(growth); s.free < needed {
		return fmt.Errorf("%w: %s is free, and storing tasks needs %s",
			ErrFull, humanize.IBytes(uint64(s.free)), humanize.IBytes(uint64(needed)))
	}
	if !s.reserved {
		// Zeros would take no room on a file system that compresses.
		if err := s.folder.write(reserveName, io.LimitReader(rand.Reader, s.reserveSize())); err != nil {
			return fmt.Errorf("writing the reserve: %w", err)
		}
		s.reserved = true
	}
	return nil
}

func (s *space) releaseReserve() {
	if s.reserved && s.folder.remove(reserveName) == nil {
		s.reserved = false
	}
}
