package router

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/password"
)

// A Secret is a password, or the hash of one. Printed, logged or written as JSON, it is masked.
type Secret string

const maskedSecret Secret = password.Masked

// Format implements [fmt.Formatter].
func (s Secret) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), string(s.masked()))
}

// MarshalJSON implements [json.Marshaler].
func (s Secret) MarshalJSON() ([]byte, error) { return json.Marshal(string(s.masked())) }

func (s Secret) masked() Secret {
	if s == "" {
		return ""
	}
	return maskedSecret
}

// resolveSecretFile checks a table's key that holds a secret, and returns the path in the key that may stand in for it.
func resolveSecretFile(table setting, key string, secret Secret, path string) string {
	s, file := table.field(key), table.field(key+"_file")
	switch {
	case !given(s, secret):
	case secret == "":
		s.errorf("is empty; leave the key out if there is none")
	case !utf8.ValidString(string(secret)) || strings.ContainsRune(string(secret), 0):
		s.errorf("must be text in UTF-8, with no zero byte")
	case given(file, path):
		file.errorf("is set as well as %s; keep one of the two", key)
	}
	return absolutePath(file, path)
}
