package router

import (
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/testhook"
)

// A testMesh starts routers whose files are in one folder of credentials.
type testMesh struct {
	t      *testing.T
	folder string
	hooks  testhook.Hooks
}

func newTestMesh(t *testing.T) *testMesh {
	t.Helper()
	t.Parallel()
	return &testMesh{t: t, folder: folderOfCredentials(t)}
}

type meshRouter struct {
	*Router
	m *testMesh

	mu    sync.Mutex
	lines []string
}

// prepare binds a router's ports. The text follows "[mesh]", and an interior router listens unless it says where.
func (m *testMesh) prepare(id, format string, args ...any) *meshRouter {
	m.t.Helper()
	text := fmt.Sprintf(format, args...)
	if !strings.Contains(text, "'edge'") && !strings.Contains(text, "listen =") {
		text = "listen = 0\n" + text
	}
	r := &meshRouter{m: m}
	r.Router = newRouterWith(m.t, m.parse(id, text), &Options{LogOutput: r})
	return r
}

// steady keeps a busy machine from taking a link down.
const steady = "link_timeout = '1m'\n"

// parse takes the text that follows "[mesh]", which is steady unless it sets a timeout.
func (m *testMesh) parse(id, text string) Config {
	m.t.Helper()
	if !strings.Contains(text, "link_timeout") {
		text = steady + text
	}
	config, err := ParseConfig(filepath.Join(m.folder, "r.toml"), fmt.Appendf(nil, "router.id = %q\nlistener.listen = 0\n[mesh]\n%s", id, text))
	require.NoError(m.t, err)
	return config
}

func (m *testMesh) start(id, format string, args ...any) *meshRouter {
	m.t.Helper()
	return m.prepare(id, format, args...).serve()
}

func (r *meshRouter) serve() *meshRouter {
	t := r.m.t
	served := inBackground(func() error { return r.Serve(testhook.With(context.Background(), r.m.hooks)) })
	t.Cleanup(func() {
		r.stop()
		assert.NoError(t, await(t, served))
	})
	return r
}

func (r *meshRouter) stop() { assert.NoError(r.m.t, r.Close()) }

func (r *meshRouter) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, string(line))
	return fmt.Fprintf(r.m.t.Output(), "%s: %s", r.id, line)
}

// logged counts the lines that hold the words.
func (r *meshRouter) logged(words string) int {
	awaitLog(r.Router)
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(r.lines), func(line string) bool { return !strings.Contains(line, words) }))
}

func (r *meshRouter) client() *client { return newClient(r.m.t, dialSocket(r.m.t, r.Router)) }

func (r *meshRouter) route(id string) (route core.RouteInfo) {
	r.engine.inspect(func(c *core.Core) {
		for _, info := range c.Routers() {
			if info.ID == id && (info.Reachable || route.ID == "") {
				route = info
			}
		}
	})
	return route
}

func (m *testMesh) await(what string, holds func() bool) {
	m.t.Helper()
	require.Eventually(m.t, holds, patience, time.Millisecond, what)
}

func (r *meshRouter) awaitLog(words string) {
	r.m.t.Helper()
	r.m.await(r.id+" logs "+words, func() bool { return r.logged(words) > 0 })
}

func (r *meshRouter) awaitRoute(to, nextHop string, cost int) {
	r.m.t.Helper()
	r.m.await(fmt.Sprintf("%s reaches %s by %s at cost %d", r.id, to, nextHop, cost), func() bool {
		route := r.route(to)
		return route.Reachable && route.NextHop == nextHop && route.Cost == cost
	})
}

func (r *meshRouter) awaitNoRoute(to string) {
	r.m.t.Helper()
	r.m.await(r.id+" loses "+to, func() bool { return !r.route(to).Reachable })
}

func (r *meshRouter) wantDeliveryAt(other *meshRouter) {
	r.m.t.Helper()
	from, to := r.client(), other.client()
	wantDelivery(r.m.t, from, to)
	assert.NoError(r.m.t, from.conn.Close())
	assert.NoError(r.m.t, to.conn.Close())
}

// A meshProxy stands between a dialler and a listener, and can swallow what they send.
type meshProxy struct {
	net.Listener

	mu       sync.Mutex
	answers  int // how many of the listener's writes a new connection gets; negative: all
	era      int // connections of earlier eras carry nothing more, not even their end
	accepted int
	hungUp   int // connections that the dialler has closed
	conns    []net.Conn
}

const (
	allAnswers = -1
	noListener = -2 // the connection is taken, and goes nowhere
)

func (m *testMesh) proxy(to net.Addr) *meshProxy {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(m.t, err)
	p := &meshProxy{Listener: l, answers: allAnswers}
	var accepting, copying sync.WaitGroup
	accepting.Go(func() {
		for {
			in, err := l.Accept()
			if err != nil {
				return
			}
			p.carry(in, to, &copying)
		}
	})
	m.t.Cleanup(func() {
		l.Close()
		accepting.Wait()
		for _, conn := range p.conns {
			conn.Close()
		}
		copying.Wait()
	})
	return p
}

func (p *meshProxy) carry(in net.Conn, to net.Addr, copying *sync.WaitGroup) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accepted++
	p.conns = append(p.conns, in)
	era, answers := p.era, p.answers
	forward := func() { _, _ = io.Copy(io.Discard, in) }
	if answers != noListener {
		out, err := net.Dial("tcp", to.String())
		if err != nil {
			in.Close()
			return
		}
		p.conns = append(p.conns, out)
		forward = func() { p.copy(out, in, era, allAnswers) }
		copying.Go(func() { p.copy(in, out, era, answers) })
	}
	copying.Go(func() {
		forward()
		p.locked(func() { p.hungUp++ })
	})
}

func (p *meshProxy) copy(to, from net.Conn, era, writes int) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		var carries bool
		p.locked(func() { carries = p.era == era && writes != 0 })
		switch {
		case carries && err != nil:
			to.Close()
			return
		case err != nil:
			return
		case carries:
			_, _ = to.Write(buffer[:n]) // the other direction finds the error
			writes--
		}
	}
}

func (p *meshProxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *meshProxy) answer(n int) { p.locked(func() { p.answers = n }) }

// blackHole swallows everything, on old connections for good and on new ones until answer is called.
func (p *meshProxy) blackHole() { p.locked(func() { p.era, p.answers = p.era+1, noListener }) }

func (p *meshProxy) counts() (accepted, hungUp int) {
	p.locked(func() { accepted, hungUp = p.accepted, p.hungUp })
	return accepted, hungUp
}

func (m *testMesh) awaitDials(p *meshProxy, n int) {
	m.t.Helper()
	m.await(fmt.Sprint(n, " dials"), func() bool { accepted, _ := p.counts(); return accepted >= n })
}
