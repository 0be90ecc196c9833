package tomlfile

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
)

// This file keeps the value of a field with the option "secret" out of errors.

const secretOption = "secret"

// A keyKind is what a schema says about a key in a file.
type keyKind uint8

const (
	keyPlain   keyKind = iota
	keySecret          // it is a secret, or a table that can hold one
	keyUnknown         // it may be a secret's key misspelled, or the secret itself on a line of its own
)

// kindOf looks up a dotted key in the struct t.
func kindOf(t reflect.Type, key []string) keyKind {
	for len(key) > 0 {
		fields := fieldsOf(t)
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == foldName(key[0]) })
		if i < 0 {
			return keyUnknown
		}
		f := fields[i]
		if f.option == secretOption {
			return keySecret
		}
		if t = tableOf(f.Type); t == nil {
			return keyPlain
		}
		if key = key[1:]; f.Type.Kind() == reflect.Map && len(key) > 0 {
			key = key[1:] // the table's own name
		}
	}
	if holdsSecret(t) {
		return keySecret
	}
	return keyPlain
}

func holdsSecret(t reflect.Type) bool {
	return t != nil && slices.ContainsFunc(fieldsOf(t), func(f field) bool {
		return f.option == secretOption || holdsSecret(tableOf(f.Type))
	})
}

var variableAlone = regexp.MustCompile(`^\$\{[A-Za-z_]\w*\}$`)

// decodeSecret is [scalar.decode] for a secret string.
func decodeSecret(value any, dst reflect.Value) error {
	text, ok := value.(string)
	if !ok {
		return errors.New("must be a string in quotes")
	}
	err := stringScalar.decode(text, dst)
	// A variable that is the whole value is no secret, and its name helps.
	if err != nil && !variableAlone.MatchString(text) {
		return errors.New("has a ${ that names no environment variable that is set; write $${ for a literal ${")
	}
	return err
}
