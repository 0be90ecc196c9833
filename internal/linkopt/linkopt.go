// Package linkopt reads the options that a client gives a link: as attach
// properties, or as a query after the address, as in "orders?group=billing".
package linkopt

import (
	"fmt"
	"strings"

	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// Prefix begins the key of each attach property that is a link option.
const Prefix = "signalbox:"

// A Property is an attach property, with [Prefix] removed from its key and its
// value as text: integers in decimal, and booleans as "true" or "false".
type Property struct{ Key, Value string }

// Receiver holds the options of a link on which a client receives.
type Receiver struct {
	Name  string
	Group string
	Tap   bool
}

// Sender holds the options of a link on which a client sends.
type Sender struct {
	Mode    fanout.Mode // of messages that carry none
	HasMode bool

	Release        bool // undelivered is "release" rather than "reject"
	HasUndelivered bool
}

var receiverOptions = table[Receiver]{
	{key: "name", read: func(r *Receiver, v string) error { r.Name = v; return nil }},
	{key: "group", read: func(r *Receiver, v string) error { r.Group = v; return nil }},
	{key: "tap", bare: "true", read: func(r *Receiver, v string) error { return readBool(&r.Tap, v) }},
}

var senderOptions = table[Sender]{
	{key: "lb-mode", read: (*Sender).readMode},
	{key: "undelivered", read: (*Sender).readUndelivered},
}

// Split cuts an address at its first "?".
func Split(address string) (name, query string) {
	name, query, _ = strings.Cut(address, "?")
	return name, query
}

// ParseReceiver reads a receiver's options. A property beats the query.
func ParseReceiver(query string, properties []Property) (Receiver, error) {
	r, err := receiverOptions.parse(query, properties, role{"receiver", "sender", senderOptions.index})
	if err == nil && r.Tap && r.Group != "" {
		return Receiver{}, fmt.Errorf(`link options "tap" and "group" (%s) exclude each other: a tap is not a consumer`,
			spell.Quote(r.Group))
	}
	return r, err
}

// ParseSender reads a sender's options. A property beats the query.
func ParseSender(query string, properties []Property) (Sender, error) {
	return senderOptions.parse(query, properties, role{"sender", "receiver", receiverOptions.index})
}

func (s *Sender) readMode(value string) error {
	s.HasMode = true
	return s.Mode.UnmarshalText([]byte(value))
}

func (s *Sender) readUndelivered(value string) error {
	s.HasUndelivered = true
	return readEither(&s.Release, value, "release", "reject")
}

func readBool(b *bool, value string) error {
	// A property may be of any integer type.
	if value == "0" || value == "1" {
		*b = value == "1"
		return nil
	}
	return readEither(b, value, "true", "false")
}

// readEither sets b to whether value is the word yes rather than the word no.
func readEither(b *bool, value, yes, no string) error {
	words := []string{yes, no}
	i := spell.Index(value, words)
	if i < 0 {
		return fmt.Errorf("unknown value %s; %s", spell.Quote(value), spell.Hint(value, words))
	}
	*b = i == 0
	return nil
}
