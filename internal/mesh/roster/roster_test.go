package roster

import (
	"bytes"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// memberlist draws from the global random source, so these stories cannot be
// seeded. Their limits allow for gossip that misses a router.
const (
	spreadLimit = 2*rejoinInterval + 500*time.Millisecond
	crashLimit  = time.Minute
)

func linkedTo(id string, boot uint64) []Route {
	return []Route{{ID: id, Boot: boot, Neighbor: true, Reachable: true}}
}

func TestThreeRoutersMeetThroughOneSeed(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		n.start("seed")
		n.wantAgreement("a lone router lists itself", 0)
		n.start("b", "seed")
		n.start("c", "seed")
		n.wantAgreement("the seed introduces the others", 300*time.Millisecond)
	})
}

func TestHealthyChainLosesNobody(t *testing.T) {
	for _, loss := range []float64{0, 0.02} {
		t.Run(fmt.Sprint("loss ", loss), func(t *testing.T) {
			simulate(t, func(_ *testing.T, n *network) {
				n.chain(5)
				n.wantAgreement("a chain finds its ends", spreadLimit)
				n.setLoss(loss)
				time.Sleep(10 * time.Minute)
				n.wantDepartures("every router is alive", 0)
			})
		})
	}
}

func TestLostJoinIsTriedAgain(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.setLoss(1)
		n.chain(2)
		time.Sleep(rejoinInterval / 2)
		require.Len(t, n.membersAt("r0"), 1)
		n.setLoss(0)
		n.wantAgreement("the retry does not wait for the lost join to time out", rejoinInterval)
	})
}

func TestNeighborIsJoinedWhenItsRouteArrives(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a := n.start("a")
		n.start("b")
		a.SetRoutes([]Route{{ID: "b", Boot: 2, Neighbor: true}})
		synctest.Wait()
		n.locked(func() { n.hops["a"]["b"], n.hops["b"]["a"] = 1, 1 })
		a.SetRoutes(linkedTo("b", 2))
		n.wantAgreement("the join that had no route is repeated", 10*hopDelay)
	})
}

func TestCrashIsNoticed(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		n.chain(5)
		n.wantAgreement("a chain finds its ends", spreadLimit)
		n.crash("r4")
		n.wantAgreement("probes find the crash", crashLimit)
		n.wantDepartures("only one router crashed", 1)
	})
}

func TestLeavingIsNoticedBeforeCloseReturns(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.chain(3)
		n.wantAgreement("a chain finds its ends", spreadLimit)
		start := time.Now()
		n.nodes["r2"].Close()
		assert.LessOrEqual(t, time.Since(start), leaveTimeout)
		n.wantAgreement("it said goodbye", 0, "r0", "r1")
	})
}

func TestPartitionHeals(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		n.chain(6)
		n.wantAgreement("a chain finds its ends", spreadLimit)
		// The second outage lasts until memberlist has forgotten the dead.
		for _, outage := range []time.Duration{0, 5 * time.Minute} {
			n.cut("r2", "r3")
			n.wantAgreement("one side drops the other", crashLimit, "r0", "r1", "r2")
			n.wantAgreement("and is dropped by it", crashLimit, "r3", "r4", "r5")
			time.Sleep(outage)
			n.link("r2", "r3")
			n.wantAgreement("the sides join again", 2*spreadLimit)
		}
	})
}

func TestRestartReplacesTheOldEntry(t *testing.T) {
	stops := map[string]func(*network, string){"left": (*network).leave, "crashed": (*network).crash}
	for name, stop := range stops {
		for _, downtime := range []time.Duration{0, 3 * time.Second, 15 * time.Second, 2 * time.Minute} {
			t.Run(fmt.Sprint(name, " for ", downtime), func(t *testing.T) {
				simulate(t, func(_ *testing.T, n *network) {
					n.chain(4)
					n.wantAgreement("a chain finds its ends", spreadLimit)
					for range 3 {
						stop(n, "r3")
						time.Sleep(downtime)
						n.start("r3", "r2")
						n.wantAgreement("the new run replaces the old", spreadLimit)
					}
				})
			})
		}
	}
}

