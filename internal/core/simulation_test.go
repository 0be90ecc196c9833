package core_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

var (
	simulationSeed = flag.Uint64("simulation.seed", 1, "the first seed of TestRandomTraffic")
	simulationRuns = flag.Uint64("simulation.runs", 12, "how many seeds TestRandomTraffic tries")
)

// TestRandomTraffic has clients do anything that they may, in any order. Beside
// the checks here, the peers police the protocol, which allows one outcome to a
// delivery; the memory limit is watched throughout; and in the end the router
// must hold nothing. Each run is named for its seed.
func TestRandomTraffic(t *testing.T) {
	for i := range *simulationRuns {
		seed := *simulationSeed + i
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := newSimulation(t, seed)
			for range 500 {
				s.step()
			}
			s.finish()
			for _, m := range s.messages {
				s.checkOutcome(m)
			}
		})
	}
}

type simulation struct {
	*rand.Rand
	t      *testing.T
	router *coretest.Router

	// With strictOrder, no message is ever first meant for another link.
	strictOrder bool
	addresses   []string
	rules       map[string]*core.Rule

	sessions  []*coretest.Session
	senders   []*coretest.Sender
	receivers []*simReceiver
	messages  []*simMessage // by the number in their bodies
	left      map[*coretest.Link]bool
}

type simReceiver struct {
	*coretest.Consumer
	address   string
	tap       bool
	unsettled []*coretest.Received
	seen      map[int]bool
	latest    map[*coretest.Sender]int
}

type simMessage struct {
	*coretest.Sent
	number     int
	address    string
	presettled bool
	onlyOne    bool // its mode is single
	mayMove    bool // from the link that it was first meant for

	copies   int         // that consumers got
	verdicts []wire.Code // that they gave
}

func pick[T any](s *simulation, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *simulation) oneIn(n int) bool { return s.IntN(n) == 0 }

func newSimulation(t *testing.T, seed uint64) *simulation {
	t.Helper()
	s := &simulation{
		Rand: rand.New(rand.NewPCG(seed, 0)), t: t, strictOrder: seed%3 == 0,
		addresses: []string{"a", "b", "c"}, rules: map[string]*core.Rule{}, left: map[*coretest.Link]bool{},
	}
	options := []coretest.Option{coretest.LinkCapacity(pick(s, 3, 20, 1000))}
	for _, address := range s.addresses {
		options = append(options, coretest.Rule(address, func(r *core.Rule) {
			r.Mode = fanout.Mode{Fanout: pick(s, fanout.Multiple, fanout.Single, fanout.Group), Bias: pick(s, everyBias...)}
			r.Linger, r.StallTimeout = pick(s, 0, time.Second, time.Minute), pick(s, 0, 0, 8*time.Second)
			r.FailWithoutConsumer, r.DropForSlowConsumer = s.oneIn(5), s.oneIn(5)
			s.rules[address] = r
		}))
	}
	s.router = newLimitedRouter(t, pick(s, mib, 2*mib), options...)
	return s
}

func (s *simulation) step() {
	switch n := s.IntN(100); {
	case n < 5:
		s.senders = append(s.senders, s.session().Sender(pick(s, append([]string{""}, s.addresses...)...)))
	case n < 11:
		s.attachReceiver()
	case n < 45:
		s.router.Batch(s.sendSome)
	case n < 60:
		s.withReceiver(s.grant)
	case n < 82:
		s.withReceiver(func(r *simReceiver) { s.settle(r, s.IntN(len(r.unsettled)+1)) })
	case n < 84:
		s.session().Peer.StopReading()
	case n < 89:
		s.session().Peer.ResumeReading()
	case n < 93:
		s.depart()
	default:
		s.router.Sleep(pick(s, time.Millisecond, 300*time.Millisecond, 2*time.Second, 6*time.Second))
	}
	s.observe()
}

