package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/router/routertest"
)

const (
	forContainers = "[[listener]]\nlisten = '127.0.0.1:0'\nrole = 'container'\n"
	routedQueues  = `link_route = [
		{ prefix = "queue", direction = "in", container = "broker" }, { prefix = "queue", direction = "out", container = "broker" },
		{ pattern = "feed.*", direction = "out", container = "broker" },
	]
`
)

func connectBroker(t *testing.T, url string) {
	t.Helper()
	conn, err := amqp.Dial(t.Context(), url, &amqp.ConnOptions{ContainerID: "broker"})
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
}

func TestWhyFollowsLinkRoutes(t *testing.T) {
	t.Parallel()
	r := &testRouter{t: t, url: routertest.Start(t, routedQueues+forContainers).URL()}
	const routes = `link route: senders of "queue.1" match the prefix "queue", which leads to %[1]s
link route: receivers of "queue.1" match the prefix "queue", which leads to %[1]s
link route: the container gives credit and outcomes, and no rule applies
`
	assert.Equal(t, fmt.Sprintf(routes, "no container")+`held up: the link route for senders has no container in reach, so their links are refused
held up: the link route for receivers has no container in reach, so their links are refused
`, r.run("why", "queue.1").stdout)

	connectBroker(t, r.url)
	r.awaitWhy("queue.1", fmt.Sprintf(routes, "1 container")+"nothing holds traffic up\n")
	assert.Regexp(t, `(?s)^link route: receivers .* the pattern "feed\.\*".*\nrule: .*\nnothing holds traffic up\n$`, r.run("why", "feed.1").stdout)
	assert.Contains(t, r.run("why", "other").stdout, "held up: there is no consumer, so")
}

func TestWhyNamesTheRouterThatHasTheContainer(t *testing.T) {
	t.Parallel()
	mesh := routertest.StartMesh(t, routedQueues+forContainers, "")
	connectBroker(t, mesh.Routers[0].URL())
	b := &testRouter{t: t, url: mesh.Routers[1].URL()}
	b.awaitWhy("queue.1", `senders of "queue.1" match the prefix "queue", which leads to a container by way of A`)

	session, err := mesh.Routers[1].Connect().NewSession(t.Context(), nil)
	require.NoError(t, err)
	b.awaitWhy("feed.1", "link route: receivers")
	_, err = session.NewSender(t.Context(), "feed.1", nil)
	require.NoError(t, err)
	b.awaitWhy("feed.1", "held up: there is no consumer (a routed receiver is not one)")
}

func TestWhyTellsOfAutoLinks(t *testing.T) {
	t.Parallel()
	broker := routertest.Start(t, `address = [{ prefix = "closed", available = false }]`)
	r := startRouter(t, fmt.Sprintf(`connector = [{ name = "b", to = %q, role = "container" }]
		auto_link = [
			{ address = "a", direction = "out", connection = "b", external_address = "closed", name = "store" },
			{ address = "a", direction = "in", container = "absent", phase = 1 },
			{ address = "other", direction = "in", connection = "b" },
		]`, strings.TrimPrefix(broker.URL(), "amqp://")))
	r.awaitWhy("a", `auto link: "store" out to "closed" has failed; its last error is "`)
	story := r.run("why", "a").stdout
	assert.Contains(t, story, `auto link: in from "a" at phase 1 is inactive, since it has no container`)
	assert.NotContains(t, story, `"other"`)
	r.awaitWhy("other", `auto link: in from "other" at phase 1 is active`)
}
