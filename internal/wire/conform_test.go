package wire

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sym(s string) Value { return AppendSymbol(nil, s) }
func str(s string) Value { return AppendString(nil, s) }
func bin(s string) Value { return AppendBinary(nil, []byte(s)) }

func compoundOf(begin func([]byte) ([]byte, int), items ...Value) Value {
	b, start := begin(nil)
	for _, item := range items {
		b = AppendValue(b, item)
	}
	return EndCompound(b, start)
}

func mapOf(items ...Value) Value { return compoundOf(BeginMap, items...) }

func compositeOf(code Code, fields ...Value) Value {
	b, start := BeginComposite(nil, code)
	for _, f := range fields {
		b = AppendValue(b, f)
	}
	return EndComposite(b, start)
}

// withField returns a composite of which one field is set.
func withField(code Code, place int, v Value) Value {
	return compositeOf(code, append(make([]Value, place), v)...)
}

// lenientAndExact returns one attach as a careless client says it, and as the specification would have it.
func lenientAndExact() (lenient, exact Attach) {
	list, array := compoundOf(BeginList, str("a"), sym("b")), Value(appendSymbols(nil, []string{"a", "b"}))
	yes, selector := Value{formatTrue}, Value(AppendString(AppendDescriptor(nil, CodeSelector), "x = 1"))
	lenient = Attach{
		Source: compositeOf(CodeSource, sym("q"), AppendInt(nil, 2), str("never"), AppendLong(nil, 60), Value{formatBoolean, 7}, mapOf(str("k"), yes),
			str("copy"), mapOf(str("s"), selector, sym("bare"), str("x")), withField(CodeModified, 2, mapOf(str("k"), yes)), list, str("topic")),
		Target:              append(append(Value{formatDescribed}, str("amqp:coordinator:list")...), compoundOf(BeginList, list, nil)...),
		OfferedCapabilities: Value{formatList0}, DesiredCapabilities: list, Properties: mapOf(str("k"), list),
	}
	exact = Attach{
		Source: compositeOf(CodeSource, str("q"), AppendUint(nil, 2), sym("never"), AppendUint(nil, 60), yes, mapOf(sym("k"), yes),
			sym("copy"), mapOf(sym("s"), selector, sym("bare"), str("x")), withField(CodeModified, 2, mapOf(sym("k"), yes)), array, sym("topic")),
		Target:              compositeOf(CodeCoordinator, array),
		DesiredCapabilities: array, Properties: mapOf(sym("k"), list),
	}
	return lenient, exact
}

func TestAttachIsGivenItsExactTypes(t *testing.T) {
	attach, exact := lenientAndExact()
	require.NoError(t, attach.Conform())
	require.Equal(t, exact, attach)
}

var illTypedAttaches = map[string]Attach{
	"source: a described value was expected":        {Source: str("q")},
	"source: the type target has no place":          {Source: compositeOf(CodeTarget)},
	"source: a list was expected":                   {Source: AppendString(AppendDescriptor(nil, CodeSource), "q")},
	"source: address: a string was":                 {Source: withField(CodeSource, 0, bin("q"))},
	"source: durable: an unsigned":                  {Source: withField(CodeSource, 1, Value{formatTrue})},
	"source: durable: it is 3":                      {Source: withField(CodeSource, 1, AppendUint(nil, 3))},
	`source: expiry-policy: it is "soon"`:           {Source: withField(CodeSource, 2, sym("soon"))},
	"source: timeout: it is 4294967296":             {Source: withField(CodeSource, 3, AppendUlong(nil, 1<<32))},
	"source: dynamic: a boolean":                    {Source: withField(CodeSource, 4, str("yes"))},
	"source: dynamic-node-properties: a map":        {Source: withField(CodeSource, 5, str("x"))},
	"source: distribution-mode: a symbol":           {Source: withField(CodeSource, 6, AppendUint(nil, 1))},
	"source: filter: a key: a symbol":               {Source: withField(CodeSource, 7, mapOf(AppendUint(nil, 1), nil))},
	"source: default-outcome: the type received":    {Source: withField(CodeSource, 8, Received.Append(nil))},
	"default-outcome: error: condition is mandator": {Source: withField(CodeSource, 8, compositeOf(CodeRejected, compositeOf(CodeError)))},
	"source: outcomes: an item must be":             {Source: withField(CodeSource, 9, compoundOf(BeginList, bin("x")))},
	"source: capabilities: an array of strings":     {Source: withField(CodeSource, 10, Value("\xe0\x03\x01\x52\x00"))},
	"target: the type target has only 7 fields":     {Target: withField(CodeTarget, 7, sym("x"))},
	"target: capabilities: a symbol or an array":    {Target: compositeOf(CodeCoordinator, mapOf())},
	"target: the type coordinator has no place":     {Role: Receiver, Target: compositeOf(CodeCoordinator)},
	"offered-capabilities: a symbol or":             {OfferedCapabilities: bin("x")},
	"desired-capabilities: a symbol or":             {DesiredCapabilities: AppendUint(nil, 1)},
	`properties: the key "k" is there twice`:        {Properties: mapOf(sym("k"), nil, str("k"), nil)},
}

