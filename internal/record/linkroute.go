package record

import "fmt"

// This file has the records of link routes. The links of one client session that
// lead to one container share a tunnel, whose two ends exchange signals.

// A Route is the Data of a directory entry with [RoleRoute], whose address is the route's prefix or pattern.
type Route struct {
	Container int64 // the id of its connection, at the entry's router
	IsPrefix  bool
	Inbound   bool
}

// Append appends the route.
func (t *Route) Append(b []byte) []byte {
	return appendFlag(appendFlag(appendNumber(b, t.Container), t.IsPrefix), t.Inbound)
}

// Parse reads the route.
func (t *Route) Parse(b []byte) error {
	r := reader{rest: b}
	*t = Route{r.number(), r.flag(), r.flag()}
	return r.end()
}

// A Lane is one of a tunnel's two streams of signals in each direction.
type Lane uint8

// The lanes. Nothing in the ordered lane overtakes what was put in the urgent one before.
const (
	UrgentLane  Lane = iota // credit and outcomes, which a receiver that takes no more must still get
	OrderedLane             // all else
	Lanes
)

// A TunnelVerb says what a [TunnelNote] means.
type TunnelVerb uint8

// The verbs, with what Number and Signals hold.
const (
	TunnelOpen    TunnelVerb = iota // from the client's end: the container's connection
	TunnelSignals                   // -; whole signals of the lane
	TunnelGrant                     // the bytes that the lane may have sent in all before it must wait
	TunnelClose                     // nothing follows
)

// A TunnelNote is a [NoteLink], and also what the two ends say to each other within one router.
type TunnelNote struct {
	Tunnel     int64 // its id at the client's router
	FromClient bool
	Verb       TunnelVerb
	Lane       Lane
	Number     int64
	Signals    []byte
}

// Note returns the note, whose subject holds the first four fields.
func (t *TunnelNote) Note() Note {
	subject := t.Tunnel<<4 | int64(t.Verb)<<2 | int64(t.Lane)<<1
	if t.FromClient {
		subject |= 1
	}
	return Note{Kind: NoteLink, Subject: subject, Number: t.Number, Data: t.Signals}
}

// TunnelNoteOf undoes [TunnelNote.Note].
func TunnelNoteOf(n *Note) TunnelNote {
	return TunnelNote{
		Tunnel: n.Subject >> 4, Verb: TunnelVerb(n.Subject >> 2 & 3), Lane: Lane(n.Subject >> 1 & 1), FromClient: n.Subject&1 != 0,
		Number: n.Number, Signals: n.Data,
	}
}

// A SignalKind says what a [Signal] means.
type SignalKind uint8

// The kinds of signal, with what their fields hold. A link's position counts its
// messages, and the credit that its sender has given up. A message's number is the position behind it.
const (
	SignalAttach   SignalKind = iota // Number: the route's entry, or 0 in an answer; Data: the AMQP attach
	SignalTransfer                   // Number and Tag, of a first piece: the message's format and tag; State; Data: the piece
	SignalUpdate                     // from a sender. Number: the message; State
	SignalAdvance                    // from a sender that gave up credit. Number: the position
	SignalDetach                     // State: a rejection that holds the error, if there is one
	SignalOutcome                    // from a receiver. Number: the message; State
	SignalCredit                     // from a receiver. Number: the position that the link may reach
)

// Lane returns the lane that signals of the kind travel in.
func (k SignalKind) Lane() Lane {
	if k == SignalOutcome || k == SignalCredit {
		return UrgentLane
	}
	return OrderedLane
}

// SignalFlags are the booleans of a [Signal].
type SignalFlags uint8

// The flags.
const (
	SignalSettled SignalFlags = 1 << iota // of a transfer, an update or an outcome
	SignalFirst                           // piece of a message
	SignalLast                            // likewise
	SignalAborted                         // likewise
	SignalDrain                           // of credit
	SignalClosed                          // of a detach
	SignalLost                            // of a detach that wants no answer, since the link is gone
)

// If returns f if the condition holds, and otherwise no flag.
func (f SignalFlags) If(condition bool) SignalFlags {
	if condition {
		return f
	}
	return 0
}

// A Signal is one event on a routed link.
type Signal struct {
	Kind             SignalKind
	Flags            SignalFlags
	Link, Number     int64 // the link's id in its tunnel, from 1
	Tag, State, Data []byte
}

// Has reports whether a flag is set.
func (s *Signal) Has(flag SignalFlags) bool { return s.Flags&flag != 0 }

// MaxSize bounds the length of the signal's encoding.
func (s *Signal) MaxSize() int {
	const overhead = 2 + 2*9 + 3*3
	return overhead + len(s.Tag) + len(s.State) + len(s.Data)
}

// Append appends the signal.
func (s *Signal) Append(b []byte) []byte {
	b = appendNumber(appendNumber(append(b, byte(s.Kind), byte(s.Flags)), s.Link), s.Number)
	return appendText(appendText(appendText(b, s.Tag), s.State), s.Data)
}

// Cut reads the first of some signals, and returns the others.
func (s *Signal) Cut(b []byte) (rest []byte, err error) {
	r := reader{rest: b}
	*s = Signal{SignalKind(r.byte()), SignalFlags(r.byte()), r.number(), r.number(), r.bytes(), r.bytes(), r.bytes()}
	if s.Kind > SignalCredit {
		return nil, fmt.Errorf("a signal is of the unknown kind %d", s.Kind)
	}
	return r.rest, r.err
}
