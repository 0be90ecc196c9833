package main

import (
	"context"
	"encoding/json"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/router/routertest"
)

var listeningAt = regexp.MustCompile(`msg=listening .*?(127\.0\.0\.1:\d+)`)

// runFromFile runs "signalbox run", which alone knows a file to read again.
func runFromFile(t *testing.T, path string) (url string, status <-chan int) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	address, done := make(chan string, 1), make(chan int, 1)
	var running sync.WaitGroup
	running.Go(func() {
		defer close(address)
		done <- invocation{ctx: ctx, stderr: writerFunc(func(line []byte) error {
			if match := listeningAt.FindSubmatch(line); match != nil {
				address <- string(match[1])
			}
			return nil
		})}.run("run", "-c", path).status
	})
	t.Cleanup(func() { stop(); running.Wait() })
	at, ok := <-address
	require.True(t, ok, "the router has not started")
	return "amqp://" + at, done
}

func TestReloadAndDrain(t *testing.T) {
	const base = "[router]\nid = 'A'\n[[listener]]\nlisten = '127.0.0.1:0'\n[[address]]\nprefix = 'a'\n"
	path := fileWith(t, base)
	url, status := runFromFile(t, path)
	ask := func(args ...string) commandResult { return invocation{}.run(append(args, "--url", url)...) }

	require.NoError(t, os.WriteFile(path, []byte(base+"fanout = 'singel'\nlinger = 'soon'"), 0o600))
	got := ask("reload")
	assert.Equal(t, exitUsage, got.status)
	assert.Regexp(t, `nothing has changed:\n(.*\n)?.*:7\b.*"single".*\n.*:8\b.*linger.*\n$`, got.stderr, "a line for each mistake")
	assert.Contains(t, got.stderr, "changed:\n"+path+":7")
	assert.Contains(t, ask("why", "a").stdout, "fanout: multiple")

	require.NoError(t, os.WriteFile(path, []byte(base+"fanout = 'single'"), 0o600))
	got = ask("reload", "--json")
	require.Equal(t, exitSuccess, got.status, got.stderr)
	var result map[string]string
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &result))
	assert.Equal(t, "A", result["router"])
	assert.NotEmpty(t, result["summary"])
	assert.Contains(t, ask("why", "a").stdout, "fanout: single")

	assert.Equal(t, exitUsage, ask("drain", "B").status, "it must not drain A instead")
	assert.Equal(t, exitFailure, ask("drain", "--router=B").status)
	got = ask("drain")
	require.Equal(t, exitSuccess, got.status, got.stderr)
	assert.Regexp(t, "^.*drain.*\n$", got.stdout)
	assert.Equal(t, exitSuccess, <-status)
}

func TestADrainThroughTheMeshShowsInStat(t *testing.T) {
	t.Parallel()
	mesh := routertest.StartMesh(t, "", `router.drain_timeout = "10m"`+"\n"+`mesh.join = ["A"]`)
	session, err := mesh.Routers[1].Connect().NewSession(t.Context(), nil)
	require.NoError(t, err)
	a, b := &testRouter{t: t, url: mesh.Routers[0].URL()}, &testRouter{t: t, session: session}
	link := b.receiver("a", 1)
	sent := a.start(invocation{}, "send", "a", "x")
	held := b.next(link)

	got := a.run("drain", "--router=B")
	assert.Equal(t, exitSuccess, got.status, got.stderr)
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Regexp(t, `DRAINING\nA .* no\nB .* yes\n$`, a.run("stat", "routers").stdout)
	}, time.Minute, 10*time.Millisecond)
	assert.Regexp(t, `\nDraining +yes\n`, a.run("stat", "--router=B").stdout)

	require.NoError(t, link.AcceptMessage(t.Context(), held))
	assert.Equal(t, exitSuccess, (<-sent).status)
}
