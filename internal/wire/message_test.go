package wire

import (
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// maybe returns a pointer to v, or nil.
func maybe[V any](t *rapid.T, v V) *V {
	if anyBool(t) {
		return nil
	}
	return &v
}

func anyMessage(t *rapid.T) *amqp.Message {
	m := &amqp.Message{
		Header: maybe(t, amqp.MessageHeader{Durable: anyBool(t), Priority: uint8(anyBelow(t, 12)), TTL: time.Duration(anyUint(t)) * time.Millisecond}),
		Properties: maybe(t, amqp.MessageProperties{
			MessageID: anyText(t), To: maybe(t, anyText(t)), Subject: maybe(t, anyText(t)), ReplyTo: maybe(t, anyText(t)),
			AbsoluteExpiryTime: maybe(t, time.UnixMilli(int64(anyUint(t))<<10)), CreationTime: maybe(t, time.Unix(1, 0)),
		}),
		Data: [][]byte{[]byte(anyText(t))},
	}
	if anyBool(t) {
		m.DeliveryAnnotations = amqp.Annotations{"x-opt-wanted": "not this one"}
	}
	if anyBool(t) {
		m.Annotations = amqp.Annotations{"x-opt-wanted": anyText(t)}
	}
	if anyBool(t) {
		m.ApplicationProperties = map[string]any{"x-opt-wanted": "nor this one"}
	}
	return m
}

func marshal(t require.TestingT, m *amqp.Message) []byte {
	b, err := m.MarshalBinary()
	require.NoError(t, err)
	return b
}

func TestHeadReadsWhatGoAMQPWrites(t *testing.T) {
	bytesOf := func(s *string) []byte {
		if s == nil {
			return nil
		}
		return append([]byte{}, *s...)
	}
	examples(t, anyMessage, func(m *amqp.Message) {
		var got Head
		require.NoError(t, got.Parse(marshal(t, m), true))
		want := Head{Annotations: got.Annotations, Properties: got.Properties}
		if m.Header != nil {
			want.TTL = uint32(m.Header.TTL.Milliseconds())
			if m.Header.Priority != DefaultPriority { // which go-amqp leaves out
				want.Priority = Some(uint32(m.Header.Priority))
			}
		}
		if p := m.Properties; p != nil {
			want.To, want.Subject = bytesOf(p.To), bytesOf(p.Subject)
			if p.AbsoluteExpiryTime != nil {
				want.Expiry = p.AbsoluteExpiryTime.UnixMilli()
			}
		}
		require.Equal(t, want, got)

		annotation, err := got.Annotations.Lookup("x-opt-wanted")
		require.NoError(t, err)
		require.Equal(t, m.Annotations["x-opt-wanted"], decodedByGoAMQP(t, AppendValue(nil, annotation)))
	})
}

// wantPrefixAgrees expects the start of a message to yield its head, or to ask for more.
func wantPrefixAgrees(t *testing.T, message []byte, n int) {
	t.Helper()
	var whole, partial Head
	wholeErr, partialErr := whole.Parse(message, true), partial.Parse(message[:n], false)
	require.NotErrorIs(t, wholeErr, ErrPartialHead)
	if partialErr != ErrPartialHead { //nolint:errorlint // it is never wrapped
		require.Equal(t, wholeErr, partialErr)
		require.Equal(t, whole, partial)
	}
}

func TestStartOfAMessageYieldsItsHeadOrAsksForMore(t *testing.T) {
	for seed := range 30 {
		b := marshal(t, rapid.Custom(anyMessage).Example(seed))
		for n := range b {
			wantPrefixAgrees(t, b, n)
		}
		require.NoError(t, new(Head).Parse(b[:len(b)-1], false), "the body is never waited for")
	}
}

func TestHeadNeedsNoAllocation(t *testing.T) {
	b := marshal(t, &amqp.Message{
		Header:      &amqp.MessageHeader{TTL: time.Second},
		Annotations: amqp.Annotations{"x-opt-lb-mode": "sorted"},
		Properties:  &amqp.MessageProperties{To: new("orders"), Subject: new("quote")},
	})
	b = append([]byte("\x00\xa3\x10amqp:header:list"), b[3:]...)
	var h Head
	var mode Value
	require.Zero(t, testing.AllocsPerRun(100, func() {
		_ = h.Parse(b[:30], false)
		_ = h.Parse(b, true)
		mode, _ = h.Annotations.Lookup("x-opt-lb-mode")
	}))
	require.Equal(t, "orders", string(h.To))
	require.Equal(t, Value("\xa1\x06sorted"), mode)
}

func TestApplicationPropertiesAreFoundBehindAnyHead(t *testing.T) {
	examples(t, anyMessage, func(m *amqp.Message) {
		properties, err := ApplicationProperties(marshal(t, m))
		require.NoError(t, err)
		value, err := properties.Lookup("x-opt-wanted")
		require.NoError(t, err)
		require.Equal(t, m.ApplicationProperties["x-opt-wanted"], decodedByGoAMQP(t, AppendValue(nil, value)))
	})
	for message, want := range map[string]string{
		"\x00\x53\x74\x45":                  "application-properties: a map was expected",
		"\x00\x53\x74\xc1\x04\x02\xa1\x01k": "application-properties: a value is longer",
		"\x00\x53\x73\xc0\x09":              "properties: a value is longer",
		"\x00\x53":                          "a section's descriptor",
	} {
		_, err := ApplicationProperties([]byte(message))
		require.ErrorContains(t, err, want)
	}
}

func TestGoAMQPReadsATextMessage(t *testing.T) {
	for _, body := range [][]byte{[]byte("{}"), make([]byte, 300)} {
		want := &amqp.Message{Properties: &amqp.MessageProperties{ContentType: new("application/json")}, Data: [][]byte{body}}
		require.Equal(t, want, unmarshal(t, AppendTextMessage([]byte("ahead"), "application/json", body)[len("ahead"):]))
	}
}
