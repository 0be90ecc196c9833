package record

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

// A Parcel tells a router what to do with the message in a packet's payload.
type Parcel struct {
	Flow       int64
	Size       int // of the message, even if it was stripped
	Presettled bool
	Taps       bool // the address's taps get a copy
	Format     uint32
	TTL        time.Duration // what is left of it; 0: none
	Anonymous  int64         // the id of the sender's link, if it has no target
	Mode       fanout.Mode   // for [AnyTarget]

	// Relayed says that states pass end to end. The sender may have settled
	// already, and may have given a state, which this package does not read.
	Relayed, SenderSettled bool
	State                  []byte

	// HasTrace says that the sender put in annotations of the message's route, and KeepsTrace that they count.
	HasTrace, KeepsTrace bool

	// Of a management request: who sent it, and whether they are on the machine of the router where it entered.
	User         string
	FromLoopback bool
	Denied       uint8 // what their policy there withholds; it needs a User

	// Both ends number a channel's targets from 1, in order, and a [NoteResult] refers to those numbers.
	Targets []Target

	// Task, unless it is empty, takes the place of Targets: the message is a
	// queue's task. This package does not read it.
	Task []byte
}

// MaxTaskSize bounds the Task of a [Parcel].
const MaxTaskSize = 8 << 10

// A Target is a link that is to get a message.
type Target struct {
	Link int64
	// Metered says that the message was sent on credit that the link had
	// reported, so it has waited its turn already.
	Metered bool
}

// AnyTarget in place of a link leaves the choice to the router that the address's name points to.
const AnyTarget = 0

const (
	flagPresettled = 1 << iota
	flagTaps
	flagExtras // the fields that are nearly always zero follow
	flagTask   // the rest is a task, not targets
	flagFromLoopback
	flagUser
	flagRelayed
	flagRare // a byte of the flags below follows, and then the state
)

const (
	rareSenderSettled = 1 << iota
	rareHasTrace
	rareKeepsTrace
)

// maxStateSize bounds the State of a [Parcel].
const maxStateSize = 512

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// Append appends the parcel as a label.
func (p *Parcel) Append(b []byte) []byte {
	var flags byte
	if p.Presettled {
		flags |= flagPresettled
	}
	if p.Taps {
		flags |= flagTaps
	}
	if p.Format != 0 || p.TTL != 0 || p.Anonymous != 0 || p.Mode != (fanout.Mode{}) {
		flags |= flagExtras
	}
	if p.FromLoopback {
		flags |= flagFromLoopback
	}
	if p.User != "" {
		flags |= flagUser
	}
	if len(p.Task) > 0 {
		flags |= flagTask
	}
	rare := flagIf(p.SenderSettled, rareSenderSettled) | flagIf(p.HasTrace, rareHasTrace) | flagIf(p.KeepsTrace, rareKeepsTrace)
	flags |= flagIf(p.Relayed, flagRelayed) | flagIf(rare != 0 || len(p.State) > 0, flagRare)
	b = append(appendNumber(appendNumber(b, p.Flow), p.Size), flags)
	if flags&flagRare != 0 {
		b = appendText(append(b, rare), p.State)
	}
	if flags&flagExtras != 0 {
		b = appendNumber(appendMillis(appendNumber(b, p.Format), p.TTL), p.Anonymous)
		b = append(b, byte(p.Mode.Fanout), byte(p.Mode.Bias))
	}
	if flags&flagUser != 0 {
		if p.Denied != 0 {
			b = append(appendText(b, ""), p.Denied) // no user has that name
		}
		b = appendText(b, p.User)
	}
	if flags&flagTask != 0 {
		return append(b, p.Task...)
	}
	for _, t := range p.Targets {
		n := t.Link << 1
		if t.Metered {
			n |= 1
		}
		b = appendNumber(b, n)
	}
	return b
}

// Parse reads a label. It uses the memory of p.Targets again.
func (p *Parcel) Parse(b []byte) error {
	r := reader{rest: b}
	flow, size, flags := r.number(), r.upTo(MaxPayloadSize), r.byte()
	*p = Parcel{Flow: flow, Size: int(size), Presettled: flags&flagPresettled != 0, Taps: flags&flagTaps != 0, Targets: p.Targets[:0]}
	p.FromLoopback, p.Relayed = flags&flagFromLoopback != 0, flags&flagRelayed != 0
	if flags&flagRare != 0 {
		rare := r.byte()
		p.SenderSettled, p.HasTrace, p.KeepsTrace = rare&rareSenderSettled != 0, rare&rareHasTrace != 0, rare&rareKeepsTrace != 0
		if n := r.upTo(maxStateSize); n > 0 {
			p.State = r.take(int(n))
		}
	}
	if flags&flagExtras != 0 {
		p.Format, p.TTL, p.Anonymous = uint32(r.upTo(math.MaxUint32)), r.millis(), r.number()
		p.Mode = fanout.Mode{Fanout: fanout.Fanout(r.upTo(int64(fanout.Group))), Bias: fanout.Bias(r.upTo(int64(fanout.Sorted)))}
	}
	if flags&flagUser != 0 {
		if p.User = r.name(); p.User == "" {
			if p.Denied, p.User = r.byte(), r.name(); p.User == "" {
				r.fail(errors.New("a requester has no name"))
			}
		}
	}
	if flags&flagTask != 0 {
		if p.Task = r.take(len(r.rest)); len(p.Task) == 0 || len(p.Task) > MaxTaskSize {
			r.fail(fmt.Errorf("a task has %d bytes, but must have 1 to %d", len(p.Task), MaxTaskSize))
		}
	}
	for r.more() {
		n := r.number()
		p.Targets = append(p.Targets, Target{n >> 1, n&1 != 0})
	}
	return r.err
}
