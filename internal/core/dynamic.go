package core

import (
	"encoding/hex"
	"io"
	"strings"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// dynamicPrefix starts a dynamic address. The id of its router follows, so that
// any other router can tell where it is, and then 128 random bits.
const dynamicPrefix = "$dynamic/"

// dynamic is the part of an address that lives and dies with one link.
type dynamic struct {
	creator int64 // that link's id; 0 once it is gone
	private *Conn // of a dynamic source: the only connection that may receive
}

func isDynamic(name string) bool { return strings.HasPrefix(name, dynamicPrefix) }

// newDynamicAddress makes up an address. The caller must hold it, and set its creator.
func (c *Core) newDynamicAddress(private *Conn) *address {
	var random [16]byte
	if _, err := io.ReadFull(c.random, random[:]); err != nil {
		panic("core: the source of randomness failed: " + err.Error())
	}
	a := c.address(dynamicPrefix + c.settings.ID + "/" + hex.EncodeToString(random[:]))
	a.dynamic.private = private
	return a
}

// isDeleted reports whether a is a dynamic address whose link has gone. Senders
// may still attach to it, and learn from each message's outcome that nobody is
// there. Were they left without credit, a server would wait for ever to reply
// to a client that has died.
func (a *address) isDeleted() bool { return a.dynamic != nil && a.dynamic.creator == 0 }

func (c *Conn) mayReceiveDynamic(a *address) *wire.Error {
	switch {
	case a == nil || a.isDeleted():
		return wire.Errorf(wire.NotFound, "the dynamic address is gone, since the link that created it is")
	case a.dynamic.private != nil && a.dynamic.private != c:
		return wire.Errorf(wire.UnauthorizedAccess, "only the connection that created a dynamic source may receive from it")
	}
	return nil
}

// delete ends a dynamic address, whose creator has detached.
func (a *address) delete() {
	*a.dynamic = dynamic{}
	cause := wire.Errorf(wire.ResourceDeleted, "the link that created the dynamic address has detached")
	for link := range a.consumers.All() {
		link.Value.link.Detach(cause)
	}
	for _, t := range a.taps.From(0) {
		t.link.Detach(cause)
	}
	a.lingering.giveUp(a.noConsumerError())
	a.reviewSenders()
}
