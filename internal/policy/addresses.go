package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// UserPlaceholder stands for the name of a connection's user.
//
// The name is compared as text and never parsed, so a user called "*" or "#" gains nothing.
const UserPlaceholder = "{user}"

// Addresses are a set of addresses, which may depend on the user. The zero value is empty.
type Addresses struct {
	names    []name
	patterns []pattern
}

// A name is an address, or with isPrefix all that begin so.
type name struct {
	before, after     string // the user's name, if it has that
	hasUser, isPrefix bool
}

// A pattern matches word by word, once the user's name has been cut from one end.
type pattern struct {
	words               addr.Pattern
	userFirst, userLast bool
}

// AddName adds an address. A final "*" matches any rest, and [UserPlaceholder] may stand once, anywhere.
func (a *Addresses) AddName(text string) error {
	if err := checkPlaceholder(text); err != nil {
		return err
	}
	n := literalName(text)
	if n.before == "" && !n.isPrefix {
		return errors.New(`names no address; "*" is every address`)
	}
	n.before, n.after, n.hasUser = strings.Cut(n.before, UserPlaceholder)
	a.names = append(a.names, n)
	return nil
}

func literalName(text string) name {
	text, isPrefix := strings.CutSuffix(addr.Normalize(text), "*")
	return name{before: text, isPrefix: isPrefix}
}

// AddPattern adds the addresses that match a pattern. [UserPlaceholder] may be its first word or its last.
func (a *Addresses) AddPattern(text string) error {
	whole, err := addr.ParsePattern(text)
	if err = errors.Join(err, checkPlaceholder(text)); err != nil {
		return err
	}
	if whole.String() == UserPlaceholder {
		return a.AddName(UserPlaceholder)
	}
	var p pattern
	words := whole.String()
	words, p.userFirst = strings.CutPrefix(words, UserPlaceholder+".")
	words, p.userLast = strings.CutSuffix(words, "."+UserPlaceholder)
	if strings.Contains(words, UserPlaceholder) {
		return fmt.Errorf("in the pattern %s, the user's name must be the whole first word or the whole last", spell.Quote(text))
	}
	if p.words, err = addr.ParsePattern(words); err != nil {
		return err
	}
	a.patterns = append(a.patterns, p)
	return nil
}

func checkPlaceholder(text string) error {
	if strings.Count(text, UserPlaceholder) > 1 {
		return fmt.Errorf("%s has the user's name more than once", spell.Quote(text))
	}
	return nil
}

// Contain reports whether a normalised address is among those of a user. It does not allocate.
func (a *Addresses) Contain(address, user string) bool {
	for i := range a.names {
		if a.names[i].match(address, user) {
			return true
		}
	}
	for i := range a.patterns {
		if a.patterns[i].match(address, user) {
			return true
		}
	}
	return false
}

func (n *name) match(address, user string) bool {
	rest, ok := strings.CutPrefix(address, n.before)
	if ok && n.hasUser {
		if user == "" || !strings.HasPrefix(rest, user) {
			return false
		}
		rest, ok = strings.CutPrefix(rest[len(user):], n.after)
	}
	return ok && (n.isPrefix || rest == "")
}

func (p *pattern) match(address, user string) bool {
	switch {
	case p.userFirst:
		rest, ok := strings.CutPrefix(address, user)
		return ok && user != "" && (rest == "" || isSeparator(rest[0])) && p.words.Match(rest)
	case p.userLast:
		rest, ok := strings.CutSuffix(address, user)
		return ok && user != "" && (rest == "" || isSeparator(rest[len(rest)-1])) && p.words.Match(rest)
	}
	return p.words.Match(address)
}

func isSeparator(c byte) bool { return c == '.' || c == '/' }
