// Package addr names addresses, and matches them against the patterns of rules.
//
// An address is a list of words separated by "." or "/". Patterns treat the
// two separators alike, but "a.b" and "a/b" are different addresses. Letter
// case matters.
//
// For matching, separators at either end of a name are ignored, and a doubled
// one inside it encloses an empty word: "a..b" has three words.
package addr

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// MaxLength is the length in bytes of the longest address or pattern.
const MaxLength = 1024

// ErrWildcard is wrapped by the error of [Check] for an address with a word
// "*", "#" or ">". Those words are kept for wildcard subscriptions.
var ErrWildcard = errors.New("wildcard addresses are not supported")

const (
	oneWord  = "*"
	anyWords = "#"
	// tailWords is what other message systems write for "the rest". Here it
	// is only reserved.
	tailWords = ">"
)

// Normalize returns the part of name that identifies an address. It removes one
// leading "/", "amqp:/" or "amqp://host/" (or the same with "amqps"), and then
// one trailing separator. Other schemes, as in "topic://a", are part of the name.
//
// The result aliases name. Normalize a name once only: "//a" is the address "/a".
func Normalize[S ~string | ~[]byte](name S) S {
	name = name[rootLength(name):]
	if n := len(name); n > 0 && isSeparator(name[n-1]) {
		return name[:n-1]
	}
	return name
}

// rootLength returns the length of the leading part that Normalize removes.
func rootLength[S ~string | ~[]byte](name S) int {
	const scheme = "amqp"
	if len(name) > 0 && name[0] == '/' {
		return 1
	}
	if len(name) < len(scheme+":/") || string(name[:len(scheme)]) != scheme {
		return 0
	}
	i := len(scheme)
	if name[i] == 's' {
		i++
	}
	if len(name) < i+2 || name[i] != ':' || name[i+1] != '/' {
		return 0
	}
	i += 2
	if i == len(name) || name[i] != '/' {
		return i
	}
	for i++; i < len(name); i++ {
		if name[i] == '/' {
			return i + 1
		}
	}
	return 0 // a host with no path: there would be no name left
}

// Check returns an error if a normalised name cannot be an address: if it is
// empty, longer than [MaxLength], not UTF-8, or has a wildcard word.
func Check(name string) error {
	if err := checkText("address", name); err != nil {
		return err
	}
	for rest := trimSeparators(name); rest != ""; {
		var word string
		word, rest = cutWord(rest)
		if word == oneWord || word == anyWords || word == tailWords {
			return fmt.Errorf("address %s has the word %s: %w", spell.Quote(name), spell.Quote(word), ErrWildcard)
		}
	}
	return nil
}

// checkText makes the checks that addresses, patterns and prefixes share.
func checkText(kind, text string) error {
	switch {
	case text == "":
		return fmt.Errorf("%s is empty", kind)
	case len(text) > MaxLength:
		return fmt.Errorf("%s %s is %d bytes long; the limit is %d", kind, spell.Quote(text), len(text), MaxLength)
	case !utf8.ValidString(text):
		return fmt.Errorf("%s %s is not valid UTF-8", kind, spell.Quote(text))
	}
	return nil
}

func isSeparator(c byte) bool { return c == '.' || c == '/' }

// trimSeparators readies a name for cutWord. As the result never ends in an
// empty word, an empty remainder always means that no word is left.
func trimSeparators(name string) string {
	for name != "" && isSeparator(name[0]) {
		name = name[1:]
	}
	for name != "" && isSeparator(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	return name
}

// cutWord splits the first word from the rest.
func cutWord(words string) (word, rest string) {
	for i := range len(words) {
		if isSeparator(words[i]) {
			return words[:i], words[i+1:]
		}
	}
	return words, ""
}
