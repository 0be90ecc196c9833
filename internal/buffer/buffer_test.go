package buffer

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChunksAreTheSmallestPowerOfTwoThatFits(t *testing.T) {
	p := NewPool(1 << 20)
	for size, want := range map[int]int{0: 128, 128: 128, 129: 256, 4096: 4096, MaxChunk: MaxChunk, MaxChunk + 1: MaxChunk, 1 << 30: MaxChunk} {
		chunk := p.Get(size)
		require.Empty(t, chunk)
		require.Equal(t, want, cap(chunk), "for %d bytes", size)
		p.Put(append(chunk, 1))
	}
}

func TestPoolKeepsNoMoreThanItsBound(t *testing.T) {
	p := NewPool(2048)
	chunks := [][]byte{p.Get(1024)[:1], p.Get(1024)[:1], p.Get(1024)[:1]}
	for _, chunk := range chunks {
		p.Put(chunk)
	}
	require.Same(t, &chunks[1][0], &p.Get(1024)[:1][0])
	require.Same(t, &chunks[0][0], &p.Get(1024)[:1][0])
	require.NotSame(t, &chunks[2][0], &p.Get(1024)[:1][0])
	require.Zero(t, p.idle)
}

func TestSmallCopiesAreKeptWholeWithinThePoolsBound(t *testing.T) {
	p := NewPool(256)
	bodies := []*Body{p.CopyOf([]byte("first")), p.CopyOf([]byte("second")), p.CopyOf([]byte("third"))}
	bodies[0].Share().Release()
	require.Zero(t, p.idle, "it has another reference")
	for _, b := range bodies {
		b.Release()
	}
	for i := range 2 {
		text := bytes.Repeat([]byte("x"), 1+127*i)
		b := p.CopyOf(text)
		require.Same(t, bodies[i], b)
		require.Equal(t, [][]byte{text}, b.Chunks())
		require.Equal(t, []int{len(text), 128}, []int{b.Len(), b.Footprint()})
	}
	require.NotSame(t, bodies[2], p.CopyOf([]byte("fourth")))
	require.Zero(t, p.idle)
}

func TestFreeListKeepsNoMoreThanItsBound(t *testing.T) {
	var l FreeList[int]
	for range maxFree + 1 {
		l.Put(new(1))
	}
	kept := 0
	for *l.Get() == 1 {
		kept++
	}
	require.Equal(t, maxFree, kept)
}

func TestFreeListHandsObjectsOutInTheOrderOfTheirReturn(t *testing.T) {
	var l FreeList[int]
	taken := 0
	for kept := 1; kept <= maxBatch; kept++ {
		if l.Put(new(kept)); kept%3 == 0 { // so that batches end in between
			taken++
			require.Equal(t, taken, *l.Get())
		}
	}
	for taken++; taken <= maxBatch; taken++ {
		require.Equal(t, taken, *l.Get())
	}
	require.Zero(t, *l.Get())
}

// A modelBody is a Body beside the bytes that it must hold.
type modelBody struct {
	*Body
	want []byte
	refs int
}

func (m *modelBody) check(t *testing.T, random *rand.Rand) {
	t.Helper()
	require.Equal(t, len(m.want), m.Len())
	footprint := 0
	for _, chunk := range m.Chunks() {
		require.NotEmpty(t, chunk)
		footprint += cap(chunk)
	}
	require.Equal(t, footprint, m.Footprint())
	require.LessOrEqual(t, footprint, m.Len()+min(2*m.Len()+128, MaxChunk), "a body wastes at most part of one chunk")

	n := random.IntN(m.Len() + 2)
	require.True(t, bytes.Equal(slices.Concat([]byte("x"), m.want[:min(n, m.Len())]), m.AppendPrefix([]byte("x"), n)))

	var read []byte
	for c := m.Cursor(); c.Left() > 0; {
		limit := 1 + random.IntN(1<<random.IntN(18))
		piece := c.Next(limit)
		read = append(read, piece...)
		require.True(t, len(piece) > 0 && len(piece) <= limit && len(read)+c.Left() == m.Len())
	}
	require.True(t, bytes.Equal(m.want, read))
}

func TestBodiesOfOnePoolAgreeWithSlices(t *testing.T) {
	for seed := range byte(8) {
		source := rand.NewChaCha8([32]byte{seed})
		random, p := rand.New(source), NewPool(1<<20)
		var bodies [4]modelBody
		for range 300 {
			m := &bodies[random.IntN(len(bodies))]
			switch n := random.IntN(10); {
			case m.refs == 0:
				*m = modelBody{Body: p.NewBody(), refs: 1}
			case n == 0:
				m.Share()
				m.refs++
			case n < 3:
				m.Release()
				m.refs--
			default:
				data := make([]byte, random.IntN(1<<random.IntN(18)))
				_, _ = source.Read(data)
				m.Append(data, n == 3)
				m.want = append(m.want, data...)
			}
			if m := &bodies[random.IntN(len(bodies))]; m.refs > 0 {
				m.check(t, random)
			}
		}
	}
}

func TestManySmallPiecesMakeFewChunks(t *testing.T) {
	b := NewPool(0).NewBody()
	for range MaxChunk {
		b.Append([]byte{1}, false)
	}
	require.Len(t, b.Chunks(), 10, "128 bytes, and nine doublings")
}

func TestBodiesAreRecycledWithoutAllocating(t *testing.T) {
	p, data := NewPool(1<<20), make([]byte, 100_000)
	require.Zero(t, testing.AllocsPerRun(10, func() {
		b := p.NewBody()
		b.Append(data[:100], false)
		b.Append(data, true)
		b.Release()
	}))
}
