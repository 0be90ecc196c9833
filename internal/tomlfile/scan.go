package tomlfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
)

// maxDepth bounds the nesting of values and the parts of a dotted key. The
// parser recurses without a bound, so the scanner has to stand in front of it.
const maxDepth = 16

var (
	errTooDeep = fmt.Errorf("nested more than %d deep", maxDepth)
	// errMalformed leaves the explanation to the parser.
	errMalformed = errors.New("not valid TOML")
)

// A statement is a table's header or a key with its value, in whole lines.
type statement struct {
	text   string
	offset int // of text in the file
	line   int
	header bool
	key    []string // as much as could be read
	place  *place
	err    error // why the scanner could not follow it to its end
}

// A scanner cuts a file into statements. It follows only quotes and brackets:
// what values mean, and whether they are valid, is for the parser to say.
type scanner struct {
	text string
	pos  int
	line int
}

func (s *scanner) statements(yield func(statement) bool) {
	for s.skipSpace(); s.pos < len(s.text); s.skipSpace() {
		st := statement{offset: s.pos, line: s.line, header: s.peek() == '['}
		if st.header {
			st.key, st.place, st.err = s.header()
		} else {
			st.key, st.place, st.err = s.pair(0)
		}
		if s.skipBlanks(); st.err == nil && !s.atLineEnd() {
			st.err = errMalformed
		}
		if st.err != nil && s.line > st.line {
			s.resume(st)
		} else {
			s.skipLine()
		}
		st.text = s.text[st.offset:s.pos]
		if !yield(st) {
			return
		}
	}
}

var statementStart = regexp.MustCompile(`^[ \t]*(\[\[?[\w. -]+\]\]?\s*(#|$)|[\w.-]+[ \t]*=)`)

// resume moves past a broken statement of several lines, to the first line that
// looks like a new one. That may be the line where the scanner stopped, if a
// closing bracket is missing.
func (s *scanner) resume(broken statement) {
	s.pos = strings.LastIndexByte(s.text[:s.pos], '\n') + 1
	for s.pos < len(s.text) {
		line, _, _ := strings.Cut(s.text[s.pos:], "\n")
		if s.line > broken.line && statementStart.MatchString(line) {
			return
		}
		s.advance(min(len(line)+1, len(s.text)-s.pos))
	}
}

func (s *scanner) header() ([]string, *place, error) {
	at, closer := &place{line: s.line, kind: placeTable}, "]"
	s.advance(len("["))
	if s.accept("[") {
		at, closer = &place{line: s.line, kind: placeTableArray, items: []*place{at}}, "]]"
	}
	key, err := s.key()
	if err == nil && !s.accept(closer) {
		err = errMalformed
	}
	return key, at, err
}

func (s *scanner) pair(depth int) ([]string, *place, error) {
	key, err := s.key()
	if err != nil {
		return key, nil, err
	}
	if !s.accept("=") {
		return key, nil, errMalformed
	}
	s.skipBlanks()
	at, err := s.value(depth)
	return key, at, err
}

func (s *scanner) key() (key []string, err error) {
	for more := true; more; more = s.accept(".") {
		if len(key) == maxDepth {
			return key, errTooDeep
		}
		s.skipBlanks()
		name, err := s.name()
		if err != nil {
			return key, err
		}
		key = append(key, name)
		s.skipBlanks()
	}
	return key, nil
}

// name reads one part of a dotted key.
func (s *scanner) name() (string, error) {
	start := s.pos
	if c := s.peek(); c != '"' && c != '\'' {
		s.pos = len(s.text) - len(strings.TrimLeftFunc(s.text[start:], isBareKeyRune))
		if s.pos == start {
			return "", errMalformed
		}
		return s.text[start:s.pos], nil
	}
	if err := s.skipString(); err != nil {
		return "", err
	}
	var unquoted struct{ Name string }
	if _, err := toml.Decode("Name="+s.text[start:s.pos], &unquoted); err != nil {
		return "", errMalformed
	}
	return unquoted.Name, nil
}

func (s *scanner) value(depth int) (*place, error) {
	at := &place{line: s.line}
	switch {
	case depth == maxDepth:
		return at, errTooDeep
	case s.peek() == '"', s.peek() == '\'':
		return at, s.skipString()
	case s.accept("["):
		return at, s.list("]", func() error {
			item, err := s.value(depth + 1)
			at.items = append(at.items, item)
			return err
		})
	case s.accept("{"):
		return at, s.list("}", func() error { return s.inlinePair(at, depth+1) })
	}
	start := s.pos
	for !s.atLineEnd() && !strings.ContainsRune(`,=[]{}"'`, rune(s.peek())) {
		s.pos++
	}
	if s.pos == start {
		return at, errMalformed
	}
	return at, nil
}

func (s *scanner) inlinePair(table *place, depth int) error {
	key, at, err := s.pair(depth)
	if err != nil {
		return err
	}
	if err := table.define(key, at); err != nil {
		return fmt.Errorf("%s is %w", joinKey(key), err)
	}
	return nil
}

// list reads elements separated by commas, and the closing bracket.
func (s *scanner) list(closer string, element func() error) error {
	for s.skipSpace(); !s.accept(closer); s.skipSpace() {
		if err := element(); err != nil {
			return err
		}
		if s.skipSpace(); !s.accept(",") && s.peek() != closer[0] {
			return errMalformed
		}
	}
	return nil
}

// skipString moves past a string of any of TOML's four kinds.
func (s *scanner) skipString() error {
	mark := s.text[s.pos : s.pos+1]
	closer := strings.Repeat(mark, 3)
	multiline := s.accept(closer)
	if !multiline {
		closer = mark
		s.pos++
	}
	for !s.accept(closer) {
		if s.pos == len(s.text) || s.peek() == '\n' && !multiline {
			return errMalformed
		}
		if mark != `"` || !s.accept(`\"`) && !s.accept(`\\`) {
			s.advance(1)
		}
	}
	// A multi-line string's text may end in up to two quotes of its own.
	if multiline && s.accept(mark) {
		s.accept(mark)
	}
	return nil
}

// peek returns the next byte. The file's end reads as the end of a line.
func (s *scanner) peek() byte {
	if s.pos == len(s.text) {
		return '\n'
	}
	return s.text[s.pos]
}

func (s *scanner) advance(n int) {
	s.line += strings.Count(s.text[s.pos:s.pos+n], "\n")
	s.pos += n
}

func (s *scanner) accept(token string) bool {
	found := strings.HasPrefix(s.text[s.pos:], token)
	if found {
		s.advance(len(token))
	}
	return found
}

func (s *scanner) atLineEnd() bool {
	return s.peek() == '\n' || s.peek() == '#'
}

func (s *scanner) skipBlanks() {
	for s.peek() == ' ' || s.peek() == '\t' {
		s.pos++
	}
}

// skipLine moves to the start of the next line.
func (s *scanner) skipLine() {
	for s.peek() != '\n' {
		s.pos++
	}
	s.accept("\n")
}

// skipSpace moves past blanks, comments and line ends.
func (s *scanner) skipSpace() {
	for s.skipBlanks(); s.pos < len(s.text) && s.atLineEnd(); s.skipBlanks() {
		s.skipLine()
	}
}
