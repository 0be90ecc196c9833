package wire

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// This file gives what one peer has said the exact types of the specification, for a
// connection that many peers share: a strict decoder closes that over one wrong field.
// It reads as leniently as the rest of the package, so a string does for a symbol, a list
// for an array, and any integer for a uint. What cannot be read in that way is an error.

// A fieldType appends a valid value that is not null, in the encoding of one type.
type fieldType func(b []byte, v Value) ([]byte, error)

// A field is one of a composite type.
type field struct {
	name      string
	conform   fieldType
	mandatory bool
}

// A composites holds the fields of the types that may stand in one place.
type composites map[Code][]field

// maxTransactionID is the length of the longest (§4.5.4).
const maxTransactionID = 32

var (
	terminusFields = []field{
		{name: "address", conform: asString},
		{name: "durable", conform: asUint(2)},
		{name: "expiry-policy", conform: asChoice("link-detach", "session-end", "connection-close", "never")},
		{name: "timeout", conform: asUint(math.MaxUint32)},
		{name: "dynamic", conform: asBoolean},
		{name: "dynamic-node-properties", conform: asFields},
	}
	capabilitiesField = field{name: "capabilities", conform: asSymbols}
	transactionField  = field{name: "txn-id", conform: asTransactionID, mandatory: true}

	sourceTypes = composites{CodeSource: slices.Concat(terminusFields, []field{
		{name: "distribution-mode", conform: asSymbol},
		{name: "filter", conform: asFields}, // its values should be described, but some brokers' own clients send them bare
		{name: "default-outcome", conform: outcomeTypes.conform},
		{name: "outcomes", conform: asSymbols},
		capabilitiesField,
	})}
	targetTypes = composites{
		CodeTarget:      slices.Concat(terminusFields, []field{capabilitiesField}),
		CodeCoordinator: {capabilitiesField},
	}
	errorTypes = composites{CodeError: {
		{name: "condition", conform: asSymbol, mandatory: true},
		{name: "description", conform: asString},
		{name: "info", conform: asFields},
	}}
	outcomeTypes = composites{
		CodeAccepted: {},
		CodeReleased: {},
		CodeRejected: {{name: "error", conform: errorTypes.conform}},
		CodeModified: {
			{name: "delivery-failed", conform: asBoolean},
			{name: "undeliverable-here", conform: asBoolean},
			{name: "message-annotations", conform: asFields},
		},
		CodeDeclared: {transactionField},
	}
	// The states of the specification that a [State] keeps encoded.
	encodedStateTypes = composites{
		CodeReceived: {
			{name: "section-number", conform: asUint(math.MaxUint32), mandatory: true},
			{name: "section-offset", conform: asUlong, mandatory: true},
		},
		CodeDeclared:      {transactionField},
		CodeTransactional: {transactionField, {name: "outcome", conform: outcomeTypes.conform}},
	}
)

