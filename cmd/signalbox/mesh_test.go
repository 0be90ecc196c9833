package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/router/routertest"
)

// startChain runs A, B and C in a row, and an edge of B. C has rules of its own.
func startChain(t *testing.T) (mesh *routertest.Mesh, a, b, c, edge *testRouter) {
	t.Helper()
	mesh = routertest.StartMesh(t,
		`mesh = { topology = "explicit", zone = "eu" }`,
		`mesh = { topology = "explicit", zone = "eu", join = ["A"] }`,
		`mesh = { topology = "explicit", zone = "us", join = ["B"] }`+"\n"+`address = [{ prefix = "work", fanout = "single" }]`,
		`router.id = "shop-edge"`+"\n"+`mesh = { role = "edge", zone = "eu", join = ["B"] }`)
	routers := make([]*testRouter, len(mesh.Routers))
	for i, r := range mesh.Routers {
		session, err := r.Connect().NewSession(t.Context(), nil)
		require.NoError(t, err)
		routers[i] = &testRouter{t: t, url: r.URL(), session: session}
	}
	return mesh, routers[0], routers[1], routers[2], routers[3]
}

// fieldOf returns one field of each object.
func fieldOf(objects []map[string]any, name string) (values []any) {
	for _, object := range objects {
		values = append(values, object[name])
	}
	return values
}

func TestStatRouters(t *testing.T) {
	t.Parallel()
	mesh, a, _, _, _ := startChain(t)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Equal(t, commandResult{0, `ID         ROLE      ZONE  REACHABLE  COST  NEXT-HOP  NEIGHBOUR  IN-ROSTER  RULES-DIFFER
A          interior  eu    yes        0     -         no         yes        no
B          interior  eu    yes        1     B         yes        yes        no
C          interior  us    yes        11    B         no         yes        yes
shop-edge  edge      -     yes        2     B         no         no         -
`, ""}, a.run("stat", "routers"))
	}, time.Minute, 10*time.Millisecond)
	assert.Equal(t, []any{11.0, 10.0, 0.0, 11.0}, fieldOf(a.statJSON("routers", "--router=C"), "cost"), "as C sees them")

	mesh.Partition(mesh.Routers[2])
	assert.Subset(t, a.statJSON("routers")[2], map[string]any{"id": "C", "reachable": false, "cost": nil, "next_hop": nil})
}

func TestStatThroughTheMesh(t *testing.T) {
	t.Parallel()
	mesh, a, _, c, edge := startChain(t)
	a.receiver("news", -1)
	c.receiver("news", -1)
	edge.receiver("till", -1)
	mesh.Routers[0].WaitForConsumers("news", 2)

	assert.Subset(t, a.statJSON("addresses")[0], map[string]any{"address": "news", "consumers": 2.0, "remote_consumers": 1.0})
	a.awaitField("router", []any{"A", "C", "shop-edge"}, "links", "--all") // those that stat itself makes are left out
	a.awaitField("address", []any{"news", "news", "till"}, "links", "--all")
	a.awaitField("address", []any{"news", "news", "till"}, "addresses", "--all")
	a.awaitField("links", []any{1.0, 0.0, 1.0, 1.0}, "--all")
	assert.Equal(t, []any{"till"}, fieldOf(a.statJSON("links", "--router=shop-edge"), "address"))
	assert.Regexp(t, `^ROUTER +VERSION .*\nA .*\nB .*\nC .*\nshop-edge .*\n$`, a.run("stat", "--all").stdout)
	for _, v := range views {
		assert.Regexp(t, `^ROUTER +`+v.columns[0].heading+` .*\nA `, a.run("stat", v.name, "--all").stdout)
	}
}

const edgeRefusal = "an edge router's clients cannot manage other routers, unless those have trust_edges: " +
	"ask at an interior router (amqp:unauthorized-access)\n"

func TestTrustedEdgeAsksOtherRouters(t *testing.T) {
	t.Parallel()
	mesh := routertest.StartMesh(t, "mesh.trust_edges = true", `mesh = { role = "edge", join = ["A"] }`)
	edge := &testRouter{t: t, url: mesh.Routers[1].URL()}
	assert.Equal(t, []any{"A", "B"}, fieldOf(edge.statJSON("--all"), "id"))
	assert.Equal(t, []any{"A"}, fieldOf(edge.statJSON("--router=A"), "id"))
}

func TestStatSaysWhomItCannotAsk(t *testing.T) {
	t.Parallel()
	mesh, a, _, _, edge := startChain(t)
	assert.Equal(t, commandResult{1, "", `signalbox: router "A" knows of no router "shop-egde"; did you mean "shop-edge"?` + "\n"},
		a.run("stat", "--router=shop-egde"))
	assert.Equal(t, commandResult{1, "", `signalbox: cannot ask router "A": ` + edgeRefusal}, edge.run("stat", "--router=A"))
	all := edge.run("stat", "--all")
	assert.Equal(t, 1, all.status)
	assert.Contains(t, all.stderr, "the listing lacks 3 of 4 routers:\n"+`cannot ask router "A": `+edgeRefusal)
	assert.Equal(t, []any{"shop-edge"}, fieldOf(edge.statJSON("--router=shop-edge"), "id"), "an edge answers for itself")

	mesh.Partition(mesh.Routers[2])
	got := a.run("stat", "--all", "--json")
	assert.Equal(t, 1, got.status)
	assert.Equal(t, "signalbox: the listing lacks 1 of 4 routers:\n"+`cannot ask router "C": "A" has no route to it`+"\n", got.stderr)
	var rest []map[string]any
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &rest))
	assert.Equal(t, []any{"A", "B", "shop-edge"}, fieldOf(rest, "router"))
}

func TestWhyAcrossTheMesh(t *testing.T) {
	t.Parallel()
	mesh, a, b, c, edge := startChain(t)
	slow := b.receiver("work?name=eu-1", -1)
	c.receiver("work?name=us-1", 5)
	mesh.Routers[0].WaitForConsumers("work", 2)
	sent := a.start(invocation{}, "send", "work", "x")

	a.awaitWhy("work", `consumer: "us-1" on C has credit 4 and 1 unsettled message`)
	a.awaitWhy("work", "rules differ: the [[address]] tables of C are not those of A")
	story := a.run("why", "work").stdout
	assert.Contains(t, story, "rules differ: senders on C get fanout single and bias closest\n")
	assert.Contains(t, story, `next message: goes to "us-1" on C`)
	assert.Equal(t, 1, strings.Count(story, `held up: consumer "eu-1" on B has had no credit for `), story)
	assert.Contains(t, a.run("why", "work", "--router=C").stdout, "fanout: single")
	edge.awaitWhy("work", `not known: the credit and the hold-ups on B: cannot ask router "B": `+edgeRefusal)

	mesh.Partition(mesh.Routers[2], mesh.Routers[3])
	a.awaitWhy("work", "unreachable: A has no route to C and shop-edge")
	edge.awaitWhy("work", "unreachable: the edge router shop-edge has no uplink")
	require.NoError(t, slow.IssueCredit(2))
	b.accept(slow)
	assert.Equal(t, 0, (<-sent).status)
	a.awaitWhy("work", "next message: goes to \"eu-1\" on B\nnothing holds traffic up\n")
}
