package wire

import (
	"bytes"
	"fmt"
	"strings"
)

// A Condition is the symbol that classifies an [Error].
type Condition string

// The conditions of the specification that the router uses (§2.8.15 to §2.8.18).
const (
	InternalError         Condition = "amqp:internal-error"
	NotFound              Condition = "amqp:not-found"
	UnauthorizedAccess    Condition = "amqp:unauthorized-access"
	DecodeError           Condition = "amqp:decode-error"
	ResourceLimitExceeded Condition = "amqp:resource-limit-exceeded"
	NotAllowed            Condition = "amqp:not-allowed"
	InvalidField          Condition = "amqp:invalid-field"
	NotImplemented        Condition = "amqp:not-implemented"
	ResourceLocked        Condition = "amqp:resource-locked"
	ResourceDeleted       Condition = "amqp:resource-deleted"
	IllegalState          Condition = "amqp:illegal-state"
	FrameSizeTooSmall     Condition = "amqp:frame-size-too-small"

	ConnectionForced Condition = "amqp:connection:forced"
	FramingError     Condition = "amqp:connection:framing-error"

	HandleInUse      Condition = "amqp:session:handle-in-use"
	UnattachedHandle Condition = "amqp:session:unattached-handle"

	TransferLimitExceeded Condition = "amqp:link:transfer-limit-exceeded"
	MessageSizeExceeded   Condition = "amqp:link:message-size-exceeded"
	DetachForced          Condition = "amqp:link:detach-forced"
	LinkStolen            Condition = "amqp:link:stolen"
)

// An Error is the error of a close, end, detach or rejection (§2.8.14). It owns its bytes.
type Error struct {
	Condition   Condition
	Description string
	Info        Value // a map
}

// Errorf returns an Error with a formatted description.
func Errorf(condition Condition, format string, args ...any) *Error {
	return &Error{Condition: condition, Description: strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")}
}

func (e *Error) Error() string {
	if e.Description == "" {
		return string(e.Condition)
	}
	return string(e.Condition) + ": " + e.Description
}

// errorOverhead bounds what encoding adds to the lengths of an error's fields.
const errorOverhead = 3 + compoundHeaderSize + 5 + 5 + 1

// size bounds the length of e's encoding.
func (e *Error) size() int {
	if e == nil {
		return 1
	}
	return errorOverhead + len(e.Condition) + len(e.Description) + len(e.Info)
}

// Within returns e, or as much of it as encodes in n bytes: first the info
// goes, then the end of the description. A peer's frames may be as small as 512 bytes.
func (e *Error) Within(n int) *Error {
	if e.size() <= n {
		return e
	}
	condition := truncate(string(e.Condition), n-errorOverhead)
	return &Error{
		Condition:   Condition(condition),
		Description: truncate(e.Description, n-errorOverhead-len(condition)),
	}
}

func truncate(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:max(n, 0)], "")
}

func appendError(b []byte, e *Error) []byte {
	if e == nil {
		return AppendNull(b)
	}
	b, start := BeginComposite(b, CodeError)
	b = AppendSymbol(b, string(e.Condition))
	b = appendOptionalString(b, e.Description)
	b = AppendValue(b, e.Info)
	return EndComposite(b, start)
}

func (it *Items) errorField() *Error {
	v := it.Next()
	if v.IsNull() {
		return nil
	}
	code, list, ok := v.Described()
	if !ok || code != CodeError {
		it.wrongType("error", "an error", v)
		return nil
	}
	fields := list.List()
	e := &Error{
		Condition:   Condition(fields.mandatoryText("condition")),
		Description: fields.text("description"),
		Info:        bytes.Clone(fields.keyed("info")),
	}
	// An error is passed on, and go-amqp drops its connection over any other key.
	for info := e.Info.Map(); info.More(); info.Next() {
		if key := info.Next(); !key.isText() {
			fields.wrongType("a key of info", "a symbol", key)
		}
	}
	if fields.err != nil {
		it.fail(fields.err)
	}
	return e
}

// validFields reads the fields of a composite once all of it has proved valid.
func validFields(list Value) Items {
	if err := Validate(list); err != nil {
		return Items{err: err}
	}
	return list.List()
}
