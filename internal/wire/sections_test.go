package wire

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sectionCases() map[string]struct {
	message []byte
	want    int
} {
	properties := []byte{0, 0x53, 0x73, 0x45}
	bySymbol := append(AppendSymbol([]byte{0}, "amqp:properties:list"), 0x45)
	data := AppendBinary(AppendDescriptor(nil, CodeData), bytes.Repeat(properties, 100))
	return map[string]struct {
		message []byte
		want    int
	}{
		"none":                          {data, 0},
		"ahead of the body":             {slices.Concat(properties, data), 1},
		"again behind the body":         {slices.Concat(properties, data, data, properties), 2},
		"by its symbol":                 {slices.Concat(data, bySymbol), 1},
		"behind an undescribed value":   {slices.Concat([]byte{0x40}, properties), 1},
		"as the value of amqp-value":    {slices.Concat(AppendDescriptor(nil, CodeValue), properties), 0},
		"behind bytes that are no AMQP": {slices.Concat([]byte{0x01}, properties), 0},
		"in a body that is cut short":   {data[:len(data)-1], 0},
	}
}

func TestCountSectionsHoweverTheMessageIsCutUp(t *testing.T) {
	for name, c := range sectionCases() {
		for _, size := range []int{1, 2, 7, 63, 64, 65, len(c.message)} {
			n, err := CountSections(slices.Collect(slices.Chunk(c.message, size)), CodeProperties)
			require.NoError(t, err, name)
			assert.Equal(t, c.want, n, "%s, in pieces of %d", name, size)
		}
	}
}

func TestCountSectionsIsBounded(t *testing.T) {
	empty := AppendBinary(AppendDescriptor(nil, CodeData), nil)
	_, err := CountSections([][]byte{bytes.Repeat(empty, maxSections-1)}, CodeProperties)
	require.NoError(t, err)
	_, err = CountSections([][]byte{bytes.Repeat(empty, maxSections+1)}, CodeProperties)
	require.ErrorContains(t, err, "more than 65536 sections")
	_, err = CountSections([][]byte{make([]byte, 100)}, CodeProperties)
	assert.ErrorContains(t, err, "descriptor is longer")
}

func FuzzCountSections(f *testing.F) {
	for _, c := range sectionCases() {
		f.Add(c.message, uint8(3))
	}
	f.Fuzz(func(t *testing.T, message []byte, size uint8) {
		want, wantErr := CountSections([][]byte{message}, CodeProperties)
		got, err := CountSections(slices.Collect(slices.Chunk(message, int(size)+1)), CodeProperties)
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
	})
}
