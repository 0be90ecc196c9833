package router

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// This file checks the settings that are names, which people must be able to type.

func optionalName(s setting, name string) string {
	if given(s, name) {
		if err := checkName(name); err != nil {
			s.errorf("%v", err)
		}
	}
	return name
}

// uniqueNames are the optional names of an array's tables, each with its key.
type uniqueNames map[string]setting

func (n uniqueNames) take(s setting, name string) {
	if !given(s, name) {
		return
	}
	if err := checkName(name); err != nil {
		s.errorf("%v", err)
	} else if first, twice := n[name]; twice {
		s.errorf("%s is already used %s", spell.Quote(name), first.place())
	}
	n[name] = s
}

// checkName checks a text that clients must type just as it is.
func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("is empty; leave the key out for the default")
	case !utf8.ValidString(name):
		return fmt.Errorf("%s is not valid UTF-8", spell.Quote(name))
	case name != strings.TrimSpace(name):
		return fmt.Errorf("%s starts or ends with a blank, so it is not the name that it seems to be", spell.Quote(name))
	}
	return cmp.Or(checkLength(name, addr.MaxLength), checkLookAlike(name))
}

// checkLookAlike refuses a text that an editor or a web page has made look like
// another. Names are compared byte by byte, so it would silently match nothing.
func checkLookAlike(text string) error {
	for _, r := range text {
		if isInvisible(r) {
			return fmt.Errorf("%s holds the invisible character %U; delete it or type a plain space", spell.Quote(text), r)
		}
	}
	if !norm.NFC.IsNormalString(text) {
		return fmt.Errorf("%s has a decomposed accent or a variant of a letter (it is not in Unicode form NFC), "+
			"so it would not match what clients type; replace it with %s", spell.Quote(text), spell.Quote(norm.NFC.String(text)))
	}
	return nil
}

// isInvisible leaves out the joiners and tags, which some scripts and emoji are spelled with.
func isInvisible(r rune) bool {
	return r != ' ' && unicode.In(r, unicode.Z, unicode.Cf) && !unicode.In(r, unicode.Join_Control, unicode.Other_Grapheme_Extend)
}

// checkLength bounds a text that goes on the wire.
func checkLength(text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%s is %d bytes long; the limit is %d", spell.Quote(text), len(text), limit)
	}
	return nil
}
