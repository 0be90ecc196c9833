package dq

import (
	"strings"
	"unicode/utf8"
)

// Matches reports whether a pattern matches the whole of text. In a pattern, *
// stands for any run of characters, ? for any one, and \ makes the next one plain.
// A text that equals the pattern matches too, so any key can be named as it is.
func Matches(pattern, text string) bool {
	if pattern == text {
		return true
	}
	// Only the latest star is ever tried again, so the time cannot be exponential.
	var afterStar, starText string
	starred := false
	for text != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			if rest == "" {
				return true
			}
			pattern, afterStar, starText, starred = rest, rest, text, true
		} else if p, t, ok := matchOne(pattern, text); ok {
			pattern, text = p, t
		} else if starred {
			_, starText = cutCharacter(starText)
			pattern, text = afterStar, starText
		} else {
			return false
		}
	}
	return strings.TrimLeft(pattern, "*") == ""
}

// matchOne matches the first character of text, which is not empty, and returns what is left of both.
func matchOne(pattern, text string) (patternLeft, textLeft string, ok bool) {
	want, patternLeft := cutCharacter(pattern)
	got, textLeft := cutCharacter(text)
	if want == "?" {
		return patternLeft, textLeft, true
	}
	if want == `\` && patternLeft != "" {
		want, patternLeft = cutCharacter(patternLeft)
	}
	return patternLeft, textLeft, want == got
}

// cutCharacter splits off a character, or one byte of invalid UTF-8.
func cutCharacter(s string) (first, rest string) {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size], s[size:]
}

// isLiteral reports whether a pattern is sure to match only itself.
func isLiteral(pattern string) bool { return !strings.ContainsAny(pattern, `*?\`) }
