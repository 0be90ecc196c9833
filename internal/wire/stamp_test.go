package wire

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const dataSection = "\x00\x53\x75\xa0\x04body"

// taskStamp returns a stamp that sets "x-ours-task".
func taskStamp(redeliveries uint32, clearExpiry bool) *Stamp {
	return &Stamp{
		Annotations: AppendString(AppendSymbol(nil, "x-ours-task"), "t1"), Count: 1,
		DropPrefix: "x-ours-", Keep: []string{"x-ours-kept"},
		Redeliveries: redeliveries, ClearExpiry: clearExpiry,
	}
}

// stamped returns the whole message as it leaves.
func stamped(t require.TestingT, s *Stamp, message []byte) []byte {
	b, replaced, err := s.Append([]byte("ahead"), message, true)
	require.NoError(t, err)
	return append(b[len("ahead"):], message[replaced:]...)
}

func unmarshal(t require.TestingT, b []byte) *amqp.Message {
	var m amqp.Message
	require.NoError(t, m.UnmarshalBinary(b))
	return &m
}

// stampDecoded does to a decoded message what a [taskStamp] should do to its bytes.
func stampDecoded(s *Stamp, m *amqp.Message) *amqp.Message {
	annotations := amqp.Annotations{"x-ours-task": "t1"}
	maps.DeleteFunc(m.Annotations, func(key, _ any) bool {
		name, _ := key.(string)
		return strings.HasPrefix(name, "x-ours-") && name != "x-ours-kept"
	})
	maps.Copy(annotations, m.Annotations)
	m.Annotations = annotations
	if s.Redeliveries > 0 {
		if m.Header == nil {
			m.Header = &amqp.MessageHeader{Priority: 4}
		}
		m.Header.DeliveryCount += min(s.Redeliveries, math.MaxUint32-m.Header.DeliveryCount)
		m.Header.FirstAcquirer = false
	}
	if s.ClearExpiry && m.Header != nil {
		m.Header.TTL = 0
	}
	if s.ClearExpiry && m.Properties != nil {
		m.Properties.AbsoluteExpiryTime = nil
	}
	return m
}

func anyTask(t *rapid.T) *amqp.Message {
	m := anyMessage(t)
	if m.Header != nil {
		m.Header.Priority, m.Header.FirstAcquirer, m.Header.DeliveryCount = uint8(anyBelow(t, 10)), anyBool(t), anyUint(t)
	}
	if m.Annotations != nil {
		m.Annotations[[]any{"x-ours-task", "x-ours-other", "x-ours-kept", "x-ours", int64(7)}[anyBelow(t, 5)]] = "the sender's"
	}
	return m
}

func TestStampChangesOnlyWhatItSays(t *testing.T) {
	examples(t, anyTask, func(m *amqp.Message) {
		b := marshal(t, m)
		for _, s := range []*Stamp{taskStamp(0, false), taskStamp(3, false), taskStamp(0, true), taskStamp(math.MaxUint32, true)} {
			require.Equal(t, stampDecoded(s, unmarshal(t, b)), unmarshal(t, stamped(t, s, b)))
		}
		bare := marshal(t, &amqp.Message{Properties: m.Properties, ApplicationProperties: m.ApplicationProperties, Data: m.Data})
		_, replaced, _ := taskStamp(3, false).Append(nil, b, true)
		require.Equal(t, bare, b[replaced:], "the bare message is left where it is")
	})
}

func TestStampOfOddHeads(t *testing.T) {
	annotations := func(key string) string {
		return string(marshal(t, &amqp.Message{Annotations: amqp.Annotations{key: true}}))
	}
	const durable, badCount = "\x00\x53\x70\xc0\x02\x01\x41", "\x00\x53\x70\xc0\x07\x05\x41\x40\x40\x40\xa1\x00"
	want := &amqp.Message{
		Header:      &amqp.MessageHeader{Durable: true, Priority: 4, DeliveryCount: 1},
		Annotations: amqp.Annotations{"x-ours-task": "t1", "last": true}, Data: [][]byte{[]byte("body")},
	}
	for name, head := range map[string]string{
		"out of order":        annotations("last") + durable,
		"annotations twice":   durable + annotations("x-ours-other") + annotations("last"),
		"a count of no use":   badCount + annotations("last"),
		"symbolic descriptor": "\x00\xa3\x10amqp:header:list" + durable[3:] + annotations("last"),
	} {
		require.Equal(t, want, unmarshal(t, stamped(t, taskStamp(1, false), []byte(head+dataSection))), name)
	}

	only := []byte(annotations("x-ours-other") + dataSection)
	require.Equal(t, dataSection, string(stamped(t, &Stamp{DropPrefix: "x-ours-"}, only)), "no empty section is left")
	require.Equal(t, unmarshal(t, only), unmarshal(t, stamped(t, &Stamp{}, only)), "an empty prefix drops nothing")
}

