package addr

import (
	"fmt"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// A Pattern matches addresses word by word: "*" stands for one word, "#" for
// zero or more, and any other word, even "x*", for itself.
//
// Patterns are kept in a normal form, so == tells whether two mean the same.
type Pattern struct {
	// Invariant: words are separated by ".", and a run of wildcards has at
	// most one "#", as its last word.
	text string
}

// ParsePattern reads a pattern. It ignores what [Normalize] would remove.
func ParsePattern(text string) (Pattern, error) {
	words, err := patternWords("pattern", text)
	if err != nil {
		return Pattern{}, err
	}
	return newPattern(words), nil
}

// ParsePrefix reads a prefix of whole words: prefix "p" is the pattern "p.#".
func ParsePrefix(text string) (Pattern, error) {
	words, err := patternWords("prefix", text)
	if err != nil {
		return Pattern{}, err
	}
	return newPattern(append(words, anyWords)), nil
}

func patternWords(kind, text string) ([]string, error) {
	if text == "" {
		return nil, fmt.Errorf("%s is empty; %q matches every address", kind, anyWords)
	}
	if err := checkText(kind, text); err != nil {
		return nil, err
	}
	var words []string
	for rest := trimSeparators(Normalize(text)); rest != ""; {
		var word string
		word, rest = cutWord(rest)
		if word == tailWords {
			return nil, fmt.Errorf("%s %s has the word %q, which no address may have; %q matches any number of words",
				kind, spell.Quote(text), tailWords, anyWords)
		}
		words = append(words, word)
	}
	if len(words) == 0 {
		return nil, fmt.Errorf("%s %s has no words; %q matches every address", kind, spell.Quote(text), anyWords)
	}
	return words, nil
}

func newPattern(words []string) Pattern {
	var normal []string
	for _, word := range words {
		last := len(normal) - 1
		switch afterAny := last >= 0 && normal[last] == anyWords; {
		case afterAny && word == anyWords:
		case afterAny && word == oneWord:
			normal = append(normal[:last], oneWord, anyWords)
		default:
			normal = append(normal, word)
		}
	}
	return Pattern{strings.Join(normal, ".")}
}

// String returns the normal form: "a.b.#" for the prefix "a/b", and "*.#" for
// the pattern "#.#.*".
func (p Pattern) String() string { return p.text }

// Match reports whether p matches a normalised name. It does not allocate.
func (p Pattern) Match(name string) bool {
	pattern, name := p.text, trimSeparators(name)

	// Only the latest "#" need ever take more words: whatever an earlier one
	// could take, it can take as well.
	var (
		seenAny           bool
		afterAny, untaken string
	)
	for name != "" {
		want, patternRest := cutWord(pattern)
		word, nameRest := cutWord(name)
		switch {
		case want == anyWords:
			seenAny, afterAny, untaken = true, patternRest, name
			pattern = patternRest
		case pattern != "" && (want == oneWord || want == word):
			pattern, name = patternRest, nameRest
		case seenAny:
			_, untaken = cutWord(untaken)
			pattern, name = afterAny, untaken
		default:
			return false
		}
	}
	return pattern == "" || pattern == anyWords
}
