package roster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sampleMember = Member{ID: "a", Boot: 0x0102030405060708, Advertise: "h:1", Zone: "eu", RuleDigest: "d"}

const sampleMetadata = "\x01" + "\x01\x02\x03\x04\x05\x06\x07\x08" + "\x03h:1" + "\x02eu" + "\x01d"

func TestMetadataFormatIsFixed(t *testing.T) {
	assert.Equal(t, sampleMetadata, string(sampleMember.metadata()), "other releases read these bytes")
}

func TestLaterMetadataVersionIsRead(t *testing.T) {
	got, ok := parseMember("a", []byte("\x02"+sampleMetadata[1:]+"\x03new"))
	require.True(t, ok)
	assert.Equal(t, sampleMember, got)
}

func TestTruncatedMetadataIsRefused(t *testing.T) {
	for size := range len(sampleMetadata) {
		_, ok := parseMember("a", []byte(sampleMetadata[:size]))
		assert.False(t, ok, "cut to %d bytes", size)
	}
}

func FuzzParseMember(f *testing.F) {
	f.Add([]byte(sampleMetadata))
	f.Add([]byte(sampleMetadata[:metadataHeaderSize] + "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, b []byte) {
		m, ok := parseMember("a", b)
		if !ok {
			require.Zero(t, m)
			return
		}
		require.NoError(t, m.validate())
		again, _ := parseMember("a", m.metadata())
		require.Equal(t, m, again)
	})
}
