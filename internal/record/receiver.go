package record

import (
	"fmt"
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
)

func (r Role) hasQueue() bool { return r == RoleMember || r == RoleQueue }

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

	// Only for [RoleMember] and [RoleQueue].
	Queue string // its name
	Data  string // which this package does not read
}

// Details encodes the receiver.
func (c *Receiver) Details() string {
	b := append(make([]byte, 0, 128), byte(c.Role))
	b = appendText(appendText(appendText(b, c.Name), c.Group), c.Container)
	b = appendNumber(appendNumber(b, max(c.Attached, 0)), c.FirstCredit)
	b = appendMillis(appendFlag(b, c.Drops), c.StallTimeout)
	if c.Role.hasQueue() {
		b = appendText(appendText(b, c.Queue), c.Data)
	}
	return string(b)
}

// ReceiverOf decodes the details of an entry that this package has parsed.
func ReceiverOf(details string) Receiver {
	c, _ := parseReceiver([]byte(details))
	return c
}

func parseReceiver(b []byte) (Receiver, error) {
	r := reader{rest: b}
	c := Receiver{
		Role: Role(r.byte()), Name: r.name(), Group: r.name(), Container: r.name(),
		Attached: r.number(), FirstCredit: int(r.upTo(math.MaxInt32)), Drops: r.flag(), StallTimeout: r.millis(),
	}
	if c.Role > RoleQueue {
		return Receiver{}, fmt.Errorf("a link has the unknown role %d", c.Role)
	}
	if c.Role.hasQueue() {
		c.Queue, c.Data = r.name(), string(r.take(int(r.upTo(MaxReceiverData))))
	}
	return c, r.end()
}