// Conform gives a decoded attach's values the types of the specification, or names a field that can have none.
func (a *Attach) Conform() (err error) {
	target := targetTypes
	if a.Role == Receiver {
		target = composites{CodeTarget: targetTypes[CodeTarget]}
	}
	for _, f := range []struct {
		name    string
		conform fieldType
		value   *Value
	}{
		{"source", sourceTypes.conform, &a.Source},
		{"target", target.conform, &a.Target},
		{"offered-capabilities", asSymbols, &a.OfferedCapabilities},
		{"desired-capabilities", asSymbols, &a.DesiredCapabilities},
		{"properties", asFields, &a.Properties},
	} {
		if *f.value, err = f.conform.apply(*f.value); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

// Conformed returns a decoded state with the types of the specification, or why it can have none.
// A state that the specification leaves to others is returned as it is.
func (s *State) Conformed() (_ *State, err error) {
	if s == nil || s.Kind == CodeAccepted || s.Kind == CodeReleased || s == Received {
		return s, nil
	}
	exact := *s
	switch {
	case s.Kind == CodeRejected:
		exact.Error = s.Error.Conformed()
	case s.Kind == CodeModified:
		if exact.Annotations, err = fieldType(asFields).apply(s.Annotations); err != nil {
			return nil, fmt.Errorf("%v: message-annotations: %w", s.Kind, err)
		}
	case s.Kind <= CodeFooter:
		if exact.Encoded, err = encodedStateTypes.conform(nil, s.Append(nil)); err != nil {
			return nil, fmt.Errorf("%v: %w", s.Kind, err)
		}
	}
	return &exact, nil
}

// Conformed returns a decoded error with symbols for the keys of its info. An error
// cannot be refused, so it loses its info if a key is there twice.
func (e *Error) Conformed() *Error {
	if e == nil || e.Info == nil {
		return e
	}
	exact := *e
	exact.Info, _ = fieldType(asFields).apply(e.Info)
	return &exact
}

// apply returns v in the type's encoding. It returns an absent value for a null, or with an error.
func (t fieldType) apply(v Value) (Value, error) {
	if v.IsNull() {
		return nil, nil
	}
	b, err := t(nil, v)
	if err != nil || Value(b).IsNull() {
		return nil, err
	}
	return b, nil
}

func (c composites) conform(b []byte, v Value) (_ []byte, err error) {
	code, list, ok := v.Described()
	fields, known := c[code]
	switch {
	case !ok:
		return nil, errNotDescribed
	case !known:
		return nil, fmt.Errorf("the type %v has no place here", code)
	}
	b, start := BeginComposite(b, code)
	items := list.List()
	for _, f := range fields {
		switch item := items.Next(); {
		case !item.IsNull():
			if b, err = f.conform(b, item); err != nil {
				return nil, fmt.Errorf("%s: %w", f.name, err)
			}
		case f.mandatory:
			items.missing(f.name)
		default:
			b = AppendNull(b)
		}
	}
	for items.More() {
		if !items.Next().IsNull() {
			return nil, fmt.Errorf("the type %v has only %d fields", code, len(fields))
		}
	}
	return EndComposite(b, start), items.err
}

func errExpected(want string, v Value) error {
	return fmt.Errorf("%s was expected, not a value of format code %#02x", want, v.format())
}

func asBoolean(b []byte, v Value) ([]byte, error) {
	if value, ok := v.Bool(); ok {
		return AppendBool(b, value), nil
	}
	return nil, errExpected("a boolean", v)
}

func asUlong(b []byte, v Value) ([]byte, error) {
	if n, ok := v.Uint(); ok {
		return AppendUlong(b, n), nil
	}
	return nil, errExpected("an unsigned integer", v)
}

func asUint(limit uint32) fieldType {
	return func(b []byte, v Value) ([]byte, error) {
		n, ok := v.Uint()
		switch {
		case !ok:
			return nil, errExpected("an unsigned integer", v)
		case n > uint64(limit):
			return nil, fmt.Errorf("it is %d, but may be at most %d", n, limit)
		}
		return AppendUint(b, uint32(n)), nil
	}
}

func asString(b []byte, v Value) ([]byte, error) {
	if text, ok := v.Text(); ok {
		return AppendStringBytes(b, text), nil
	}
	return nil, errExpected("a string", v)
}

func asSymbol(b []byte, v Value) ([]byte, error) {
	if text, ok := v.Text(); ok {
		return appendVariable(b, formatSymbol8, text), nil
	}
	return nil, errExpected("a symbol", v)
}

func asChoice(choices ...string) fieldType {
	return func(b []byte, v Value) ([]byte, error) {
		if text, ok := v.Text(); ok && !slices.Contains(choices, string(text)) {
			return nil, fmt.Errorf("it is %.40q, but must be one of %q", text, choices)
		}
		return asSymbol(b, v)
	}
}

// asSymbols is for a field that is marked multiple (§1.4).
func asSymbols(b []byte, v Value) ([]byte, error) {
	if v.isText() {
		return asSymbol(b, v)
	}
	symbols, err := v.Texts()
	if errors.Is(err, errNotList) {
		return nil, errExpected("a symbol or an array of them", v)
	}
	return appendSymbols(b, symbols), err
}

// asFields is for a map from symbols to values of any type (§2.8.13).
func asFields(b []byte, v Value) (_ []byte, err error) {
	b, start := BeginMap(b)
	entries, seen := v.Map(), map[string]bool{}
	for entries.More() {
		key := entries.Next()
		if b, err = asSymbol(b, key); err != nil {
			return nil, fmt.Errorf("a key: %w", err)
		}
		name, _ := key.Text()
		if seen[string(name)] {
			return nil, fmt.Errorf("the key %.40q is there twice", name)
		}
		seen[string(name)] = true
		b = AppendValue(b, entries.Next())
	}
	return EndCompound(b, start), entries.err
}

// asTransactionID leaves a text as it is. The field's type is open (§4.5.8), and the container knows an id only as it made it.
func asTransactionID(b []byte, v Value) ([]byte, error) {
	id, ok := v.Binary()
	if !ok {
		id, ok = v.Text()
	}
	switch {
	case !ok:
		return nil, errExpected("a binary", v)
	case len(id) > maxTransactionID:
		return nil, fmt.Errorf("it has %d bytes, but may have at most %d", len(id), maxTransactionID)
	}
	return append(b, v...), nil
}
