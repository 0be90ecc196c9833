package client

import (
	"fmt"
	"math"
	"net/url"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseURL(t *testing.T) {
	server, err := ParseURL("amqp://ann:s%2Fcret@[::1]")
	require.NoError(t, err)
	assert.Equal(t, Server{HostPort: "[::1]:5672", User: url.UserPassword("ann", "s/cret")}, server)
	assert.Equal(t, "amqp://[::1]:5672", server.String())

	server, err = ParseURL("AMQPS://host")
	require.NoError(t, err)
	assert.Equal(t, "amqps://host:5671", server.String())
	assert.Equal(t, "host", server.TLS.ServerName)

	for _, raw := range []string{
		"", "ann:s3cret@host", "amqp://ann:s3cret/@host", "amqp://ann:s3cret", "amqp://ann:s3cret%@host",
		"http://ann:s3cret@host", "amqp://ann:s3cret@host/queue", "amqp://ann:s3cret@host:65536", "amqp://:s3cret@host",
	} {
		_, err := ParseURL(raw)
		require.Error(t, err, raw)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestEscape(t *testing.T) {
	assert.Equal(t, `a\x1b[2J\n\t\u009b\u202e\xff "é" \ `+"\uFFFD", Escape("a\x1b[2J\n\t\u009b\u202e\xff \"é\" \\ \uFFFD"))
	line, err := JSON("<é\x7f\u202e\U000E0001\n")
	require.NoError(t, err)
	assert.Equal(t, `"<é\u007f\u202e\udb40\udc01\n"`, string(line))
}

func TestEntityAsJSON(t *testing.T) {
	line, err := Entity{
		[]string{"z", "none", "yes", "plain", "quoted", "control", "\"other"},
		[]any{int64(-1), nil, true, "<a b>", `"\`, "é\x7f", 1.5},
	}.AppendJSON([]byte("["))
	require.NoError(t, err)
	assert.Equal(t, `[{"z":-1,"none":null,"yes":true,"plain":"<a b>","quoted":"\"\\","control":"é\u007f","\"other":1.5}`, string(line)) //nolint:testifylint // the order of the fields counts
}

func TestMessagesOfAnyShapeArePrinted(t *testing.T) {
	for _, tt := range []struct {
		message    amqp.Message
		text, json string
	}{
		{amqp.Message{Value: amqp.Null{}}, "", `{"body":null}`},
		{amqp.Message{Value: amqp.Symbol("s")}, "s", `{"body":"s"}`},
		{amqp.Message{Data: [][]byte{[]byte("a"), []byte("b")}}, "ab", `{"body":"ab"}`},
		{amqp.Message{Value: []byte{0xff}}, "\xff", `{"body_base64":"/w=="}`},
		{amqp.Message{Value: uint64(math.MaxUint64)}, "18446744073709551615", `{"body":18446744073709551615}`},
		{amqp.Message{Sequence: [][]any{{1}, {"a", nil}}}, `[1,"a",null]`, `{"body":[1,"a",null]}`},
		{amqp.Message{Value: map[any]any{1: []float64{math.NaN(), 1.5}}}, `{"1":["NaN",1.5]}`, `{"body":{"1":["NaN",1.5]}}`},
		{amqp.Message{
			Value:                 "x",
			Header:                &amqp.MessageHeader{Priority: 4, TTL: time.Second},
			Annotations:           amqp.Annotations{"x-opt-a": true},
			Properties:            &amqp.MessageProperties{MessageID: amqp.UUID{1}, Subject: new(""), CreationTime: new(time.Unix(1, 0))},
			ApplicationProperties: map[string]any{"n": int8(-1)},
		}, "x", `{"annotations":{"x-opt-a":true},"application_properties":{"n":-1},"body":"x",` +
			`"header":{"delivery_count":0,"durable":false,"first_acquirer":false,"priority":4,"ttl_ms":1000},` +
			`"properties":{"creation_time":"1970-01-01T00:00:01Z","message_id":"01000000-0000-0000-0000-000000000000","subject":""}}`},
	} {
		encoded, err := tt.message.MarshalBinary()
		require.NoError(t, err)
		var m amqp.Message
		require.NoError(t, m.UnmarshalBinary(encoded))

		text, err := BodyText(&m)
		require.NoError(t, err)
		assert.Equal(t, tt.text, string(text))
		object, err := MessageJSON(&m)
		require.NoError(t, err)
		assert.Equal(t, tt.json, string(object))
	}
}

func TestDescribedBody(t *testing.T) {
	var m amqp.Message
	require.NoError(t, m.UnmarshalBinary([]byte("\x00\x53\x77\x00\x53\x01\xa1\x01x")))
	text, err := BodyText(&m)
	require.NoError(t, err)
	assert.JSONEq(t, `{"descriptor":1,"value":"x"}`, string(text))
}

func TestTallyIsBounded(t *testing.T) {
	var tally Tally
	for i := range 100 {
		tally.settle(&amqp.StateRejected{Error: &amqp.Error{Description: fmt.Sprint(i)}})
	}
	tally.settle(nil)
	tally.Expect(103)
	assert.Equal(t, []Failure{{100 - maxReasons, otherReasons}, {1, noOutcome}, {2, notSent}}, tally.Failures[maxReasons:])
}
