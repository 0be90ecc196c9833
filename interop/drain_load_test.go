package interop

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/internal/amqpfix"
)

// loadRules has no time limit that could run out, however slow the machine.
const loadRules = `
[[address]]
prefix = "plain"
fanout = "single"
bias = "spread"
linger = "1m"
[[address]]
prefix = "queue"
linger = "1m"
queue = { tasks = 4, activation = "1m" }
[[address]]
prefix = "ordered"
linger = "1m"
queue = { tasks = 4, activation = "1m", ordered = true, lanes = 4, package_messages = 3 }
[[address]]
prefix = "stored"
queue = { tasks = 4, activation = "1m", ordered = true, settle = "stored" }
`

var loadAddresses = []string{"plain", "queue", "ordered", "stored"}

// loadWindow is how many messages each sender keeps in flight.
const loadWindow = 8

// A steadyLoad is a sender and a consumer for each of loadAddresses at each station, and
// a record of what they see. They connect again whenever they must.
type steadyLoad struct {
	t                  *testing.T
	sending, receiving crowd

	mu       sync.Mutex
	changed  chan struct{} // nil unless somebody waits
	stations []*station
	dials    int
	book     loadBook
}

// A station is where one router after another runs.
type station struct {
	address  string // empty while none takes clients
	accepted map[string]int
	catch    map[string]chan (<-chan struct{}) // has a consumer keep a message until the channel closes
}

// A crowd is goroutines that end together.
type crowd struct {
	sync.WaitGroup
	cancel context.CancelFunc
}

func (c *crowd) stop() {
	c.cancel()
	c.Wait()
}

func startLoad(t *testing.T, routers ...*router) *steadyLoad {
	t.Helper()
	l := &steadyLoad{t: t, book: newLoadBook()}
	var sending, receiving context.Context
	sending, l.sending.cancel = context.WithCancel(t.Context())
	receiving, l.receiving.cancel = context.WithCancel(t.Context())
	t.Cleanup(func() {
		l.sending.stop()
		l.receiving.stop()
	})
	for _, r := range routers {
		s := &station{address: r.address, accepted: map[string]int{}, catch: map[string]chan (<-chan struct{}){}}
		l.stations = append(l.stations, s)
		for _, address := range loadAddresses {
			s.catch[address] = make(chan (<-chan struct{}))
		}
		for _, address := range loadAddresses {
			l.receiving.Go(func() { l.consume(receiving, s, address) })
			l.sending.Go(func() {
				l.connectAgainAndAgain(sending, s, func(conn *amqp.Conn, name string) { l.send(sending, conn, s, address, name) })
			})
		}
	}
	return l
}

func (l *steadyLoad) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if change(); l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// until waits for a condition, which it tests under the lock.
func (l *steadyLoad) until(ctx context.Context, holds func() bool) error {
	for {
		l.mu.Lock()
		if l.changed == nil {
			l.changed = make(chan struct{})
		}
		done, changed := holds(), l.changed
		if l.mu.Unlock(); done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *steadyLoad) await(what string, holds func() bool) {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), patience)
	defer cancel()
	err := l.until(ctx, holds)
	if err != nil {
		l.explain()
	}
	require.NoError(l.t, err, "waiting for %s", what)
}

// explain logs what each router says holds traffic up.
func (l *steadyLoad) explain() {
	l.t.Helper()
	var routers []string
	l.update(func() {
		l.t.Logf("%d accepted messages have not arrived", l.book.owed)
		for _, s := range l.stations {
			routers = append(routers, s.address)
		}
	})
	for _, at := range slices.DeleteFunc(routers, func(at string) bool { return at == "" }) {
		for _, address := range loadAddresses {
			p := startSignalbox(l.t, "why", address, "--url", "amqp://"+at)
			p.wait()
			printed, _ := p.stdout.read()
			l.t.Logf("why %s, at %s:\n%s", address, at, printed)
		}
	}
}

// awaitProgress waits until every sender has had more messages accepted.
func (l *steadyLoad) awaitProgress() {
	l.t.Helper()
	type sender struct {
		*station
		to string
	}
	goals := map[sender]int{}
	l.update(func() {
		for _, s := range l.stations {
			for _, address := range loadAddresses {
				goals[sender{s, address}] = s.accepted[address] + 2*loadWindow
			}
		}
	})
	for s, goal := range goals {
		l.await("a sender to "+s.to, func() bool { return s.accepted[s.to] >= goal })
	}
}

