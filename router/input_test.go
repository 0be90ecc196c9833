package router

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/signalbox-router/signalbox/internal/rapidseed"
)

// A scribblingStream ruins its buffer on release, as the next borrower would.
type scribblingStream struct {
	next, lent []byte
}

func (s *scribblingStream) read(prefix []byte) ([]byte, error) {
	s.lent = append(bytes.Clone(prefix), s.next...)
	return s.lent, nil
}

func (s *scribblingStream) release() {
	clear(s.lent)
	s.lent = nil
}

func (s *scribblingStream) tryWrite(segments [][]byte) [][]byte { return segments }

func TestInputOffersExactlyWhatIsUnconsumed(t *testing.T) {
	amount := rapid.OneOf(rapid.IntRange(1, 20), rapid.IntRange(smallRead-2, smallRead+2), rapid.IntRange(1, 5*smallRead))
	rapid.Check(t, func(t *rapid.T) {
		stream, random := &scribblingStream{}, rand.NewChaCha8([32]byte{})
		in := input{stream: stream, buffers: newReadBuffers(1 << 20)}
		var unconsumed []byte
		for range rapid.IntRange(1, 20).Draw(t, "rounds") {
			if !rapid.Bool().Draw(t, "resumes after a pause") {
				stream.next = make([]byte, amount.Draw(t, "read"))
				_, _ = random.Read(stream.next) // it never fails
				unconsumed = append(unconsumed, stream.next...)
				require.NoError(t, in.read())
			}
			require.True(t, bytes.Equal(unconsumed, in.bytes()))

			left := min(len(unconsumed), amount.Draw(t, "left")-1)
			in.consume(len(unconsumed) - left)
			unconsumed = unconsumed[len(unconsumed)-left:]
			require.Nil(t, stream.lent, "the buffer is back before the reader waits")
			if left > smallRead {
				require.EqualValues(t, left, in.buffers.held.Load())
			} else {
				require.Zero(t, in.buffers.held.Load())
			}
		}
		in.discard()
		require.Zero(t, in.buffers.held.Load())
	})
}

func TestReadsShrinkWhileMuchInputIsHeld(t *testing.T) {
	buffers := newReadBuffers(512 << 20)
	buffers.held.Store(32 << 20)
	assert.Equal(t, readSize, buffers.allowance())
	buffers.held.Add(1)
	assert.Equal(t, smallRead, buffers.allowance())
}
