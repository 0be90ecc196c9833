package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

var everyKind = props{"null": nil, "flag": true, "number": int64(-3), "real": 1.5, "list": []any{"a", props{}}}

func TestValuesRoundTrip(t *testing.T) {
	assert.Equal(t, everyKind, plain(appendValue(nil, everyKind)))
	assert.Equal(t, []any{"a\uFFFD"}, plain(appendValue(nil, []string{"a\xff"})), "one client's bytes must not break another's decoder")
}

// FuzzPlain checks that whatever a client sends can be shown to another.
func FuzzPlain(f *testing.F) {
	f.Add(appendValue(nil, everyKind))
	f.Add([]byte{formatFloat, 0x3f, 0x80, 0, 0})
	f.Add([]byte{0xe0, 4, 1, 0xa3, 1, 'a'}) // an array of symbols
	f.Fuzz(func(t *testing.T, b []byte) {
		v, _, err := wire.Cut(b)
		if err != nil || wire.Validate(v) != nil {
			return
		}
		require.NoError(t, wire.Validate(appendValue(nil, plain(v))))
	})
}
