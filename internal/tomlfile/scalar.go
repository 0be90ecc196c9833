package tomlfile

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// A scalar is one way of writing a Go value as a single TOML value. A new kind
// of setting is a new scalar and a case in scalarFor.
type scalar struct {
	want    string // what the file must give, for messages
	numbers bool   // a bare number is read as its digits
	bools   bool   // a bare true or false is read as that word
	parse   func(text string, dst reflect.Value) error
	format  func(v reflect.Value) (string, error) // returns TOML
}

// scalarFor returns the scalar for a type and a tag's option, or nil if the type is not one.
func scalarFor(t reflect.Type, option string) *scalar {
	switch {
	case t == reflect.TypeFor[time.Duration]() && option == "milliseconds":
		return &millisecondsScalar
	case t == reflect.TypeFor[time.Duration]():
		return &durationScalar
	case t.Kind() == reflect.String && option == "numeric":
		return &numericStringScalar
	case t.Kind() == reflect.String:
		return &stringScalar
	case t.Kind() == reflect.Bool:
		return &boolScalar
	case t.Kind() != reflect.Int && t.Kind() != reflect.Int64:
		return nil
	case option == "size":
		return &sizeScalar
	}
	return &intScalar
}

// decode stores one of the parser's values in dst.
func (s *scalar) decode(value any, dst reflect.Value) error {
	switch v := value.(type) {
	case string:
		text, err := expand(v)
		if err != nil {
			return err
		}
		return s.parse(text, dst)
	case int64:
		if s.numbers {
			return s.parse(strconv.FormatInt(v, 10), dst)
		}
	case float64:
		if s.numbers {
			return s.parse(strconv.FormatFloat(v, 'f', -1, 64), dst)
		}
	case bool:
		if s.bools {
			return s.parse(strconv.FormatBool(v), dst)
		}
	}
	return mismatch(s.want, value)
}

// mismatch is the error for a value of the wrong TOML type.
func mismatch(want string, value any) error {
	var got string
	switch v := value.(type) {
	case string:
		got = "a string"
	case int64, float64:
		got = "a number"
	case bool:
		got = strconv.FormatBool(v)
	case time.Time:
		got = "a date or time"
	case map[string]any, []map[string]any:
		got = "a table"
	default:
		got = "an array"
	}
	return fmt.Errorf("must be %s, not %s", want, got)
}

var (
	stringScalar        = scalar{want: "a string in quotes", parse: setString, format: formatString}
	numericStringScalar = scalar{want: "a string in quotes", numbers: true, parse: setString, format: formatString}
)

func setString(text string, dst reflect.Value) error {
	dst.SetString(text)
	return nil
}

func formatString(v reflect.Value) (string, error) {
	return quote(escapeVariables(v.String())), nil
}

var boolScalar = scalar{
	want:  "true or false",
	bools: true,
	parse: func(text string, dst reflect.Value) error {
		word := strings.ToLower(strings.TrimSpace(text))
		if word != "true" && word != "false" {
			return fmt.Errorf("must be true or false, not %s", spell.Quote(text))
		}
		dst.SetBool(word == "true")
		return nil
	},
	format: func(v reflect.Value) (string, error) { return strconv.FormatBool(v.Bool()), nil },
}

var intScalar = scalar{
	want:    "a whole number",
	numbers: true,
	parse: func(text string, dst reflect.Value) error {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, dst.Type().Bits())
		switch {
		case errors.Is(err, strconv.ErrRange):
			return fmt.Errorf("%s is too large", spell.Quote(text))
		case err != nil:
			return fmt.Errorf("%s is not a whole number", spell.Quote(text))
		}
		dst.SetInt(n)
		return nil
	},
	format: func(v reflect.Value) (string, error) { return strconv.FormatInt(v.Int(), 10), nil },
}

var sizeScalar = scalar{
	want:    `a size such as "16MiB"`,
	numbers: true,
	parse: func(text string, dst reflect.Value) error {
		n, err := parseSize(text)
		if dst.OverflowInt(n) {
			return fmt.Errorf("%s is too large", spell.Quote(text))
		}
		dst.SetInt(n)
		return err
	},
	format: func(v reflect.Value) (string, error) { return quote(FormatSize(v.Int())), nil },
}

var (
	durationScalar = scalar{
		want: `a duration such as "1.5s"`, numbers: true,
		parse: setDuration(parseDuration), format: formatDuration,
	}
	millisecondsScalar = scalar{
		want: `a duration such as "1.5s", or milliseconds`, numbers: true,
		parse: setDuration(parseMilliseconds), format: formatDuration,
	}
)

func setDuration(parse func(string) (time.Duration, error)) func(string, reflect.Value) error {
	return func(text string, dst reflect.Value) error {
		d, err := parse(text)
		dst.SetInt(int64(d))
		return err
	}
}

func formatDuration(v reflect.Value) (string, error) {
	if v.IsZero() {
		return "0", nil
	}
	return quote(FormatDuration(time.Duration(v.Int()))), nil
}
