package doorway

import (
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/certtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience only ends a test that would otherwise hang.
const patience = time.Minute

type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func (j *journal) logger() *slog.Logger { return slog.New(slog.NewTextHandler(j, nil)) }

// A porch is a doorway with one listener on loopback.
type porch struct {
	*Doorway
	t         *testing.T
	options   Options
	listener  net.Listener
	logged    journal
	authority *certtest.Authority
	files     certtest.Files
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func dial(t *testing.T, l net.Listener) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func newPorch(t *testing.T, options Options) *porch {
	t.Helper()
	p := &porch{t: t, options: options, listener: listen(t)}
	p.Doorway = New(100, p.logged.logger())
	return p
}

func (p *porch) withTLS() *porch {
	p.authority = certtest.NewAuthority(p.t)
	p.files = p.authority.IssueServer()
	var err error
	p.options.TLS, err = admission.TLSProfile{TLSFiles: admission.TLSFiles(p.files)}.Server(p.log)
	require.NoError(p.t, err)
	return p
}

// knock connects, and returns the client's socket and a function that waits for the result of Open.
func (p *porch) knock(ctx context.Context) (net.Conn, func() (Arrival, error)) {
	client := dial(p.t, p.listener)
	socket, err := p.listener.Accept()
	require.NoError(p.t, err)
	require.NoError(p.t, socket.SetDeadline(time.Now().Add(patience)))
	var arrival Arrival
	var opening sync.WaitGroup
	opening.Go(func() { arrival, err = p.Open(ctx, socket, p.options) })
	p.t.Cleanup(func() {
		socket.Close()
		opening.Wait()
	})
	return client, func() (Arrival, error) {
		opening.Wait()
		return arrival, err
	}
}

func say(t *testing.T, to io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(to, text)
	require.NoError(t, err)
}

func wantText(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(from, got)
	require.NoError(t, err)
	assert.Equal(t, want, string(got))
}

// rest reads all that is still to come, and hangs up.
func rest(t *testing.T, conn net.Conn) string {
	t.Helper()
	defer conn.Close()
	text, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(text)
}