func TestMalformedAnnotationsAreNamed(t *testing.T) {
	message := []byte("\x00\x53\x72\xc1\x04\x02\xa3\x01k" + dataSection)
	var h Head
	require.NoError(t, h.Parse(message, true))
	require.ErrorContains(t, ValidateAnnotations(h.Annotations), "message-annotations: a value is longer")
	b, _, err := taskStamp(1, false).Append([]byte("ahead"), message, true)
	require.ErrorContains(t, err, "message-annotations: a value is longer")
	require.Equal(t, "ahead", string(b))
}

func TestStampNeedsNoAllocation(t *testing.T) {
	message := marshal(t, &amqp.Message{
		Header:      &amqp.MessageHeader{TTL: time.Second},
		Annotations: amqp.Annotations{"x-ours-kept": 1, "x-ours-" + strings.Repeat("long", 20): 2},
		Properties:  &amqp.MessageProperties{MessageID: "id", AbsoluteExpiryTime: new(time.Unix(1, 0))},
	})
	s, b, errs := taskStamp(1, true), make([]byte, 0, 1024), [4]error{}
	require.Zero(t, testing.AllocsPerRun(10, func() {
		var h Head
		var id Value
		errs[0] = h.Parse(message, true)
		errs[1] = ValidateAnnotations(h.Annotations)
		id, _, _, errs[2] = h.Identity()
		b, _, errs[3] = s.Append(AppendCanonicalID(b[:0], id), message, true)
	}))
	require.Zero(t, errs)
}

// FuzzStamp checks that a message which was admitted can be stamped, from any
// start that is long enough, and that only what the stamp says has changed.
func FuzzStamp(f *testing.F) {
	for seed := range 40 {
		f.Add(marshal(f, rapid.Custom(anyTask).Example(seed)), uint16(seed*5), uint8(seed%3), seed%2 == 0)
	}
	f.Fuzz(func(t *testing.T, b []byte, n uint16, redeliveries uint8, clearExpiry bool) {
		s := taskStamp(uint32(redeliveries), clearExpiry)
		head, replaced, err := s.Append(nil, b, true)
		var before, after Head
		if before.Parse(b, true) != nil || ValidateAnnotations(before.Annotations) != nil {
			return
		}
		require.NoError(t, err)
		if early, size, err := s.Append(nil, b[:min(int(n), len(b))], false); err != ErrPartialHead { //nolint:errorlint // it is never wrapped
			require.Equal(t, []any{head, replaced, nil}, []any{early, size, err})
		}
		for rest := b[:replaced]; len(rest) > 0; {
			var code Code
			code, _, rest, err = CutDescribed(rest)
			require.NoError(t, err)
			require.True(t, code >= CodeHeader && code < CodeProperties || code == CodeProperties && clearExpiry, "%v was replaced", code)
		}

		result := slices.Concat(head, b[replaced:])
		if long, _, _ := s.rewrite(nil, b, true); !slices.Equal(long, head) {
			t.Fatalf("the short cut gives %x, but the long way %x", head, long)
		}
		require.NoError(t, after.Parse(result, true))
		task, err := after.Annotations.Lookup("x-ours-task")
		require.NoError(t, err)
		require.Equal(t, Value("\xa1\x02t1"), task)
		if clearExpiry {
			before.TTL, before.Expiry, before.Properties = 0, 0, after.Properties
		}
		before.Annotations = after.Annotations
		require.Equal(t, before, after)
		if isReadable(b) {
			require.Equal(t, unmarshal(t, b).Data, unmarshal(t, result).Data)
		}
	})
}

// isReadable reports whether go-amqp reads a message, and cuts it as we do: it does not look at a list's size.
func isReadable(message []byte) (readable bool) {
	for rest := message; len(rest) > 0; {
		var err error
		if rest, err = validateValue(rest, 0); err != nil {
			return false
		}
	}
	defer func() { _ = recover() }() // it panics at some maps
	return new(amqp.Message).UnmarshalBinary(message) == nil
}

func BenchmarkStamp(b *testing.B) {
	properties := &amqp.MessageProperties{MessageID: "id"}
	for name, m := range map[string]*amqp.Message{
		"bare":        {Properties: properties},
		"header":      {Properties: properties, Header: &amqp.MessageHeader{Durable: true}},
		"annotations": {Properties: properties, Annotations: amqp.Annotations{"x-opt-jms-dest": int8(0), "x-opt-jms-msg-type": int8(5)}},
	} {
		b.Run(name, func(b *testing.B) {
			s, message, head := taskStamp(0, false), marshal(b, m), make([]byte, 0, 256)
			for b.Loop() {
				head, _, _ = s.Append(head[:0], message, true)
			}
		})
	}
}