// r1 and r2 meet each other first, so r0 is offered a new r2 whose incarnation
// equals that of the old one. Gossip ignores that.
func TestRestartBehindARestartedNeighbor(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		n.chain(3)
		n.wantAgreement("a chain finds its ends", spreadLimit)
		time.Sleep(5 * time.Second) // gossip about the old runs dies down
		n.crash("r2")
		n.crash("r1")
		n.start("r1")
		n.start("r2", "r1")
		n.wantAgreement("the new runs meet", spreadLimit, "r1", "r2")
		n.link("r0", "r1")
		n.wantAgreement("the route shows r0 that its entry is old", spreadLimit)
	})
}

func TestStateIsExchangedOnJoiningAndThenRegularly(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.chain(2)
		time.Sleep(10 * hopDelay)
		for _, pair := range [][2]string{{"r0", "r1"}, {"r1", "r0"}} {
			before := n.mergesAt(pair[0], pair[1])
			assert.Positive(t, before, "a join carries state both ways")
			time.Sleep(2 * pushPullInterval)
			assert.Greater(t, n.mergesAt(pair[0], pair[1]), before, "so does push/pull")
			assert.Zero(t, n.mergesAt(pair[0], pair[0]), "a router never joins itself")
		}
	})
}

func TestNewLinkToAMemberCausesNoJoin(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.chain(3)
		n.wantAgreement("a chain finds its ends", spreadLimit)
		time.Sleep(rejoinInterval) // the first regular push/pull is still ahead
		before := n.mergesAt("r0", "r2")
		n.link("r0", "r2")
		time.Sleep(rejoinInterval)
		assert.Equal(t, before, n.mergesAt("r0", "r2"), "it would carry the whole roster, and no news")
	})
}

func TestFiftyMembers(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		n.start("r0")
		for i := 1; i < 50; i++ {
			n.start(fmt.Sprint("r", i), fmt.Sprint("r", (i-1)/3))
		}
		n.wantAgreement("a tree of fifty meets", 2*spreadLimit)
		n.crash("r49")
		n.wantAgreement("probes find the crash", crashLimit)
		n.wantDepartures("only one router crashed", 1)
	})
}

func TestAwkwardIDsAndFullMetadata(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		largest := Member{ID: strings.Repeat("/", maxIDSize), Boot: 99, Zone: strings.Repeat("z", 499)}
		require.Len(t, largest.metadata(), memberlist.MetaMaxSize)
		n.start("a/b")
		n.start("a%2Fb", "a/b")
		n.start("zürich: 1", "a%2Fb")
		n.wantAgreement("any id can be joined", spreadLimit)
		n.startAs(largest, "a/b")
		n.wantAgreement("the largest entry fits a packet of gossip", rejoinInterval/2)
	})
}

func TestMemberWithGarbledMetadataIsNotListed(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		nodes := n.chain(2)
		n.wantAgreement("two routers meet", spreadLimit)
		v := nodes[0].view
		v.NotifyUpdate(&memberlist.Node{Name: "r1", Meta: []byte{1, 2, 3}})
		time.Sleep(3 * probeInterval)
		n.wantAgreement("nothing unreadable is passed on", 0, "r0")
		assert.False(t, v.lacks(Route{ID: "r1", Boot: 2}), "joining it every second would not help")

		n.crash("r1")
		n.start("r1", "r0")
		n.wantAgreement("a sound run replaces it", spreadLimit)
	})
}

func TestSlowChangedHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := make(chan []Member)
		r, err := New(Config{Self: Member{ID: "a"}, Send: func(string, []byte) {}, Changed: func(m []Member) { calls <- m }})
		require.NoError(t, err)
		synctest.Wait()
		for _, name := range []string{"c", "b"} {
			r.view.NotifyJoin(&memberlist.Node{Name: name, Meta: Member{}.metadata()})
		}
		assert.Equal(t, []Member{{ID: "a"}}, <-calls)
		assert.Equal(t, []Member{{ID: "a"}, {ID: "b"}, {ID: "c"}}, <-calls, "both changes share a call")
		r.Close()
	})
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a := n.start("a")
		a.SetRoutes(linkedTo("silent", 9))
		a.Deliver("silent", datagram{kind: kindRequest, body: []byte{6}}.encode()) // a push/pull that stalls
		synctest.Wait()
		require.Contains(t, stacks(), "(*Memberlist).Join")
		require.Contains(t, stacks(), "(*Memberlist).handleConn")

		start := time.Now()
		a.Close()
		synctest.Wait()
		assert.Zero(t, time.Since(start), "streams do not wait for their deadlines")
		assert.NotContains(t, stacks(), "hashicorp/memberlist")
		assert.NotContains(t, stacks(), "(*Roster)")
	})
}

