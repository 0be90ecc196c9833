package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"
)

// Escape sequences of ECMA-48, and for wrapping of the VT100.
const (
	cursorHome     = "\x1b[H"
	eraseScreen    = "\x1b[2J"
	eraseScreenEnd = "\x1b[J"
	eraseLineEnd   = "\x1b[K"
	wrapOff        = "\x1b[?7l"
	wrapOn         = "\x1b[?7h"
)

// isTerminal reports whether one of a command's streams is a terminal.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// takesEscapes reports whether what was written to out can be written over.
func takesEscapes(out io.Writer) bool {
	return isTerminal(out) && os.Getenv("TERM") != "dumb" && enableEscapes(out.(*os.File))
}

// terminalRows returns the height of a terminal, which is endless if it does not say.
func terminalRows(terminal io.Writer) int {
	if _, rows, err := term.GetSize(int(terminal.(*os.File).Fd())); err == nil && rows > 0 {
		return rows
	}
	return math.MaxInt
}

// A screen is a terminal that shows one text after another. Each is written
// over the last in one piece, since erasing first would flicker.
type screen struct {
	out  io.Writer
	used bool
}

// draw cuts text off at the terminal's edges: a line that wrapped or scrolled would move the others.
func (s *screen) draw(text string, rows int) error {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if room := max(rows-1, 1); len(lines) > room { // the last row is the cursor's
		lines = append(lines[:room-1], fmt.Sprintf("... and %d more lines", len(lines)-room+1))
	}
	var picture strings.Builder
	if !s.used {
		picture.WriteString(eraseScreen)
	}
	picture.WriteString(cursorHome + wrapOff)
	for _, line := range lines {
		picture.WriteString(line + eraseLineEnd + "\n")
	}
	picture.WriteString(wrapOn + eraseScreenEnd)
	s.used = true
	_, err := io.WriteString(s.out, picture.String())
	return err
}

// notef tells the user something that is not a result.
func notef(stderr io.Writer, format string, args ...any) {
	fmt.Fprintf(stderr, "signalbox: %s\n", fmt.Sprintf(format, args...))
}

var plainWord = regexp.MustCompile(`^\w[\w./:-]*$`)

// whyHint suggests the why command. It spells the address out only if any shell would leave it alone.
func whyHint(address string) string {
	if address, _, _ = strings.Cut(address, "?"); !plainWord.MatchString(address) {
		address = "ADDRESS"
	}
	return "see 'signalbox why " + address + "'"
}
