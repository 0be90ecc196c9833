package router

import (
	"fmt"
	"slices"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// This file resolves the settings that are lists.

// set returns the normal forms of a list's elements, sorted and each once. It is never nil.
func set(s setting, texts []string, normalize func(string) (string, error)) []string {
	effective := make([]string, 0, len(texts))
	for i, text := range texts {
		if normal, err := normalize(text); err != nil {
			s.index(i).errorf("%v", err)
		} else {
			effective = append(effective, normal)
		}
	}
	slices.Sort(effective)
	return slices.Compact(effective)
}

// orderedSet is [set] for a list whose order matters. It is nil if the list is empty.
func orderedSet(s setting, texts []string, normalize func(string) (string, error)) []string {
	var effective []string
	for i, text := range texts {
		if normal, err := normalize(text); err != nil {
			s.index(i).errorf("%v", err)
		} else if !slices.Contains(effective, normal) {
			effective = append(effective, normal)
		}
	}
	return effective
}

// choice is [set] for a list that narrows a default, and so may be absent but not empty.
func choice(s setting, texts []string, normalize func(string) (string, error)) []string {
	if texts == nil {
		return nil
	}
	if len(texts) == 0 {
		s.errorf("is empty, which would allow nothing; leave the key out for the default")
	}
	return set(s, texts, normalize)
}

// checkedSet returns a list's elements as they were written, sorted and each once. With none it is nil.
func checkedSet(s setting, texts []string, checks ...func(string) error) []string {
	if len(texts) == 0 {
		return nil
	}
	return set(s, texts, func(text string) (string, error) {
		for _, check := range checks {
			if err := check(text); err != nil {
				return "", err
			}
		}
		return text, nil
	})
}

// oneOf returns a function that gives the valid word which a text is a spelling of.
func oneOf(valid []string) func(string) (string, error) {
	return func(text string) (string, error) {
		if i := spell.Index(text, valid); i >= 0 {
			return valid[i], nil
		}
		return "", fmt.Errorf("unknown value %s; %s", spell.Quote(text), spell.Hint(text, valid))
	}
}
