// Package linkopt reads the options that a client gives a link: as attach
// properties, or as a query after the address, as in "orders?group=billing".
package linkopt

import (
	"fmt"
	"math"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// Prefix begins the key of each attach property that is a link option.
const Prefix = "signalbox:"

// A Property is an attach property, with [Prefix] removed from its key and its
// value as text: integers in decimal, and booleans as "true" or "false".
type Property struct{ Key, Value string }

// Stage holds the options by which a link of either role stands between an address's senders and its consumers.
type Stage struct {
	Waypoint uint8 // from 1 to 9; 0 for none
	Fallback bool
}

func (s *Stage) readWaypoint(value string) error {
	if len(value) != 1 || value < "1" || value > "9" {
		return fmt.Errorf("%s is not a number from 1 to 9", spell.Quote(value))
	}
	s.Waypoint = value[0] - '0'
	return nil
}

func (s *Stage) readFallback(value string) error { return readBool(&s.Fallback, value) }

// The keys of the options of both roles.
const (
	waypoint = "waypoint"
	fallback = "fallback"
)

// Receiver holds the options of a link on which a client receives.
type Receiver struct {
	Stage
	Name  string
	Group string
	Tap   bool

	Queue  string
	Member dq.MemberOptions // not yet validated: that takes the queue's rule

	weightIsPriority bool // Member.Weight came from UsePriority
}

// Sender holds the options of a link on which a client sends.
type Sender struct {
	Stage
	Mode    fanout.Mode // of messages that carry none
	HasMode bool

	Release        bool // undelivered is "release" rather than "reject"
	HasUndelivered bool
}

var receiverOptions = table[Receiver]{
	{key: "name", read: func(r *Receiver, v string) error { r.Name = v; return nil }},
	{key: "group", read: func(r *Receiver, v string) error { r.Group = v; return nil }},
	{key: "tap", bare: "true", read: func(r *Receiver, v string) error { return readBool(&r.Tap, v) }},
	{key: "queue", read: func(r *Receiver, v string) error { r.Queue = v; return nil }},
	{key: schedulerWeight, read: func(r *Receiver, v string) error { return readNumber(&r.Member.SchedulerWeight, v, 1, math.MaxUint16) }},
	{key: heartbeat, read: func(r *Receiver, v string) error { return readTime(&r.Member.Heartbeat, v) }},
	{key: activation, read: func(r *Receiver, v string) error { return readTime(&r.Member.Activation, v) }},
	{key: weight, read: func(r *Receiver, v string) error { return readNumber(&r.Member.Weight, v, 0, math.MaxUint32) }},
	{key: acceptTime, read: func(r *Receiver, v string) error { return readTime(&r.Member.AcceptTime, v) }},
	{key: completeTime, read: func(r *Receiver, v string) error { return readTime(&r.Member.CompleteTime, v) }},
	{key: tasks, read: func(r *Receiver, v string) error { return readNumber(&r.Member.Tasks, v, 1, math.MaxInt32) }},
	{key: confirmStart, bare: "true", read: func(r *Receiver, v string) error { return readBool(&r.Member.ConfirmStart, v) }},
	{key: waypoint, bare: "1", read: (*Receiver).readWaypoint},
	{key: fallback, bare: "true", read: (*Receiver).readFallback},
}

// The keys of a sender's options.
const (
	lbMode      = "lb-mode"
	undelivered = "undelivered"
)

var senderOptions = table[Sender]{
	{key: lbMode, read: (*Sender).readMode},
	{key: undelivered, read: (*Sender).readUndelivered},
	{key: waypoint, bare: "1", read: (*Sender).readWaypoint},
	{key: fallback, bare: "true", read: (*Sender).readFallback},
}

var (
	asReceiver = role{"receiver", "sender", senderOptions.index}
	asSender   = role{"sender", "receiver", receiverOptions.index}
)

// Split cuts an address at its first "?".
func Split(address string) (name, query string) {
	name, query, _ = strings.Cut(address, "?")
	return name, query
}

// ParseReceiver reads a receiver's options. A property beats the query.
func ParseReceiver(query string, properties []Property) (Receiver, error) {
	r, err := receiverOptions.parse(query, properties, asReceiver)
	if err == nil {
		err = r.checkExclusions()
	}
	if err != nil {
		return Receiver{}, err
	}
	return r, nil
}

// checkExclusions refuses a link that is more than one of a tap, a consumer in a group and a member of a queue.
func (r Receiver) checkExclusions() error {
	const format = "link options %s and %s exclude each other: %s"
	switch isMember := r.Queue != "" || r.MemberOption() != ""; {
	case r.Tap && r.Group != "":
		return fmt.Errorf(format, `"tap"`, r.quoteGroup(), "a tap is not a consumer")
	case r.Tap && isMember:
		return fmt.Errorf(format, `"tap"`, r.quoteMember(), "a tap is not a member of a queue")
	case r.Group != "" && isMember:
		return fmt.Errorf(format, r.quoteGroup(), r.quoteMember(), "a link joins a group or a queue, not both")
	}
	return nil
}

func (r Receiver) quoteGroup() string { return `"group" (` + spell.Quote(r.Group) + ")" }

// quoteMember names the option that makes the link a member.
func (r Receiver) quoteMember() string {
	if r.Queue == "" {
		return spell.Quote(r.MemberOption())
	}
	return `"queue" (` + spell.Quote(r.Queue) + ")"
}

// ParseSender reads a sender's options. A property beats the query.
func ParseSender(query string, properties []Property) (Sender, error) {
	return senderOptions.parse(query, properties, asSender)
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
