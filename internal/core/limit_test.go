package core_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The limits that need no user, TLS or queue are in protocol_limit_test.go.

func TestUsersMaxConnectionsRefusesTheNextByName(t *testing.T) {
	r := coretest.New(t, coretest.Users(
		coretest.User{Name: "ann", Password: annsPassword, MaxConnections: 2}, coretest.User{Name: "bob", MaxConnections: 2},
		coretest.User{Name: access.Anonymous, MaxConnections: 1}))
	unopened := r.Arrive(holding("ann"))
	unopened.SendSASL(core.External, "")
	first, second := r.As("ann"), r.As("ann")
	second.WantActive("a connection counts once it is open")

	unopened.Open()
	byPassword := r.Dial()
	byPassword.SendPlain("ann", annsPassword)
	byPassword.Open()
	onlyLogin(t, r).Check()
	for _, p := range []*coretest.Peer{unopened, byPassword, r.As("ann").Peer} {
		cause := p.WantClosed("ann has two", wire.ResourceLimitExceeded)
		assert.Contains(t, cause.Description, `"ann" has reached its max_connections of 2`)
	}
	wantRoundTrip(first, "her other connections never notice")
	wantRoundTrip(r.As("bob"), "nor do other users")
	second.Peer.HangUp()
	r.As("ann").WantActive("a closed connection makes room")
	r.As("ann").Peer.WantClosed("a refused one makes none", wire.ResourceLimitExceeded)

	r.Connect().WantOpen("it is the first that did not authenticate")
	r.Connect().WantClosed("all of those count as one user", wire.ResourceLimitExceeded)
}

func TestTimeToOpenIncludesTLSAndThePasswordCheck(t *testing.T) {
	r := coretest.New(t, annAndCarl())
	bystander := r.As("carl")
	arrive := func() (*coretest.Peer, coretest.Login) {
		p := r.Arrive(core.Arrival{TLS: true, Waited: 6 * time.Second})
		p.SendPlain("ann", annsPassword)
		p.Open()
		return p, onlyLogin(t, r)
	}
	punctual, first := arrive()
	late, second := arrive()
	r.Sleep(4*time.Second - time.Nanosecond)
	first.Check()
	require.False(t, late.AtEOF(), "the time is not up")
	r.Sleep(time.Nanosecond)
	second.Check()
	require.True(t, late.AtEOF(), "ten seconds have passed since it connected")
	assert.Contains(t, logText(r), "not opened within 10s")

	require.True(t, r.Arrive(core.Arrival{TLS: true, Waited: 10 * time.Second}).AtEOF(), "TLS took all of its time")
	r.Sleep(time.Minute)
	punctual.WantOpen("it opened in time")
	wantRoundTrip(bystander, "others never notice")
}

func TestSASLFramesAreLimitedTo64KiB(t *testing.T) {
	r := coretest.New(t)
	init := func(size int) []byte {
		f := saslFrame(&wire.SASLInit{Mechanism: "ANONYMOUS"})
		f.Payload = make([]byte, size-len(f.Bytes()))
		return append([]byte(wire.HeaderSASL), f.Bytes()...)
	}
	within, over := r.Dial(), r.Dial()
	within.WriteBytes(init(64 << 10))
	wantSASLOutcome(t, within, wire.SASLOK)
	over.WriteBytes(init(64<<10 + 1)[:16])
	assert.True(t, over.AtEOF(), "the frame's header is enough to tell")
	assert.Contains(t, logText(r), "65536")
	within.Open()
	wantRoundTrip(within.Begin(), "others never notice")
}

func TestDeferredPasswordCheckLogsTheLimit(t *testing.T) {
	r := coretest.New(t, annAndCarl())
	p := r.Dial()
	p.SendPlain("ann", annsPassword)
	onlyLogin(t, r).Defer(errors.New("8 checks wait already"))
	takeOffer(p)
	assert.Equal(t, wire.SASLTemporary, takeSASLCode(p), "the client may try again")
	assert.Contains(t, logText(r), "8 checks wait already")
}

func TestCertificatesNameIsLimitedTo1024Bytes(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(2, coretest.Users())
	longest := strings.Repeat("n", 1024)
	r[0].As(longest).Sender("_topo/0/R2/$management").Send("request")
	wantRequest(t, r[1], longest)
	assert.True(t, r[0].As(longest+"n").Peer.AtEOF())
	assert.Contains(t, logText(r[0]), "the limit is 1024")
}

