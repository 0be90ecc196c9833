package record

import (
	"fmt"
	"time"
)

// A NoteKind says what a [Note] means. The router where a message entered the
// mesh is its ingress, and that of its consumer its egress.
type NoteKind uint8

// The kinds of note, with what their Subject, Number and Data hold.
const (
	// From the ingress.

	NoteOpen    NoteKind = iota // a new flow; -; its address
	NoteClose                   // a flow that is idle
	NoteWant                    // a flow; the limit that its next message needs
	NotePoll                    // a link; the poll's number. Asks for a NoteReady once the link has credit
	NoteRecall                  // a NotePoll that first asks for the link's waiting messages back
	NoteStalled                 // a link that messages have waited for, for its stall timeout
	NoteGiveUp                  // a flow; an anonymous sender, whose waiting messages hold it up

	// From the egress.

	NoteGrant  // a flow; the bytes that it may send in all
	NoteReady  // a poll's number; the link's credit, or 0 if it is still taking earlier messages and another follows; a [Readiness]
	NoteResult // a target's number; how many more follow it; a [Fate], and the AMQP state that goes with it

	// NoteParcel is from the ingress: a small message for this router alone, which
	// so shares a packet with others. The length of a [Parcel]; -; that, and the message.
	NoteParcel

	// NoteQueue is from either end: -; -; notices about queues, which this package does not read.
	NoteQueue

	// NoteLink is from either end, about a routed link.
	NoteLink

	// From the ingress, about a target whose settlement is relayed.

	NoteUpdate // a flow; the target's number; the AMQP state that its sender gave
	NoteSettle // a NoteUpdate from a sender that has settled, perhaps with no state

	// NoteRun is from the ingress: a [Run].
	NoteRun
)

// A Note is a small record about the messages of a channel.
type Note struct {
	Kind            NoteKind
	Subject, Number int64
	Data            []byte
}

// Append appends the note.
func (n *Note) Append(b []byte) []byte {
	return appendText(appendNumber(appendNumber(append(b, byte(n.Kind)), n.Subject), n.Number), n.Data)
}

// Cut reads the first of a label's notes, and returns the others.
func (n *Note) Cut(b []byte) (rest []byte, err error) {
	r := reader{rest: b}
	n.Kind, n.Subject, n.Number, n.Data = NoteKind(r.byte()), r.number(), r.number(), r.bytes()
	if n.Kind > NoteRun && !isOptional(n.Kind) {
		return nil, fmt.Errorf("a note is of the unknown kind %d", n.Kind)
	}
	return r.rest, r.err
}

// SplitParcel returns the two parts of a [NoteParcel].
func (n *Note) SplitParcel() (label, message []byte, err error) {
	if n.Subject > int64(len(n.Data)) {
		return nil, nil, errShort
	}
	return n.Data[:n.Subject], n.Data[n.Subject:], nil
}

// Readiness is the Data of a [NoteReady].
type Readiness struct {
	Waited time.Duration // by the poll; in microseconds
	Pulls  bool          // the link drains, so its credit is a guess at its next pull
}

// Append appends the data.
func (d *Readiness) Append(b []byte) []byte {
	return appendFlag(appendNumber(b, d.Waited.Microseconds()), d.Pulls)
}

// Parse reads the data.
func (d *Readiness) Parse(b []byte) error {
	r := reader{rest: b}
	*d = Readiness{time.Duration(r.upTo(maxNumber/int64(time.Microsecond))) * time.Microsecond, r.flag()}
	return r.end()
}

// A Fate is what became of a target. It is the first byte of a result's Data.
type Fate uint8

// The fates.
const (
	FateAccepted    Fate = iota
	FateSettled          // by the consumer, with another outcome, which follows
	FateUndelivered      // the rejection that says why follows
	FateRefused          // by the router; the rejection follows
	FateInDoubt
	FateReturned // it is the ingress's again, and so is every later one for the link until a NoteRecall
	FateGone     // it is the ingress's again, since the link has detached

	// Of a target whose settlement is relayed.

	FateNoOutcome // it was settled with a state that is no outcome, which follows, or with none
	FateUnsettled // its consumer gave the state that follows without settling, so another fate is to come
)
