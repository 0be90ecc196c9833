package wire

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// encodedByGoAMQP returns go-amqp's encoding of a value.
func encodedByGoAMQP(t *testing.T, value any) Value {
	t.Helper()
	b, err := (&amqp.Message{Value: value}).MarshalBinary()
	require.NoError(t, err)
	code, v, rest, err := CutDescribed(b)
	require.NoError(t, err)
	require.Equal(t, CodeValue, code)
	require.Empty(t, rest)
	return v
}

// decodedByGoAMQP returns what go-amqp makes of an encoding.
func decodedByGoAMQP(t *testing.T, v []byte) any {
	t.Helper()
	var m amqp.Message
	require.NoError(t, m.UnmarshalBinary(append(AppendDescriptor(nil, CodeValue), v...)))
	return m.Value
}

func TestGoAMQPReadsWhatWeWrite(t *testing.T) {
	type sample struct {
		n    uint64
		text string
	}
	examples(t, func(t *rapid.T) sample { return sample{rapid.Uint64().Draw(t, "n"), anyText(t)} }, func(s sample) {
		n, odd := s.n, s.n%2 == 1
		b, list := BeginList(nil)
		b = AppendUlong(AppendUint(AppendUshort(AppendUbyte(b, uint8(n)), uint16(n)), uint32(n)), n)
		b = AppendLong(AppendInt(b, -int32(n)), -int64(n))
		b = AppendBinary(AppendSymbol(AppendString(b, s.text), s.text), []byte("x"+s.text))
		b, entries := BeginMap(AppendNull(b))
		b = EndCompound(AppendBool(AppendString(b, s.text), odd), entries)
		require.Equal(t, []any{
			uint8(n), uint16(n), uint32(n), n, -int32(n), -int64(n), s.text, s.text, []byte("x" + s.text), nil, map[string]any{s.text: odd},
		}, decodedByGoAMQP(t, EndCompound(b, list)))
	})
}

func TestIntegersOfEveryTypeAreRead(t *testing.T) {
	examples(t, func(t *rapid.T) int64 { return rapid.Int64().Draw(t, "n") }, func(n int64) {
		for value, want := range map[any]int64{
			int8(n): int64(int8(n)), int16(n): int64(int16(n)), int32(n): int64(int32(n)), n: n,
			uint8(n): int64(uint8(n)), uint16(n): int64(uint16(n)), uint32(n): int64(uint32(n)), uint64(n) >> 1: int64(uint64(n) >> 1),
		} {
			v := encodedByGoAMQP(t, value)
			signed, ok := v.Int()
			require.True(t, ok)
			require.Equal(t, want, signed, "%T", value)
			unsigned, ok := v.Uint()
			require.Equal(t, want >= 0, ok)
			require.Equal(t, uint64(max(want, 0)), unsigned, "%T", value)
		}
	})
	_, fits := encodedByGoAMQP(t, uint64(math.MaxInt64+1)).Int()
	require.False(t, fits)
}

func valuesOfEveryType() []any {
	long := strings.Repeat("é", 200)
	return []any{
		true, false, uint32(0), uint64(0), float32(1), 1.5, time.Unix(1, 0), amqp.UUID{1},
		"", long, amqp.Symbol("symbol"), []byte{0xff}, []byte(long),
		[]any{}, []any{nil, []any{long}}, map[string]any{}, map[any]any{int32(1): map[string]any{"k": long}},
		[]string{"a", long}, []bool{true}, []int64{1, -1 << 40}, []uint32{}, [][]byte{{1}, {}}, []amqp.UUID{{1}, {2}},
	}
}

func TestValuesOfEveryTypeAreCutWholeOrNotAtAll(t *testing.T) {
	for _, value := range valuesOfEveryType() {
		v := encodedByGoAMQP(t, value)
		require.NoError(t, Validate(v), "%#v", value)
		got, rest, err := Cut(append(v, "rest"...))
		require.NoError(t, err)
		require.Equal(t, v, got)
		require.Equal(t, "rest", string(rest))
		for n := range v {
			_, _, err := Cut(v[:n])
			require.ErrorIs(t, err, ErrTruncated)
		}
	}
}

func TestTextsTakeEveryFormOfAMultipleField(t *testing.T) {
	for encoded, want := range map[string][]string{
		"\x40":                           nil,
		"\xe0\x01\x00":                   nil,
		"\xa3\x01a":                      {"a"},
		"\xc0\x07\x02\xa3\x01a\xa1\x01b": {"a", "b"},
		string(encodedByGoAMQP(t, []string{"a", strings.Repeat("b", 300)})): {"a", strings.Repeat("b", 300)},
	} {
		got, err := Value(encoded).Texts()
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, encoded := range []string{"\x41", "\xe0\x01\x01", "\xe0\x03\x01\x50\x00", "\xe0\x04\x02\xa3\x01a", "\xc0\x02\x01\x41"} {
		_, err := Value(encoded).Texts()
		require.Error(t, err, "%q", encoded)
	}
}

func TestValidateFindsWhatCutPassesOver(t *testing.T) {
	for encoded, want := range map[string]string{
		"\x46":                     "invalid format code",
		"\xc0\x02\x01\x10":         "invalid format code",
		"\xc0\x00":                 "longer than the bytes",
		"\xc0\x02\x02\x40":         "longer than the bytes",
		"\xc0\x03\x01\x40\x40":     "longer than its items",
		"\xe0\x04\x01\x50\x00\x00": "longer than its items",
		"\xc1\x02\x01\x40":         "a key without a value",
		"\xa1\x01\xff":             "UTF-8",
		"\xe0\x04\x01\xa3\x01\xff": "UTF-8",
		"\x00\xa3\x01\xff\x40":     "UTF-8",
		"\xf0\x00\x00\x00\x05\xff\xff\xff\xff\x40": "4294967295 empty elements",
	} {
		v, _, err := Cut([]byte(encoded))
		require.NoError(t, err, "%q", encoded)
		require.ErrorContains(t, Validate(v), want, "%q", encoded)
	}
}

func TestEveryKindOfNestingIsLimited(t *testing.T) {
	compound := func(format byte, count int, content []byte) []byte {
		b, start := beginCompound(nil, format)
		return setCount(append(b, content...), start, count)
	}
	for name, wrap := range map[string]func(v []byte) []byte{
		"lists":       func(v []byte) []byte { return compound(formatList32, 1, v) },
		"maps":        func(v []byte) []byte { return compound(formatMap32, 2, AppendNull(v)) },
		"arrays":      func(v []byte) []byte { return compound(formatArray32, 1, v) },
		"described":   func(v []byte) []byte { return append(AppendDescriptor(nil, 1), v...) },
		"descriptors": func(v []byte) []byte { return AppendNull(append([]byte{formatDescribed}, v...)) },
	} {
		v := AppendUbyte(nil, 1)
		for range MaxNesting {
			v = wrap(v)
		}
		require.NoError(t, Validate(v), name)
		require.ErrorIs(t, Validate(wrap(v)), errNesting, name)
	}
}
