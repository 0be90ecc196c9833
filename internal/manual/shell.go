package manual

import (
	"regexp"
	"strings"
)

// A Step is a line for the shell, without its comment, and the output that the page shows for it.
type Step struct{ Line, Output string }

var comment = regexp.MustCompile(`\s+# .*`)

// Steps returns the steps of a block of "sh", which has only commands, or of
// "console", where they follow a "$ " and the other lines are their output.
func (b Block) Steps() (steps []Step) {
	if b.Language != "sh" && b.Language != "console" {
		return nil
	}
	for line := range strings.Lines(strings.ReplaceAll(b.Text, "\\\n", " ")) {
		if command, prompted := strings.CutPrefix(line, "$ "); prompted || b.Language == "sh" || steps == nil {
			steps = append(steps, Step{Line: strings.TrimSpace(comment.ReplaceAllString(command, ""))})
		} else {
			steps[len(steps)-1].Output += line
		}
	}
	return steps
}

const word = `(?:'[^']*'|"[^"]*"|[^\s'"|&;<>()])+`

var (
	words      = regexp.MustCompile(word)
	quoted     = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	invocation = regexp.MustCompile(`(?:^|[|&;(]\s*)signalbox((?: +` + word + `)+)`)
)

// Invocations returns the arguments of each call of signalbox in a line for the shell.
func Invocations(line string) (calls [][]string) {
	for _, match := range invocation.FindAllStringSubmatch(line, -1) {
		args := words.FindAllString(match[1], -1)
		for i, arg := range args {
			args[i] = quoted.ReplaceAllString(arg, "$1$2")
		}
		calls = append(calls, args)
	}
	return calls
}
