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
	hidden := []byte{0, 0x53, 0x73, 0xc0, 2, 1, 0x40}
	value := AppendDescriptor(nil, CodeValue)
	deep := slices.Concat(bytes.Repeat([]byte{0, 0x44}, 100), []byte{0x40})
	return map[string]struct {
		message []byte
		want    int
	}{
		"by its code as a string":       {append(AppendString([]byte{0}, "115"), 0x45), 1},
		"none":                          {data, 0},
		"ahead of the body":             {slices.Concat(properties, data), 1},
		"again behind the body":         {slices.Concat(properties, data, data, properties), 2},
		"by its symbol":                 {slices.Concat(data, bySymbol), 1},
		"behind an undescribed value":   {slices.Concat([]byte{0x40}, properties), 1},
		"as the value of amqp-value":    {slices.Concat(AppendDescriptor(nil, CodeValue), properties), 0},
		"behind bytes that are no AMQP": {slices.Concat([]byte{0x01}, properties), 0},
		"in a body that is cut short":   {data[:len(data)-1], 0},

		"as an item of a list":            {slices.Concat(value, []byte{0xc0, 8, 1}, hidden), 0},
		"as an element of an array":       {slices.Concat(value, []byte{0xe0, 9, 1, 0xa0, 6}, hidden[:6]), 0},
		"in an array of bytes":            {slices.Concat(value, []byte{0xe0, 9, 7, 0x50}, hidden), 0},
		"behind a list's last item":       {slices.Concat(value, []byte{0xc0, 8, 0}, hidden), 1},
		"behind a wide map's last item":   {slices.Concat(value, []byte{0xd1, 0, 0, 0, 11, 0, 0, 0, 0}, hidden), 1},
		"behind an inner list's last":     {slices.Concat(value, []byte{0xc0, 11, 1, 0xc0, 8, 0}, hidden), 1},
		"behind an array's last element":  {slices.Concat(value, []byte{0xe0, 10, 1, 0x50, 1}, hidden), 1},
		"in an item that passes the size": {slices.Concat(value, []byte{0xc0, 3, 1, 0xa0, 7}, hidden), 1},
		"in a list that is cut short":     {slices.Concat(value, []byte{0xc0, 99, 0}, hidden), 1},
		"absent from a very deep value":   {slices.Concat(value, []byte{0xc0, byte(1 + len(deep)), 1}, deep), 0},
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

func TestCountSectionsLooksAtOnlySoManyValues(t *testing.T) {
	listOf := func(nulls int) [][]byte {
		b, start := BeginList(AppendDescriptor(nil, CodeValue))
		return [][]byte{EndCompound(appendNulls(b, nulls), start)}
	}
	_, err := CountSections(listOf(maxValues-1), CodeProperties)
	require.NoError(t, err)
	_, err = CountSections(listOf(maxValues), CodeProperties)
	assert.ErrorContains(t, err, "more than 1048576 values")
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
