package schema

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTypesAreWellFormed(t *testing.T) {
	for _, typ := range Types() {
		assert.Same(t, typ, Lookup(typ.Name))
		assert.Same(t, typ, Lookup(typ.FullName()))
		for i := range typ.Attributes {
			a := &typ.Attributes[i]
			assert.Same(t, a, typ.Attribute(a.Name), "%s has %s twice", typ.Name, a.Name)
			if a.Default != nil {
				converted, err := a.Convert(a.Default)
				assert.NoError(t, err)
				assert.Equal(t, converted, a.Default, "the default of %s.%s", typ.Name, a.Name)
			}
		}
	}
	assert.Same(t, Address, LookupSection("address"))
	assert.Nil(t, LookupSection("connection"), "only the router makes those")
	assert.True(t, Listener.Allows("READ"), "it is inherited")
	assert.False(t, Listener.Allows("UPDATE"))
}

func TestValuesAreConverted(t *testing.T) {
	type symbol string
	for _, tt := range []struct {
		kind       Kind
		from, want any
	}{
		{Integer, " 12", int64(12)},
		{Integer, uint8(3), int64(3)},
		{Integer, json.Number("4.0"), int64(4)},
		{Integer, "4.5", nil},
		{Integer, true, nil},
		{Boolean, "Yes", true},
		{Boolean, "OFF", false},
		{Boolean, "1", nil},
		{String, int32(5672), "5672"},
		{String, symbol("a"), "a"},
		{String, []any{"a"}, nil},
		{Words, []string{"a", "b"}, "a,b"},
		{Words, []any{"a,b"}, nil},
		{Enum, "in", "in"},
		{Enum, "IN", nil},
		{Map, map[any]any{symbol("k"): []int{1}}, map[string]any{"k": []any{int64(1)}}},
		{Map, `{"k": 1.5}`, map[string]any{"k": 1.5}},
		{Map, `{"k": 1} more`, nil},
	} {
		got, err := (&Attribute{Kind: tt.kind, Values: []string{"in"}}).Convert(tt.from)
		if tt.want == nil {
			assert.Error(t, err, "%#v", tt.from)
		} else if assert.NoError(t, err) {
			assert.Equal(t, tt.want, got)
		}
	}
}

func TestEntityHasDefaultsAndOldNames(t *testing.T) {
	e, err := New(Listener, map[string]any{"failoverList": "a, b,", "http": "yes", "cost": nil})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, e.Words("failoverUrls"))
	assert.True(t, e.Bool("http"))
	assert.False(t, e.Has("cost"), "null leaves it unset")
	assert.EqualValues(t, 1, e.Int("cost"))
	assert.Zero(t, e.Int("linkCapacity"), "it has no default")
	assert.Panics(t, func() { e.String("failoverList") }, "the program uses present names")
}

func TestEveryMistakeIsReported(t *testing.T) {
	_, err := Make(LinkRoute, Place{"f", 1}, []Field{{"prefx", "a", 2}, {"pattern", 7, 3}})
	assert.EqualError(t, err, `f:2: linkRoute.prefx: unknown attribute; did you mean "prefix"?
f:3: linkRoute.pattern: must be a string
f:1: linkRoute.direction: must be set`)
}

func TestBothNamesOfAnAttribute(t *testing.T) {
	_, err := Make(LinkRoute, Place{"f", 1}, []Field{{"dir", "in", 2}, {"direction", "in", 3}})
	assert.ErrorContains(t, err, "f:3: linkRoute.direction: dir is the old name")

	_, err = New(LinkRoute, map[string]any{"dir": "in", "direction": "in"})
	assert.NoError(t, err, "a tool may send back what it has read")
	_, err = New(LinkRoute, map[string]any{"dir": "in", "direction": "out"})
	assert.Error(t, err)
}
