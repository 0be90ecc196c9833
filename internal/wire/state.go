package wire

import (
	"bytes"
	"fmt"
	"strings"
)

// A State is what has become of a delivery (§3.4). It owns its bytes, and is
// never changed once made, so one State can serve many deliveries.
type State struct {
	Kind Code // CodeAccepted, CodeRejected, CodeReleased, CodeModified, or one that is no outcome

	Error *Error // of a rejection

	// Of a modification.
	DeliveryFailed    bool
	UndeliverableHere bool
	Annotations       Value // a map

	// Encoded is the whole of a state that is no outcome, such as a transaction's,
	// to be passed on as it came. It is absent if the Kind says all.
	Encoded Value
}

// The states that carry nothing. Decoding yields these very pointers.
var (
	Accepted = &State{Kind: CodeAccepted}
	Released = &State{Kind: CodeReleased}
	Received = &State{Kind: CodeReceived}
)

const encodedAccepted = "\x00\x53\x24\x45"

// Rejected returns a rejection for the given cause.
func Rejected(cause *Error) *State { return &State{Kind: CodeRejected, Error: cause} }

// IsOutcome reports whether s is a terminal state. A nil state is not.
func (s *State) IsOutcome() bool {
	return s != nil && s.Kind >= CodeAccepted && s.Kind <= CodeModified
}

// stateOverhead bounds what encoding adds to a state's error or annotations.
const stateOverhead = 3 + compoundHeaderSize + 2

// Size bounds the length of s's encoding.
func (s *State) Size() int {
	if s == nil {
		return 1
	}
	return stateOverhead + s.Error.size() + len(s.Annotations) + len(s.Encoded)
}

// Within returns s, or as much of it as encodes in n bytes.
func (s *State) Within(n int) *State {
	if s.Size() <= n {
		return s
	}
	short := *s
	short.Error, short.Annotations, short.Encoded = s.Error.Within(n-stateOverhead), nil, nil
	if s.Kind == CodeTransactional {
		short.Encoded = transactionalWithin(s.Encoded, n-short.Size())
	}
	return &short
}

// transactionalWithin shortens a transactional state's outcome, since the state is not valid without its txn-id.
// It returns an absent value if that is not enough.
func transactionalWithin(encoded Value, n int) Value {
	_, list, _ := encoded.Described()
	f := list.List()
	b, start := BeginComposite(nil, CodeTransactional)
	b = AppendValue(b, f.Next())
	outcome := f.state()
	if f.err != nil || !outcome.IsOutcome() {
		return nil
	}
	if b = EndComposite(appendState(b, outcome.Within(n-len(b))), start); len(b) > n {
		return nil
	}
	return b
}

// Abridged is [State.Within] for a state that is kept: what it cuts off can be freed.
func (s *State) Abridged(n int) *State {
	short := s.Within(n)
	if short != s && short.Error != nil {
		e := short.Error
		// Copied, or the start of a text would keep all of it alive.
		short.Error = &Error{Condition: Condition(strings.Clone(string(e.Condition))), Description: strings.Clone(e.Description), Info: e.Info}
	}
	return short
}

// Append appends the state's encoding to b.
func (s *State) Append(b []byte) []byte { return appendState(b, s) }

// ParseState reads what [State.Append] wrote.
func ParseState(b []byte) (*State, error) {
	items := Items{rest: b, left: 1}
	s := items.state()
	return s, items.err
}

func appendState(b []byte, s *State) []byte {
	if s == nil {
		return AppendNull(b)
	}
	if s.Encoded != nil {
		return append(b, s.Encoded...)
	}
	b, start := BeginComposite(b, s.Kind)
	switch s.Kind {
	case CodeReceived:
		b = AppendUlong(AppendUint(b, 0), 0)
	case CodeRejected:
		b = appendError(b, s.Error)
	case CodeModified:
		b = AppendBool(b, s.DeliveryFailed)
		b = AppendBool(b, s.UndeliverableHere)
		b = AppendValue(b, s.Annotations)
	default: // no fields
	}
	return EndComposite(b, start)
}

func (it *Items) state() *State {
	if it.left > 0 && len(it.rest) >= len(encodedAccepted) && string(it.rest[:len(encodedAccepted)]) == encodedAccepted {
		it.rest, it.left = it.rest[len(encodedAccepted):], it.left-1
		return Accepted
	}
	v := it.Next()
	if v.IsNull() {
		return nil
	}
	code, list, ok := v.Described()
	if !ok {
		it.wrongType("state", "a delivery state", v)
		return nil
	}
	s, err := decodeState(code, list, v)
	if err != nil {
		it.fail(fmt.Errorf("%v: %w", code, err))
	}
	return s
}

func decodeState(code Code, list, whole Value) (*State, error) {
	switch code {
	case CodeAccepted:
		return Accepted, nil
	case CodeReleased:
		return Released, nil
	case CodeReceived:
		if isAtStart(list) {
			return Received, nil
		}
		return opaqueState(code, whole), nil
	case CodeRejected:
		f := validFields(list)
		s := Rejected(f.errorField())
		return s, f.err
	case CodeModified:
		f := validFields(list)
		s := &State{
			Kind:              CodeModified,
			DeliveryFailed:    f.flag("delivery-failed"),
			UndeliverableHere: f.flag("undeliverable-here"),
			Annotations:       bytes.Clone(f.keyed("message-annotations")),
		}
		return s, f.err
	default:
		if f := list.List(); code != CodeUnknown && f.err == nil && !f.More() {
			return &State{Kind: code}, nil
		}
		return opaqueState(code, whole), nil
	}
}

// isAtStart reports whether the fields of the state received name no later place than a message's first byte.
func isAtStart(list Value) bool {
	f := list.List()
	section, _ := f.Next().Uint()
	offset, _ := f.Next().Uint()
	return section == 0 && offset == 0
}

// opaqueState keeps a state's bytes, unless they could break the decoder of a peer that they are passed to.
func opaqueState(code Code, whole Value) *State {
	if Validate(whole) != nil {
		return &State{Kind: code}
	}
	return &State{Kind: code, Encoded: bytes.Clone(whole)}
}
