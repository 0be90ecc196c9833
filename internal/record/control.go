package record

import (
	"errors"
	"math"
	"slices"

	"github.com/signalbox-router/signalbox/internal/mesh"
)

// An Advert is what a router floods about itself.
type Advert struct {
	mesh.Advert
	ID      string
	Started int64 // in Unix milliseconds; of two routers with one id, the older keeps it
	// Directory is the version of the router's list, so that a neighbour which
	// missed a change as their link failed finds out.
	Directory uint64

	// Protocol is the newest version of these records that the router speaks, so that a
	// later release can tell what it may send there, or flood.
	Protocol uint32
	// Additions are the fields of later versions, which are kept and passed on unread.
	Additions string
}

// Append appends the record's body.
func (a *Advert) Append(b []byte) []byte {
	b = Version{a.Node, a.Seq, a.Directory}.append(b)
	b = appendText(appendFlag(appendFlag(b, a.Edge), a.Draining), a.ID)
	b = appendText(appendNumber(appendNumber(b, max(a.Started, 0)), a.Protocol), a.Additions)
	for _, l := range a.Links {
		b = appendNumber(appendNode(b, l.To), l.Cost)
	}
	return b
}

// Parse reads the record's body.
func (a *Advert) Parse(b []byte) error {
	r := reader{rest: b}
	v := r.version()
	*a = Advert{
		Advert: mesh.Advert{Node: v.Node, Seq: v.Advert, Edge: r.flag(), Draining: r.flag()}, Directory: v.Directory,
		ID: r.name(), Started: r.number(), Protocol: uint32(r.upTo(math.MaxUint32)), Additions: r.name(),
	}
	const minLinkSize = 8 + 1
	a.Links = slices.Grow(a.Links, len(r.rest)/minLinkSize)
	for r.more() {
		l := mesh.Link{To: r.node(), Cost: int(r.upTo(math.MaxInt32))}
		if l.Cost < 1 || len(a.Links) > 0 && l.To <= a.Links[len(a.Links)-1].To {
			r.fail(errors.New("its links are out of order, or cost nothing"))
		}
		a.Links = append(a.Links, l)
	}
	return r.err
}

// VersionOfAdvert reads no more of an [Advert] than its first fields.
func VersionOfAdvert(b []byte) (Version, error) {
	r := reader{rest: b}
	v := r.version()
	return v, r.err
}

// A Version says how much someone knows of a node.
type Version struct {
	Node      mesh.Node
	Advert    uint64 // 0: none
	Directory uint64
}

func (v Version) append(b []byte) []byte {
	return appendNumber(appendNumber(appendNode(b, v.Node), v.Advert), v.Directory)
}

func (r *reader) version() Version { return Version{r.node(), uint64(r.number()), uint64(r.number())} }

// Versions are a record of any number of them.
type Versions []Version

// Append appends the record's body.
func (vs Versions) Append(b []byte) []byte {
	for _, v := range vs {
		b = v.append(b)
	}
	return b
}

// Parse reads the record's body.
func (vs *Versions) Parse(b []byte) error {
	r := reader{rest: b}
	for *vs = nil; r.more(); {
		*vs = append(*vs, r.version())
	}
	return r.err
}

// A Delta holds consecutive changes to a node's list.
type Delta struct {
	Node    mesh.Node
	From    uint64 // the version that the first applies to
	Changes []mesh.Change
}

// Append appends the record's body.
func (d *Delta) Append(b []byte) []byte {
	b = appendNumber(appendNode(b, d.Node), d.From)
	for _, c := range d.Changes {
		if b = appendFlag(b, c.Removed); c.Removed {
			b = appendNumber(b, c.Link)
		} else {
			b = appendEntry(b, c.Entry)
		}
	}
	return b
}

// Parse reads the record's body, into the memory of any earlier changes.
func (d *Delta) Parse(b []byte) error {
	r := reader{rest: b}
	*d = Delta{Node: r.node(), From: uint64(r.number()), Changes: d.Changes[:0]}
	for r.more() {
		c := mesh.Change{Removed: r.flag()}
		if c.Removed {
			c.Link = uint64(r.number())
		} else {
			c.Entry = r.entry()
		}
		d.Changes = append(d.Changes, c)
	}
	return r.err
}

// A Snapshot holds a node's whole list, or a part of it if More follow.
type Snapshot struct {
	Node    mesh.Node
	Version uint64
	More    bool
	Entries []mesh.Entry
}

// Append appends the record's body.
func (s *Snapshot) Append(b []byte) []byte {
	b = appendFlag(appendNumber(appendNode(b, s.Node), s.Version), s.More)
	for _, e := range s.Entries {
		b = appendEntry(b, e)
	}
	return b
}

// Parse reads the record's body.
func (s *Snapshot) Parse(b []byte) error {
	r := reader{rest: b}
	*s = Snapshot{Node: r.node(), Version: uint64(r.number()), More: r.flag()}
	for r.more() {
		s.Entries = append(s.Entries, r.entry())
	}
	return r.err
}

// MaxEntriesPerRecord keeps a [Delta] or a [Snapshot] within a frame, however
// long the address and the details of each entry.
const MaxEntriesPerRecord = MaxFrameSize / (7 * maxName)

func appendEntry(b []byte, e mesh.Entry) []byte {
	return appendText(appendText(appendNumber(b, e.Link), e.Address), e.Details)
}

func (r *reader) entry() mesh.Entry {
	link, address, details := r.number(), r.name(), r.take(int(r.upTo(maxDetails)))
	if _, err := parseReceiver(details); err != nil {
		r.fail(err)
	}
	return mesh.Entry{Link: uint64(link), Address: address, Details: string(details)}
}

// MaxDatagramSize bounds a datagram's payload.
const MaxDatagramSize = 64 << 10

// A Datagram is routed like a packet, but travels with the control records and is never sent again.
type Datagram struct {
	From, To mesh.Node
	Hops     int // that it may still take
	Payload  []byte
}

// Append appends the record's body.
func (d *Datagram) Append(b []byte) []byte {
	return append(appendNumber(appendNode(appendNode(b, d.From), d.To), d.Hops), d.Payload...)
}

// Parse reads the record's body.
func (d *Datagram) Parse(b []byte) error {
	r := reader{rest: b}
	*d = Datagram{From: r.node(), To: r.node(), Hops: int(r.upTo(math.MaxUint16))}
	d.Payload = r.take(min(len(r.rest), MaxDatagramSize))
	return r.end()
}
