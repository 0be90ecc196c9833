package linkopt_test

import (
	"net/url"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/linkopt"
)

// properties turns keys and values, in turn, into properties.
func properties(texts ...string) []linkopt.Property {
	var all []linkopt.Property
	for ; len(texts) > 0; texts = texts[2:] {
		all = append(all, linkopt.Property{Key: texts[0], Value: texts[1]})
	}
	return all
}

func TestSplit(t *testing.T) {
	for address, want := range map[string][2]string{"a": {"a", ""}, "a?": {"a", ""}, "a?name=b?c": {"a", "name=b?c"}} {
		name, query := linkopt.Split(address)
		assert.Equal(t, want, [2]string{name, query})
	}
}

func TestReceiverOptions(t *testing.T) {
	longest := strings.Repeat("a", 1024)
	for _, c := range []struct {
		query      string
		properties []linkopt.Property
		want       linkopt.Receiver
	}{
		{"", nil, linkopt.Receiver{}},
		{"name=eu-1&group=billing", nil, linkopt.Receiver{Name: "eu-1", Group: "billing"}},
		{"&n%61me=a+b%20%26=c&&", nil, linkopt.Receiver{Name: "a+b &=c"}},
		{"name=a&name=%61", nil, linkopt.Receiver{Name: "a"}},
		{"name=" + strings.Repeat("%61", 1024), nil, linkopt.Receiver{Name: longest}},
		{"tap", nil, linkopt.Receiver{Tap: true}},
		{"Tap=TRUE", nil, linkopt.Receiver{Tap: true}},
		{"", properties("tap", "1"), linkopt.Receiver{Tap: true}},
		{"tap=0&group=g", nil, linkopt.Receiver{Group: "g"}},
		{"tap&group=g", properties("tap", "false"), linkopt.Receiver{Group: "g"}},
		{"name=a&group=g", properties("name", "100%"), linkopt.Receiver{Name: "100%", Group: "g"}},
	} {
		got, err := linkopt.ParseReceiver(c.query, c.properties)
		require.NoError(t, err, c.query)
		assert.Equal(t, c.want, got, c.query)
	}
}

func TestSenderOptions(t *testing.T) {
	roundRobin := fanout.Mode{Fanout: fanout.Single, Bias: fanout.RoundRobin}
	for _, c := range []struct {
		query      string
		properties []linkopt.Property
		want       linkopt.Sender
	}{
		{"", nil, linkopt.Sender{}},
		{"lb-mode=ROUND-ROBIN", nil, linkopt.Sender{Mode: roundRobin, HasMode: true}},
		{"lb_mode=sorted", properties("lb-mode", "none"), linkopt.Sender{HasMode: true}},
		{"undelivered=Release", nil, linkopt.Sender{Release: true, HasUndelivered: true}},
		{"undelivered=release", properties("undelivered", "reject"), linkopt.Sender{HasUndelivered: true}},
	} {
		got, err := linkopt.ParseSender(c.query, c.properties)
		require.NoError(t, err, c.query)
		assert.Equal(t, c.want, got, c.query)
	}
}

func TestBadReceiverOptions(t *testing.T) {
	for query, want := range map[string]string{
		"gruop=g":        `unknown link option "gruop" (set to "g") for a receiver; did you mean "group"?`,
		"colour":         `unknown link option "colour" for a receiver; valid values are name, group, tap, queue, `,
		"=x":             `unknown link option "" (set to "x")`,
		"lb-mode=sorted": `link option "lb-mode" (set to "sorted") is for a sender, and this link is a receiver`,
		"name=a&name=b":  `link option "name": given twice, as "a" and as "b"`,
		"group":          `link option "group": the value is empty`,
		"tap=":           `link option "tap": the value is empty`,
		"tap=ture":       `link option "tap": unknown value "ture"; did you mean "true"?`,
		"name=%ff":       `link option "name": value "\xff" is not valid UTF-8`,
		"name=100%":      `link option "name=100%" has a "%" without two hexadecimal digits`,
		"tap&group=g":    `link options "tap" and "group" ("g") exclude each other`,

		"name=" + strings.Repeat("a", 1025): `"... is 1025 bytes long; the limit is 1024`,
	} {
		got, err := linkopt.ParseReceiver(query, nil)
		require.ErrorContains(t, err, want)
		assert.Zero(t, got)
	}

	_, err := linkopt.ParseReceiver("group=g", properties("tap", "true"))
	require.ErrorContains(t, err, "exclude each other")
	_, err = linkopt.ParseReceiver("", properties("name", "a", "name", "b"))
	require.ErrorContains(t, err, "given twice")
}

func TestBadSenderOptions(t *testing.T) {
	for query, want := range map[string]string{
		"lb-mode=sortd":    `link option "lb-mode": unknown mode "sortd"; did you mean "sorted"?`,
		"undelivered=drop": `link option "undelivered": unknown value "drop"; valid values are release and reject`,
		"tap":              `link option "tap" is for a receiver, and this link is a sender`,
	} {
		_, err := linkopt.ParseSender(query, nil)
		require.EqualError(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("name=a%20b&group=g", "tap", "false")
	f.Add("lb-mode=T_IPC_LB_NONE", "undelivered", "release")
	f.Add("queue=q&weight=50&complete-time=10s", "heartbeat", "2000")
	f.Add("tap&%zz=\n", "", "\x1b")
	f.Fuzz(func(t *testing.T, query, key, value string) {
		var given []linkopt.Property
		if key != "" {
			given = properties(key, value)
		}
		_, senderErr := linkopt.ParseSender(query, given)
		r, receiverErr := linkopt.ParseReceiver(query, given)
		for _, err := range []error{senderErr, receiverErr} {
			if err != nil {
				require.Less(t, len(err.Error()), 1000, "an error is short whatever the input")
				require.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), "an error is safe to log")
			}
		}
		require.False(t, r.Tap && r.Group != "")
		require.False(t, (r.Tap || r.Group != "") && (r.Queue != "" || r.MemberOption() != ""))
		if r.Name != "" {
			again, err := linkopt.ParseReceiver("name="+strings.ReplaceAll(url.PathEscape(r.Name), "&", "%26"), nil)
			require.NoError(t, err)
			require.Equal(t, r.Name, again.Name)
		}
	})
}
