// Package tunnel passes links on whole, from a client's session to a container such as a broker.
//
// A tunnel has two Ends, one at each party's connection. An End turns what its party
// does into signals, and does for its party what the other End's signals say. The two
// know each other only by the notes that their [Site] carries, so it is all the same
// to them whether they lie in one router or in two.
//
//	link.go    attach and detach
//	inlet.go   the side of a link that takes messages from its sender, and gives that credit
//	outlet.go  the side that hands them to its receiver
//	lane.go    signals that wait, to be sent or to be acted on
//	stall.go   messages whose senders have stopped halfway
//
// Three rules make it safe:
//
//   - An End gives no outcome but a refusal. Only the receiver can say that it has a
//     message, so whatever is lost with a tunnel is still unsettled at its sender.
//   - Messages leave in the order in which they came, across all links of the session, and
//     behind the outcomes that came before them. So no discharge overtakes its transaction's work.
//   - Credit and outcomes never wait behind messages, which may themselves be waiting for those.
//
// Like the core, this is a state machine under its caller's lock. What a party does only
// adds to the lanes, and [End.Flush] does the rest, so no link changes under its own handler.
package tunnel

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Site is where one End lies.
type Site interface {
	Account

	// Now returns the time of the batch.
	Now() time.Duration
	// Wake asks for an [End.Flush] at the end of the batch.
	Wake()
	// CanSend reports whether signals may be sent now. After a no, the End is flushed when they may.
	CanSend() bool
	// Send carries a note to the other End, in order but for grants. It keeps none of its bytes.
	Send(n record.TunnelNote)
	// Admit is for the container's End. It finds a link its session, and may change its attach.
	Admit(l *Link, route int64, attach *wire.Attach) (Escort, *wire.Error)
	// Closed is the last call. The End has no links, and holds no memory.
	Closed()
}

// An Account is the memory of one End.
type Account interface {
	// Charge changes what the End holds.
	Charge(n int)
	// Admits reports whether a party may add n bytes. If it is the first that the End would
	// hold to send, that is reason to be generous. After a no, the End is flushed when it may.
	Admits(n int, first bool) bool
	// Room returns about how much more the End may take. Below zero, the router is over its limit.
	Room() int
	// Await has the End flushed when there may be more room.
	Await()
}

// A Host holds what the Ends of one router share.
type Host struct {
	Pool *buffer.Pool
	// Lost is the error for a link whose other party has gone without a word.
	Lost *wire.Error

	arrivals   buffer.FreeList[arrival]
	departures buffer.FreeList[departure]
	scratch    []byte // for encoding one state or attach
}

type stage uint8

const (
	open     stage = iota
	closing        // it has no links, and sends what is left
	orphaned       // the other End is gone, and it acts on what is left
	closed
)

// An End is one end of a tunnel.
type End struct {
	host     *Host
	site     Site
	isClient bool
	stage    stage
	fault    *wire.Error // for which the next flush closes it

	links    idlist.List[*Link]
	lastLink int64

	out [record.Lanes]outLane
	in  [record.Lanes]inLane

	unchecked int // bytes in out, of signals that nobody could hold back

	waitedUntil time.Duration // for its connection to take signals

	due       []*inlet // whose credit is to be reviewed
	paused    *inlet   // whose connection is not read
	acting    bool     // on signals
	congested bool     // it has asked its connection to say when it is not
}

// NewEnd returns the client's End of a tunnel, or the container's. The client's closes once it has no links.
func (h *Host) NewEnd(site Site, isClient bool) *End {
	e := &End{host: h, site: site, isClient: isClient}
	for lane := range record.Lanes {
		e.out[lane].limit, e.in[lane].granted = firstWindow, firstWindow
	}
	return e
}

// IsOpen reports whether the End can take another link.
func (e *End) IsOpen() bool { return e.stage == open && e.fault == nil }

// IsIdle reports whether no signal waits here, and no message is incomplete or unsettled.
func (e *End) IsIdle() bool {
	for _, l := range e.links.From(0) {
		if l.side != nil && !l.side.isIdle() {
			return false
		}
	}
	return e.isSent() && e.isActedOn()
}

// Hear takes a note from the other End. It returns an error for one that no End would send.
func (e *End) Hear(n record.TunnelNote) error {
	if e.stage >= orphaned {
		return nil
	}
	e.site.Wake()
	switch n.Verb {
	case record.TunnelSignals:
		return e.receive(n.Lane, n.Signals)
	case record.TunnelGrant:
		e.out[n.Lane].limit = max(e.out[n.Lane].limit, n.Number)
	case record.TunnelClose:
		e.Orphan()
	default:
		return fmt.Errorf("the tunnel %d is open already", n.Tunnel)
	}
	return nil
}

// Orphan says that the other End is gone. The links end once what has come from it has been acted on.
func (e *End) Orphan() {
	if e.stage < orphaned {
		e.stage = orphaned
		e.site.Wake()
	}
}

// Flush does all that the End can do now.
func (e *End) Flush() {
	if e.stage == closed {
		return
	}
	e.act()
	if e.stage == open && e.isClient && e.links.Len() == 0 {
		e.stage = closing
	}
	if e.stage < orphaned && e.fault == nil {
		e.send()
		e.grant()
	}
	switch {
	case e.fault != nil, e.stage == orphaned && e.isActedOn(), e.stage == closing && e.isSent():
		e.close()
	case e.stage == orphaned:
		e.dropOutput()
	default:
		e.reviewCredit()
	}
	if l := e.paused; l != nil && e.admit(l.wants) {
		e.paused = nil
		l.link.Resume()
	}
}

// Evict detaches the link for which the End's connection is not read, and reports whether there is one.
func (e *End) Evict(cause *wire.Error) bool {
	l := e.paused
	if l != nil {
		l.link.Detach(cause)
	}
	return l != nil
}

// Twin returns the escort, at this End, of a link of the other. It is nil if there is none.
func (e *End) Twin(other *Link) Escort {
	if l, ok := e.links.Get(other.id); ok {
		return l.escort
	}
	return nil
}

// IsPaused reports whether the End's connection is not read, for want of memory.
func (e *End) IsPaused() bool { return e.paused != nil }

// fail has the End closed without another signal.
func (e *End) fail(cause *wire.Error) {
	if e.fault == nil {
		e.fault = cause
		e.site.Wake()
	}
}

func (e *End) close() {
	tell, cause := e.stage != orphaned, e.host.Lost
	if e.stage = closed; e.fault != nil {
		cause = e.fault
	}
	for _, l := range e.links.From(0) {
		l.lose(cause)
	}
	e.dropOutput()
	for lane := range e.in {
		e.drop(&e.in[lane].queue)
	}
	if tell {
		e.site.Send(record.TunnelNote{Verb: record.TunnelClose})
	}
	e.site.Closed()
}