// session returns one that is in use, or a new one.
func (s *simulation) session() *coretest.Session {
	s.sessions = slices.DeleteFunc(s.sessions, (*coretest.Session).Gone)
	if len(s.sessions) < 3 || len(s.sessions) < 8 && s.oneIn(3) {
		s.sessions = append(s.sessions, s.router.Connect(coretest.MaxFrameSize(pick[uint32](s, 2*kib, 64*kib))).Begin())
	}
	return pick(s, s.sessions...)
}

func (s *simulation) isLive(l *coretest.Link) bool { return !l.Gone() && !s.left[l] }

func (s *simulation) attachReceiver() {
	r := &simReceiver{address: pick(s, s.addresses...), tap: s.oneIn(6), seen: map[int]bool{}, latest: map[*coretest.Sender]int{}}
	query := pick(s, "", "", "group=x", "group=y") + pick(s, "", "&name=p", "&name=q")
	if r.tap {
		query = "tap=true"
	} else if s.strictOrder && slices.ContainsFunc(s.receivers, func(o *simReceiver) bool { return o.address == r.address && !o.tap }) {
		return
	}
	mode := pick(s, wire.SendMixed, wire.SendMixed, wire.SendMixed, wire.SendSettled, wire.SendUnsettled)
	r.Consumer = s.session().Consumer(r.address+"?"+query, coretest.SettleModes(mode, wire.SettleFirst))
	s.receivers = append(s.receivers, r)
}

func (s *simulation) withReceiver(act func(*simReceiver)) {
	live := slices.DeleteFunc(slices.Clone(s.receivers), func(r *simReceiver) bool { return !s.isLive(r.Link) })
	if len(live) > 0 {
		act(pick(s, live...))
	}
}

func (s *simulation) withSender(act func(*coretest.Sender)) {
	live := slices.DeleteFunc(slices.Clone(s.senders), func(sender *coretest.Sender) bool { return !s.isLive(sender.Link) })
	if len(live) > 0 {
		act(pick(s, live...))
	}
}

func (s *simulation) grant(r *simReceiver) {
	if s.oneIn(8) {
		r.Drain(r.CreditLeft() + s.IntN(3))
	} else {
		r.Credit(pick(s, 1, 1, 3, 30))
	}
}

func (s *simulation) sendSome() {
	s.withSender(func(sender *coretest.Sender) {
		if sender.Draining() && s.oneIn(3) {
			sender.GiveUpCredit()
		}
		for n := 1 + s.IntN(5); n > 0 && sender.Credit() > 0; n-- {
			s.send(sender)
		}
	})
}

func (s *simulation) send(sender *coretest.Sender) {
	m := &simMessage{number: len(s.messages), address: sender.Address(), presettled: s.oneIn(4)}
	message := coretest.Message{
		Body: strconv.Itoa(m.number), Presettled: m.presettled,
		Size: pick(s, 0, 0, 0, 0, 0, 3*kib, 20*kib, 100*kib), TTL: pick(s, 0, 0, 0, 0, time.Second),
	}
	if m.address == "" {
		m.address = pick(s, s.addresses...)
		message.To = m.address
	}
	mode := s.rules[m.address].Mode
	if s.oneIn(3) {
		mode = pick(s, fanout.Mode{}, singleMode(pick(s, everyBias...)))
		message.Annotations = amqp.Annotations{"x-opt-lb-mode": mode.String()}
	}
	m.onlyOne = mode.Fanout == fanout.Single
	// Under the other biases a message is meant for no link before one takes it.
	m.mayMove = !m.onlyOne || mode.Bias == fanout.RoundRobin || mode.Bias == fanout.Sorted

	sender.Peer.WriteFrames(sender.Frames(message, pick(s, 5*kib, 120*kib))...)
	m.Sent = sender.Latest()
	s.messages = append(s.messages, m)
}

func (s *simulation) settle(r *simReceiver, n int) {
	s.Shuffle(len(r.unsettled), func(i, j int) { r.unsettled[i], r.unsettled[j] = r.unsettled[j], r.unsettled[i] })
	batch := r.unsettled[:n]
	r.unsettled = r.unsettled[n:]
	for _, got := range batch {
		outcome := wire.Accepted
		if s.oneIn(4) {
			outcome = pick(s, wire.Released, wire.Rejected(wire.Errorf("sim:no", "no")), &wire.State{Kind: wire.CodeModified})
		}
		if m := s.message(got); !r.tap {
			m.verdicts = append(m.verdicts, outcome.Kind)
		}
		got.Settle(outcome)
	}
}

