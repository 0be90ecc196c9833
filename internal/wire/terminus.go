package wire

import "errors"

// A Terminus is a link's source (§3.5.3), its target (§3.5.4), or a
// transaction coordinator in the target's place (§4.5.1). It leaves out what
// would promise more than a router keeps: durability, expiry and a default outcome.
type Terminus struct {
	Kind         Code // CodeSource, CodeTarget, CodeCoordinator, or 0 for a null
	Address      string
	Dynamic      bool
	Capabilities Value

	// Of a source only.
	Browses  bool  // its distribution-mode is copy, so it means to leave the messages for others
	Filter   Value // a map
	Outcomes Value
}

const copyMode = "copy" // §3.5.7

var errNotTerminus = errors.New("a source or a target was expected")

// Decode reads the source or target of an [Attach].
func (t *Terminus) Decode(v Value) error {
	*t = Terminus{}
	if v.IsNull() {
		return nil
	}
	code, list, _ := v.Described()
	t.Kind = code
	if code == CodeCoordinator {
		return nil
	}
	if code != CodeSource && code != CodeTarget {
		return errNotTerminus
	}
	f := list.List()
	t.Address = f.text("address")
	f.Skip(3) // durable, expiry-policy, timeout
	t.Dynamic = f.flag("dynamic")
	f.Skip(1) // dynamic-node-properties
	if code == CodeSource {
		mode, _ := f.Next().Text()
		t.Browses = string(mode) == copyMode
		t.Filter = f.keyed("filter")
		f.Skip(1) // default-outcome
		t.Outcomes = f.Next()
	}
	t.Capabilities = f.Next()
	return f.err
}

// Encode returns t as the source or target of an [Attach].
func (t *Terminus) Encode() Value {
	if t.Kind == 0 {
		return nil
	}
	return t.Append(nil)
}

// Append appends the encoding of a terminus that is not null.
func (t *Terminus) Append(b []byte) []byte {
	b, start := BeginComposite(b, t.Kind)
	b = appendOptionalString(b, t.Address)
	b = appendNulls(b, 3)
	b = appendFlag(b, t.Dynamic)
	b = AppendNull(b)
	if t.Kind == CodeSource {
		if t.Browses {
			b = AppendSymbol(b, copyMode)
		} else {
			b = AppendNull(b)
		}
		b = AppendValue(b, t.Filter)
		b = AppendNull(b)
		b = AppendValue(b, t.Outcomes)
	}
	b = AppendValue(b, t.Capabilities)
	return EndComposite(b, start)
}

// HasSelector reports whether the source asks for a selector that selects anything.
func (t *Terminus) HasSelector() bool {
	for filters := t.Filter.Map(); filters.More(); {
		name, _ := filters.Next().Text()
		filter := filters.Next()
		code, expression, described := filter.Described()
		if !described {
			expression = filter
		}
		// Some clients get the descriptor wrong, but the key right.
		if code == CodeSelector || string(name) == "jms-selector" || symbolicCodes[string(name)] == CodeSelector {
			if text, isText := expression.Text(); len(text) > 0 || !isText && !expression.IsNull() {
				return true
			}
		}
	}
	return false
}

// Places among the fields that a source and a target have in common.
const (
	durableField        = 1
	nodePropertiesField = 5
)

// NodeProperties returns the dynamic-node-properties of a source or a target, a map.
func NodeProperties(terminus Value) Value {
	f := commonFields(terminus)
	f.Skip(nodePropertiesField)
	return f.present()
}

// IsResumable reports whether a source or a target asks to be kept beyond its link's connection.
func IsResumable(terminus Value) bool {
	f := commonFields(terminus)
	f.Skip(durableField + 1)
	expiry, _ := f.Next().Text()
	timeout, _ := f.Next().Uint()
	return string(expiry) == "never" || timeout > 0
}

// IsDurable reports whether a source or a target asks for any of its state to be kept on disk.
func IsDurable(terminus Value) bool {
	f := commonFields(terminus)
	f.Skip(durableField)
	durability, _ := f.Next().Uint()
	return durability > 0
}

// Readdress returns a copy of a valid source or target with another address, or none. Anything else is returned as it is.
func Readdress(terminus Value, address string) Value {
	code, list, _ := terminus.Described()
	if code != CodeSource && code != CodeTarget {
		return terminus
	}
	b, start := BeginComposite(nil, code)
	b = appendOptionalString(b, address)
	f := list.List()
	for f.Skip(1); f.More(); {
		b = AppendValue(b, f.Next())
	}
	return EndComposite(b, start)
}

// commonFields returns no fields for what is neither a source nor a target.
func commonFields(terminus Value) Items {
	if code, list, _ := terminus.Described(); code == CodeSource || code == CodeTarget {
		return list.List()
	}
	return Items{}
}
