package core_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Both targets rely on coretest for their verdict: the router must not panic or
// break the protocol, and must hold nothing once every peer has hung up.

const fuzzMemoryLimit = 256 << 10

// fuzzedOptions put a router's limits within a short input's reach.
func fuzzedOptions(p *regime) []coretest.Option {
	rule := func(pattern string, bias fanout.Bias, edit func(*core.Rule)) coretest.Option {
		return coretest.Rule(pattern, func(r *core.Rule) {
			r.Mode, r.ForbiddenOptions = fanout.Mode{Fanout: fanout.Single, Bias: bias}, p.forbidden
			edit(r)
		})
	}
	return []coretest.Option{
		coretest.MemoryLimit(fuzzMemoryLimit), coretest.LinkCapacity(8), coretest.IdleTimeout(time.Minute),
		coretest.Users(p.users...), coretest.Mechanisms(p.mechanisms...),
		func(c *coretest.Config) { c.MaxLinks, c.Name = 12, "fuzzed" },
		rule("turns", fanout.RoundRobin, func(*core.Rule) {}),
		rule("hasty", fanout.Balanced, func(r *core.Rule) {
			r.FailWithoutConsumer, r.DropForSlowConsumer, r.ReleaseUndelivered, r.StallTimeout = true, true, true, 3*time.Second
		}),
	}
}

