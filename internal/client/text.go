package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Escape returns text as one line that is safe on a terminal. Control
// characters and bytes that are not UTF-8 are written as Go would.
func Escape(text string) string {
	if !strings.ContainsFunc(text, isNotPlain) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			escaped.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			escaped.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return escaped.String()
}

// isNotPlain reports whether r is anything but printable ASCII.
func isNotPlain(r rune) bool { return r < ' ' || r > '~' }

// escapeLines is [Escape] for each line of text.
func escapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// JSON encodes v as one line that is safe on a terminal, without a line break.
func JSON(v any) ([]byte, error) {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	// The encoder lets DEL, the C1 controls and those that reorder text pass.
	line := make([]byte, 0, plain.Len())
	for _, r := range strings.TrimSuffix(plain.String(), "\n") {
		if unicode.IsGraphic(r) {
			line = utf8.AppendRune(line, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return line, nil
}

// AppendJSON appends e as an object, written as [JSON] would but with its attributes in order.
// It spares the usual values the encoder, which would take most of a long listing's time.
func (e Entity) AppendJSON(line []byte) (_ []byte, err error) {
	line = append(line, '{')
	for i, attribute := range e.Attributes {
		if i > 0 {
			line = append(line, ',')
		}
		if line, err = appendValue(line, attribute); err != nil {
			return nil, err
		}
		if line, err = appendValue(append(line, ':'), e.Values[i]); err != nil {
			return nil, err
		}
	}
	return append(line, '}'), nil
}

func appendValue(line []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return append(line, "null"...), nil
	case bool:
		return strconv.AppendBool(line, value), nil
	case int64:
		return strconv.AppendInt(line, value, 10), nil
	case string:
		if !strings.ContainsFunc(value, isNotPlain) && !strings.ContainsAny(value, `"\`) {
			return append(append(append(line, '"'), value...), '"'), nil
		}
	}
	encoded, err := JSON(value)
	return append(line, encoded...), err
}
