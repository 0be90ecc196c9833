package core_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// leaveAfter is how long a router may be out of reach before its consumers are gone.
const leaveAfter = time.Second

// chain returns n routers in a row, called R1, R2 and so on.
func chain(t *testing.T, n int, options ...coretest.Option) ([]*coretest.Router, []*coretest.Cable) {
	t.Helper()
	return coretest.NewWorld(t).Chain(n, options...)
}

// pair returns two routers with different options, and the cable between them.
func pair(t *testing.T, first, second coretest.Option) (a, b *coretest.Router, cable *coretest.Cable) {
	t.Helper()
	w := coretest.NewWorld(t)
	a, b = w.NewRouter(coretest.Interior(), first), w.NewRouter(coretest.Interior(), second)
	cable = w.Join(a, b)
	w.Converge()
	return a, b, cable
}

func asIs(*coretest.Config) {}

// triangle returns a chain of three, and as the last cable a dearer way from its first router to its last.
func triangle(t *testing.T, options ...coretest.Option) ([]*coretest.Router, []*coretest.Cable) {
	t.Helper()
	r, cables := chain(t, 3, options...)
	cables = append(cables, r[0].Join(r[0], r[2], coretest.Cost(5)))
	r[0].Converge()
	return r, cables
}

// branch joins a new router to r.
func branch(r *coretest.Router, options ...coretest.Option) (*coretest.Router, *coretest.Cable) {
	other := r.NewRouter(append([]coretest.Option{coretest.Interior()}, options...)...)
	cable := r.Join(other, r)
	r.Converge()
	return other, cable
}

func setAll(cables []*coretest.Cable, options ...coretest.CableOption) {
	for _, c := range cables {
		c.Set(options...)
	}
}

// oneOnEach attaches a consumer with plenty of credit to each router.
func oneOnEach(address string, routers ...*coretest.Router) (consumers []*coretest.Consumer) {
	for _, r := range routers {
		consumers = append(consumers, r.Consumer(address).Credit(plenty))
	}
	return consumers
}

// wantPath expects a message to get from one router to another, and its outcome back, in no time.
func wantPath(from, to *coretest.Router, why string) {
	c, s := to.Consumer("path").Credit(1), from.Sender("path")
	sent := s.Send("ping")
	c.WantMessage(why, "ping").Accept()
	sent.WantAccepted(why)
	s.Peer.HangUp()
	c.Peer.HangUp()
}

// logged returns the records with the given message since the log was last taken, each as a line.
func logged(r *coretest.Router, message string) (lines []string) {
	for _, record := range r.TakeLog() {
		if record.Message == message {
			line := record.Level.String()
			record.Attrs(func(a slog.Attr) bool { line += " " + a.String(); return true })
			lines = append(lines, line)
		}
	}
	return lines
}

func wantLogged(t *testing.T, r *coretest.Router, message string, parts ...string) {
	t.Helper()
	lines := logged(r, message)
	require.True(t, slices.ContainsFunc(lines, func(line string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	}), "%s should have logged %q with %q, but has %q", r.Config.ID, message, parts, lines)
}

// An acceptor is a consumer that accepts each message as it comes.
type acceptor struct {
	*coretest.Consumer
	router *coretest.Router
	bodies []string
	last   time.Time
	gap    time.Duration // the longest between two messages
}

func startAcceptor(r *coretest.Router, address string) *acceptor {
	a := &acceptor{Consumer: r.Consumer(address).Credit(plenty), router: r}
	r.Add(a)
	return a
}

func (a *acceptor) Deadline() (time.Time, bool) { return time.Time{}, false }

func (a *acceptor) Step() (moved bool) {
	bodies := acceptEach(a.Take())
	if len(bodies) == 0 {
		return false
	}
	if len(a.bodies) > 0 {
		a.gap = max(a.gap, a.router.Now().Sub(a.last))
	}
	a.bodies, a.last = append(a.bodies, bodies...), a.router.Now()
	return true
}

// A trickle is a sender whose messages are numbered from 1.
type trickle struct {
	*coretest.Sender
	router *coretest.Router
	sent   []*coretest.Sent
}

func newTrickle(r *coretest.Router, address string) *trickle {
	return &trickle{Sender: r.Sender(address), router: r}
}

// run sends a message every 5 ms, for as long as given.
func (s *trickle) run(d time.Duration) {
	const interval = 5 * time.Millisecond
	for range d / interval {
		s.sent = append(s.sent, s.Send(fmt.Sprint(len(s.sent)+1)))
		s.router.Sleep(interval)
	}
}

// wantAllAt expects each message to arrive once and in order, and to be accepted.
func (s *trickle) wantAllAt(t *testing.T, c *acceptor) {
	t.Helper()
	s.router.Sleep(time.Second)
	require.Equal(t, numbers(1, len(s.sent)), c.bodies)
	for _, sent := range s.sent {
		sent.WantAccepted("its consumer accepted")
	}
}
