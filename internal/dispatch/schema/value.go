package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// A Kind is the type of an attribute's values.
type Kind uint8

// The kinds, each with the Go type of its values.
const (
	String  Kind = iota // string
	Path                // string
	Enum                // string, one of the attribute's Values
	Words               // string with commas between the words; a list is also accepted
	Integer             // int64
	Boolean             // bool
	Map                 // map[string]any, holding what [Plain] returns
	List                // []any, likewise
)

// String returns the name that GET-SCHEMA gives. For an [Enum] it gives the values instead.
func (k Kind) String() string {
	return [...]string{"string", "path", "enum", "string", "integer", "boolean", "map", "list"}[k]
}

// Convert returns a value as the attribute's Go type. Files and tools give most
// values as strings, so "yes" is a boolean and "5" is an integer.
func (a *Attribute) Convert(value any) (any, error) {
	switch value = Plain(value); a.Kind {
	case Integer:
		return toInteger(value)
	case Boolean:
		return toBoolean(value)
	case Map:
		return toContainer[map[string]any](value, "a map")
	case List:
		return toContainer[[]any](value, "a list")
	case Words:
		return toWords(value)
	case Enum:
		word, err := toString(value)
		if err == nil && !slices.Contains(a.Values, word) {
			err = fmt.Errorf("unknown value %s; %s", spell.Quote(word), spell.Hint(word, a.Values))
		}
		return word, err
	default:
		return toString(value)
	}
}

// Plain returns a decoded JSON or AMQP value with one Go type for each sort of
// thing: nil, bool, int64, float64, string, []any or map[string]any.
// What is none of these comes back as it is.
func Plain(value any) any {
	if number, ok := value.(json.Number); ok {
		if n, err := number.Int64(); err == nil {
			return n
		}
		f, _ := number.Float64() // infinite if out of range
		return f
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint())
	case v.CanFloat():
		return v.Float()
	case v.Kind() == reflect.String:
		return v.String()
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return string(v.Bytes())
	case v.Kind() == reflect.Slice:
		elements := make([]any, v.Len())
		for i := range elements {
			elements[i] = Plain(v.Index(i).Interface())
		}
		return elements
	case v.Kind() == reflect.Map:
		members := make(map[string]any, v.Len())
		for key, member := range v.Seq2() {
			members[fmt.Sprint(Plain(key.Interface()))] = Plain(member.Interface())
		}
		return members
	}
	return value
}

func toString(value any) (string, error) {
	switch v := value.(type) {
	case string:
		return v, nil
	case int64, float64, bool:
		return fmt.Sprint(v), nil
	}
	return "", errors.New("must be a string")
}

func toWords(value any) (string, error) {
	elements, ok := value.([]any)
	if !ok {
		return toString(value)
	}
	words := make([]string, len(elements))
	for i, element := range elements {
		word, err := toString(element)
		if err != nil || strings.Contains(word, ",") {
			return "", errors.New("must list strings, each with no comma in it")
		}
		words[i] = word
	}
	return strings.Join(words, ","), nil
}

func toInteger(value any) (int64, error) {
	switch v := value.(type) {
	case int64:
		return v, nil
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 {
			return int64(v), nil
		}
	case string:
		if n, err := strconv.ParseInt(strings.TrimSpace(v), 10, 64); err == nil {
			return n, nil
		}
	}
	return 0, fmt.Errorf("%s is not a whole number", spell.Quote(fmt.Sprint(value)))
}

func toBoolean(value any) (bool, error) {
	switch v := value.(type) {
	case bool:
		return v, nil
	case int64:
		return v != 0, nil
	case string:
		switch strings.ToLower(v) {
		case "yes", "true", "on":
			return true, nil
		case "no", "false", "off":
			return false, nil
		}
	}
	return false, fmt.Errorf("%s is not a boolean; write yes or no", spell.Quote(fmt.Sprint(value)))
}

// toContainer also takes JSON text, which is how a command line gives a map.
func toContainer[T map[string]any | []any](value any, what string) (T, error) {
	if text, ok := value.(string); ok {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if json.Valid([]byte(text)) && decoder.Decode(&value) == nil {
			value = Plain(value)
		}
	}
	container, ok := value.(T)
	if !ok {
		return nil, errors.New("must be " + what)
	}
	return container, nil
}