func stacks() string {
	b := make([]byte, 1<<20)
	return string(b[:runtime.Stack(b, true)])
}

func TestNothingIsCalledAfterClose(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		var calls atomic.Int64
		countLine := func(_ []string, a slog.Attr) slog.Attr { calls.Add(1); return a }
		b := n.start("b")
		a, err := New(Config{
			Self:    Member{ID: "a"},
			Send:    func(_ string, payload []byte) { calls.Add(1); b.Deliver("a", payload) },
			State:   func() []byte { calls.Add(1); return nil },
			Changed: func([]Member) { calls.Add(1) },
			Logger:  slog.New(slog.NewTextHandler(new(bytes.Buffer), &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: countLine})),
		})
		require.NoError(t, err)
		n.locked(func() { n.nodes["a"], n.hops["b"]["a"] = &node{Roster: a}, 1 })
		a.SetRoutes(linkedTo("b", 1))
		time.Sleep(time.Second)
		require.Equal(t, 2, a.list.NumMembers())
		n.crash("b")
		time.Sleep(2 * probeInterval) // a's probes fail, and it starts to suspect b

		a.Close()
		atClose := calls.Load()
		a.Deliver("b", datagram{kind: kindRequest, body: []byte{6}}.encode())
		a.SetRoutes(linkedTo("c", 9))
		a.Close()
		time.Sleep(time.Minute)
		assert.Equal(t, atClose, calls.Load(), "memberlist's timers fire unheard")
	})
}

func TestLogIsDebugTextOnOneLine(t *testing.T) {
	for level, wantLines := range map[slog.Level]int{slog.LevelDebug: 1, slog.LevelInfo: 0} {
		synctest.Test(t, func(t *testing.T) {
			var output bytes.Buffer
			logger := slog.New(slog.NewTextHandler(&output, &slog.HandlerOptions{Level: level}))
			r, err := New(Config{Self: Member{ID: "a"}, Send: func(string, []byte) {}, Logger: logger})
			require.NoError(t, err)
			r.Deliver("b\n\x1b[2J", datagram{kind: kindPacket, body: []byte{200}}.encode())
			synctest.Wait()
			r.Close()
			assert.Equal(t, wantLines, strings.Count(output.String(), "\n"))
			assert.Equal(t, wantLines, strings.Count(output.String(), `b\n\x1b[2J`))
		})
	}
}

func TestNewRefusesBadConfig(t *testing.T) {
	send := func(string, []byte) {}
	for want, cfg := range map[string]Config{
		"Config.Send is nil":                     {Self: Member{ID: "a"}},
		"id is empty":                            {Send: send},
		"id has 256 bytes, and the limit is 255": {Send: send, Self: Member{ID: strings.Repeat("a", 256)}},
		"make 513 bytes of metadata":             {Send: send, Self: Member{ID: "a", Zone: strings.Repeat("z", 500)}},
	} {
		_, err := New(cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestChangedRuleDigestSpreads(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		first := n.chain(4)[0]
		n.wantAgreement("a chain finds its ends", crashLimit)
		for _, digest := range []string{"d2", "d3", "d1"} {
			require.NoError(t, first.SetRuleDigest("overtaken at once"))
			require.NoError(t, first.SetRuleDigest(digest))
			n.locked(func() { first.self.RuleDigest = digest })
			n.wantAgreement("gossip carries the latest digest, or else push/pull does", 10*crashLimit)
		}
		require.ErrorContains(t, first.SetRuleDigest(strings.Repeat("x", memberlist.MetaMaxSize)), "the limit is 512")
		n.wantAgreement("a digest that is too long changes nothing", 0)
		n.wantDepartures("an update is no departure", 0)
	})
}