func (s *simulation) depart() {
	detach := func(l *coretest.Link) {
		s.left[l] = true
		l.Detach()
	}
	switch s.IntN(5) {
	case 0:
		s.withSender(func(sender *coretest.Sender) { detach(sender.Link) })
	case 1:
		// It reads first, so that the test knows all that it was handed.
		peer := s.session().Peer
		peer.ResumeReading()
		peer.HangUp()
	default:
		s.withReceiver(func(r *simReceiver) { detach(r.Link) })
	}
}

func (s *simulation) message(got *coretest.Received) *simMessage {
	number, err := strconv.Atoi(got.Body())
	require.NoError(s.t, err)
	return s.messages[number]
}

// observe checks the messages that have arrived, and reports whether there were any.
func (s *simulation) observe() (arrived bool) {
	for _, r := range s.receivers {
		for _, got := range r.Take() {
			arrived = true
			s.checkArrival(r, got)
		}
	}
	return arrived
}

func (s *simulation) checkArrival(r *simReceiver, got *coretest.Received) {
	m := s.message(got)
	require.Equal(s.t, m.address, r.address, "message %d", m.number)
	require.False(s.t, r.seen[m.number], "message %d came twice", m.number)
	r.seen[m.number] = true
	if !got.Presettled {
		r.unsettled = append(r.unsettled, got)
	}
	if r.tap {
		return
	}
	if m.copies++; got.Presettled {
		m.verdicts = append(m.verdicts, wire.CodeAccepted)
	}
	require.True(s.t, m.copies == 1 || !m.onlyOne, "message %d was for one link", m.number)
	if s.strictOrder || !m.mayMove {
		require.GreaterOrEqual(s.t, m.number, r.latest[m.Sender], "a message was overtaken")
		r.latest[m.Sender] = m.number
	}
}

// finish has every client read and settle until nothing moves, and every time limit has passed.
func (s *simulation) finish() {
	for quiet := 0; quiet < 2; quiet++ {
		for _, session := range s.sessions {
			session.Peer.ResumeReading()
		}
		for _, r := range s.receivers {
			if s.isLive(r.Link) {
				r.Credit(1000)
				s.settle(r, len(r.unsettled))
			}
		}
		if s.observe() {
			quiet = -1
		} else if s.router.Sleep(2 * time.Minute); s.observe() {
			quiet = -1
		}
	}
	assert.Zero(s.t, s.router.Info().MemoryUsed, "every message is done with, though clients are still there")
	for _, sender := range s.senders {
		if s.isLive(sender.Link) && !sender.Draining() && (sender.Address() == "" || addressInfo(s.t, s.router, sender.Address()).Consumers > 0) {
			assert.Positive(s.t, sender.Credit(), "a sender's credit comes back")
		}
	}
}

func (s *simulation) checkOutcome(m *simMessage) {
	if m.Outcome == nil {
		require.True(s.t, m.presettled || !s.isLive(m.Sender.Link), "message %d has no outcome", m.number)
		return
	}
	var condition wire.Condition
	if m.Outcome.Error != nil {
		condition = m.Outcome.Error.Condition
	}
	switch condition {
	case "", "sim:no":
		require.Contains(s.t, m.verdicts, m.Outcome.Kind, "message %d has an outcome that no consumer gave", m.number)
	case undeliveredCondition, wire.ResourceLimitExceeded:
		require.Zero(s.t, m.copies, "message %d is %s, but a consumer had it", m.number, condition)
	case expiredCondition:
		require.LessOrEqual(s.t, m.copies, len(m.verdicts), "message %d expired at a consumer", m.number)
	default:
		require.Equal(s.t, inDoubtCondition, condition, "message %d", m.number)
	}
}
