// Package bench measures an AMQP 1.0 server beside a byte relay.
//
// Its load generator costs far less per message than a client library, so that
// on a small machine it is the server that gets measured. Machines are noisy,
// so a speed means most as a share of the relay's in the same minute. A run
// fails if a message is lost, refused, repeated or reordered.
package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

// maxKeys bounds what a receiver remembers of each sender.
const maxKeys = 1 << 24

// A Load describes the traffic of one run.
type Load struct {
	To   string // the address to send to
	From string // the address to receive from; "" means To

	Senders   int // each has a connection of its own
	Receivers int // likewise
	Size      int // of a body, in bytes
	Window    int // unsettled messages per sender; 1 measures latency
	Credit    int // per receiver

	// Links is the number on each receiver's connection. Several have credit without limit, so
	// they suit the members of a queue, and no order is expected between them.
	Links int
	// Keys is how many group-ids each sender's messages have, in turns. Order is then expected within each.
	Keys int
	// Addresses spreads the messages over that many addresses below To, in turns. Senders name one in
	// each message, and each receiver has a link to every one. Order is then expected within each.
	Addresses int

	Presettled bool // send at most once
	Copies     bool // expect every receiver to get every message
	SingleAcks bool // accept with one frame per message, as most libraries do

	// Pause slows the receivers, which wait that long before they give more credit.
	Pause time.Duration

	WarmUp   time.Duration
	Duration time.Duration // the time measured
	Patience time.Duration // the longest wait for a handshake, for a message, or for the last outcomes
}

// DefaultLoad returns one sender and one receiver of 100-byte messages, settled end to end.
func DefaultLoad() Load {
	return Load{
		To: "bench", Senders: 1, Receivers: 1, Size: 100, Window: 1000, Credit: 1000, Links: 1,
		WarmUp: 500 * time.Millisecond, Duration: 3 * time.Second, Patience: 10 * time.Second,
	}
}

// Validate reports every setting that is out of range.
func (l Load) Validate() error {
	var errs []error
	within := func(name string, value, least, most int) {
		if value < least || value > most {
			errs = append(errs, fmt.Errorf("%s must be from %d to %d, not %d", name, least, most, value))
		}
	}
	require := func(ok bool, problem string) {
		if !ok {
			errs = append(errs, errors.New(problem))
		}
	}
	require(l.To != "", "address must not be empty")
	within("senders", l.Senders, 1, math.MaxUint16)
	within("receivers", l.Receivers, 1, math.MaxUint16)
	within("size", l.Size, stampSize, 1<<30)
	within("window", l.Window, 1, wideWindow)
	within("credit", l.Credit, 1, wideWindow)
	within("links", l.Links, 1, math.MaxUint16)
	within("keys", l.Keys, 0, maxKeys)
	within("addresses", l.Addresses, 0, math.MaxUint16)
	require(l.Addresses == 0 || l.Keys == 0 && l.Links == 1 && l.From == "", "several addresses go with no keys, links or address to receive from")
	require(l.Links == 1 || !l.Copies, "copies need one link for each receiver")
	require(l.WarmUp >= 0, "warm-up must not be negative")
	require(l.Duration > 0, "duration must be positive")
	require(l.Patience > 0, "timeout must be positive")
	return errors.Join(errs...)
}

// OneToOne returns as much of the load as the relay can carry: one link to another.
func (l Load) OneToOne() Load {
	l.Senders, l.Receivers, l.Links, l.Addresses = 1, 1, 1, 0
	return l
}

// strands is the number of keys or addresses. A sender takes them in turns, and each keeps its own order.
func (l *Load) strands() int { return max(l.Keys, l.Addresses, 1) }

func (l *Load) linksEach() int { return max(l.Links, l.Addresses) }

// target is the address of the senders' links, which is none if each message has its own.
func (l *Load) target() string {
	if l.Addresses > 0 {
		return ""
	}
	return l.To
}

// source is the address of a receiver's link.
func (l *Load) source(handle uint32) string {
	if l.Addresses > 0 {
		return l.To + "." + strandName(handle)
	}
	return cmp.Or(l.From, l.To)
}
