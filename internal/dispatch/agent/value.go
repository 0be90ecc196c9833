package agent

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Constructors of AMQP 1.0 §1.6, for the types that package wire has no use for.
const (
	formatFloat  = 0x72
	formatDouble = 0x82
)

// appendValue appends anything that [schema.Plain] can make plain. Tools print
// replies as JSON, so it writes no type that JSON lacks, and only valid UTF-8.
func appendValue(b []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return wire.AppendString(b, strings.ToValidUTF8(v, "\uFFFD"))
	case int:
		return wire.AppendLong(b, int64(v))
	case uint64:
		return wire.AppendLong(b, int64(min(v, math.MaxInt64)))
	case nil:
		return wire.AppendNull(b)
	}
	switch v := schema.Plain(value).(type) {
	case bool:
		return wire.AppendBool(b, v)
	case int64:
		return wire.AppendLong(b, v)
	case float64:
		return binary.BigEndian.AppendUint64(append(b, formatDouble), math.Float64bits(v))
	case []any:
		b, start := wire.BeginList(b)
		for _, element := range v {
			b = appendValue(b, element)
		}
		return wire.EndCompound(b, start)
	case map[string]any:
		b, start := wire.BeginMap(b)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			b = appendValue(appendValue(b, key), v[key])
		}
		return wire.EndCompound(b, start)
	default:
		return appendValue(b, fmt.Sprint(v))
	}
}

// plain decodes a valid value into the types of [schema.Plain]. What fits none of them is shown in hexadecimal.
func plain(v wire.Value) any {
	if v.IsNull() {
		return nil
	}
	if scalar, ok := plainScalar(v); ok {
		return scalar
	}
	if entries := v.Map(); entries.Err() == nil {
		members := map[string]any{}
		for entries.More() {
			key := fmt.Sprint(plain(entries.Next()))
			members[key] = plain(entries.Next())
		}
		return members
	}
	if items := v.List(); items.Err() == nil {
		elements := []any{}
		for items.More() {
			elements = append(elements, plain(items.Next()))
		}
		return elements
	}
	if texts, err := v.Texts(); err == nil { // an array
		return schema.Plain(texts)
	}
	return fmt.Sprintf("%x", []byte(v))
}

func plainScalar(v wire.Value) (any, bool) {
	if text, ok := v.Text(); ok {
		return string(text), true
	}
	if n, ok := v.Int(); ok {
		return n, true
	}
	if flag, ok := v.Bool(); ok {
		return flag, true
	}
	if data, ok := v.Binary(); ok {
		return string(data), true
	}
	if millis, ok := v.Timestamp(); ok {
		return millis, true
	}
	switch v[0] {
	case formatFloat:
		return float64(math.Float32frombits(binary.BigEndian.Uint32(v[1:]))), true
	case formatDouble:
		return math.Float64frombits(binary.BigEndian.Uint64(v[1:])), true
	}
	return nil, false
}

// orNull returns a value as an attribute for which zero means unset.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// onlyIf returns a value as an attribute that is unset unless it applies.
func onlyIf[T any](applies bool, value T) any {
	if !applies {
		return nil
	}
	return value
}
