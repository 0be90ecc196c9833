package wire

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// decode reads a performative, all of which must be valid.
func decode(t *testing.T, b []byte) codec {
	t.Helper()
	code, list, rest, err := CutDescribed(b)
	require.NoError(t, err)
	require.Empty(t, rest)
	require.NoError(t, Validate(list))
	p := blankPerformatives()[code]
	require.NoError(t, p.Decode(list))
	return p
}

func TestPerformativesSurviveARoundTrip(t *testing.T) {
	examples(t, anyOfEachPerformative, func(performatives []codec) {
		for _, p := range performatives {
			const before = "earlier bytes"
			frame := AppendFrame([]byte(before), FrameSASL, 0x1234, p)[len(before):]
			h, fault := ParseFrameHeader(frame, uint32(len(frame)))
			require.Nil(t, fault)
			require.Equal(t, FrameHeader{len(frame), FrameHeaderSize, FrameSASL, 0x1234}, h)
			require.Equal(t, p, decode(t, frame[h.Offset:]))
		}
	})
}

func TestTerminiSurviveARoundTrip(t *testing.T) {
	examples(t, anyTerminus, func(want Terminus) {
		var got Terminus
		require.NoError(t, got.Decode(want.Encode()))
		require.Equal(t, want, got)
	})
}

// The bytes are written out from the field tables of §2.7, so that a field
// which both directions misplace alike does not pass.
func TestFieldsLieWhereTheSpecificationPutsThem(t *testing.T) {
	list := func(code, count byte, fields string) []byte {
		return append([]byte{0, 0x53, code, 0xc0, byte(len(fields) + 1), count}, fields...)
	}
	const properties = "\xc1\x05\x02\xa3\x01k\x41"
	for _, c := range []struct {
		bytes []byte
		want  codec
	}{
		{list(0x10, 1, "\xa1\x00"), &Open{MaxFrameSize: math.MaxUint32, ChannelMax: math.MaxUint16}},
		{
			list(0x10, 10, "\xa1\x01c\xa1\x01h\x52\x03\x60\x00\x04\x52\x05\xa3\x01o\xa3\x01i\xe0\x06\x02\xa3\x01a\x01b\xa3\x01d"+properties),
			&Open{"c", "h", 3, 4, 5e6, []string{"a", "b"}, []string{"d"}, Value(properties)},
		},
		{list(0x11, 4, "\x60\x00\x01\x52\x02\x52\x03\x52\x04"), &Begin{Some(1), 2, 3, 4, math.MaxUint32}},
		{list(0x12, 3, "\xa1\x01n\x43\x41"), &Attach{Name: "n", Role: Receiver, SenderSettleMode: SendMixed}},
		{
			list(0x12, 14, "\xa1\x01n\x52\x01\x42\x50\x00\x50\x01\x00\x53\x28\x45\x00\x53\x29\x45\x40\x42\x52\x02\x53\x03\xa3\x01o\xa3\x01d"+properties),
			&Attach{"n", 1, Sender, SendUnsettled, SettleSecond, Value("\x00\x53\x28\x45"), Value("\x00\x53\x29\x45"), 2, 3, Value(properties), Value("\xa3\x01o"), Value("\xa3\x01d")},
		},
		{
			list(0x13, 10, "\x52\x01\x52\x02\x52\x03\x52\x04\x52\x05\x52\x06\x52\x07\x52\x08\x42\x41"),
			&Flow{Some(1), 2, 3, 4, Some(5), Some(6), Some(7), false, true},
		},
		{
			list(0x14, 11, "\x52\x01\x52\x02\xa0\x01t\x52\x03\x42\x41\x50\x01\x00\x53\x24\x45\x42\x41\x42"),
			&Transfer{1, Some(2), 3, false, true, Some(1), false, true, Accepted},
		},
		{list(0x15, 2, "\x41\x52\x07"), &Disposition{Role: Receiver, First: 7, Last: 7}},
		{
			list(0x15, 6, "\x42\x52\x01\x52\x02\x41\x00\x53\x27\xc0\x03\x02\x42\x41\x41"),
			&Disposition{Sender, 1, 2, true, &State{Kind: CodeModified, UndeliverableHere: true}},
		},
		{list(0x16, 3, "\x52\x01\x41"+string(list(0x1d, 3, "\xa3\x01c\xa1\x01d"+properties))), &Detach{1, true, &Error{"c", "d", Value(properties)}}},
	} {
		require.Equal(t, c.want, decode(t, c.bytes))
	}
}

