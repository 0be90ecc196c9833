package conf

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

const jsonShape = `the file is a list of pairs, as in [["router", {"id": "A"}], ["listener", {"port": 5672}]]`

func readJSON(text string) ([]section, *tomlfile.Error) {
	strict := strictJSON(text)
	// As a whole first, so that the walk below can only meet the wrong shape.
	if _, mistake := newJSONReader(strict, 1).value(); mistake != nil {
		return nil, mistake
	}
	r := newJSONReader(strict, 1)
	if !r.take('[') {
		return nil, syntaxErrorf(r.line(), jsonShape)
	}
	var sections []section
	for r.More() {
		s, ok := r.section()
		if !ok {
			return nil, syntaxErrorf(r.line(), jsonShape)
		}
		sections = append(sections, s)
	}
	if strings.TrimSpace(commentLine.ReplaceAllString(text[len(strict):], "")) != "" {
		return nil, syntaxErrorf(strings.Count(strict, "\n")+1, `nothing may follow the "]" that ends the list`)
	}
	return sections, nil
}

// strictJSON returns text up to the end of its first object or array, with
// blanks in place of comments and of commas that nothing follows. No byte moves.
func strictJSON(text string) string {
	var (
		out                          []byte
		inString, escaped, inComment bool
		depth, comma                 = 0, -1
	)
	for i := range len(text) {
		b := text[i]
		switch {
		case inString:
			inString, escaped = escaped || b != '"', !escaped && b == '\\'
		case inComment && b != '\n', b == '#':
			inComment, b = true, ' '
		case b == ' ', b == '\t', b == '\n':
			inComment = false
		case b == ',':
			comma = i
		case b == '}', b == ']':
			if comma >= 0 {
				out[comma], comma = ' ', -1
			}
			if depth--; depth == 0 {
				return string(append(out, b))
			}
		case b == '{', b == '[':
			depth, comma = depth+1, -1
		default:
			inString, comma = b == '"', -1
		}
		out = append(out, b)
	}
	return string(out)
}

// A jsonReader is a decoder that knows its line.
type jsonReader struct {
	*json.Decoder
	text    string
	counted int // lines counts the newlines of text[:counted]
	lines   int
}

func newJSONReader(text string, firstLine int) *jsonReader {
	r := &jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, lines: firstLine}
	r.UseNumber()
	return r
}

// line returns the line of what was read last.
func (r *jsonReader) line() int { return r.lineAt(int(r.InputOffset())) }

func (r *jsonReader) lineAt(offset int) int {
	offset = min(max(offset, r.counted), len(r.text))
	r.lines += strings.Count(r.text[r.counted:offset], "\n")
	r.counted = offset
	return r.lines
}

func (r *jsonReader) value() (any, *tomlfile.Error) {
	var value any
	err := r.Decode(&value)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, syntaxErrorf(r.lineAt(int(bad.Offset)-1), "not valid JSON: %v", bad)
	} else if err != nil {
		return nil, syntaxErrorf(r.line(), "not valid JSON: what starts here does not end")
	}
	return value, nil
}

func (r *jsonReader) take(delimiter json.Delim) bool {
	token, err := r.Token()
	return err == nil && token == delimiter
}

func (r *jsonReader) takeString() (string, bool) {
	token, _ := r.Token() // nil after an error
	text, ok := token.(string)
	return text, ok
}

// section reads ["name", {...}].
func (r *jsonReader) section() (s section, ok bool) {
	if !r.take('[') {
		return s, false
	}
	s.name, ok = r.takeString()
	if s.line = r.line(); !ok || !r.take('{') {
		return s, false
	}
	for r.More() {
		name, ok := r.takeString()
		f := schema.Field{Name: name, Line: r.line()}
		if !ok || r.Decode(&f.Value) != nil {
			return s, false
		}
		s.fields = append(s.fields, f)
	}
	return s, r.take('}') && r.take(']')
}