func TestIllTypedAttachNamesItsField(t *testing.T) {
	for want, attach := range illTypedAttaches {
		assert.ErrorContains(t, attach.Conform(), want)
	}
}

func rejection(info Value) Value {
	return compositeOf(CodeRejected, compositeOf(CodeError, sym("app:no"), nil, info))
}

var statesToConform = []struct {
	given, want Value
	fault       string
}{
	{given: Accepted.Append(nil), want: Accepted.Append(nil)},
	{given: compositeOf(999, str("mine")), want: compositeOf(999, str("mine"))},
	{given: rejection(mapOf(str("k"), nil)), want: rejection(mapOf(sym("k"), nil))},
	{given: rejection(mapOf(str("k"), nil, sym("k"), nil)), want: rejection(nil)},
	{given: compositeOf(CodeReceived, AppendInt(nil, 1), AppendInt(nil, 2)), want: compositeOf(CodeReceived, AppendUint(nil, 1), AppendUlong(nil, 2))},
	{
		given: compositeOf(CodeTransactional, bin("t"), rejection(mapOf(str("k"), nil))),
		want:  compositeOf(CodeTransactional, bin("t"), rejection(mapOf(sym("k"), nil))),
	},
	{given: compositeOf(CodeReceived, AppendUint(nil, 1)), fault: "section-offset is mandatory"},
	{given: withField(CodeModified, 2, mapOf(AppendUlong(nil, 1), nil)), fault: "message-annotations: a key"},
	{given: compositeOf(CodeDeclared), fault: "txn-id is mandatory"},
	{given: compositeOf(CodeTransactional, str("t")), want: compositeOf(CodeTransactional, str("t"))},
	{given: compositeOf(CodeTransactional, AppendUint(nil, 1)), fault: "txn-id: a binary"},
	{given: compositeOf(CodeTransactional, bin(strings.Repeat("t", 33))), fault: "txn-id: it has 33 bytes"},
	{given: compositeOf(CodeTransactional, bin("t"), str("accepted")), fault: "outcome: a described value"},
	{given: Value("\x00\xa3\x1damqp:transactional-state:list\x45"), fault: "txn-id is mandatory"},
	{given: compositeOf(CodeAttach), fault: "the type attach has no place"},
}

func TestStateIsGivenItsExactTypes(t *testing.T) {
	for _, tt := range statesToConform {
		state, err := ParseState(tt.given)
		require.NoError(t, err)
		if state, err = state.Conformed(); tt.fault != "" {
			assert.ErrorContains(t, err, tt.fault)
		} else if assert.NoError(t, err) {
			assert.Equal(t, tt.want, Value(state.Append(nil)))
		}
	}
}

func TestShortenedTransactionalStateKeepsItsTransaction(t *testing.T) {
	state, err := ParseState(compositeOf(CodeTransactional, bin("t"), rejection(mapOf(sym("k"), bin(strings.Repeat("x", 600))))))
	require.NoError(t, err)
	require.Equal(t, compositeOf(CodeTransactional, bin("t"), rejection(nil)), Value(state.Within(200).Append(nil)))
}

// FuzzConform checks that whatever conforms is valid, means the same, and is then left as it is, even once shortened.
func FuzzConform(f *testing.F) {
	lenient, _ := lenientAndExact()
	f.Add(lenient.Append(nil))
	for _, attach := range illTypedAttaches {
		f.Add(attach.Append(nil))
	}
	for _, tt := range statesToConform {
		f.Add([]byte(tt.given))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var attach Attach
		if _, list, _, err := CutDescribed(b); err == nil && attach.Decode(list) == nil {
			checkConformedAttach(t, attach)
		}
		if state, err := ParseState(b); err == nil && state != nil {
			checkConformedState(t, state)
		}
	})
}

func checkConformedAttach(t *testing.T, given Attach) {
	t.Helper()
	exact := given
	if exact.Conform() != nil {
		return
	}
	require.NoError(t, Validate(exact.Append(nil)))
	again := exact
	require.NoError(t, again.Conform())
	require.Equal(t, exact, again)

	var before, after Terminus
	require.NoError(t, before.Decode(*given.Node()))
	require.NoError(t, after.Decode(*exact.Node()))
	require.Equal(t,
		[]any{before.Kind, before.Address, before.Dynamic, IsDurable(*given.Node()), IsResumable(*given.Node())},
		[]any{after.Kind, after.Address, after.Dynamic, IsDurable(*exact.Node()), IsResumable(*exact.Node())})
}

func checkConformedState(t *testing.T, given *State) {
	t.Helper()
	exact, err := given.Conformed()
	if err != nil {
		return
	}
	const room = 200
	require.LessOrEqual(t, len(exact.Within(room).Append(nil)), room)
	for _, state := range []*State{exact, exact.Within(room)} {
		require.NoError(t, Validate(state.Append(nil)))
		again, err := state.Conformed()
		require.NoError(t, err)
		require.Equal(t, state.Append(nil), again.Append(nil))
	}
}
