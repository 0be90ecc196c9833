package main

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/router"
)

// A testRouter is a real router on a free port, with a go-amqp session to play other clients.
type testRouter struct {
	t       *testing.T
	url     string
	router  *router.Router
	session *amqp.Session
}

func startRouter(t *testing.T, toml string) *testRouter {
	t.Helper()
	config, err := router.ParseConfig("test.toml", []byte(toml+"\n[[listener]]\nlisten = '127.0.0.1:0'"))
	require.NoError(t, err)
	r, err := router.New(config, &router.Options{LogOutput: io.Discard})
	require.NoError(t, err)
	serve(t, r)

	url := "amqp://" + r.Addrs()[len(r.Addrs())-1].String()
	conn, err := amqp.Dial(t.Context(), url, &amqp.ConnOptions{ContainerID: "app"})
	require.NoError(t, err)
	context.AfterFunc(t.Context(), func() { conn.Close() })
	session, err := conn.NewSession(t.Context(), nil)
	require.NoError(t, err)
	return &testRouter{t, url, r, session}
}

// serve runs a router until the test ends, and then stops it without a drain.
func serve(t *testing.T, r *router.Router) {
	t.Helper()
	served := make(chan error)
	go func() { served <- r.Serve(t.Context()) }()
	t.Cleanup(func() {
		assert.NoError(t, r.Close())
		assert.NoError(t, <-served)
	})
}

// A commandResult is how a command line ended.
type commandResult struct {
	status         int
	stdout, stderr string
}

// An invocation is what a command line is given. All of it is optional.
type invocation struct {
	ctx            context.Context
	stdin          io.Reader
	stdout, stderr io.Writer // see each write first
}

func (in invocation) run(args ...string) commandResult {
	var stdout, stderr strings.Builder
	after := func(first io.Writer, w io.Writer) io.Writer {
		if first == nil {
			return w
		}
		return io.MultiWriter(first, w)
	}
	if in.ctx == nil {
		in.ctx = context.Background()
	}
	if in.stdin == nil {
		in.stdin = strings.NewReader("")
	}
	status := execute(in.ctx, args, in.stdin, after(in.stdout, &stdout), after(in.stderr, &stderr))
	return commandResult{status, stdout.String(), stderr.String()}
}

// lastLine returns the last line of stderr. Notices may precede it, on a slow machine.
func (r commandResult) lastLine() string {
	lines := strings.Split(strings.TrimSpace(r.stderr), "\n")
	return lines[len(lines)-1]
}

type writerFunc func([]byte) error

func (f writerFunc) Write(b []byte) (int, error) { return len(b), f(b) }

func (r *testRouter) start(in invocation, args ...string) <-chan commandResult {
	done := make(chan commandResult, 1)
	go func() { done <- in.run(append(args, "--url", r.url)...) }()
	return done
}

func (r *testRouter) run(args ...string) commandResult { return <-r.start(invocation{}, args...) }

// awaitWhy waits until the explanation of an address has some words.
func (r *testRouter) awaitWhy(address, words string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		assert.Contains(t, r.run("why", address).stdout, words)
	}, time.Minute, time.Millisecond)
}

func (r *testRouter) receiver(address string, credit int32) *amqp.Receiver {
	r.t.Helper()
	link, err := r.session.NewReceiver(r.t.Context(), address, &amqp.ReceiverOptions{Credit: credit})
	require.NoError(r.t, err)
	return link
}

func (r *testRouter) next(link *amqp.Receiver) *amqp.Message {
	r.t.Helper()
	m, err := link.Receive(r.t.Context(), nil)
	require.NoError(r.t, err)
	return m
}

func (r *testRouter) accept(link *amqp.Receiver) *amqp.Message {
	r.t.Helper()
	m := r.next(link)
	require.NoError(r.t, link.AcceptMessage(r.t.Context(), m))
	return m
}

var clientCommands = [][]string{{"send", "a", "x"}, {"recv", "a"}, {"stat"}, {"why", "a"}}

func TestConnectionFailuresGetOneLineAndNoPassword(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { silent.Close() })
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	anonymousOnly := strings.TrimPrefix(startRouter(t, "").url, "amqp://")
	require.NoError(t, closed.Close())

	check := func(command []string, hostPort, advice string) {
		got := invocation{}.run(append(command, "--url", "amqp://ann:s3cret@"+hostPort)...)
		assert.Equal(t, 1, got.status)
		assert.Regexp(t, "^signalbox: cannot connect to amqp://"+hostPort+": .*"+advice+".*\n$", got.stderr)
		assert.NotContains(t, got.stderr, "s3cret")
	}
	for _, command := range clientCommands {
		check(command, closed.Addr().String(), "start a router with 'signalbox run'")
		check(command, anonymousOnly, "user and password")
	}
	check([]string{"stat", "--timeout=1ms"}, silent.Addr().String(), "no answer within 1s")
}

func TestURLFromTheEnvironment(t *testing.T) {
	r := startRouter(t, "")
	t.Setenv("SIGNALBOX_URL", r.url)
	assert.Equal(t, 0, invocation{}.run("stat").status)

	t.Setenv("SIGNALBOX_URL", "ann:s3cret@")
	assert.Equal(t, 0, r.run("stat").status, "the flag wins")
	for _, command := range clientCommands {
		assert.Equal(t, commandResult{2, "", "signalbox: $SIGNALBOX_URL: the URL must have the form amqp[s]://[user[:password]@]host[:port]\n"},
			invocation{}.run(command...))
		assert.NotContains(t, invocation{}.run(command[0], "--help").stdout, "s3cret")
	}
}

func TestWrongUsageOfClientCommands(t *testing.T) {
	r := startRouter(t, "")
	for line, want := range map[string]string{
		"send":                   "send needs an address",
		"recv ?name=x":           "the address is empty",
		"why a b":                "accepts 1 arg",
		"send a --lb-mode=sortd": `did you mean "sorted"?`,
		"send a --count=0":       "at least 1",
		"send a x y --count=1":   "would leave out",
		"send a --count=1":       "nothing to repeat",
		"recv a --count=-1":      "at least 1",
		"recv a --timeout=-1s":   "must not be negative",
		"recv a --tap --group=g": "exclude each other",
		"recv a --tasks=0":       "from 1 to",
		"recv a --tap --queue=q": "exclude each other",
		"stat --all --router=A":  "none of the others can be",
		"why a --router=":        "needs a router's id",
		"stat link":              `did you mean "links"?`,
	} {
		got := r.run(strings.Fields(line)...)
		assert.Equal(t, 2, got.status, line)
		assert.Contains(t, got.stderr, want, line)
	}
}

func TestRefusalsGetOneLine(t *testing.T) {
	r := startRouter(t, "")
	for _, command := range []string{"send", "recv", "why"} {
		got := r.run(command, "a.*")
		assert.Equal(t, 1, got.status)
		assert.Regexp(t, "^signalbox: .*wildcard addresses are not supported.*\n$", got.stderr)
	}
}

func TestHintsAreSafeToPaste(t *testing.T) {
	assert.Equal(t, "see 'signalbox why orders/eu-1.x'", whyHint("orders/eu-1.x?group=g"))
	for _, address := range []string{"a;b", "$a", "-a", "a\n", "a'b"} {
		assert.Equal(t, "see 'signalbox why ADDRESS'", whyHint(address))
	}
}
