package wire

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// examples runs a test on values from a generator, each with its own fixed seed.
func examples[V any](t *testing.T, generate func(*rapid.T) V, test func(V)) {
	t.Helper()
	generator := rapid.Custom(generate)
	for seed := range 500 {
		test(generator.Example(seed))
	}
}

func anyBool(t *rapid.T) bool        { return rapid.Bool().Draw(t, "bool") }
func anyUint(t *rapid.T) uint32      { return rapid.Uint32().Draw(t, "uint") }
func anyBelow(t *rapid.T, n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") }

// anyText returns strings on both sides of the narrow encoding's limit.
func anyText(t *rapid.T) string {
	shortest := []int{0, 0, 250}[anyBelow(t, 3)]
	return rapid.StringN(shortest, shortest+10, -1).Draw(t, "text")
}

func anyTexts(t *rapid.T) (texts []string) {
	for range anyBelow(t, 4) {
		texts = append(texts, anyText(t))
	}
	return texts
}

func anyOptional(t *rapid.T, limit uint32) Optional {
	if anyBool(t) {
		return Optional{}
	}
	return Some(rapid.Uint32Max(limit).Draw(t, "optional"))
}

func anyMap(t *rapid.T) Value {
	if anyBool(t) {
		return nil
	}
	b, start := BeginMap(nil)
	for range anyBelow(t, 3) {
		b = AppendUint(AppendSymbol(b, anyText(t)), anyUint(t))
	}
	return EndCompound(b, start)
}

func anyError(t *rapid.T) *Error {
	if anyBool(t) {
		return nil
	}
	return &Error{Condition(anyText(t)), anyText(t), anyMap(t)}
}

func anyState(t *rapid.T) *State {
	return []*State{
		Rejected(anyError(t)),
		{Kind: CodeModified, DeliveryFailed: anyBool(t), UndeliverableHere: anyBool(t), Annotations: anyMap(t)},
		Accepted, Released, Received, {Kind: 0x34},
	}[anyBelow(t, 6)]
}

func anyTerminus(t *rapid.T) Terminus {
	terminus := Terminus{Kind: CodeTarget, Address: anyText(t), Dynamic: anyBool(t)}
	if anyBool(t) {
		terminus.Capabilities = AppendSymbol(nil, anyText(t))
	}
	if anyBool(t) {
		terminus.Kind, terminus.Filter, terminus.Browses = CodeSource, anyMap(t), anyBool(t)
	}
	if terminus.Filter != nil {
		terminus.Outcomes = appendSymbols(nil, []string{anyText(t)})
	}
	if terminus.Kind == CodeSource && terminus.Filter == nil {
		terminus.Capabilities = nil // else the fields between would read as nulls, not as absent
	}
	return terminus
}

func anyAttach(t *rapid.T) *Attach {
	source, target := anyTerminus(t), anyTerminus(t)
	attach := &Attach{
		Name: anyText(t), Handle: anyUint(t), Role: Role(anyBool(t)),
		SenderSettleMode: SenderSettleMode(anyBelow(t, 3)), ReceiverSettleMode: ReceiverSettleMode(anyBelow(t, 2)),
		Source: source.Encode(), Target: target.Encode(),
		MaxMessageSize: rapid.Uint64().Draw(t, "size"), Properties: anyMap(t),
	}
	if attach.Role == Sender {
		attach.InitialDeliveryCount = anyUint(t)
	}
	return attach
}

func anyTransfer(t *rapid.T) *Transfer {
	return &Transfer{anyUint(t), anyOptional(t, math.MaxUint32), anyUint(t), anyBool(t), anyBool(t), anyOptional(t, 1), anyBool(t), anyBool(t), nil}
}

func anyDisposition(t *rapid.T) *Disposition {
	d := &Disposition{Role: Role(anyBool(t)), First: anyUint(t), Last: anyUint(t), Settled: anyBool(t)}
	if anyBelow(t, 5) > 0 {
		d.State = anyState(t)
	}
	return d
}

// A codec is a performative that can be decoded too.
type codec interface {
	Performative
	Decode(list Value) error
}

// anyOfEachPerformative returns one of each kind.
func anyOfEachPerformative(t *rapid.T) []codec {
	number := func() Optional { return anyOptional(t, math.MaxUint32) }
	return []codec{
		&Open{anyText(t), anyText(t), anyUint(t), uint16(anyUint(t)), time.Duration(anyUint(t)) * time.Millisecond, anyTexts(t), anyTexts(t), anyMap(t)},
		&Begin{anyOptional(t, math.MaxUint16), anyUint(t), anyUint(t), anyUint(t), anyUint(t)},
		anyAttach(t),
		&Flow{number(), anyUint(t), anyUint(t), anyUint(t), number(), number(), number(), anyBool(t), anyBool(t)},
		anyTransfer(t),
		anyDisposition(t),
		&Detach{anyUint(t), anyBool(t), anyError(t)},
		&End{anyError(t)},
		&Close{anyError(t)},
		&SASLMechanisms{anyTexts(t)},
		&SASLInit{anyText(t), append([]byte{}, anyText(t)...), anyText(t)},
		&SASLInit{Mechanism: anyText(t)},
		&SASLOutcome{SASLCode(anyBelow(t, maxSASLCode+1))},
	}
}

// blankPerformatives returns a zero one of each kind.
func blankPerformatives() map[Code]codec {
	return map[Code]codec{
		CodeOpen: new(Open), CodeBegin: new(Begin), CodeAttach: new(Attach), CodeFlow: new(Flow),
		CodeTransfer: new(Transfer), CodeDisposition: new(Disposition),
		CodeDetach: new(Detach), CodeEnd: new(End), CodeClose: new(Close),
		CodeSASLMechanisms: new(SASLMechanisms), CodeSASLInit: new(SASLInit), CodeSASLOutcome: new(SASLOutcome),
	}
}