// holdAt returns once each consumer at a station has a message, which it keeps until release is called.
func (l *steadyLoad) holdAt(s *station) (release func()) {
	l.t.Helper()
	held, release := context.WithCancel(l.t.Context())
	for address, catch := range s.catch {
		select {
		case catch <- held.Done():
		case <-time.After(patience):
			l.t.Fatalf("the consumer of %s gets nothing", address)
		}
	}
	return release
}

// dial waits until the station has a router.
func (l *steadyLoad) dial(ctx context.Context, s *station) (conn *amqp.Conn, name string, err error) {
	var address string
	if err := l.until(ctx, func() bool { address = s.address; return address != "" }); err != nil {
		return nil, "", err
	}
	l.update(func() {
		l.dials++
		name = fmt.Sprint("load-", l.dials)
	})
	conn, err = amqp.Dial(ctx, "amqp://"+address, &amqp.ConnOptions{ContainerID: name, SASLType: amqp.SASLTypeAnonymous()})
	return conn, name, err
}

func (l *steadyLoad) connectAgainAndAgain(ctx context.Context, s *station, use func(conn *amqp.Conn, name string)) {
	for ctx.Err() == nil {
		if conn, name, err := l.dial(ctx, s); err == nil {
			use(conn, name)
			conn.Close()
		}
	}
}

// send sends until ctx ends or a message is not accepted, and waits for the outcomes. Its keys are its own.
func (l *steadyLoad) send(ctx context.Context, conn *amqp.Conn, s *station, address, name string) {
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return
	}
	link, err := session.NewSender(ctx, address, nil)
	if err != nil {
		return
	}
	amqpfix.CloseWith(conn, link)
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var waiting sync.WaitGroup
	defer waiting.Wait()
	inFlight := make(chan struct{}, loadWindow)
	for n := 0; ; n++ {
		// A stored queue would let the backlog grow for as long as the test runs.
		if inFlight <- struct{}{}; l.until(ctx, func() bool { return address != "stored" || l.book.owed < 500 }) != nil || ctx.Err() != nil {
			return
		}
		id := loadID{address, fmt.Sprint(name, "/", n%3), n / 3}
		receipt, err := link.SendWithReceipt(l.t.Context(), id.message(), nil)
		if err != nil {
			return
		}
		waiting.Go(func() {
			state, _ := receipt.Wait(l.t.Context()) // nil if the connection has ended first
			l.update(func() {
				if l.book.noteOutcome(id, state) == wasAccepted {
					s.accepted[address]++
				} else {
					giveUp()
				}
			})
			<-inFlight
		})
	}
}

func (l *steadyLoad) consume(ctx context.Context, s *station, address string) {
	handle := func(m *amqp.Message) {
		select {
		case released := <-s.catch[address]:
			<-released
		default:
		}
		l.update(func() { l.book.noteArrival(loadIDOf(address, m)) })
	}
	if address == "plain" {
		l.connectAgainAndAgain(ctx, s, func(conn *amqp.Conn, _ string) { receiveAndAccept(ctx, conn, address, handle) })
		return
	}
	assert.NoError(l.t, worker.Run(ctx, address, func(_ context.Context, task *worker.Task) error {
		handle(task.Message)
		return nil
	}, &worker.Options{
		Logger: slog.New(slog.DiscardHandler),
		Connect: func(ctx context.Context) (*amqp.Conn, error) {
			conn, _, err := l.dial(ctx, s)
			return conn, err
		},
	}))
}

func receiveAndAccept(ctx context.Context, conn *amqp.Conn, address string, handle func(*amqp.Message)) {
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return
	}
	link, err := session.NewReceiver(ctx, address, &amqp.ReceiverOptions{Credit: 4})
	for err == nil {
		var m *amqp.Message
		if m, err = link.Receive(ctx, nil); err == nil {
			handle(m)
			err = link.AcceptMessage(ctx, m)
		}
	}
}

// finish ends the load once the queues are empty, as a router tells, and checks the record.
func (l *steadyLoad) finish(r *router) loadBook {
	l.t.Helper()
	stopped := false
	go func() {
		l.sending.stop()
		l.update(func() { stopped = true })
	}()
	l.await("the last outcomes", func() bool { return stopped })
	l.await("every accepted message to arrive", func() bool { return l.book.owed == 0 })
	type backlog struct {
		Address string `json:"address"`
		Stored  int    `json:"stored"`
	}
	awaitStat(r, "queues", backlog{"stored", 0})
	l.receiving.stop()
	require.NoError(l.t, l.book.check())
	return l.book
}
