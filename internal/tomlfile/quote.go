package tomlfile

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// quote returns s as a TOML basic string.
func quote(s string) string {
	return `"` + printable(quoteEscaper.Replace(s)) + `"`
}

// quoteKey returns name as one part of a TOML key.
func quoteKey(name string) string {
	if name != "" && strings.TrimLeftFunc(name, isBareKeyRune) == "" {
		return name
	}
	return quote(name)
}

func isBareKeyRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

// printable replaces whatever a terminal would obey or hide by its TOML escape.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case r <= 0xFFFF:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			fmt.Fprintf(&b, `\U%08X`, r)
		}
	}
	return b.String()
}

// shorten cuts the middle out of a text longer than limit, keeping the end,
// where a message has its advice.
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := limit/2, len(s)-limit/2
	for head > 0 && !utf8.RuneStart(s[head]) {
		head--
	}
	for tail < len(s) && !utf8.RuneStart(s[tail]) {
		tail++
	}
	return s[:head] + "…" + s[tail:]
}