func TestDecodeErrorsNameTheField(t *testing.T) {
	for _, c := range []struct {
		p      codec
		fields string
		want   string
	}{
		{new(Open), "\x45", "container-id is mandatory"},
		{new(Begin), "\xc0\x06\x01\x70\x00\x01\x00\x00", "remote-channel is 65536, but may be at most 65535"},
		{new(Attach), "\xc0\x05\x03\xa1\x00\x43\x40", "role is mandatory"},
		{new(Flow), "\xc0\x04\x02\x40\x54\xff", "incoming-window must be an unsigned integer"},
		{new(Transfer), "\xc0\x06\x05\x43\x40\x40\x40\x43", "settled must be a boolean"},
		{new(Disposition), "\xc0\x02\x01\x41", "first is mandatory"},
		{new(Close), "\xc0\x05\x01\x00\x53\x1d\x45", "condition is mandatory"},
		{new(SASLOutcome), "\x45", "code is mandatory"},
	} {
		require.ErrorContains(t, c.p.Decode(Value(c.fields)), c.want)
	}
}

func TestOverheadsAreUpperBounds(t *testing.T) {
	const most = math.MaxUint32
	widest := &Transfer{most, Some(most), most, true, true, Some(1), false, true, nil}
	require.Len(t, AppendFrame(nil, FrameAMQP, 0, widest), MaxTransferOverhead)

	type trial struct {
		state *State
		room  int
	}
	examples(t, func(t *rapid.T) trial { return trial{anyState(t), 50 + anyBelow(t, 600)} }, func(c trial) {
		short := c.state.Within(c.room)
		frame := AppendFrame(nil, FrameAMQP, 0, &Disposition{First: most - 1, Last: most, State: short})
		require.LessOrEqual(t, len(frame), MaxDispositionOverhead+c.room)
		require.Equal(t, c.state.Kind, decode(t, frame[FrameHeaderSize:]).(*Disposition).State.Kind)
		if c.state.Size() <= c.room {
			require.Same(t, c.state, short)
		}
	})
}

func TestErrorLosesItsInfoAndThenTheEndOfItsDescription(t *testing.T) {
	e := &Error{"app:failed", strings.Repeat("é", 10), Value("\xc1\x01\x00")}
	require.Same(t, e, e.Within(e.size()))
	require.Equal(t, &Error{e.Condition, e.Description, nil}, e.Within(e.size()-1))
	require.Equal(t, &Error{e.Condition, strings.Repeat("é", 9), nil}, e.Within(e.size()-len(e.Info)-1))
}

func TestDecodedStatesOwnTheirBytes(t *testing.T) {
	const info = "\xc1\x05\x02\xa3\x01k\x41"
	for _, want := range []*State{Rejected(&Error{"c", "d", Value(info)}), {Kind: CodeModified, Annotations: Value(info)}} {
		b := (&Disposition{State: want}).Append(nil)
		got := decode(t, b).(*Disposition).State
		clear(b)
		require.Equal(t, want, got)
	}
}

func TestOnlySelectorsThatSelectCount(t *testing.T) {
	described := func(code Code, text string) []byte { return AppendString(AppendDescriptor(nil, code), text) }
	for _, c := range []struct {
		key    string
		filter []byte
		want   bool
	}{
		{"any", described(CodeSelector, "a = 1"), true},
		{"any", AppendString(AppendSymbol([]byte{0}, "apache.org:selector-filter:string"), "a = 1"), true},
		{"jms-selector", described(1, "a = 1"), true},
		{"apache.org:selector-filter:string", AppendString(nil, "a = 1"), true},
		{"jms-selector", described(CodeSelector, ""), false},
		{"jms-selector", AppendNull(nil), false},
		{"no-local", described(0x468c_00000003, "NoLocalFilter{}"), false},
	} {
		b, start := BeginMap(nil)
		source := Terminus{Filter: EndCompound(append(AppendSymbol(b, c.key), c.filter...), start)}
		require.Equal(t, c.want, source.HasSelector(), "%s: %q", c.key, c.filter)
	}
}

func TestFramesOfEveryMessageNeedNoAllocation(t *testing.T) {
	b := make([]byte, 0, 256)
	transfer := Transfer{Handle: 300, DeliveryID: Some(70_000), More: true}
	flow := Flow{NextIncomingID: Some(1), Handle: Some(2), LinkCredit: Some(1000), Drain: true}
	accepted, released := Disposition{First: 1, Last: 900, State: Accepted}, Disposition{State: Released}
	fields := func(b []byte) Value {
		_, list, _, _ := CutDescribed(b)
		return list
	}
	for name, roundTrip := range map[string]func() error{
		"transfer": func() error { return new(Transfer).Decode(fields(transfer.Append(b))) },
		"flow":     func() error { return new(Flow).Decode(fields(flow.Append(b))) },
		"accepted": func() error { return new(Disposition).Decode(fields(accepted.Append(b))) },
		"released": func() error { return new(Disposition).Decode(fields(released.Append(b))) },
	} {
		require.NoError(t, roundTrip(), name)
		require.Zero(t, testing.AllocsPerRun(100, func() { _ = roundTrip() }), name)
	}
}
