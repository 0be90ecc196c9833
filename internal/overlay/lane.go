package overlay

import "github.com/signalbox-router/signalbox/internal/buffer"

// maxCopiedSize is the size of the largest payload that is cheaper to copy than to share.
const maxCopiedSize = 4 << 10

// A lane is the queue of a link's data stream. Its bounds are the windows of
// our own channels, and the memory that the host gives to packets in transit.
type lane struct {
	pool *buffer.Pool

	segments []segment // closed; those before first are done with
	first    int
	chunk    []byte // that tail lies in
	tail     []byte // the segment that is being filled
	owed     int    // reserved memory that the next segment releases

	unreserved int // bytes that no memory is reserved for: those of our own packets
}

// A segment is bytes to write, and what to let go of afterwards. Each part may be missing.
type segment struct {
	bytes    []byte
	chunk    []byte
	body     *buffer.Body
	reserved int
}

func (l *lane) isEmpty() bool { return l.first == len(l.segments) && l.chunk == nil }

// write adds a copy of data.
func (l *lane) write(data []byte) {
	l.unreserved += len(data)
	for len(data) > 0 {
		if len(l.tail) == cap(l.tail) {
			size := max(len(data), 4*cap(l.chunk), 1<<10)
			l.closeChunk()
			l.chunk = l.pool.Get(size)
			l.tail = l.chunk
		}
		n := min(len(data), cap(l.tail)-len(l.tail))
		l.tail, data = append(l.tail, data[:n]...), data[n:]
	}
}

func (l *lane) writePayload(p Payload) {
	switch {
	case p.Body == nil:
		l.write(p.Borrowed)
	case p.Body.Len() <= maxCopiedSize:
		for _, chunk := range p.Body.Chunks() {
			l.write(chunk)
		}
	default:
		l.unreserved += p.Body.Len()
		l.add(segment{bytes: l.tail})
		l.tail = l.tail[len(l.tail):]
		for _, chunk := range p.Body.Chunks() {
			l.add(segment{bytes: chunk})
		}
		l.segments[len(l.segments)-1].body = p.Body.Share()
	}
}

// owe has n bytes of reserved memory released once all that is in the lane now has been written.
func (l *lane) owe(n int) {
	if l.unreserved -= n; l.chunk == nil {
		l.segments[len(l.segments)-1].reserved += n
	} else {
		l.owed += n
	}
}

func (l *lane) closeChunk() {
	if l.chunk != nil {
		l.add(segment{bytes: l.tail, chunk: l.chunk})
		l.chunk, l.tail = nil, nil
	}
}

func (l *lane) add(s segment) {
	s.reserved, l.owed = l.owed, 0
	l.segments = append(l.segments, s)
}

// peek appends the bytes of the first segments to dst, until it has at least
// size bytes or all of them. It returns how many segments and bytes that took.
func (l *lane) peek(dst [][]byte, size int) (_ [][]byte, segments, bytes int) {
	for ; bytes < size; segments++ {
		if l.first+segments == len(l.segments) {
			if l.chunk == nil {
				break
			}
			l.closeChunk()
		}
		if b := l.segments[l.first+segments].bytes; len(b) > 0 {
			dst, bytes = append(dst, b), bytes+len(b)
		}
	}
	return dst, segments, bytes
}

// drop lets go of the first n segments, and returns the memory that was reserved for them.
func (l *lane) drop(n int) (reserved int) {
	done := l.segments[l.first : l.first+n]
	for _, s := range done {
		if s.chunk != nil {
			l.pool.Put(s.chunk)
		}
		if s.body != nil {
			s.body.Release()
		}
		reserved += s.reserved
		l.unreserved -= len(s.bytes) - s.reserved
	}
	clear(done)
	if l.first += n; l.first >= len(l.segments)-l.first {
		left := copy(l.segments, l.segments[l.first:])
		clear(l.segments[left:])
		l.segments, l.first = l.segments[:left], 0
	}
	return reserved
}

func (l *lane) dropAll() (reserved int) {
	l.closeChunk()
	return l.drop(len(l.segments) - l.first)
}
