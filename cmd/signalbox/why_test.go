package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/client"
)

func TestWhyFollowsAnAddressThroughItsTroubles(t *testing.T) {
	r := startRouter(t, "[[address]]\nprefix = 'work'\nfanout = 'single'\nbias = 'weighted'")
	r.awaitWhy("work.eu", "held up: there is no consumer")

	link := r.receiver("work.eu?name=eu-1", -1)
	sent := r.start(invocation{}, "send", "work.eu", "x", "--count=1001")
	r.awaitWhy("work.eu", `held up: consumer "eu-1" has had no credit for `)
	r.awaitWhy("work.eu", "is full, with 1000 unsettled messages")

	require.NoError(t, link.Close(t.Context()))
	r.awaitWhy("work.eu", "held up: 1000 messages will linger for ")

	link = r.receiver("work.eu", -1)
	require.NoError(t, link.IssueCredit(1006))
	for range 1001 {
		r.accept(link)
	}
	require.Equal(t, 0, (<-sent).status)
	r.awaitWhy("work.eu", "0 senders")
	const healthy = `rule: "work.eu" matches the pattern "work.#"
fanout: single, so one consumer gets each message
bias: weighted: the one with the fewest unsettled messages
links: 0 senders, 1 consumer, 0 taps
consumer: "app" has credit 5 and 0 unsettled messages
next message: goes to "app"
nothing holds traffic up`
	assert.Equal(t, commandResult{0, healthy + "\n", ""}, r.run("why", "/work.eu"))

	var got client.Explanation
	require.NoError(t, json.Unmarshal([]byte(r.run("why", "work.eu", "--json").stdout), &got))
	assert.Equal(t, client.Explanation{Address: "work.eu", Lines: strings.Split(healthy, "\n")}, got)
}
