package conf

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// maxMistakes bounds what a file full of nonsense can make us print.
const maxMistakes = 100

// A Source is the contents of a configuration file.
type Source struct {
	Name string // for messages
	Data []byte
	JSON bool // it is JSON, whatever it is called and looks like
}

// A section is an entity as it was written.
type section struct {
	name   string
	line   int
	fields []schema.Field
}

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*#.*$`)
	startsPlain = regexp.MustCompile(`^[\w.-]+\s*\{`)
	startsJSON  = regexp.MustCompile(`^\[\s*\[\s*"[\w.-]+"\s*,`)
	startsTOML  = regexp.MustCompile(`^(\[|[^\n:]*=)`)
)

// IsDispatch reports whether the source is a file of Dispatch's rather than TOML.
// How it starts decides, and failing that its name.
func (s Source) IsDispatch() bool {
	start, extension := s.start(), strings.ToLower(filepath.Ext(s.Name))
	return s.isJSON() || startsPlain.MatchString(start) || extension == ".conf" && !startsTOML.MatchString(start)
}

// IsTOML reports whether the source starts as only TOML can.
func (s Source) IsTOML() bool { return !s.IsDispatch() && startsTOML.MatchString(s.start()) }

func (s Source) isJSON() bool {
	return s.JSON || strings.EqualFold(filepath.Ext(s.Name), ".json") || startsJSON.MatchString(s.start())
}

// start returns the text from the first thing that is not a comment.
func (s Source) start() string {
	text, _ := tomlfile.DecodeText(s.Data) // as much as can be read
	return strings.TrimSpace(commentLine.ReplaceAllString(text, ""))
}

// ReadFile returns the entities of a file, as [Read] does.
func ReadFile(path string) ([]*schema.Entity, error) {
	data, err := tomlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Read(Source{Name: path, Data: data})
}

// Read returns the entities of a source, in its order. The error is a [tomlfile.Errors].
func Read(s Source) ([]*schema.Entity, error) {
	sections, mistake := s.sections()
	if mistake != nil {
		mistake.File = s.Name
		return nil, tomlfile.Errors{mistake}
	}
	var (
		entities []*schema.Entity
		found    mistakes
	)
	for _, section := range sections {
		e, err := section.entity(s.Name)
		entities = append(entities, e)
		found.add(err)
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return entities, nil
}

// sections stops at the first mistake of syntax, since what follows one has no certain meaning.
func (s Source) sections() ([]section, *tomlfile.Error) {
	text, err := tomlfile.DecodeText(s.Data)
	switch {
	case err != nil:
		return nil, syntaxErrorf(strings.Count(text, "\n")+1, "%v", err)
	case s.isJSON():
		return readJSON(text)
	}
	return readPlain(text)
}

// syntaxErrorf must not be given the text of a line, which may hold a password.
func syntaxErrorf(line int, format string, args ...any) *tomlfile.Error {
	return &tomlfile.Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

func (s section) entity(file string) (*schema.Entity, error) {
	name, at := camelCase(s.name), schema.Place{File: file, Line: s.line}
	t := schema.LookupSection(name)
	if t != nil {
		name = t.Section
	}
	if advice := refusedSections[name]; t == nil || advice != "" {
		advice = cmp.Or(advice, "unknown section; "+spell.Hint(name, acceptedSections()))
		return nil, &tomlfile.Error{File: file, Line: s.line, Key: s.name, Message: advice}
	}

	var (
		fields []schema.Field
		found  mistakes
	)
	for _, f := range s.fields {
		f.Name = camelCase(f.Name)
		if advice := refusal(t, f); advice != "" {
			found.add(&tomlfile.Error{File: file, Line: f.Line, Key: t.Section + "." + f.Name, Message: advice})
		} else {
			fields = append(fields, f)
		}
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return schema.Make(t, at, fields)
}

// camelCase turns "link-route" and "link_route" into "linkRoute".
func camelCase(name string) string {
	words := strings.Split(strings.ReplaceAll(name, "_", "-"), "-")
	for i, word := range words {
		if i > 0 && word != "" && 'a' <= word[0] && word[0] <= 'z' {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// mistakes collects errors into one list.
type mistakes tomlfile.Errors

// add takes nil, one error, or several that are joined.
func (m *mistakes) add(err error) {
	if several, ok := err.(interface{ Unwrap() []error }); ok { // only the outermost error can be taken apart without losing words
		for _, err := range several.Unwrap() {
			m.add(err)
		}
	} else if placed, ok := errors.AsType[*tomlfile.Error](err); ok {
		*m = append(*m, placed)
	} else if err != nil {
		*m = append(*m, &tomlfile.Error{Message: err.Error()})
	}
}

// err returns nil, or a [tomlfile.Errors] in the order of files and lines.
func (m mistakes) err() error {
	if len(m) == 0 {
		return nil
	}
	slices.SortStableFunc(m, func(a, b *tomlfile.Error) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	if more := len(m) - maxMistakes; more > 0 {
		m = append(m[:maxMistakes:maxMistakes], &tomlfile.Error{Message: fmt.Sprintf("and %d more", more)})
	}
	return tomlfile.Errors(m)
}
