package management

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/queue"
)

// A commandLine spells out commands for one queue, to be pasted into a shell.
type commandLine struct {
	address string
	queue   string // empty if the address has no other
}

func (c commandLine) spell(action queue.Action, arguments ...string) string {
	operands := append([]string{c.address, string(action)}, arguments...)
	var options []string
	if c.queue != "" {
		options = []string{"--queue", c.queue}
	}
	words := slices.Concat(operands, options)
	if slices.ContainsFunc(operands, func(s string) bool { return strings.HasPrefix(s, "-") }) {
		words = slices.Concat(options, []string{"--"}, operands)
	}
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return "signalbox queue " + strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// shellWord quotes a word for a POSIX shell. The result has only graphic characters.
func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case isGraphic(word):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return "$'" + quoted.String() + "'"
}

func isGraphic(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// patternFor returns the pattern that matches only the given text. What no command
// line or AMQP string can hold, a NUL or a byte that is not UTF-8, has to be a wildcard.
func patternFor(text string) string {
	var pattern strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == 0 || r == utf8.RuneError && size == 1:
			pattern.WriteByte('?')
		case r == '*' || r == '?' || r == '\\':
			pattern.WriteString(`\` + text[:size])
		default:
			pattern.WriteString(text[:size])
		}
		text = text[size:]
	}
	return pattern.String()
}
