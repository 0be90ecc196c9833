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

// advise returns what to tell the user about a line that is not TOML: how to
// mend it if the slip is a common one, else the parser's own message. first
// says that the line begins its statement.
func advise(line string, first bool, parserMessage string) string {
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
		return adviseOnBareValue(m[1], m[2])
	}
	switch {
	case strings.HasPrefix(parserMessage, "expected value but found \""):
		return parserMessage + "; text needs quotes"
	case strings.HasPrefix(parserMessage, "strings cannot contain newlines"):
		return "the closing quote is missing"
	case strings.Contains(parserMessage, "end of file"):
		return "the closing bracket is missing"
	case strings.HasPrefix(parserMessage, "unexpected EOF; expected") && strings.Contains(line, "="):
		return "the value that starts here is never closed"
	case strings.Contains(parserMessage, "escape"):
		return parserMessage + `; write \\ for a backslash, or put the text in single quotes`
	}
	return parserMessage
}

func adviseOnBareValue(key, value string) string {
	switch lower := strings.ToLower(value); {
	case value == "", strings.HasPrefix(value, "# "):
		return "the value is missing"
	case lower == "true", lower == "false":
		return fmt.Sprintf("write %s = %s, in lower case", key, lower)
	case groupedNumber.MatchString(value):
		return "write the number without separators or leading zeros"
	}
	return fmt.Sprintf("the value needs quotes: write %s = %s", key, quote(value))
}
