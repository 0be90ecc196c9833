package wire

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStatesThatAreNoOutcomesPassByteForByte(t *testing.T) {
	for name, encoded := range map[string]string{
		"received, some way in": "\x00\x53\x23\xc0\x05\x02\x52\x01\x53\x40",
		"transactional":         "\x00\x53\x34\xc0\x09\x02\xa0\x02t1\x00\x53\x24\x45",
		"a long code":           "\x00\x80\x00\x00\x00\x00\x00\x00\x03\xe7\xc0\x02\x01\x41",
		"a symbol":              "\x00\xa3\x05app:s\x45",
		"not a list":            "\x00\x53\x60\xa1\x01x",
	} {
		b := []byte(encoded)
		s, err := ParseState(b)
		require.NoError(t, err, name)
		clear(b)
		require.False(t, s.IsOutcome(), name)
		require.Equal(t, []byte(encoded), s.Append(nil), name)
		require.GreaterOrEqual(t, s.Size(), len(encoded), name)
	}
}

func TestUnknownStateKeepsOnlyItsKindIfItIsMalformedOrTooLarge(t *testing.T) {
	malformed, err := ParseState([]byte("\x00\x53\x34\xc0\x04\x01\xa1\x01\xff"))
	require.NoError(t, err)
	require.Equal(t, &State{Kind: 0x34}, malformed)

	b, start := BeginComposite(nil, 0x34)
	large, err := ParseState(EndComposite(AppendBinary(b, bytes.Repeat([]byte("t"), 600)), start))
	require.NoError(t, err)
	require.Equal(t, &State{Kind: 0x34}, large.Abridged(MinMaxFrameSize))
}
