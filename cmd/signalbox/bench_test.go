package main

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// The bench command runs its own executable as the relay, and here that is the test binary.
func init() {
	if slices.Equal(os.Args[1:], []string{"bench", "relay"}) {
		main()
	}
}

// An admittingListener lets each client through SASL, which makes a relay behind it pass for a server.
type admittingListener struct{ net.Listener }

func (l admittingListener) Accept() (net.Conn, error) {
	const (
		header     = "AMQP\x03\x01\x00\x00"
		mechanisms = "\x00\x00\x00\x19\x02\x01\x00\x00\x00\x53\x40\xc0\x0c\x01\xa3\x09ANONYMOUS"
		admitted   = "\x00\x00\x00\x10\x02\x01\x00\x00\x00\x53\x44\xc0\x03\x01\x50\x00"
	)
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	// A broken exchange shows as the client's error.
	var start [len(header) + 4]byte // the client's header, and the size of its short sasl-init
	_, _ = io.WriteString(conn, header+mechanisms+admitted)
	_, _ = io.ReadFull(conn, start[:])
	_, _ = io.CopyN(io.Discard, conn, int64(start[len(start)-1])-4)
	return conn, nil
}

func startBenchTarget(t *testing.T) (url string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var relay sync.WaitGroup
	relay.Go(func() { assert.NoError(t, bench.ServeRelay(t.Context(), admittingListener{listener})) })
	t.Cleanup(relay.Wait)
	return "amqp://" + listener.Addr().String()
}

func runBriefBench(t *testing.T, flags ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	args := append([]string{"bench", "--warm-up=0", "--duration=1ns", "--timeout=1m", "--runs=1"}, flags...)
	status = execute(t.Context(), args, strings.NewReader(""), &out, &log)
	return status, out.String(), log.String()
}

func TestBenchPrintsJSON(t *testing.T) {
	status, stdout, stderr := runBriefBench(t, "--url", startBenchTarget(t), "--runs=2", "--json")
	require.Equal(t, 0, status, stderr)
	assert.Contains(t, stderr, "run 2 of 2")

	var c bench.Comparison
	require.NoError(t, json.Unmarshal([]byte(stdout), &c))
	assert.Equal(t, 2, c.Runs)
	assert.InEpsilon(t, c.Server.Rate/c.Relay.Rate, c.Share, 1e-9)
	assert.Zero(t, c.Server.PeakRSSMiB, "no --pid was given")
}

func TestBenchTakesItsURLFromTheEnvironment(t *testing.T) {
	t.Setenv("SIGNALBOX_URL", startBenchTarget(t))
	status, stdout, stderr := runBriefBench(t)
	require.Equal(t, 0, status, stderr)
	assert.Regexp(t, `(?m)^server +[\d,]+ +[\d.]+% .*\nrelay +[\d,]+ +100.0% `, stdout)
}

func TestBenchRefusesBadFlags(t *testing.T) {
	url := startBenchTarget(t)
	for flag, want := range map[string]string{
		"--size=15":          "size must be from 16",
		"--runs=0":           "runs must be at least 1",
		"--url=nonsense":     "the URL must have the form",
		"--receive-url=what": "--receive-url: the URL must have the form",
	} {
		status, stdout, stderr := runBriefBench(t, "--url", url, flag)
		assert.Equal(t, 2, status, flag)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
}
