// Package spell compares the words that people type with the words that are
// valid, and says what was probably meant.
//
// Throughout, ASCII letter case is ignored and "-" is the same as "_".
package spell

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// MaxWord is the length in bytes of the longest word that [Nearest] considers
// and that [Quote] shows whole.
const MaxWord = 64

// Equal reports whether word is a spelling of valid. It does not allocate.
func Equal[S ~string | ~[]byte](word S, valid string) bool {
	if len(word) != len(valid) {
		return false
	}
	for i := range len(valid) {
		if word[i] != valid[i] && foldByte(word[i]) != foldByte(valid[i]) {
			return false
		}
	}
	return true
}

// Index returns the position in valid of the first word that word is a
// spelling of, or -1. It does not allocate.
func Index[S ~string | ~[]byte](word S, valid []string) int {
	for i, v := range valid {
		if Equal(word, v) {
			return i
		}
	}
	return -1
}

// Nearest returns the valid word that word is most like, if word is plausibly
// a misspelling of it. Of equally near words it returns the first.
func Nearest(word string, valid []string) (string, bool) {
	if len(word) > MaxWord*utf8.UTFMax {
		return "", false
	}
	// An input method for Japanese or Chinese may give full-width letters, of three bytes each.
	if word = fold(norm.NFKC.String(word)); word == "" || len(word) > MaxWord {
		return "", false
	}
	nearest, least := "", MaxWord+1
	for _, v := range valid {
		if d, ok := distance(word, fold(v)); ok && d < least {
			nearest, least = v, d
		}
	}
	return nearest, least <= MaxWord
}

// Hint returns the end of an error message about an unknown word: the nearest
// valid word if there is one, and otherwise all of them.
func Hint(word string, valid []string) string {
	if nearest, ok := Nearest(word, valid); ok {
		hint := "did you mean " + strconv.Quote(nearest) + "?"
		if !norm.NFKC.IsNormalString(word) {
			hint += " Type it in plain letters, not full-width or styled ones"
		}
		return hint
	}
	switch last := len(valid) - 1; last {
	case -1:
		return "no value is valid here"
	case 0:
		return "the only valid value is " + valid[0]
	default:
		return "valid values are " + strings.Join(valid[:last], ", ") + " and " + valid[last]
	}
}

// Quote returns text quoted for an error message, with control characters
// escaped. Text longer than [MaxWord] is cut, and followed by "...".
func Quote(text string) string {
	if len(text) <= MaxWord {
		return strconv.Quote(text)
	}
	end := MaxWord
	for end > MaxWord-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(text[:end]) + "..."
}

// distance returns the number of slips between two folded words, and whether
// that is few enough for one to have been meant as the other.
func distance(word, valid string) (slips int, plausible bool) {
	if swapsNeighbours(word, valid) {
		return 1, true
	}
	const (
		lettersPerSlip = 3
		shortestStem   = 4
	)
	slips = levenshtein.ComputeDistance(word, valid)
	shorter, longer := min(len(word), len(valid)), max(len(word), len(valid))
	sameStem := shorter >= shortestStem && word[:shorter] == valid[:shorter]
	return slips, sameStem || slips <= longer/lettersPerSlip
}

// swapsNeighbours reports whether a is b with two adjacent letters exchanged:
// one slip of the fingers, which the edit distance counts as two.
func swapsNeighbours(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

func fold(word string) string {
	folded := []byte(word)
	for i, c := range folded {
		folded[i] = foldByte(c)
	}
	return string(folded)
}

func foldByte(c byte) byte {
	switch {
	case 'A' <= c && c <= 'Z':
		return c - 'A' + 'a'
	case c == '-':
		return '_'
	}
	return c
}
