package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// MapFromJSON encodes a JSON object as a map of properties, whose own keys
// are symbols. Whole numbers become longs, and other numbers doubles.
func MapFromJSON(text string) (Value, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var object map[string]any
	if decoder.Decode(&object) != nil || object == nil {
		return nil, errors.New("it is not an object")
	}
	return appendJSONObject(nil, object, AppendSymbol)
}

func appendJSONObject(b []byte, object map[string]any, appendKey func([]byte, string) []byte) (_ []byte, err error) {
	b, start := BeginMap(b)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if b, err = appendJSON(appendKey(b, key), object[key]); err != nil {
			return nil, err
		}
	}
	return EndCompound(b, start), nil
}

func appendJSON(b []byte, value any) (_ []byte, err error) {
	switch v := value.(type) {
	case bool:
		return AppendBool(b, v), nil
	case string:
		return AppendString(b, v), nil
	case json.Number:
		return appendJSONNumber(b, v)
	case map[string]any:
		return appendJSONObject(b, v, AppendString)
	case []any:
		b, start := BeginList(b)
		for _, item := range v {
			if b, err = appendJSON(b, item); err != nil {
				return nil, err
			}
		}
		return EndCompound(b, start), nil
	}
	return AppendNull(b), nil
}

func appendJSONNumber(b []byte, number json.Number) ([]byte, error) {
	const formatDouble = 0x82
	if n, err := number.Int64(); err == nil {
		return AppendLong(b, n), nil
	}
	f, err := number.Float64()
	if err != nil || !strings.ContainsAny(number.String(), ".eE") {
		return nil, fmt.Errorf("the number %.40s is out of range", number)
	}
	return be.AppendUint64(append(b, formatDouble), math.Float64bits(f)), nil
}
