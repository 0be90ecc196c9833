// Package buffer recycles the memory that messages pass through, so that a
// router in its steady state allocates nothing. Nothing here is safe for
// concurrent use: the core's lock guards it.
package buffer

import "math/bits"

const (
	minChunkBits = 7
	maxSmallBits = 10
	maxChunkBits = 16

	maxSmall = 1 << maxSmallBits

	// MaxChunk is the capacity of the largest chunk.
	MaxChunk = 1 << maxChunkBits
)

// A Pool hands out chunks whose capacities are powers of two.
//
// Unlike a sync.Pool it is bounded, and never loses a chunk to the collector.
type Pool struct {
	free    [maxChunkBits - minChunkBits + 1][][]byte
	idle    int // bytes in free and small
	maxIdle int
	bodies  FreeList[Body]
	small   [maxSmallBits - minChunkBits + 1]FreeList[Body] // with their chunks
}

// NewPool returns a pool that keeps at most maxIdle bytes of unused chunks.
func NewPool(maxIdle int) *Pool { return &Pool{maxIdle: maxIdle} }

func class(size int) int {
	return min(bits.Len(uint(max(size, 1<<minChunkBits)-1)), maxChunkBits) - minChunkBits
}

// ChunkSize returns the capacity of the chunk that [Pool.Get] gives for a size.
func ChunkSize(size int) int { return 1 << (class(size) + minChunkBits) }

// Get returns an empty chunk with room for size bytes, or for [MaxChunk] if that is less.
func (p *Pool) Get(size int) []byte {
	c := class(size)
	last := len(p.free[c]) - 1
	if last < 0 {
		return make([]byte, 0, 1<<(c+minChunkBits))
	}
	chunk := p.free[c][last]
	p.free[c][last] = nil
	p.free[c] = p.free[c][:last]
	p.idle -= cap(chunk)
	return chunk
}

// Put takes back a chunk that Get returned.
func (p *Pool) Put(chunk []byte) {
	if p.idle+cap(chunk) > p.maxIdle {
		return
	}
	c := class(cap(chunk))
	p.free[c] = append(p.free[c], chunk[:0])
	p.idle += cap(chunk)
}
