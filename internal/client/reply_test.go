package client

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func encodedReply(tb testing.TB, code int32, body any) []byte {
	tb.Helper()
	message, err := (&amqp.Message{ApplicationProperties: map[string]any{"statusCode": code, "statusDescription": "why"}, Value: body}).MarshalBinary()
	require.NoError(tb, err)
	return message
}

var pageOfThree = map[string]any{
	"attributeNames": []any{"id", "address", "senders", "consumers", "remote_consumers", "waiting"},
	"results": []any{
		[]any{int64(-1), "\"é\\\x1b\u202e", true, nil, []any{}, 1.5},
		[]any{int64(2), "$dynamic/A/used", int64(0), int64(1), int64(0), int64(0)},
		[]any{int64(3), "$dynamic/B/idle", int64(0), int64(1), int64(1), int64(0)},
	},
	"partial": []any{map[string]any{"cut_short": true}},
}

func TestAPageBecomesJSON(t *testing.T) {
	reply, err := ParseReply(encodedReply(t, http.StatusOK, pageOfThree))
	require.NoError(t, err)
	for count, next := range map[int]string{3: "3", 4: "null"} {
		page, err := reply.AppendPage(nil, count)
		require.NoError(t, err)
		assert.JSONEq(t, `{"items":[
			{"id":-1,"address":"\"é\\\u001b\u202e","senders":true,"consumers":null,"remote_consumers":[],"waiting":null},
			{"id":2,"address":"$dynamic/A/used","senders":0,"consumers":1,"remote_consumers":0,"waiting":0}
		],"next":`+next+`,"partial":[{"cut_short":true}]}`, string(page))
		assert.NotContains(t, string(page), "\u202e", "it is safe on a terminal")
	}
}

func TestAReplyKeepsItsStatus(t *testing.T) {
	for code, want := range map[int32]int{http.StatusConflict: http.StatusConflict, 7: http.StatusBadGateway} {
		_, err := ParseReply(encodedReply(t, code, nil))
		got, description := Status(err)
		assert.Equal(t, want, got)
		assert.Contains(t, description, "why")
	}
}

func FuzzReplyIsValidJSON(f *testing.F) {
	f.Add(encodedReply(f, http.StatusOK, pageOfThree))
	f.Add(encodedReply(f, http.StatusOK, map[any]any{1: []any{"[", map[string]any{}}}))
	f.Fuzz(func(t *testing.T, message []byte) {
		reply, err := ParseReply(message)
		if err != nil {
			return
		}
		assert.True(t, json.Valid(reply.AppendJSON(nil)))
		if page, err := reply.AppendPage(nil, 1); err == nil {
			assert.True(t, json.Valid(page))
		}
	})
}