// FuzzBytes writes arbitrary bytes, in two pieces, at some stage of a connection.
func FuzzBytes(f *testing.F) {
	source := wire.Terminus{Kind: wire.CodeSource, Address: "plain?group=a"}
	message := coretest.Message{Body: "one", To: "plain", TTL: time.Second, Annotations: amqp.Annotations{"x-opt-lb-mode": "sorted"}}
	transfer := coretest.Frame{Body: &wire.Transfer{DeliveryID: wire.Some(1)}, Payload: message.Bytes()}
	for _, frames := range [][]coretest.Frame{
		{{Header: wire.HeaderSASL}, saslFrame(&wire.SASLInit{Mechanism: "ANONYMOUS"}), {Header: wire.HeaderAMQP}},
		{{Header: wire.HeaderSASL}, saslFrame(&wire.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00ann\x00one")}), {Header: wire.HeaderAMQP}},
		{{Header: wire.HeaderSASL}, saslFrame(&wire.SASLInit{Mechanism: "EXTERNAL", Response: []byte("ann")}), {Header: wire.HeaderAMQP}},
		{{Header: wire.HeaderAMQP}, {Body: &wire.Open{MaxFrameSize: 512, IdleTimeout: time.Second}}, {Body: &wire.Begin{}}},
		{{Body: &wire.Attach{Name: "new", Handle: 2, Role: wire.Receiver, Source: source.Encode()}}, transfer, {}},
		{{Body: &wire.Flow{IncomingWindow: 1, Handle: wire.Some(1), LinkCredit: wire.Some(5), Drain: true}}, transfer},
		{{Body: &wire.Disposition{Role: wire.Receiver, Last: 9, State: wire.Rejected(wire.Errorf("app:failed", "no"))}}},
		{transfer, {Body: &wire.Detach{Handle: 1}}, {Body: &wire.End{}}, {Body: &wire.Close{}}},
	} {
		var b []byte
		for _, frame := range frames {
			b = append(b, frame.Bytes()...)
		}
		f.Add(b, uint16(len(b)/2), frames[0].Header == "")
	}
	f.Fuzz(func(t *testing.T, b []byte, split uint16, attached bool) {
		r := coretest.New(t, fuzzedOptions(&policies[split%2])...)
		p := r.Arrive(core.Arrival{CertificateName: "ann"})
		if attached {
			p.Open()
			session := p.Begin()
			s := session.Sender("")
			session.Consumer("plain").Credit(2)
			s.SendMessage(coretest.Message{To: "plain"})
		}
		p.Trust()
		at := min(int(split), len(b))
		p.WriteBytes(b[:at])
		r.Sleep(time.Second)
		p.WriteBytes(b[at:])
		for _, login := range r.TakeLogins() {
			login.Check()
		}
		r.Sleep(time.Second)
		p.HangUp()
		r.Sleep(time.Hour)
		wantRoundTrip(r.Connect().Begin(), "the router has survived")
	})
}

// FuzzClients reads its input as the deeds of a few clients, some of them unruly,
// and of an operator who reloads and drains. Who may do what is in fuzz_policy_test.go.
func FuzzClients(f *testing.F) {
	for seed := range byte(40) {
		script := make([]byte, 1000)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(script)
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		const longest = 4000
		c := newCrowd(t, script[:min(len(script), longest)])
		for len(c.script) > 0 {
			if c.number(16) == 0 {
				c.router.Sleep(choose(c, time.Millisecond, 200*time.Millisecond, time.Second, 5*time.Second, 30*time.Second))
			}
			c.router.Batch(func() {
				for range choose(c, 1, 1, 2, 5) {
					c.act()
				}
			})
			require.LessOrEqual(t, c.router.Info().MemoryUsed, fuzzMemoryLimit)
			c.inspect()
		}
		c.wantOutcomes()
		c.wantNothingCounted()
	})
}

// A crowd is the clients that a script controls.
type crowd struct {
	t         *testing.T
	router    *coretest.Router
	script    []byte
	sessions  [3]*coretest.Session
	senders   [4]*crowdSender
	consumers [4]*crowdConsumer
	peers     []*coretest.Peer
	sent      []*coretest.Sent // whole, and unsettled

	users     map[*coretest.Peer]string // that each claims to be
	logins    []coretest.Login          // that have no answer yet
	policies  []*regime                 // in the order of their loading
	drainedBy time.Time                 // zero before a drain
	counters  map[string][]uint64       // as they were last seen, by rule
}

func newCrowd(t *testing.T, script []byte) *crowd {
	t.Helper()
	c := &crowd{t: t, script: script, users: map[*coretest.Peer]string{}, counters: map[string][]uint64{}}
	c.policies = []*regime{&policies[c.number(len(policies))]}
	c.router = coretest.New(t, fuzzedOptions(c.policies[0])...)
	return c
}

type crowdSender struct {
	*coretest.Sender
	rest     []coretest.Frame // of the message under way
	detached bool
}

type crowdConsumer struct {
	*coretest.Consumer
	received []*coretest.Received
	since    int // the policy under which it asked to attach
	detached bool
}

// number takes a number below n from the script.
func (c *crowd) number(n int) int {
	if len(c.script) == 0 {
		return 0
	}
	b := c.script[0]
	c.script = c.script[1:]
	return int(b) % n
}

func choose[T any](c *crowd, choices ...T) T { return choices[c.number(len(choices))] }

func (c *crowd) act() {
	switch n := c.number(17); {
	case n == 16:
		c.actAsOperator()
	case n < 8:
		c.actAsSender(&c.senders[c.number(len(c.senders))])
	case n < 14:
		c.actAsConsumer(&c.consumers[c.number(len(c.consumers))])
	default:
		c.actAsSession(c.session())
	}
}

// session returns one that is in use, as far as its client knows.
func (c *crowd) session() *coretest.Session {
	i := c.number(len(c.sessions))
	if s := c.sessions[i]; s == nil || s.Gone() {
		neighbour := c.sessions[(i+1)%len(c.sessions)]
		var p *coretest.Peer
		if neighbour != nil && !neighbour.Gone() && c.number(4) == 0 {
			p = neighbour.Peer
		} else {
			p = c.connect()
		}
		c.sessions[i] = p.Begin(coretest.Window(choose[uint32](c, 2, 100, math.MaxUint32)))
	}
	return c.sessions[i]
}

func (c *crowd) isActive(s *coretest.Session) bool {
	return !s.Gone() && (c.sessions[0] == s || c.sessions[1] == s || c.sessions[2] == s)
}

func (c *crowd) actAsSession(s *coretest.Session) {
	p, leaves := s.Peer, true
	switch c.number(24) {
	case 0:
		s.End()
	case 1:
		p.Close()
	case 2:
		p.HangUp()
	case 3:
		s.Write(&wire.Detach{Handle: math.MaxUint32})
	case 4:
		s.Write(&wire.Open{})
	case 5, 6, 7:
		p.StopReading()
		return
	case 8, 9, 10, 11, 12, 13:
		p.ResumeReading()
		return
	default:
		s.OpenWindow(choose[uint32](c, 0, 1, 3, 1000))
		leaves = false
	}
	for i := range c.sessions {
		if leaves && c.sessions[i] == s {
			c.sessions[i] = nil
		}
	}
}

func (c *crowd) address() string {
	name := choose(c, "plain", "plain", "turns", "hasty", "", choose(c, "", "/plain.", "$management", "$events", "$queue"))
	if other := c.consumers[0]; name == "" && other != nil {
		return other.Address() // perhaps a dynamic one
	}
	return name
}

func (c *crowd) linkOptions() []coretest.LinkOption {
	options := []coretest.LinkOption{coretest.SettleModes(
		choose(c, wire.SendMixed, wire.SendMixed, wire.SendUnsettled, wire.SendSettled), choose(c, wire.SettleFirst, wire.SettleSecond),
	)}
	switch c.number(10) {
	case 0:
		return append(options, coretest.Dynamic())
	case 1:
		return append(options, coretest.LinkName("contested"))
	case 2:
		return append(options, func(a *wire.Attach, _ *wire.Terminus) { a.MaxMessageSize = 1000 })
	}
	return options
}

func (c *crowd) actAsSender(slot **crowdSender) {
	s := *slot
	if s == nil || s.detached || !c.isActive(s.Session) {
		*slot = &crowdSender{Sender: c.session().Sender(choose(c, "", c.address()), c.linkOptions()...)}
		return
	}
	switch n := c.number(32); {
	case n == 0 || s.Ended:
		s.Detach()
		s.detached = true
	case n == 1 && len(s.rest) > 0:
		s.Abort()
		s.rest = nil
	case n == 2:
		s.GiveUpCredit()
	case len(s.rest) > 0 || s.Credit() > 0 || n == 3:
		c.send(s)
	}
}

// send writes all or some of the frames of a message.
func (c *crowd) send(s *crowdSender) {
	if len(s.rest) == 0 {
		m := coretest.Message{
			Body: c.signature(s.Peer), UserID: choose(c, "", "", "", "", c.users[s.Peer], c.users[s.Peer], "ann"),
			To: c.address(), Size: choose(c, 0, 100, 3000, 12_000, 30_000, 30_000, 30_000, 33_000),
			TTL: choose(c, 0, 0, time.Second), Presettled: c.number(4) == 0,
		}
		if mode := choose(c, "", "", "", "none", "sorted", "round_robin", "latency", "nonsense"); mode != "" {
			m.Annotations = amqp.Annotations{"x-opt-lb-mode": mode}
		}
		s.rest = s.Frames(m, choose(c, 2000, 10_000, 100_000))
	}
	n := min(len(s.rest), choose(c, 1, 100, 100))
	s.Peer.WriteFrames(s.rest[:n]...)
	if !transferOf(s.rest[n-1]).More && !transferOf(s.rest[0]).Settled {
		c.sent = append(c.sent, s.Latest())
	}
	s.rest = s.rest[n:]
}

func (c *crowd) actAsConsumer(slot **crowdConsumer) {
	l := *slot
	if l == nil || l.detached || !c.isActive(l.Session) {
		address := c.address() + choose(c, "", "", "", "?group=a", "?name=a", "?tap=true", "?queue=q")
		*slot = &crowdConsumer{Consumer: c.session().Consumer(address, c.linkOptions()...), since: len(c.policies) - 1}
		return
	}
	outcome := choose(c, wire.Accepted, wire.Released, wire.Received, nil, &wire.State{Kind: wire.CodeModified}, wire.Rejected(nil))
	switch n := c.number(16); {
	case n == 0 || l.Ended:
		l.Detach()
		l.detached = true
	case n == 1:
		l.Drain(c.number(4))
	case n == 2:
		first := choose[uint32](c, 0, 3, math.MaxUint32)
		l.Session.Write(&wire.Disposition{Role: wire.Receiver, First: first, Last: first + choose[uint32](c, 2, 1<<31, math.MaxUint32), State: outcome})
	case n < 10 && len(l.received) > 0:
		choose(c, l.received...).Settle(outcome)
	default:
		l.Session.Write(l.Flow(choose(c, 0, 1, 3, 100)))
	}
}

// wantOutcomes has every consumer leave, and then expects an outcome for all that can still hear one.
func (c *crowd) wantOutcomes() {
	for _, l := range c.consumers {
		if l != nil && !l.detached && c.isActive(l.Session) {
			l.Detach()
		}
	}
	for range 20 {
		for _, p := range c.peers {
			p.ResumeReading()
			p.Write(0, nil)
		}
		c.router.Sleep(coretest.DefaultLinger)
		c.inspect()
	}
	for _, sent := range c.sent {
		if !sent.Sender.Gone() {
			require.NotNil(c.t, sent.Outcome, "delivery %d to %q has no outcome", sent.ID, sent.Sender.Address())
		}
	}
}
