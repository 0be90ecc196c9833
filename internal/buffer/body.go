package buffer

// maxKeptChunks bounds the chunk list that an unused Body keeps for its next use.
const maxKeptChunks = 32

// A Body holds a message's bytes in a chain of chunks, so that it grows
// without being copied. It is shared by counting references.
type Body struct {
	chunks    [][]byte
	first     [1][]byte // holds chunks, until there are more
	size      int
	footprint int
	refs      int
	isSmall   bool // it is a copy in one chunk, which it keeps for its next use
	pool      *Pool
}

// NewBody returns an empty body with one reference.
func (p *Pool) NewBody() *Body {
	b := p.bodies.Get()
	if b.pool, b.refs = p, 1; b.chunks == nil {
		b.chunks = b.first[:0]
	}
	return b
}

// CopyOf returns a body with one reference that holds a copy of data. Nothing may be appended to it.
func (p *Pool) CopyOf(data []byte) *Body {
	if len(data) == 0 || len(data) > maxSmall {
		b := p.NewBody()
		b.Append(data, true)
		return b
	}
	b := p.small[class(len(data))].Get()
	if b.isSmall {
		p.idle -= b.footprint
	} else {
		b.first[0] = p.Get(len(data))
		b.pool, b.isSmall, b.chunks, b.footprint = p, true, b.first[:], cap(b.first[0])
	}
	b.refs, b.size, b.first[0] = 1, len(data), b.first[0][:len(data)]
	copy(b.first[0], data)
	return b
}

// Len returns the number of bytes in b.
func (b *Body) Len() int { return b.size }

// Footprint returns the memory that b's chunks take.
func (b *Body) Footprint() int { return b.footprint }

// Chunks returns b's bytes. None of the chunks is empty.
func (b *Body) Chunks() [][]byte { return b.chunks }

// Append copies data to the end of b. Unless these are its last bytes, b grows
// by doubling, so that many small pieces do not make many small chunks.
func (b *Body) Append(data []byte, last bool) {
	for len(data) > 0 {
		n := len(b.chunks) - 1
		if n < 0 || len(b.chunks[n]) == cap(b.chunks[n]) {
			size := len(data)
			if !last {
				size = max(size, b.size)
			}
			b.chunks = append(b.chunks, b.pool.Get(size))
			n++
			b.footprint += cap(b.chunks[n])
		}
		chunk := b.chunks[n]
		copied := copy(chunk[len(chunk):cap(chunk)], data)
		b.chunks[n] = chunk[:len(chunk)+copied]
		b.size += copied
		data = data[copied:]
	}
}

// AppendPrefix appends b's first n bytes, or all if it has fewer, to dst.
func (b *Body) AppendPrefix(dst []byte, n int) []byte {
	for _, chunk := range b.chunks {
		if len(chunk) >= n {
			return append(dst, chunk[:n]...)
		}
		dst, n = append(dst, chunk...), n-len(chunk)
	}
	return dst
}

// Share adds a reference to b.
func (b *Body) Share() *Body {
	b.refs++
	return b
}

// Release drops a reference. The last one returns b to its pool.
func (b *Body) Release() {
	switch b.refs--; {
	case b.refs > 0:
	case !b.isSmall:
		b.dismantle()
	case b.pool.idle+b.footprint <= b.pool.maxIdle && b.pool.small[class(b.footprint)].Put(b):
		b.pool.idle += b.footprint
	}
}

func (b *Body) dismantle() {
	for i, chunk := range b.chunks {
		b.pool.Put(chunk)
		b.chunks[i] = nil
	}
	b.first[0] = nil
	if cap(b.chunks) > maxKeptChunks {
		b.chunks = nil
	}
	b.chunks, b.size, b.footprint = b.chunks[:0], 0, 0
	b.pool.bodies.Put(b)
}

// A Cursor reads a Body from start to end without copying it.
type Cursor struct {
	chunks [][]byte
	offset int // in chunks[0]
	left   int
}

// Cursor returns a cursor at the start of b. It is valid while b has a reference.
func (b *Body) Cursor() Cursor { return Cursor{chunks: b.chunks, left: b.size} }

// Left returns the number of bytes still to be read.
func (c *Cursor) Left() int { return c.left }

// Next returns the next bytes that lie together, at most n. Some must be left.
func (c *Cursor) Next(n int) []byte {
	piece := c.chunks[0][c.offset:]
	if len(piece) > n {
		piece = piece[:n]
		c.offset += n
	} else {
		c.chunks, c.offset = c.chunks[1:], 0
	}
	c.left -= len(piece)
	return piece
}
