package management

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A request is a message to $management. Its values are valid, and alias the message.
type request struct {
	from          core.Requester
	replyTo       string
	correlationID wire.Value
	properties    wire.Value // the application properties: a map
	body          wire.Value // absent unless the body is an amqp-value
}

func parseRequest(message []byte) (*request, error) {
	r := &request{}
	for len(message) > 0 {
		code, section, rest, err := wire.CutDescribed(message)
		if err != nil {
			return nil, err
		}
		if err := r.readSection(code, section); err != nil {
			return nil, fmt.Errorf("%v: %w", code, err)
		}
		message = rest
	}
	return r, nil
}

func (r *request) readSection(code wire.Code, section wire.Value) error {
	if err := wire.Validate(section); err != nil {
		return err
	}
	switch code {
	case wire.CodeProperties:
		return r.readProperties(section.List())
	case wire.CodeApplicationProperties:
		r.properties = section
		entries := section.Map()
		return entries.Err()
	case wire.CodeValue:
		r.body = section
	default:
	}
	return nil
}

// readProperties reads the fields of AMQP 1.0 §3.2.4.
func (r *request) readProperties(fields wire.Items) error {
	fields.Skip(4) // message-id, user-id, to, subject
	replyTo := fields.Next()
	text, ok := replyTo.Text()
	if !ok && !replyTo.IsNull() {
		return errors.New("reply-to is not a string")
	}
	r.replyTo, r.correlationID = string(text), fields.Next()
	return fields.Err()
}

func (r *request) property(key string) wire.Value {
	v, _ := r.properties.Lookup(key) // cannot fail in a valid map
	return v
}

// text returns an application property, or "" if it is absent. An integer
// becomes its digits, so that clients may give any property as either.
func (r *request) text(key string) (string, *status) {
	v := r.property(key)
	if n, ok := v.Int(); ok {
		return strconv.FormatInt(n, 10), nil
	}
	text, ok := v.Text()
	if !ok && !v.IsNull() {
		return "", badRequest("the application property %q must be a string or an integer", key)
	}
	return string(text), nil
}

// number returns an application property that counts something, or the fallback if it is absent.
func (r *request) number(key string, fallback int64) (int64, *status) {
	if r.property(key).IsNull() {
		return fallback, nil
	}
	text, failed := r.text(key)
	n, err := strconv.ParseInt(text, 10, 64)
	if failed != nil || err != nil || n < 0 {
		return 0, badRequest("the application property %q must be an integer from 0 to 2^63-1", key)
	}
	return n, nil
}

// flag returns an application property that is a boolean, or false if it is absent.
func (r *request) flag(key string) (bool, *status) {
	v := r.property(key)
	value, ok := v.Bool()
	if !ok && !v.IsNull() {
		return false, badRequest("the application property %q must be a boolean", key)
	}
	return value, nil
}

// forwardedProperty marks a request that a router has passed on, so that none does again.
const forwardedProperty = "signalbox:forwarded"

func (r *request) wasForwarded() bool { return !r.property(forwardedProperty).IsNull() }

// appendForwarded appends a copy of the request that is so marked. No command has a body.
func (r *request) appendForwarded(b []byte) []byte {
	b = r.appendProperties(b, "", r.replyTo)
	b, start := wire.BeginMap(wire.AppendDescriptor(b, wire.CodeApplicationProperties))
	b = wire.AppendBool(wire.AppendString(b, forwardedProperty), true)
	for entries := r.properties.Map(); entries.More(); {
		b = wire.AppendValue(b, entries.Next())
	}
	return wire.AppendNull(wire.AppendDescriptor(wire.EndCompound(b, start), wire.CodeValue))
}

// appendProperties appends that section, with the request's correlation-id.
func (r *request) appendProperties(b []byte, to, replyTo string) []byte {
	b, start := wire.BeginComposite(b, wire.CodeProperties)
	b = wire.AppendNull(wire.AppendNull(b)) // message-id, user-id
	b = appendCell(b, textOrNull(to))
	b = wire.AppendNull(b) // subject
	b = appendCell(b, textOrNull(replyTo))
	return wire.EndComposite(wire.AppendValue(b, r.correlationID), start)
}

// appendReplyHead appends all of a reply but the value that is its body.
func (r *request) appendReplyHead(b []byte, s status) []byte {
	b = r.appendProperties(b, r.replyTo, "")
	b, start := wire.BeginMap(wire.AppendDescriptor(b, wire.CodeApplicationProperties))
	b = wire.AppendInt(wire.AppendString(b, "statusCode"), s.code)
	b = appendText(wire.AppendString(b, "statusDescription"), s.description)
	b = wire.EndCompound(b, start)

	return wire.AppendDescriptor(b, wire.CodeValue)
}

// appendText appends a string that a client may have chosen. One client's
// invalid UTF-8 must not break the decoder of another.
func appendText(b []byte, text string) []byte {
	return wire.AppendString(b, strings.ToValidUTF8(text, "\uFFFD"))
}

func appendTexts(b []byte, texts []string) []byte {
	b, start := wire.BeginList(b)
	for _, text := range texts {
		b = appendText(b, text)
	}
	return wire.EndCompound(b, start)
}

func appendCell(b []byte, c cell) []byte {
	switch c.kind {
	case textCell:
		return appendText(b, c.text)
	case numberCell:
		return wire.AppendLong(b, c.number)
	case flagCell:
		return wire.AppendBool(b, c.flag)
	default:
		return wire.AppendNull(b)
	}
}
