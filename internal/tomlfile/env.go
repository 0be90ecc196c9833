package tomlfile

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// expand replaces each ${NAME} by that environment variable, and $${ by ${.
// A variable's value is taken as it is.
func expand(s string) (string, error) {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, "${")
		b.WriteString(before)
		if !found {
			return b.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			b.WriteByte('{')
			s = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed || !variableName.MatchString(name) {
			return "", fmt.Errorf("%s is not a variable: write ${NAME}, or $${ for a literal ${",
				spell.Quote("${"+after[:len(after)-len(rest)]))
		}
		value, set := os.LookupEnv(name)
		if !set {
			return "", fmt.Errorf("the environment variable %s is not set", name)
		}
		b.WriteString(value)
		s = rest
	}
}

// variableMark is a noncharacter, which Unicode keeps for a program's own use.
const variableMark = "\ufdd0"

// Variable returns a string that [Encode] writes as ${name}, so that the
// environment is read when the file is. It reports whether a file can spell the name.
func Variable(name string) (string, bool) {
	return variableMark + name, variableName.MatchString(name)
}

// escapeVariables returns the string that expand turns into s, or into the value of a [Variable].
func escapeVariables(s string) string {
	if name, ok := strings.CutPrefix(s, variableMark); ok && variableName.MatchString(name) {
		return "${" + name + "}"
	}
	return strings.ReplaceAll(s, "${", "$${")
}
