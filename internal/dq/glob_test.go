package dq_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/dq"
)

var globCases = []struct {
	pattern, text string
	want          bool
}{
	{"", "", true},
	{"", "a", false},
	{"a", "ab", false},
	{"b", "ab", false},
	{"**", "", true},
	{"eu*1", "eu/de.1", true},
	{"*ab", "aab", true},
	{"*a*b", "ba", false},
	{"gr?ße", "größe", true},
	{"?", "", false},
	{`a\*`, "a*", true},
	{`a\*`, "ab", false},
	{`a\?`, "ab", false},
	{`a\b`, `a\b`, true},
	{`*\`, `a\`, true},
	{"\xff*", "\xfe", false},
	{strings.Repeat("*a", 50) + "b", strings.Repeat("a", 500), false},
}

func TestMatches(t *testing.T) {
	for _, c := range globCases {
		assert.Equal(t, c.want, dq.Matches(c.pattern, c.text), "%q against %q", c.pattern, c.text)
	}
}

func FuzzMatches(f *testing.F) {
	for _, c := range globCases {
		f.Add(c.pattern, c.text)
	}
	token := regexp.MustCompile(`(?s)\\.|.`)
	f.Fuzz(func(t *testing.T, pattern, text string) {
		got := dq.Matches(pattern, text)
		if !utf8.ValidString(pattern) || !utf8.ValidString(text) {
			return // a regular expression cannot tell invalid bytes apart
		}
		expression := token.ReplaceAllStringFunc(pattern, func(s string) string {
			switch {
			case s == "*":
				return ".*"
			case s == "?":
				return "."
			case len(s) > 1 && s[0] == '\\':
				return regexp.QuoteMeta(s[1:])
			}
			return regexp.QuoteMeta(s)
		})
		assert.Equal(t, pattern == text || regexp.MustCompile(`(?s)^`+expression+`$`).MatchString(text), got)
	})
}
