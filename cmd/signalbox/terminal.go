package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// isTerminal reports whether one of a command's streams is a terminal.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// notef tells the user something that is not a result.
func notef(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), "signalbox: %s\n", fmt.Sprintf(format, args...))
}

var plainWord = regexp.MustCompile(`^\w[\w./:-]*$`)

// whyHint suggests the why command. It spells the address out only if any shell would leave it alone.
func whyHint(address string) string {
	if address, _, _ = strings.Cut(address, "?"); !plainWord.MatchString(address) {
		address = "ADDRESS"
	}
	return "see 'signalbox why " + address + "'"
}
