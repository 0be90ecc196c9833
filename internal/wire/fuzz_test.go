package wire

import (
	"fmt"
	"slices"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// FuzzFrame checks that whatever decodes can be sent on: it encodes to
// something valid, which means the same.
func FuzzFrame(f *testing.F) {
	for seed := range 5 {
		for _, p := range rapid.Custom(anyOfEachPerformative).Example(seed) {
			f.Add(AppendFrame(nil, FrameAMQP, 0, p))
		}
	}
	f.Add(append([]byte("\x00\x00\x00\x1f\x03\x00\x00\x00....\x00\xa3\x0famqp:close:list"), formatList0))
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(b) < FrameHeaderSize {
			return
		}
		h, fault := ParseFrameHeader(b, uint32(len(b)))
		if fault != nil {
			return
		}
		// What follows the frame is kept, so that a mutation need not mend the size.
		code, list, _, err := CutDescribed(b[h.Offset:])
		p := blankPerformatives()[code]
		if err != nil || p == nil || p.Decode(list) != nil {
			return
		}
		encoded := p.Append(nil)
		require.Equal(t, encoded, decode(t, encoded).Append(nil))
		switch p := p.(type) {
		case *Attach:
			checkTerminus(t, p.Source)
			checkTerminus(t, p.Target)
		case *Disposition:
			if p.State != nil {
				p.State = p.State.Within(MinMaxFrameSize - MaxDispositionOverhead)
				require.LessOrEqual(t, FrameHeaderSize+len(p.Append(nil)), MinMaxFrameSize)
				decode(t, p.Append(nil))
			}
		}
	})
}

func checkTerminus(t *testing.T, v Value) {
	t.Helper()
	var first, second Terminus
	if first.Decode(v) == nil {
		require.NoError(t, Validate(first.Encode()))
		require.NoError(t, second.Decode(first.Encode()))
		require.Equal(t, first.Encode(), second.Encode())
		require.Equal(t, first.HasSelector(), second.HasSelector())
	}
}

// FuzzHead checks that a head reads the same however much of the message is at hand.
func FuzzHead(f *testing.F) {
	for seed := range 20 {
		f.Add(marshal(f, rapid.Custom(anyMessage).Example(seed)), uint16(seed*5))
	}
	f.Add([]byte("\x00\xa3\x1camqp:message-annotations:map\xc1\x05\x02\xa3\x01k\x41"), uint16(9))
	f.Fuzz(func(t *testing.T, b []byte, n uint16) {
		wantPrefixAgrees(t, b, min(int(n), len(b)))
		var h Head
		if h.Parse(b, true) == nil {
			if _, err := h.Annotations.Lookup("x-opt-wanted"); err != nil {
				require.Error(t, Validate(h.Annotations))
			}
			id, _, _, _ := h.Identity()
			for _, id := range []Value{id, h.CorrelationID()} {
				canonical := AppendCanonicalID(nil, id)
				require.Equal(t, canonical, AppendCanonicalID(nil, canonical))
			}
		}
		if properties, err := ApplicationProperties(b); err == nil {
			_, err = properties.Lookup("x-opt-wanted")
			require.NoError(t, err)
		}
	})
}

// FuzzValidate checks that any value can be read safely, and a valid one without error.
func FuzzValidate(f *testing.F) {
	for _, value := range valuesOfEveryType() {
		f.Add(marshal(f, &amqp.Message{Value: value}))
	}
	for _, tt := range symbolFields {
		f.Add([]byte(tt.encoded))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		v, _, err := Cut(b)
		if err != nil {
			_, err = validateValue(b, 0)
			require.Error(t, err, "what cannot be cut is not valid")
			return
		}
		if err := readAll(v, 0); Validate(v) == nil {
			require.NoError(t, err)
			rest, _ := validateValue(v, 0)
			require.Empty(t, rest, "cutting and validating agree on the length")
		}
	})
}

// readAll tries every accessor on v, and on all that it holds.
func readAll(v Value, depth int) error {
	if depth > MaxNesting {
		return errNesting
	}
	v.Bool()
	v.Int()
	v.Timestamp()
	v.Binary()
	texts, err := v.Texts()
	if symbols := slices.Collect(v.Symbols()); err == nil && Validate(v) == nil && !slices.Contains(texts, "") && !slices.Equal(texts, symbols) {
		return fmt.Errorf("the texts are %q, but the symbols %q", texts, symbols)
	}
	if _, inner, ok := v.Described(); ok {
		return readAll(inner, depth+1)
	}
	var items Items
	switch v.format() {
	case formatList8, formatList32:
		items = v.List()
	case formatMap8, formatMap32:
		items = v.Map()
	}
	for items.More() {
		if err := readAll(items.Next(), depth+1); err != nil {
			return err
		}
	}
	return items.Err()
}