func TestKeysAndQueueNamesAreLimitedTo1024Bytes(t *testing.T) {
	r := coretest.New(t, withQueue(func(q *core.QueueRule) { q.Settings.Ordered = true }))
	longest := strings.Repeat("n", 1024)
	member, s := joinQueue(r), r.Sender(jobs)
	assert.Contains(t, s.SendMessage(coretest.Message{GroupID: longest + "n"}).WantRejected("its key is too long", wire.InvalidField).Description, "1024")
	s.SendMessage(coretest.Message{GroupID: longest, Body: "one"})
	member.WantMessage("its key is at the limit, and the link lives on", "one").Accept()

	r.Consumer("other?queue=" + longest).WantAttached("its queue's name is at the limit")
	assert.Contains(t, r.Consumer("other?queue=n"+longest).WantRefused("its queue's name is too long", wire.InvalidField).Description, "1024")
}

func TestToIsLimitedTo1024BytesOnceNormalised(t *testing.T) {
	r := coretest.New(t)
	longest := strings.Repeat("n", 1024)
	c, s := r.Consumer(longest).Credit(1), r.Sender("")
	assert.Contains(t, s.SendMessage(coretest.Message{To: longest + "n"}).WantRejected("it is too long", wire.InvalidField).Description, "1024")
	s.SendMessage(coretest.Message{To: "amqp:/" + longest})
	c.WantAny("it is at the limit, and the link lives on")
}

// deepMap returns a map that nests to the given depth, itself included.
func deepMap(depth int) wire.Value {
	b, start := wire.BeginMap(nil)
	return wire.EndCompound(append(wire.AppendSymbol(b, "deep"), nestedLists(depth-1)...), start)
}

func TestNestingIsLimitedInEveryFrameThatIsParsed(t *testing.T) {
	// An error is a list behind a descriptor, which counts as a level too.
	deepError := func(depth int) *wire.Error { return &wire.Error{Condition: "app:deep", Info: deepMap(depth - 2)} }
	settle := func(state *wire.State) wire.Performative {
		return &wire.Disposition{Role: wire.Receiver, Settled: true, State: state}
	}
	for name, frame := range map[string]func(depth int) wire.Performative{
		"begin": func(depth int) wire.Performative {
			zero := wire.AppendUint(nil, 0)
			return coretest.Composite(wire.CodeBegin, nil, zero, zero, zero, nil, nil, nil, deepMap(depth-1))
		},
		"attach": func(depth int) wire.Performative {
			return &wire.Attach{Name: "n", Handle: 9, Properties: deepMap(depth - 1)}
		},
		"detach":   func(depth int) wire.Performative { return &wire.Detach{Closed: true, Error: deepError(depth - 1)} },
		"end":      func(depth int) wire.Performative { return &wire.End{Error: deepError(depth - 1)} },
		"close":    func(depth int) wire.Performative { return &wire.Close{Error: deepError(depth - 1)} },
		"rejected": func(depth int) wire.Performative { return settle(wire.Rejected(deepError(depth - 1))) },
		"modified": func(depth int) wire.Performative {
			return settle(&wire.State{Kind: wire.CodeModified, Annotations: deepMap(depth - 1)})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t)
			bystander := r.Connect().Begin()
			write := func(depth int) *coretest.Peer {
				c, channel := r.Consumer("orders"), uint16(0)
				if name == "begin" {
					channel = 1
				}
				c.Peer.Trust()
				c.Peer.Write(channel, frame(depth))
				return c.Peer
			}
			require.Nil(t, write(64).Error)
			assert.Contains(t, write(65).WantClosed("it nests 65 deep", wire.DecodeError).Description, "64")
			wantRoundTrip(bystander, "others never notice")
		})
	}
}

func TestNestingIsLimitedInTheHandshake(t *testing.T) {
	r := coretest.New(t)
	open := func(depth int) *coretest.Peer {
		return r.Connect(func(o *wire.Open) { o.Properties = deepMap(depth - 1) })
	}
	open(64).WantOpen("it nests 64 deep")
	assert.Contains(t, open(65).WantClosed("it nests 65 deep", wire.DecodeError).Description, "64")

	for depth, code := range map[int]wire.SASLCode{64: wire.SASLOK, 65: wire.SASLFailed} {
		p := r.Dial()
		init := coretest.Composite(wire.CodeSASLInit, wire.AppendSymbol(nil, "ANONYMOUS"), nil, nil, nestedLists(depth-1))
		p.WriteFrames(coretest.Frame{Header: wire.HeaderSASL}, saslFrame(init))
		wantSASLOutcome(t, p, code)
	}
}

func TestWhatIsSkippedInAMessageMayNestToAnyDepth(t *testing.T) {
	r := coretest.New(t, withQueue())
	annotations := append(wire.AppendDescriptor(nil, wire.CodeMessageAnnotations), deepMap(1000)...)
	for _, address := range []string{"orders", jobs} {
		c := r.Consumer(address).Credit(1)
		r.Sender(address).SendMessage(coretest.Message{Raw: append(annotations, dataSection(1)...)})
		c.WantAny("the router reads only the keys of annotations").Accept()
	}
}
