package main

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/router/routertest"
)

func (r *testRouter) statJSON(view ...string) (objects []map[string]any) {
	r.t.Helper()
	got := r.run(append([]string{"stat", "--json", "--timeout=1m"}, view...)...)
	require.Equal(r.t, 0, got.status, got.stderr)
	require.NoError(r.t, json.Unmarshal([]byte(got.stdout), &objects))
	return objects
}

// awaitField waits until a field has the wanted value in each row. The links of the last command may linger for a moment.
func (r *testRouter) awaitField(field string, want []any, view ...string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		assert.Equal(t, want, fieldOf(r.statJSON(view...), field))
	}, time.Minute, 10*time.Millisecond)
}

func TestStatLeavesItselfOut(t *testing.T) {
	assert.Regexp(t, `^Router +A\nVersion +\S+\nUptime +\S+s\nConnections +1\nLinks +0\nAddresses +0\nMessage memory +\d+B\nMemory limit +512MiB\n$`,
		startRouter(t, "[router]\nid = 'A'").run("stat").stdout)
	assert.Equal(t, "[]\n", startRouter(t, "").run("stat", "addresses", "--json").stdout)
	assert.Equal(t, "[]\n", startRouter(t, "").run("stat", "links", "--json").stdout)
	assert.Regexp(t, `^ID +CONTAINER +PEER +USER +AUTH +TLS +LINKS +UPTIME\n\d+ +app +127\.0\.0\.1:\d+ +\S+ +anonymous +no +0 +\S+s\n$`, startRouter(t, "").run("stat", "connections").stdout)
}

func TestStatLeavesItselfOutInDispatchsVocabulary(t *testing.T) {
	t.Parallel()
	const dispatch = "router.vocabulary = 'dispatch'\n"
	for _, member := range routertest.StartMesh(t, dispatch, dispatch+`mesh = { role = "edge", join = ["A"] }`).Routers {
		r := &testRouter{t: t, url: member.URL()}
		assert.Subset(t, r.statJSON()[0], map[string]any{"connections": 0.0, "links": 0.0, "addresses": 0.0})
		assert.Empty(t, r.statJSON("addresses"))
	}
}

func TestStatTableIsAlignedAndEscaped(t *testing.T) {
	r := startRouter(t, "[[address]]\nprefix = 'work'\nfanout = 'single'")
	r.receiver("work", -1)
	r.receiver("é\t\x1b[2J\n", -1)
	assert.Equal(t, commandResult{0, `ADDRESS       FANOUT    BIAS     SENDERS  CONSUMERS  REMOTE  TAPS  IN  OUT  WAITING  UNDELIVERED  LOST  MEMORY
work          single    closest  0        1          0       0     0   0    0        0            0     0B
é\t\x1b[2J\n  multiple  spread   0        1          0       0     0   0    0        0            0     0B
`, ""}, r.run("stat", "addresses"))
}

func TestStatCountsMessages(t *testing.T) {
	r := startRouter(t, "")
	link := r.receiver("a", 10)
	sent := r.start(invocation{}, "send", "a", "x", "y")
	r.accept(link)
	require.NoError(t, link.RejectMessage(t.Context(), r.next(link), nil))
	<-sent
	assert.Subset(t, r.statJSON("addresses")[0], map[string]any{"address": "a", "messages_in": 2.0, "messages_out": 2.0, "accepted": 1.0, "rejected": 1.0})
}

func TestStatPagesThroughALongListing(t *testing.T) {
	r := startRouter(t, "")
	var want, got []any
	for i := range 520 {
		want = append(want, r.receiver(fmt.Sprint("a", i), -1).Address())
	}
	for _, object := range r.statJSON("links") {
		got = append(got, object["address"])
	}
	assert.Equal(t, want, got)
}

func TestStatColumnsAreAttributes(t *testing.T) {
	r := startRouter(t, "")
	r.receiver("a", -1)
	check := func(v view, objects []map[string]any) {
		for _, c := range v.columns {
			assert.Contains(t, objects[0], c.attribute, v.entityType)
		}
	}
	check(summary, r.statJSON())
	for _, v := range views {
		check(v, r.statJSON(v.name))
	}
}
