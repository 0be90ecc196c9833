package management

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
)

// reportOf returns a router's report on the address "a" as a client gets it.
func reportOf(t *testing.T, router string, e core.Explanation, routes ...core.RouteInfo) *Report {
	t.Helper()
	if e.Rule == nil {
		e.Rule = &core.Rule{}
	}
	var err error
	e.Rule.Pattern, err = addr.ParsePattern("a")
	require.NoError(t, err)
	e.Name, e.Consumers, e.NextCopies = "a", len(e.ConsumerLinks), len(e.Next)
	r, err := ParseReport(newReport(&e, append(routes, core.RouteInfo{ID: router, Boot: 1, Self: true, Reachable: true})).encode())
	require.NoError(t, err)
	return r
}

// told returns what a story says beyond the rule.
func told(r *Report, missing map[string]error, others ...*Report) string {
	lines, _ := r.Tell(others, missing)
	return strings.Join(lines[len(r.Rule):], "\n")
}

func seenFromAfar(router string, l core.LinkInfo) core.LinkInfo {
	return core.LinkInfo{Router: router, ID: l.ID, Name: l.Name, Unsettled: 7}
}

func TestEachRouterHasTheLastWordOnItsOwnLinks(t *testing.T) {
	type links = []core.LinkInfo
	// The ids are alike, as they may be on different routers.
	dry := core.LinkInfo{ID: 1, Name: "eu-1", NoCreditFor: 12 * time.Second, Unsettled: 2}
	keen := core.LinkInfo{ID: 1, Name: "us-1", Credit: 9}
	farDry, farKeen := seenFromAfar("B", dry), seenFromAfar("C", keen)
	farKeen.NoCreditFor = time.Second // a wrong guess

	a := reportOf(t, "A", core.Explanation{
		AddressInfo: core.AddressInfo{Senders: 1, Taps: 1, Waiting: 3}, Routers: []string{"B", "C"},
		ConsumerLinks: links{farDry, farKeen}, WaitedFor: links{farDry}, Next: []core.NextCopy{{Link: farDry}, {Link: farKeen}},
		HeldSenders: links{{Name: "shop", Unsettled: 10, Capacity: 10}},
	}, core.RouteInfo{ID: "C", Reachable: true, RulesDiffer: true})
	b := reportOf(t, "B", core.Explanation{
		AddressInfo: core.AddressInfo{Waiting: 5, Memory: 1 << 20}, MemoryFull: true,
		ConsumerLinks: links{farKeen, dry}, WaitedFor: links{dry},
	})
	c := reportOf(t, "C", core.Explanation{
		AddressInfo:   core.AddressInfo{Rule: &core.Rule{Mode: fanout.Mode{Fanout: fanout.Single}}},
		ConsumerLinks: links{farDry, keen}, WaitedFor: links{farDry}, TapLinks: links{{Name: "audit"}},
	})
	assert.Equal(t, `rules differ: the [[address]] tables of C are not those of A; a message follows its sender's router
rules differ: senders on C get fanout single and bias closest
links: 1 sender on A, 2 consumers, 1 tap
consumer: "eu-1" on B has credit 0 and 2 unsettled messages
consumer: "us-1" on C has credit 9 and 0 unsettled messages
tap: "audit" on C has seen 0 messages, and missed 0
next message: waits for "eu-1" on B
next message: goes to "us-1" on C
held up: consumer "eu-1" on B has had no credit for 12s
held up: the address holds 1.0 MiB on B, which is all of its share of memory_limit
held up: consumer "eu-1" on B has not settled 2 messages
held up: the window of sender "shop" on A is full, with 10 unsettled messages (link_capacity)
waiting: 3 messages on A
waiting: 5 messages on B`, told(a, nil, b, c))
}

func TestAGuessIsNotToldAsAFact(t *testing.T) {
	quiet, cutOff := seenFromAfar("B", core.LinkInfo{ID: 1, Name: "quiet"}), seenFromAfar("C\x1b", core.LinkInfo{ID: 1, Name: "cut off"})
	cutOff.Blocked = true
	a := reportOf(t, "A", core.Explanation{
		Routers: []string{"B", "C\x1b"}, ConsumerLinks: []core.LinkInfo{quiet, cutOff}, Next: []core.NextCopy{{Link: quiet}, {Link: cutOff}},
	}, core.RouteInfo{ID: "C\x1b"}, core.RouteInfo{ID: "D"})
	assert.Equal(t, `links: 0 senders on A, 2 consumers, 0 taps
consumer: "quiet" on B has 7 unsettled messages from A
consumer: "cut off" on "C\x1b" has 7 unsettled messages from A
unreachable: A has no route to "C\x1b" and D, so any consumers there get nothing
not known: the credit and the hold-ups on B: no answer
next message: goes to "quiet" on B
next message: waits for "cut off" on "C\x1b"
held up: consumer "cut off" on "C\x1b" cannot be reached`, told(a, map[string]error{"B": errors.New("no answer"), "C\x1b": errors.New("no route")}))

	a = reportOf(t, "A", core.Explanation{ConsumerLinks: []core.LinkInfo{quiet}, WaitedFor: []core.LinkInfo{quiet}})
	assert.Contains(t, told(a, nil), `held up: consumer "quiet" on B is not ready for more`)
}

func TestAnAddressThatNamesItsRouterIsToldOfByThatRouter(t *testing.T) {
	standIn := core.LinkInfo{Router: "B", ID: record.AnyTarget, Container: "B"}
	a := reportOf(t, "A", core.Explanation{ConsumerLinks: []core.LinkInfo{standIn}, Next: []core.NextCopy{{Link: standIn}}})
	for want, onB := range map[string]core.Explanation{
		`next message: goes to "caller" on B`: {ConsumerLinks: []core.LinkInfo{{ID: 8, Name: "caller", Credit: 1}}},
		"gone: ":                              {Deleted: true},
		"built in: router B itself":           {Builtin: true},
	} {
		lines, _ := a.Tell([]*Report{reportOf(t, "B", onB)}, nil)
		assert.Contains(t, strings.Join(lines, "\n"), want)
	}
}

func TestRoutersArePagedByID(t *testing.T) {
	table := *routes
	table.list = func(*core.Core) []core.RouteInfo {
		return []core.RouteInfo{{ID: "10"}, {ID: "9"}, {ID: "a"}, {ID: "b"}, {ID: "c"}}
	}
	var ids []string
	for r := range table.rows(func(look func(*core.Core)) { look(nil) }, selection{afterText: "10", offset: 1, count: 2}) {
		ids = append(ids, r(idColumn).text)
	}
	assert.Equal(t, []string{"a", "b"}, ids)
}
