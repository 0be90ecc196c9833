package wire

import (
	"errors"
	"fmt"
	"math"
)

// ErrPartialHead reports that a message's head goes on past the bytes given.
var ErrPartialHead = errors.New("the sections ahead of the body are incomplete")

// DefaultPriority is that of a message whose header gives none (§3.2.1).
const DefaultPriority = 4

// A Head is what a router reads of the sections ahead of a message's body
// (§3.2). Its slices alias the message.
type Head struct {
	Priority    Optional
	TTL         uint32 // in milliseconds; 0: none
	Annotations Value  // the message annotations, a map whose entries are unchecked
	Properties  Value  // a list, checked as far as the fields below
	To          []byte
	Subject     []byte
	Expiry      int64 // absolute-expiry-time, in Unix milliseconds; 0: none
}

// Parse reads the head from b, which is all of a message if whole is true, and
// otherwise its start. It stops at the first thing that is not one of the
// leading sections, so the body is never looked at.
func (h *Head) Parse(b []byte, whole bool) error {
	*h = Head{}
	for len(b) > 0 {
		if b[0] != formatDescribed {
			return nil
		}
		if len(b) > 3 && b[1] == formatSmallUlong { // most heads are over at a glance
			if Code(b[2]) > CodeProperties {
				return nil
			}
			if b[3] == formatList0 && Code(b[2]) == CodeHeader {
				h.TTL, b = 0, b[4:]
				continue
			}
		}
		code, rest, err := cutDescriptor(b)
		if err != nil {
			return headError(CodeUnknown, err, whole)
		}
		if code < CodeHeader || code > CodeProperties {
			return nil
		}
		var section Value
		if section, b, err = Cut(rest); err != nil {
			return headError(code, err, whole)
		}
		if err := h.read(code, section); err != nil {
			return fmt.Errorf("%v: %w", code, err)
		}
		if code == CodeProperties {
			return nil
		}
	}
	if !whole {
		return ErrPartialHead
	}
	return nil
}

func headError(section Code, err error, whole bool) error {
	switch {
	case !whole && errors.Is(err, ErrTruncated):
		return ErrPartialHead
	case section == CodeUnknown:
		return fmt.Errorf("a section's descriptor: %w", err)
	}
	return fmt.Errorf("%v: %w", section, err)
}

func (h *Head) read(code Code, section Value) error {
	switch code {
	case CodeHeader:
		f := section.List()
		f.Next() // durable
		if n, ok := f.Next().Uint(); ok {
			h.Priority = Some(uint32(min(n, math.MaxUint8)))
		}
		h.TTL = f.optional("ttl").Value
		return f.err
	case CodeProperties:
		h.Properties = section
		f := section.List()
		f.Skip(2) // message-id, user-id
		h.To = f.textBytes("to")
		h.Subject = f.textBytes("subject")
		if f.More() {
			f.Skip(4) // reply-to, correlation-id, content-type, content-encoding
			h.Expiry, _ = f.Next().Timestamp()
		}
		return f.err
	case CodeMessageAnnotations:
		h.Annotations = section
	default: // the delivery annotations are passed on unread
	}
	return section.Map().err
}

// ApplicationProperties returns that section of a whole message, or an absent
// value. It is a map in which [Value.Lookup] cannot fail, and aliases the message.
func ApplicationProperties(message []byte) (Value, error) {
	for len(message) > 0 && message[0] == formatDescribed {
		code, rest, err := cutDescriptor(message)
		if err != nil {
			return nil, headError(CodeUnknown, err, true)
		}
		if code < CodeHeader || code > CodeApplicationProperties {
			break
		}
		var section Value
		if section, message, err = Cut(rest); err != nil {
			return nil, headError(code, err, true)
		}
		if code == CodeApplicationProperties {
			if err := checkEntries(section); err != nil {
				return nil, headError(code, err, true)
			}
			return section, nil
		}
	}
	return nil, nil
}

// AppendTextMessage appends a message that has a content-type and one data section.
func AppendTextMessage(b []byte, contentType string, body []byte) []byte {
	b, start := BeginComposite(b, CodeProperties)
	b = appendNulls(b, 6) // from message-id, up to correlation-id
	b = EndComposite(AppendSymbol(b, contentType), start)
	return AppendBinary(AppendDescriptor(b, CodeData), body)
}
