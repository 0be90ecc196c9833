// Package password hashes passwords with bcrypt, and checks them without
// letting a crowd of checks take the machine.
package password

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// Masked stands for a hash that is not shown. It is valid, and matches no password.
const Masked = "********"

const (
	maxLength = 72 // bcrypt ignores the rest
	maxCost   = 14 // about a second; each step doubles it

	makeHash = `make one with "signalbox passwd"`
)

var hashForm = regexp.MustCompile(`^\$2[aby]\$[0-9]{2}\$[./A-Za-z0-9]{53}$`)

// Hash returns a salted hash of the password.
func Hash(password []byte) (string, error) {
	if err := checkUsable(password); err != nil {
		return "", err
	}
	hash, err := bcrypt.GenerateFromPassword(password, bcrypt.DefaultCost)
	return string(hash), err
}

func checkUsable(password []byte) error {
	switch {
	case len(password) == 0:
		return errors.New("the password is empty")
	case len(password) > maxLength:
		return fmt.Errorf("the password is longer than %d bytes, which is the limit of bcrypt", maxLength)
	case bytes.IndexByte(password, 0) >= 0:
		return errors.New("the password holds a NUL character, which SASL PLAIN cannot carry")
	}
	return nil
}

// Validate says what is wrong with a hash, in words that follow the name of its
// setting. It never quotes the hash, which may be a password put there by mistake.
func Validate(hash string) error {
	if hash == Masked {
		return nil
	}
	_, err := costOf(hash)
	return err
}

func costOf(hash string) (int, error) {
	if !hashForm.MatchString(hash) {
		if strings.HasPrefix(hash, "$2") {
			return 0, errors.New("is a damaged bcrypt hash (a whole one has 60 characters); " + makeHash)
		}
		return 0, errors.New("is not a bcrypt hash; " + makeHash)
	}
	cost, err := bcrypt.Cost([]byte(hash))
	if err != nil || cost > maxCost {
		return 0, fmt.Errorf("must have a bcrypt cost from %d to %d; %s", bcrypt.MinCost, maxCost, makeHash)
	}
	return cost, nil
}

// NoUser returns what to give [Checker.Check] as the hash of a name that has
// none. An empty hash would do, but checks of different unknown names would
// then share a result, and so end together, as those of real users do not.
func NoUser(name string) string { return "!" + name }

// decoy returns a hash that takes as long to check as any of that cost.
func decoy(cost int) string { return fmt.Sprintf("$2a$%02d$%s", cost, strings.Repeat(".", 53)) }

func matches(hash string, password []byte) bool {
	return bcrypt.CompareHashAndPassword([]byte(hash), password) == nil
}
