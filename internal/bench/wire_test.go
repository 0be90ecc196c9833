package bench

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseReadsWhatWasEncoded(t *testing.T) {
	long := strings.Repeat("x", 256)
	encoded := described(codeFlow, uint4(7), null, boolean(true), text(long), described(codeAccepted), []byte{0x43})
	var c composite
	require.True(t, c.parse(append(encoded, "rest"...)))
	assert.Equal(t, uint32(7), c.number(0, 9))
	assert.Equal(t, uint32(9), c.number(1, 9), "null")
	assert.True(t, c.flag(2))
	assert.Equal(t, long, c.text(3))
	assert.Equal(t, byte(codeAccepted), c.descriptor(4))
	assert.Zero(t, c.number(5, 9))
	assert.False(t, c.has(6), "left out")
	assert.Equal(t, "rest", string(c.payload))

	for n := range encoded {
		assert.False(t, c.parse(encoded[:n]), "cut to %d bytes", n)
	}
}

func TestTransfersCostNoAllocation(t *testing.T) {
	message := newTemplate(&Load{Size: 100}).encoded
	out := make([]byte, 0, 256)
	var c composite
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		c.parse(appendTransfer(out, 1, false, false, message)[headerSize:])
	}))
	assert.Equal(t, message, c.payload)
}

func FuzzParse(f *testing.F) {
	f.Add(appendTransfer(nil, 1, true, false, []byte("body"))[headerSize:])
	f.Add(link{name: "a", address: "b"}.appendAttach(nil)[headerSize:])
	f.Add(described(codeClose, amqpError("a", "b")))
	f.Fuzz(func(t *testing.T, b []byte) {
		var c composite
		if !c.parse(b) {
			return
		}
		for i := range len(c.fields) + 1 {
			require.Len(t, c.field(i), width(c.field(i)), "a field is one whole value")
			_, _, _, _ = c.flag(i), c.number(i, 0), c.text(i), c.descriptor(i)
		}
	})
}
