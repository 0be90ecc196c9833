package conf

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// This file reads the format of qdrouterd.conf:
//
//	listener {
//	    port: amqp   # a comment
//	    openProperties: {
//	        "key": "any JSON",
//	    }
//	}

var (
	sectionLine   = regexp.MustCompile(`^([\w.-]+)\s*\{$`)
	attributeLine = regexp.MustCompile(`^([\w-]+)\s*:\s*(.*)$`)
)

// A plainReader walks through a text by lines.
type plainReader struct {
	text     string
	from, to int // the present line is text[from:to], with its end
	line     int
}

func readPlain(text string) ([]section, *tomlfile.Error) {
	r := plainReader{text: text}
	var sections []section
	for line, ok := r.next(); ok; line, ok = r.next() {
		m := sectionLine.FindStringSubmatch(withoutComment(line))
		if m == nil {
			return nil, syntaxErrorf(r.line, `expected the start of a section, such as "listener {", alone on its line`)
		}
		s := section{name: m[1], line: r.line}
		if mistake := r.readFields(&s); mistake != nil {
			return nil, mistake
		}
		sections = append(sections, s)
	}
	return sections, nil
}

// next returns the next line that is neither empty nor a comment, trimmed.
func (r *plainReader) next() (string, bool) {
	for line := range strings.Lines(r.text[r.to:]) {
		r.from, r.to, r.line = r.to, r.to+len(line), r.line+1
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line, true
		}
	}
	return "", false
}

func (r *plainReader) readFields(s *section) *tomlfile.Error {
	for line, ok := r.next(); ok; line, ok = r.next() {
		m := attributeLine.FindStringSubmatch(line)
		switch bare := withoutComment(line); {
		case bare == "}":
			return nil
		case sectionLine.MatchString(bare):
			return syntaxErrorf(r.line, `a section starts here, but the one on line %d has no "}" yet`, s.line)
		case m == nil:
			return syntaxErrorf(r.line, `expected "name: value", or "}" alone on its line`)
		}
		f := schema.Field{Name: m[1], Line: r.line}
		var mistake *tomlfile.Error
		if f.Value, mistake = r.readValue(f.Name, m[2]); mistake != nil {
			mistake.Key = s.name + "." + f.Name
			return mistake
		}
		s.fields = append(s.fields, f)
	}
	return syntaxErrorf(s.line, `the section has no "}"`)
}

// readValue takes the rest of the present line after the colon.
func (r *plainReader) readValue(name, rest string) (any, *tomlfile.Error) {
	switch name = camelCase(name); {
	case strings.HasPrefix(rest, "{"):
		return r.readObject()
	case rest != "" && (name == "pattern" || name == "bindingKey" || name == "hostname"):
		rest = strings.Fields(rest)[0] // "#" is a wildcard in these
	default:
		rest = withoutComment(rest)
	}
	if rest == "" {
		return nil, syntaxErrorf(r.line, `has no value; note that "#" starts a comment`)
	}
	var value string
	if json.Unmarshal([]byte(`"`+strings.ReplaceAll(rest, "\t", `\t`)+`"`), &value) != nil {
		return nil, syntaxErrorf(r.line, `a value is written without quotes; inside one, write \" for a quote and \\ for a backslash`)
	}
	return value, nil
}

// readObject reads JSON from the first brace of the present line, and moves to the line on which that ends.
func (r *plainReader) readObject() (any, *tomlfile.Error) {
	start := r.from + strings.IndexByte(r.text[r.from:], '{')
	text := strictJSON(r.text[start:])
	value, mistake := newJSONReader(text, r.line).value()
	if mistake != nil {
		return nil, mistake
	}
	end := start + len(text)
	rest, _, _ := strings.Cut(r.text[end:], "\n")
	r.to, r.line = min(end+len(rest)+1, len(r.text)), r.line+strings.Count(text, "\n")
	if withoutComment(rest) != "" {
		return nil, syntaxErrorf(r.line, `nothing may follow the "}" that ends the value`)
	}
	return value, nil
}

func withoutComment(line string) string {
	line, _, _ = strings.Cut(line, "#")
	return strings.TrimSpace(line)
}
