package tomlfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var (
	// A string or a comment, inside which any character is in order.
	stringOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|(?:^|[ \t])#.*`)
	foreignComment  = regexp.MustCompile(`^[ \t]*(;|//)|[ \t](;|//)`)
	missingEquals   = regexp.MustCompile(`^[\w.-]+[ \t]*(:|[ \t][^=]*$|$)`)
	bareValue       = regexp.MustCompile(`^([\w.-]+)[ \t]*=[ \t]*([^"'\[{ \t][^"']*?)??(?:(?:[ \t]+#.*)?|[ \t]*)$`)
	groupedNumber   = regexp.MustCompile(`^(0\d+|\d{1,3}([, ]\d{3})+)$`)
)

// A syntaxError is a line that is not TOML.
type syntaxError struct {
	text          string
	first         bool // the line begins its statement
	parserMessage string
}

func (e *syntaxError) Error() string { return e.advise(false) }

// advise returns how to mend the line if the slip is a common one, else the
// parser's own message. If it is discreet, it quotes no part of the line.
func (e *syntaxError) advise(discreet bool) string {
	line, first := e.text, e.first
	code := stringOrComment.ReplaceAllString(line, " ")
	if strings.ContainsAny(code, "“”„‘’‚«»") {
		return `typographic quotes are not TOML; use straight ones (")`
	}
	for _, r := range code {
		if r != '\t' && !unicode.IsPrint(r) {
			return fmt.Sprintf("the invisible character %U is not allowed here; delete it or type a plain space", r)
		}
	}
	if strings.HasPrefix(line, "```") {
		return "a Markdown code fence is not TOML; delete this line"
	}
	if foreignComment.MatchString(code) {
		return `a comment starts with "#"`
	}
	if first && missingEquals.MatchString(line) {
		return `expected "=" after the key: write key = value`
	}
	if m := bareValue.FindStringSubmatch(line); first && m != nil {
		return adviseOnBareValue(m[1], m[2], discreet)
	}
	return e.adviseOnParserMessage(discreet)
}

func (e *syntaxError) adviseOnParserMessage(discreet bool) string {
	parserMessage, shown := e.parserMessage, e.parserMessage
	if discreet {
		shown = errMalformed.Error()
	}
	switch {
	case strings.HasPrefix(parserMessage, "expected value but found \""):
		return shown + "; text needs quotes"
	case strings.HasPrefix(parserMessage, "strings cannot contain newlines"):
		return "the closing quote is missing"
	case strings.Contains(parserMessage, "end of file"):
		return "the closing bracket is missing"
	case strings.HasPrefix(parserMessage, "unexpected EOF; expected") && strings.Contains(e.text, "="):
		return "the value that starts here is never closed"
	case strings.Contains(parserMessage, "escape"):
		return shown + `; write \\ for a backslash, or put the text in single quotes`
	}
	return shown
}

func adviseOnBareValue(key, value string, discreet bool) string {
	switch lower := strings.ToLower(value); {
	case value == "", strings.HasPrefix(value, "# "):
		return "the value is missing"
	case discreet:
		return "the value needs quotes, unless it is a number, true or false"
	case lower == "true", lower == "false":
		return fmt.Sprintf("write %s = %s, in lower case", key, lower)
	case groupedNumber.MatchString(value):
		return "write the number without separators or leading zeros"
	}
	return fmt.Sprintf("the value needs quotes: write %s = %s", key, quote(value))
}
