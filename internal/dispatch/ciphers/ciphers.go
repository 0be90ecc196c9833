// Package ciphers reads OpenSSL's cipher strings, as ciphers(1) describes them.
package ciphers

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
)

// Select returns the IANA names of the suites before TLS 1.3 that a cipher string allows, among those
// that the router has. As in OpenSSL, a word that names none of them selects nothing.
//
// It is an error if none is left, since an empty list would mean the default ones.
func Select(cipherString string) ([]string, error) {
	level, err := SecurityLevel(cipherString)
	if err != nil {
		return nil, err
	}
	suites := known()
	for _, rule := range rules(cipherString) {
		rule, _, _ = strings.Cut(rule, "@")
		if rule == "" || rule[0] == '+' {
			continue
		}
		words := strings.Split(strings.TrimLeft(rule, "!-"), "+")
		for i := range suites {
			if s := &suites[i]; s.hasAll(words) {
				s.banned = s.banned || rule[0] == '!'
				s.selected = !s.banned && rule[0] != '-'
			}
		}
	}
	var names []string
	for _, s := range suites {
		if s.selected && s.meets(level) {
			names = append(names, s.name)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("%q allows none of the cipher suites that the router has; allow one such as ECDHE-RSA-AES128-GCM-SHA256", cipherString)
	}
	return names, nil
}

// SecurityLevel returns the last @SECLEVEL of a cipher string, or 0. [Select] applies
// what it says of suites, but it also sets the least sizes of keys and signatures.
func SecurityLevel(cipherString string) (level int, err error) {
	for _, rule := range rules(cipherString) {
		for _, command := range strings.Split(rule, "@")[1:] {
			switch digit, isLevel := strings.CutPrefix(command, "SECLEVEL="); {
			case isLevel && len(digit) == 1 && "0" <= digit && digit <= "5":
				level = int(digit[0] - '0')
			case command != "" && command != "STRENGTH": // which only sorts, and package tls has its own order
				return 0, fmt.Errorf("%q is neither @STRENGTH nor one of @SECLEVEL=0 to @SECLEVEL=5", "@"+command)
			}
		}
	}
	return level, nil
}

func rules(cipherString string) []string {
	return strings.FieldsFunc(cipherString, func(r rune) bool { return strings.ContainsRune(":;, ", r) })
}

type suite struct {
	name             string
	words            []string // that select it
	selected, banned bool
}

func (s *suite) hasAll(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(s.words, word) })
}

// meets follows OpenSSL 3: level 3 needs forward secrecy, and level 4 more bits than AES-128 and SHA-1 have.
func (s *suite) meets(level int) bool {
	is := func(word string) bool { return slices.Contains(s.words, word) }
	return (level < 3 || !is("kRSA")) && (level < 4 || !is("AES128") && !is("SHA1"))
}

// known leaves out RC4 and 3DES, as OpenSSL's usual builds do.
func known() (suites []suite) {
	for _, s := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		exchange, encryption, ok := strings.Cut(strings.TrimPrefix(s.Name, "TLS_"), "_WITH_")
		if ok && !strings.HasPrefix(encryption, "RC4") && !strings.HasPrefix(encryption, "3DES") {
			suites = append(suites, suite{name: s.Name, words: wordsFor(exchange, encryption)})
		}
	}
	return suites
}

var (
	exchangeWords = map[string][]string{
		"RSA":         {"RSA", "kRSA", "aRSA"},
		"ECDHE_RSA":   {"ECDH", "ECDHE", "EECDH", "kECDHE", "kEECDH", "aRSA"},
		"ECDHE_ECDSA": {"ECDH", "ECDHE", "EECDH", "kECDHE", "kEECDH", "aECDSA", "ECDSA"},
	}
	// encryptionWords are by a part of the IANA name.
	encryptionWords = map[string][]string{
		"AES_128": {"AES", "AES128"}, "AES_256": {"AES", "AES256"}, "GCM": {"AESGCM"}, "CBC": {"CBC"},
		"CHACHA20": {"CHACHA20"}, "CBC_SHA256": {"SHA256"},
	}
	respell = strings.NewReplacer("AES_", "AES", "_CBC", "", "POLY1305_SHA256", "POLY1305", "_", "-")
)

// wordsFor returns OpenSSL's name for a suite, and those of the groups that it is in.
func wordsFor(exchange, encryption string) []string {
	name := respell.Replace(strings.TrimPrefix(exchange+"_"+encryption, "RSA_"))
	words := append([]string{name, "ALL", "DEFAULT", "HIGH"}, exchangeWords[exchange]...)
	for part, groups := range encryptionWords {
		if strings.Contains(encryption, part) {
			words = append(words, groups...)
		}
	}
	switch {
	case !strings.HasSuffix(encryption, "_SHA"):
		return append(words, "TLSv1.2")
	case exchange == "RSA":
		return append(words, "SHA", "SHA1", "SSLv3")
	}
	return append(words, "SHA", "SHA1", "TLSv1", "TLSv1.0")
}
