package tomlfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Bounds on what a file full of nonsense can make us print.
const (
	maxErrors      = 1000
	maxKeyLength   = 120
	maxErrorLength = 600
)

// A Key names one value of a document, as in address[2].bias. The zero Key is
// the document itself.
type Key string

// Field returns the key of a field or map entry of k.
func (k Key) Field(name string) Key {
	if k == "" {
		return Key(quoteKey(name))
	}
	return k + "." + Key(quoteKey(name))
}

// Index returns the key of element i of k, counted from 0.
func (k Key) Index(i int) Key {
	return k + "[" + Key(strconv.Itoa(i)) + "]"
}

var quotedOrIndex = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|\[\d+\]`)

// dotted returns k as a file spells it, without indexes.
func (k Key) dotted() string {
	return quotedOrIndex.ReplaceAllString(string(k), "$1")
}

// An Error is one mistake. File, Line and Key are zero where they do not apply.
type Error struct {
	File    string
	Line    int
	Key     string
	Message string
}

// Error returns "file:line: key: message", on one line and safe to print.
func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where += ":" + strconv.Itoa(e.Line)
	}
	parts := []string{where, shorten(e.Key, maxKeyLength), shorten(e.Message, maxErrorLength)}
	return printable(strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": "))
}

// Errors is all the mistakes of a document, in line order.
type Errors []*Error

// Error returns one line for each mistake.
func (errs Errors) Error() string {
	lines := make([]string, len(errs))
	for i, e := range errs {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the mistakes one by one.
func (errs Errors) Unwrap() []error {
	each := make([]error, len(errs))
	for i, e := range errs {
		each[i] = e
	}
	return each
}

// A Report collects the mistakes of a document, and knows the line of each of
// its keys. The zero Report serves for a struct that came from no file: its
// errors name a key with its indexes instead of a line.
//
// Invariant: a key has at most one error, since a second one follows from the first.
type Report struct {
	// Offline asks those who check the document not to open the files that it names.
	Offline bool

	file    string
	lines   map[Key]int
	failed  map[Key]bool
	errs    Errors
	omitted int
}

// Has reports whether the file sets key, which tells an explicit zero from an absent value.
func (r *Report) Has(key Key) bool {
	_, ok := r.lines[key]
	return ok
}

// Failed reports whether key's value is unusable, for a reason that has been reported.
func (r *Report) Failed(key Key) bool {
	return r.failed[key]
}

// Place says where key is, for use in another key's message: "on line 7", or "in address[2]".
func (r *Report) Place(key Key) string {
	if line := r.line(key); line > 0 {
		return "on line " + strconv.Itoa(line)
	}
	return "in " + string(key)
}

// Errorf reports a mistake in key. If the file does not set key, it gets the
// line of the table that should.
func (r *Report) Errorf(key Key, format string, args ...any) {
	if r.failed[key] {
		return
	}
	r.fail(key)
	name := string(key)
	line := r.line(key)
	if line > 0 {
		name = key.dotted()
	}
	r.add(line, name, fmt.Sprintf(format, args...))
}

// Err returns the mistakes as [Errors], or nil if there are none.
func (r *Report) Err() error {
	if len(r.errs) == 0 {
		return nil
	}
	errs := slices.Clone(r.errs)
	slices.SortStableFunc(errs, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	if r.omitted > 0 {
		errs = append(errs, &Error{File: r.file, Message: fmt.Sprintf("and %d more", r.omitted)})
	}
	return errs
}

func (r *Report) add(line int, key, message string) {
	if len(r.errs) == maxErrors {
		r.omitted++
		return
	}
	r.errs = append(r.errs, &Error{File: r.file, Line: line, Key: key, Message: message})
}

func (r *Report) fail(key Key) {
	if r.failed == nil {
		r.failed = make(map[Key]bool)
	}
	r.failed[key] = true
}

// line returns the line of key, else that of the nearest value around it, else 0.
func (r *Report) line(key Key) int {
	for key != "" {
		if line, ok := r.lines[key]; ok {
			return line
		}
		key = key[:max(0, strings.LastIndexAny(string(key), ".["))]
	}
	return 0
}
