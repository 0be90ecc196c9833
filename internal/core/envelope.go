package core

import (
	"errors"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/addr"
	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// modeAnnotation lets a sender choose the mode of one message.
const modeAnnotation = "x-opt-lb-mode"

// An envelope is what routing takes from a message's head.
type envelope struct {
	address *address // nil if nothing holds the address that it names
	to      []byte   // on an anonymous link: that name, normalised. It aliases the message.
	mode    fanout.Mode
	head    wire.Head
	expires time.Duration // 0: never
}

func (e *envelope) addressName() string {
	if e.address != nil {
		return e.address.name
	}
	return string(e.to)
}

func (e *envelope) rule(c *Core) *Rule {
	if e.address != nil {
		return e.address.rule
	}
	return c.rule(string(e.to))
}

func (e *envelope) metrics(c *Core) *RuleMetrics {
	if e.address != nil {
		return e.address.metrics
	}
	return c.metricsOf(e.rule(c))
}

// readEnvelope returns the cause for which the message must be rejected, if there is one.
func (s *sender) readEnvelope(e *envelope, format uint32, content content) *wire.Error {
	e.address = s.address
	head := &e.head
	if format == 0 { // other formats are opaque
		if err := s.core.parseHead(head, content); err != nil {
			return malformed(err)
		}
	}
	if s.core.settings.ChecksUserID {
		if fault := s.checkUserID(head, format, content); fault != nil {
			return fault
		}
	}
	if s.isAnonymous() {
		if fault := e.readTo(s.conn, head.To); fault != nil || e.address == nil {
			return fault
		}
		if fault := e.address.mayChoose(s.options.Given()); fault != nil {
			return fault
		}
	}
	if head.TTL != 0 || head.Expiry != 0 {
		if e.expires = s.core.expiry(head); e.expires <= s.core.now() {
			return errExpired.Error
		}
	}
	return e.readMode(s, head)
}

func malformed(err error) *wire.Error {
	return wire.Errorf(wire.DecodeError, "the message is malformed: %v", err)
}

func (c *Core) parseHead(head *wire.Head, content content) error {
	if content.body == nil {
		return head.Parse(content.borrowed, true)
	}
	return c.readHead(content, func(start []byte, whole bool) error { return head.Parse(start, whole) })
}

// readHead gives read ever more of a message's start, until that holds all the sections ahead of its body.
func (c *Core) readHead(content content, read func(start []byte, whole bool) error) error {
	var start []byte
	if chunks := content.body.Chunks(); len(chunks) > 0 {
		start = chunks[0]
	}
	for {
		err := read(start, len(start) == content.body.Len())
		if !errors.Is(err, wire.ErrPartialHead) {
			return err
		}
		start = content.body.AppendPrefix(c.head[:0], 4*len(start))
		if cap(start) <= 4*buffer.MaxChunk {
			c.head = start
		}
	}
}

// readTo finds the address of an anonymous sender's message. One that is not permitted leaves no trace.
func (e *envelope) readTo(conn *Conn, to []byte) *wire.Error {
	if len(to) == 0 {
		return wire.Errorf(wire.InvalidField, `a message on a link without a target address needs the property "to"`)
	}
	c, normal := conn.core, addr.Normalize(to)
	if a := c.addresses[string(normal)]; a != nil {
		refusal := conn.maySend(a.name)
		if e.to = normal; refusal == nil {
			e.address = a
			a.openStoredQueues()
		}
		return refusal
	}
	name := string(normal)
	if fault := checkAddress(name); fault != nil {
		return fault
	}
	if e.to = normal; strings.Contains(name, "?") {
		return wire.Errorf(wire.InvalidField, `the property "to" is %.80q, but only a link's address can have options`, to)
	}
	if refusal := conn.maySend(name); refusal != nil {
		return refusal
	}
	if e.address = c.find(normal); e.address == nil && c.rule(name).stores() && !isDynamic(name) {
		e.address = c.address(name)
	}
	if e.address != nil {
		e.address.openStoredQueues()
	}
	return nil
}

// expiry returns the earlier of a message's two ends, on the core's clock.
func (c *Core) expiry(head *wire.Head) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	left := century
	if head.TTL != 0 {
		left = time.Duration(head.TTL) * time.Millisecond
	}
	if head.Expiry != 0 {
		left = min(left, time.UnixMilli(max(head.Expiry, 0)).Sub(c.wall))
	}
	return c.now() + left
}

// readMode takes the first found of the message's mode, the link's, the subject's and the rule's.
func (e *envelope) readMode(s *sender, head *wire.Head) *wire.Error {
	if len(head.Annotations) > 0 {
		value, err := head.Annotations.Lookup(modeAnnotation)
		if err != nil {
			return wire.Errorf(wire.DecodeError, "the message is malformed: %v: %v", wire.CodeMessageAnnotations, err)
		}
		if !value.IsNull() {
			return e.readModeAnnotation(value)
		}
	}
	rule := e.address.rule
	e.mode = rule.Mode
	if s.options.HasMode {
		e.mode = s.options.Mode
	} else if len(rule.ModeBySubject) > 0 && head.Subject != nil {
		if mode, ok := rule.ModeBySubject[string(head.Subject)]; ok {
			e.mode = mode
		}
	}
	return nil
}

func (e *envelope) readModeAnnotation(value wire.Value) *wire.Error {
	text, ok := value.Text()
	if !ok {
		return wire.Errorf(wire.InvalidField, "the annotation %s must be a string or a symbol", modeAnnotation)
	}
	if err := e.mode.UnmarshalText(text); err != nil {
		return wire.Errorf(wire.InvalidField, "the annotation %s: %v", modeAnnotation, err)
	}
	return e.address.mayChoose(linkopt.SetOfMode(e.mode))
}
