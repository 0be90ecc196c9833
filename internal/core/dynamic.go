package core

import (
	"encoding/hex"
	"io"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A dynamic address is dynamicPrefix, the id of its router, a slash, and 128 random bits.
//
// Only that router can have consumers of a dynamic source, so the others send
// there by the name alone, with no word from the directory. A dynamic target,
// whose random part follows targetMark, is listed like any address.
const (
	dynamicPrefix = "$dynamic/"
	targetMark    = "target-"
)

// With [Vocabulary.TemporaryNames], a dynamic source is a homed address whose own part begins with
// temporaryMark, and a dynamic target is an ordinary address that begins with temporaryTarget.
const (
	temporaryMark   = "temp."
	temporaryTarget = "_$temp."
	urlPrefix       = "amqp:/"
)

const (
	// remoteCreator stands for the id of a link on another router.
	remoteCreator = -1

	// creatorDelay is how long the directory has to confirm another router's dynamic target.
	creatorDelay = 2 * time.Second
)

// dynamic is the part of an address that lives and dies with one link.
type dynamic struct {
	creator   int64         // that link's id; 0 once it is gone, or while it is not known
	private   *Conn         // of a dynamic source: the only connection that may receive
	confirmBy time.Duration // if a remote creator is only presumed
}

func isDynamic(name string) bool {
	router, _ := splitDynamic(name)
	return router != "" || strings.HasPrefix(name, dynamicPrefix)
}

// splitDynamic returns the id of the router that made a dynamic address, or "" for any other name.
func splitDynamic(name string) (router string, isSource bool) {
	rest, ok := strings.CutPrefix(name, dynamicPrefix)
	if !ok {
		if router, rest = SplitHomed(name); router != "" && strings.HasPrefix(rest, temporaryMark) {
			return router, true
		}
		return "", false
	}
	router, rest, _ = strings.Cut(rest, "/")
	return router, !strings.HasPrefix(rest, targetMark)
}

// newDynamicAddress makes up an address for a link, and tells the client its name.
// The caller must hold it and, unless it is an ordinary one, set its creator.
func (c *Conn) newDynamicAddress(at *attachment) *address {
	at.Node.Address = c.core.dynamicName(at.sends)
	a := c.core.address(string(c.qualify([]byte(addr.Normalize(at.Node.Address)))))
	if !at.sends {
		a.dynamic.private = c
	}
	return a
}

// uniqueWord returns 128 random bits as text.
func (c *Core) uniqueWord() string {
	var random [16]byte
	if _, err := io.ReadFull(c.random, random[:]); err != nil {
		panic("core: the source of randomness failed: " + err.Error())
	}
	return hex.EncodeToString(random[:])
}

func (c *Core) dynamicName(isTarget bool) string {
	id, unique := c.settings.ID, c.uniqueWord()
	switch temporary := c.settings.Vocabulary.TemporaryNames; {
	case temporary && isTarget:
		return urlPrefix + temporaryTarget + unique
	case temporary && c.IsEdge():
		return urlPrefix + edgePrefix + id + "/" + temporaryMark + unique
	case temporary:
		return urlPrefix + routerPrefix + id + "/" + temporaryMark + unique
	case isTarget:
		return dynamicPrefix + id + "/" + targetMark + unique
	}
	return dynamicPrefix + id + "/" + unique
}

// isDeleted reports whether a is a dynamic address whose link has gone. Senders
// may still attach to it, and learn from each message's outcome that nobody is
// there. Were they left without credit, a server would wait for ever to reply
// to a client that has died.
func (a *address) isDeleted() bool { return a.dynamic != nil && a.dynamic.creator == 0 }

// hasCreated reports whether a name is that of a dynamic address which one of the connection's links made.
func (c *Conn) hasCreated(name string) bool {
	a := c.core.addresses[name]
	if a == nil || a.dynamic == nil {
		return false
	}
	link, _ := c.core.links.Get(a.dynamic.creator)
	s, isTarget := link.(*sender)
	return a.dynamic.private == c || isTarget && s.conn == c
}

const notCreator = "only the connection that created a dynamic source may receive from it"

func (c *Conn) mayReceiveDynamic(name string) *wire.Error {
	router, isSource := splitDynamic(name)
	elsewhere := c.core.mesh.peer(router) != nil
	switch a := c.core.addresses[name]; {
	case elsewhere && isSource:
		return c.core.denial(notCreator)
	case elsewhere:
		return nil
	case a == nil || a.isDeleted():
		return wire.Errorf(wire.NotFound, "the dynamic address is gone, since the link that created it is")
	case a.dynamic.private != nil && a.dynamic.private != c:
		return c.core.denial(notCreator)
	}
	return nil
}

// awaitCreator is for a receiver that was admitted to another router's dynamic
// target, of which the directory may not have heard yet.
func (a *address) awaitCreator() {
	if a.isDeleted() {
		*a.dynamic = dynamic{creator: remoteCreator, confirmBy: a.core.now() + creatorDelay}
		a.wakeAt(a.dynamic.confirmBy)
	}
}

func (a *address) deleteIfUnconfirmed() {
	if a.dynamic != nil && a.dynamic.confirmBy != 0 && a.isDue(a.dynamic.confirmBy) {
		a.delete()
	}
}

// delete ends a dynamic address, whose creator has detached.
func (a *address) delete() {
	*a.dynamic = dynamic{}
	cause := wire.Errorf(wire.ResourceDeleted, "the link that created the dynamic address has detached")
	for link := range a.consumers.All() {
		if c, ok := link.Value.way.(*localConsumer); ok {
			c.outlet.link.Detach(cause)
		}
	}
	for t := range a.allTaps {
		t.link.Detach(cause)
	}
	a.lingering.giveUp(a.noConsumerError())
	a.reviewSenders()
}
