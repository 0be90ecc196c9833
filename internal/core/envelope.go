package core

import (
	"errors"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// modeAnnotation lets a sender choose the mode of one message.
const modeAnnotation = "x-opt-lb-mode"

// An envelope is what routing takes from a message's head.
type envelope struct {
	address *address // nil if nothing holds the address that it names
	to      []byte   // on an anonymous link: that name, normalised. It aliases the message, or scratch.
	mode    fanout.Mode
	head    wire.Head
	expires time.Duration // 0: never

	hasTrace bool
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
	e.address, e.to, e.mode, e.expires, e.hasTrace = s.address, nil, fanout.Mode{}, 0, false
	head := &e.head
	if format != 0 { // other formats are opaque
		*head = wire.Head{}
	} else if err := s.core.parseHead(head, content); err != nil {
		return malformed(err)
	}
	if len(head.Annotations) > 0 && s.conn.listener.Traced {
		if fault := e.readTrace(s); fault != nil {
			return fault
		}
	}
	if s.core.settings.ChecksUserID && s.conn.policy == nil && !s.isAuto && !s.conn.isOutgoing() { // a broker passes on the messages of others
		if fault := s.checkUserID(head, format, content); fault != nil {
			return fault
		}
	}
	if s.conn.policy != nil && !s.isAnonymous() {
		if fault := s.permitMessage(head, format, content, nil); fault != nil {
			return fault
		}
	}
	if s.isAnonymous() {
		to, fault := s.destination(head)
		if fault == nil && s.conn.policy != nil {
			fault = s.permitMessage(head, format, content, to)
		}
		if fault == nil {
			fault = e.readTo(s, to)
		}
		if fault != nil || e.address == nil {
			return fault
		}
		if e.address.lacksStoredQueue() {
			if fault := e.openStoredQueues(s); fault != nil {
				return fault
			}
		} else if e.address.rule.ForbiddenOptions&s.chosen != 0 {
			return e.address.mayChoose(s.chosen)
		}
	}
	if e.address.fallback != nil && s.fallsBack(e.address) {
		e.address = e.address.fallback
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

// destination returns the normalised address of an anonymous sender's message, as the client spells it.
func (s *sender) destination(head *wire.Head) ([]byte, *wire.Error) {
	to := head.To
	if s.conn.listener.KeepsTraceIn && len(head.Annotations) > 0 {
		if value, err := head.Annotations.Lookup(s.core.settings.Vocabulary.ToAnnotation); err == nil {
			if override, _ := value.Text(); len(override) > 0 {
				to = override
			}
		}
	}
	if len(to) == 0 {
		return nil, s.core.word(CauseNoTo, wire.Errorf(wire.InvalidField, `a message on a link without a target address needs the property "to"`))
	}
	return addr.Normalize(to), nil
}

// readTo finds the address of an anonymous sender's message. One that is not permitted leaves no trace.
func (e *envelope) readTo(s *sender, to []byte) *wire.Error {
	c, conn := s.core, s.conn
	to = conn.qualify(to)
	if a := c.addresses[string(to)]; a != nil && a.stage == 0 && a.rule.SendPhase == 0 && !a.rule.Unavailable && s.options.Waypoint == 0 {
		refusal := conn.maySend(a.name)
		if e.to = to; refusal == nil {
			e.address = a
		}
		return refusal
	}
	name := string(to)
	if fault := checkAddress(name); fault != nil {
		return fault
	}
	if e.to = to; strings.Contains(name, "?") {
		return wire.Errorf(wire.InvalidField, `the property "to" is %.80q, but only a link's address can have options`, to)
	}
	if refusal := conn.maySend(name); refusal != nil {
		return refusal
	}
	if c.isUnavailable(name) {
		return c.word(CauseUnavailableMessage, errUnavailable(name))
	}
	e.address = s.findEntrance(name)
	return nil
}

// findEntrance returns the address where an anonymous sender's messages for a name enter, if anything would take them.
func (s *sender) findEntrance(name string) *address {
	c, rule := s.core, s.core.rule(name)
	if !isMobile(name) {
		return c.find([]byte(name))
	}
	switch a := c.find([]byte(rule.stageOf(true, s.options.Stage).Of(name))); {
	case a != nil:
		return a
	case rule.stores():
		return c.address(name)
	case rule.HasFallback && !s.options.Fallback:
		return c.find([]byte(Fallback.Of(name)))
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
