package tomlfile

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// parse returns the values of a document and their places.
//
// The parser stops at its first error, so it is given each statement alone
// first. Those that fail are reported and blanked out, and the rest of the
// file still gets checked.
func parse(text string, schema reflect.Type, r *Report) (values map[string]any, root *place) {
	root = &place{line: 1, kind: placeTable}
	sound := []byte(text)
	table, tableKey := root, []string(nil)
	for st := range (&scanner{text: text, line: 1}).statements {
		if st.header {
			table, tableKey = root, nil
		}
		line, err := st.enter(table)
		if err != nil {
			key, message := st.explain(err, tableKey, schema)
			r.add(line, joinKey(key), message)
		}
		if err != nil || table.kind == placeUnreadable {
			blank(sound[st.offset:][:len(st.text)])
		}
		if st.header {
			table, tableKey = st.table(err), st.key
		}
	}

	if _, err := toml.Decode(string(sound), &values); err != nil {
		line, message := describe(err)
		r.add(line, "", message)
		return nil, &place{}
	}
	return values, root
}

// enter checks the statement and records its place in table. An error comes with its line.
func (st statement) enter(table *place) (line int, err error) {
	if line, err = st.check(); err == nil {
		return st.line, table.define(st.key, st.place)
	}
	if !st.header && len(st.key) > 0 {
		// If the key is also taken, the error in hand is enough.
		_ = table.define(st.key, &place{line: st.line, kind: placeUnreadable})
	}
	return line, err
}

// check returns the statement's syntax error, if it has one, and its line.
func (st statement) check() (line int, err error) {
	if st.err != nil && !errors.Is(st.err, errMalformed) {
		return st.line, st.err
	}
	text := strings.TrimRight(st.text, " \t\n")
	if _, err = toml.Decode(text+"\n", new(map[string]any)); err == nil {
		return st.line, st.err
	}
	line, message := describe(err)
	lines := strings.Split(text, "\n")
	i := min(max(line, 1), len(lines)) - 1
	if st.err != nil && line > len(lines) {
		i = 0 // never closed: the line that opens it is the one to look at
	}
	return st.line + i, &syntaxError{text: lines[i], first: i == 0, parserMessage: message}
}

// explain returns the key to blame for the statement's error, and what to say, with no secret in either.
func (st statement) explain(err error, tableKey []string, schema reflect.Type) (key []string, message string) {
	key = slices.Concat(tableKey, st.key)
	syntax, ok := errors.AsType[*syntaxError](err)
	if !ok || st.header {
		return key, err.Error()
	}
	kind := kindOf(schema, key)
	if hasEquals := st.place != nil; kind == keyUnknown && !hasEquals {
		key = tableKey
	}
	return key, syntax.advise(kind != keyPlain)
}

// table returns the table that a header opens. The keys under a header with an
// error belong to no known table, and go into one that is thrown away.
func (st statement) table(err error) *place {
	switch {
	case err != nil:
		return &place{kind: placeUnreadable}
	case st.place.kind == placeTableArray:
		return st.place.items[0]
	}
	return st.place
}

// describe returns the line and the bare message of the parser's error.
func describe(err error) (line int, message string) {
	if e, ok := errors.AsType[toml.ParseError](err); ok {
		return e.Position.Line, e.Message
	}
	return 0, err.Error()
}

// blank overwrites text with spaces, and keeps its line ends.
func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}
