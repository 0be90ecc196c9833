package record

import (
	"math"
	"time"
)

// A Role is what a link in the directory does.
type Role uint8

// The roles.
const (
	RoleConsumer Role = iota
	RoleTap
	RoleCreator // of a dynamic target, which lasts as long as the link
	RoleMember  // of a queue
	RoleQueue   // no link, but what a router says of a queue
	RoleRoute   // no link, but a link route that leads to a container of the router
)

func (r Role) hasData() bool { return r >= RoleMember }

// IsOfLink reports whether the details of an entry are those of a consumer, a tap or a creator, without decoding them.
func IsOfLink(details string) bool { return details == "" || !Role(details[0]).hasData() }

// IsOfRoute reports whether the details of an entry have [RoleRoute], without decoding them.
func IsOfRoute(details string) bool { return details != "" && Role(details[0]) == RoleRoute }

// MaxReceiverData bounds the Data of a [Receiver].
const MaxReceiverData = maxName

// A Receiver is the Details of a directory entry.
type Receiver struct {
	Role         Role
	Name, Group  string // its link options
	Container    string
	Attached     int64 // in Unix microseconds
	FirstCredit  int   // 0 until it has given any
	Drops        bool  // slow_consumer = "drop"
	StallTimeout time.Duration

	// Only for [RoleMember], [RoleQueue] and [RoleRoute].
	Queue string // its name
	Data  string // which this package does not read
}

// Details encodes the receiver.
func (c *Receiver) Details() string {
	b := append(make([]byte, 0, 128), byte(c.Role))
	b = appendText(appendText(appendText(b, c.Name), c.Group), c.Container)
	b = appendNumber(appendNumber(b, max(c.Attached, 0)), c.FirstCredit)
	b = appendMillis(appendFlag(b, c.Drops), c.StallTimeout)
	if c.Role.hasData() {
		b = appendText(appendText(b, c.Queue), c.Data)
	}
	return string(b)
}

// ReceiverOf decodes the details of an entry that this package has parsed.
func ReceiverOf(details string) Receiver {
	c, _ := parseReceiver([]byte(details))
	return c
}

// maxDetails has room for the five texts of a [Receiver], and for what a later version adds.
const maxDetails = 6*maxName - 32

// parseReceiver skips the roles and the last fields of later versions: entries are kept and passed on by all.
func parseReceiver(b []byte) (Receiver, error) {
	if len(b) > 0 && Role(b[0]) > RoleRoute {
		return Receiver{Role: Role(b[0])}, nil
	}
	r := reader{rest: b}
	c := Receiver{
		Role: Role(r.byte()), Name: r.name(), Group: r.name(), Container: r.name(),
		Attached: r.number(), FirstCredit: int(r.upTo(math.MaxInt32)), Drops: r.flag(), StallTimeout: r.millis(),
	}
	if c.Role.hasData() {
		c.Queue, c.Data = r.name(), string(r.take(int(r.upTo(MaxReceiverData))))
	}
	return c, r.err
}
