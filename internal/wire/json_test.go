package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMapFromJSONKeepsTypes(t *testing.T) {
	got, err := MapFromJSON(`{"b": [-3, 1.0, null, true], "a": {"k": "v"}}`)
	require.NoError(t, err)

	want, outer := BeginMap(nil)
	want, inner := BeginMap(AppendSymbol(want, "a"))
	want = EndCompound(AppendString(AppendString(want, "k"), "v"), inner)
	want, inner = BeginList(AppendSymbol(want, "b"))
	want = append(AppendLong(want, -3), 0x82, 0x3f, 0xf0, 0, 0, 0, 0, 0, 0)
	want = EndCompound(AppendBool(AppendNull(want), true), inner)
	assert.Equal(t, Value(EndCompound(want, outer)), got)
}

func TestMapFromJSONRefusesAnythingElse(t *testing.T) {
	for _, text := range []string{"", "null", "[]", "{} {}", `{"a": 9223372036854775808}`, `{"a": [1e999]}`} {
		_, err := MapFromJSON(text)
		assert.Error(t, err, text)
	}
}
