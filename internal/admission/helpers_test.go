package admission

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secretA    = "aaaaaaaaaaaaaaaa"
	secretB    = "bbbbbbbbbbbbbbbb"
	secretEdge = "eeeeeeeeeeeeeeee"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

type testGate struct {
	*Gate
	log *logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

var boots atomic.Uint64

// newGate fills in what the configuration leaves out.
func newGate(tb testing.TB, id string, config Config) testGate {
	tb.Helper()
	log := &logBuffer{}
	config.Logger = slog.New(slog.NewTextHandler(log, nil))
	config.Self.ID, config.Self.Boot = id, boots.Add(1)
	if config.Self.Versions == (Versions{}) {
		config.Self.Versions = Versions{1, 1}
	}
	if config.Self.LinkTimeout == 0 {
		config.Self.LinkTimeout = 3 * time.Second
	}
	if config.CrossZoneCost == 0 {
		config.CrossZoneCost = 10
	}
	if config.Admit == nil {
		config.Admit = func(Peer) error { return nil }
	}
	g, err := New(config)
	require.NoError(tb, err)
	return testGate{g, log}
}

// socketPair returns the two ends of a loopback connection.
func socketPair(t *testing.T) (dialled, accepted net.Conn) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	dialled, err = net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	accepted, err = l.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { dialled.Close(); accepted.Close() })
	return dialled, accepted
}

type result struct {
	conn net.Conn
	peer Peer
	err  error
}

func (g testGate) accepting(t *testing.T, conn net.Conn) <-chan result {
	done := make(chan result, 1)
	go func() {
		conn, peer, err := g.Accept(t.Context(), conn)
		done <- result{conn, peer, err}
	}()
	return done
}

func anyPeer(string) bool { return true }

func meet(t *testing.T, dialler, listener testGate, request Request) (dialled, accepted result) {
	t.Helper()
	if request.Claim == nil {
		request.Claim = anyPeer
	}
	out, in := socketPair(t)
	done := listener.accepting(t, in)
	dialled.conn, dialled.peer, dialled.err = dialler.Dial(t.Context(), out, request)
	return dialled, <-done
}
