package wire

import (
	"slices"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"
)

func TestIdentityReadsWhatGoAMQPWrites(t *testing.T) {
	var h Head
	require.NoError(t, h.Parse(marshal(t, &amqp.Message{Properties: &amqp.MessageProperties{
		MessageID: "id", UserID: []byte("ann"), ReplyTo: new("back"), CorrelationID: uint64(7), GroupID: new("key"), ReplyToGroupID: new("not this"),
	}}), true))
	id, user, group, err := h.Identity()
	require.NoError(t, err)
	require.Equal(t, []string{"\xa1\x02id", "ann", "key"}, []string{string(id), string(user), string(group)})
	require.Equal(t, uint64(7), decodedByGoAMQP(t, h.CorrelationID()))

	for _, m := range []*amqp.Message{{Value: 1}, {Properties: &amqp.MessageProperties{ReplyToGroupID: new("after nulls")}}} {
		require.NoError(t, h.Parse(marshal(t, m), true))
		id, user, group, err = h.Identity()
		require.NoError(t, err)
		require.Empty(t, slices.Concat(id, user, group, h.CorrelationID()))
	}
}

func TestIdentityNamesAFieldOfTheWrongType(t *testing.T) {
	for place, want := range map[int]string{1: "properties: user-id must be a binary", 10: "properties: group-id must be a string"} {
		b, start := BeginComposite(nil, CodeProperties)
		var h Head
		require.NoError(t, h.Parse(EndComposite(AppendBool(appendNulls(b, place), true), start), true))
		_, _, _, err := h.Identity()
		require.ErrorContains(t, err, want)
	}
}

func TestCanonicalIDsAreEqualOnlyForOneValueOfOneType(t *testing.T) {
	const zeros = "\x00\x00\x00\x00\x00\x00\x00"
	seen := map[string]bool{}
	for _, encodings := range [][]string{
		{"\xa1\x01a", "\xb1\x00\x00\x00\x01a"},
		{"\xa1\x01b"},
		{"\xa1\x00", "\xb1\x00\x00\x00\x00"},
		{"\xa3\x01a", "\xb3\x00\x00\x00\x01a"},
		{"\xa0\x01a", "\xb0\x00\x00\x00\x01a"},
		{"\x44", "\x53\x00", "\x80" + zeros + "\x00"},
		{"\x53a", "\x80" + zeros + "a"},
		{"\x80\x01" + zeros},
		{"\x43", "\x52\x00", "\x70\x00\x00\x00\x00"},
		{"\x54\xff", "\x71\xff\xff\xff\xff"},
		{"\x55\xff", "\x81\xff\xff\xff\xff\xff\xff\xff\xff"},
		{"\x41", "\x56\x01"},
		{"\x980123456789abcdef"},
		{"\xa0\x100123456789abcdef"},
	} {
		canonical := string(AppendCanonicalID(nil, Value(encodings[0])))
		for _, encoding := range encodings {
			require.Equal(t, "ahead"+canonical, string(AppendCanonicalID([]byte("ahead"), Value(encoding))))
		}
		require.False(t, seen[canonical], "%q", encodings)
		seen[canonical] = true
	}
	require.Empty(t, AppendCanonicalID(AppendCanonicalID(nil, nil), AppendNull(nil)))
}
