package management

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

func explainAddress(e *core.Explanation) (lines []string, heldUp bool) {
	return newReport(e, nil).Tell(nil, nil)
}

func TestExplanationOfAHealthyAddress(t *testing.T) {
	pattern, err := addr.ParsePrefix("orders")
	require.NoError(t, err)
	named := core.LinkInfo{Name: "eu-1", Container: "app", Group: "billing", Credit: 5, Unsettled: 1}
	unnamed := core.LinkInfo{Container: "evil\x1b\n", Credit: 2}
	lines, heldUp := explainAddress(&core.Explanation{
		AddressInfo: core.AddressInfo{Name: "orders.eu", Senders: 1, Consumers: 3, Taps: 1, Rule: &core.Rule{
			Pattern: pattern, Mode: fanout.Mode{Bias: fanout.Weighted},
			ModeBySubject: map[string]fanout.Mode{"quote": {Fanout: fanout.Single, Bias: fanout.Sorted}},
		}},
		ConsumerLinks: []core.LinkInfo{named, unnamed},
		TapLinks:      []core.LinkInfo{{Name: "audit", Counts: core.Counts{Out: 9, Lost: 2}}},
		Next:          []core.NextCopy{{Link: unnamed}, {Link: named, Scope: fanout.ItsGroup}},
		NextCopies:    2,
	})
	assert.False(t, heldUp)
	assert.Equal(t, `rule: "orders.eu" matches the pattern "orders.#"
fanout: multiple, so every consumer gets each message, and a group counts as one consumer
bias: weighted inside a group: the one with the fewest unsettled messages
mode: sorted for messages with the subject "quote"
links: 1 sender, 3 consumers, 1 tap
consumer: "eu-1" in group "billing" has credit 5 and 1 unsettled message
consumer: "evil\x1b\n" has credit 2 and 0 unsettled messages
consumer: and 1 more
tap: "audit" has seen 9 messages, and missed 2
next message: goes to "evil\x1b\n"
next message: goes to "eu-1" of group "billing"
nothing holds traffic up`, strings.Join(lines, "\n"))
}

func TestHoldUps(t *testing.T) {
	type links = []core.LinkInfo
	var (
		dry      = core.LinkInfo{ID: 1, Name: "dry", NoCreditFor: 12300 * time.Millisecond}
		deaf     = core.LinkInfo{ID: 2, Name: "deaf", Credit: 9, Blocked: true}
		hoarder  = core.LinkInfo{ID: 3, Name: "hoarder", Credit: 9, Unsettled: 10}
		full     = core.LinkInfo{Container: "full", Unsettled: 10, Capacity: 10}
		paused   = core.LinkInfo{Container: "paused", Capacity: 10, Paused: true, PausedFor: 2 * time.Second}
		noCredit = `consumer "dry" has had no credit for 12s`
	)
	tests := map[string]struct {
		facts core.Explanation
		want  []string
	}{
		"only a tap": {
			core.Explanation{AddressInfo: core.AddressInfo{Taps: 1}},
			[]string{"there is no consumer (a tap is not one), so senders get no credit"},
		},
		"no consumer, but a fallback":       {core.Explanation{FallsBackTo: "x?fallback"}, nil},
		"no consumer, by a rule that fails": {core.Explanation{AddressInfo: core.AddressInfo{Rule: &core.Rule{FailWithoutConsumer: true}}}, nil},
		"lingering": {core.Explanation{Lingering: 2, LingerLeft: 20 * time.Second}, []string{
			"there is no consumer, so senders get no credit",
			"2 messages will linger for 20s more, and be undelivered if no consumer has attached by then",
		}},
		"another consumer takes the messages": {
			core.Explanation{ConsumerLinks: links{dry, hoarder}, Next: []core.NextCopy{{Link: hoarder, Scope: fanout.AnyLink}}}, nil,
		},
		"a consumer is named once": {
			core.Explanation{ConsumerLinks: links{dry}, WaitedFor: links{dry}, Next: []core.NextCopy{{Link: dry}}}, []string{noCredit},
		},
		"none of the candidates is ready": {
			core.Explanation{ConsumerLinks: links{dry, deaf}, Next: []core.NextCopy{{Link: dry, Scope: fanout.AnyLink, Open: true}}},
			[]string{noCredit, `consumer "deaf" has credit, but is not reading its socket, or its session window is full`},
		},
		"a full window": {core.Explanation{ConsumerLinks: links{hoarder}, HeldSenders: links{full}}, []string{
			`consumer "hoarder" has not settled 10 messages`,
			`the window of sender "full" is full, with 10 unsettled messages (link_capacity)`,
		}},
		"memory": {
			core.Explanation{AddressInfo: core.AddressInfo{Memory: 128 << 20}, MemoryFull: true, ConsumerLinks: links{dry}, HeldSenders: links{paused}},
			[]string{
				"the address holds 128 MiB, which is all of its share of memory_limit",
				`the socket of sender "paused" has not been read for 2s, for want of memory`,
			},
		},
		"a deleted address": {core.Explanation{Deleted: true}, nil},
	}
	for name, tt := range tests {
		if tt.facts.Consumers = len(tt.facts.ConsumerLinks); tt.facts.Rule == nil {
			tt.facts.Rule = &core.Rule{}
		}
		lines, heldUp := explainAddress(&tt.facts)
		var got []string
		for _, line := range lines {
			if cause, ok := strings.CutPrefix(line, "held up: "); ok {
				got = append(got, cause)
			}
		}
		assert.Equal(t, tt.want, got, name)
		assert.Equal(t, tt.want != nil, heldUp, name)
		assert.Equal(t, !heldUp && !tt.facts.Deleted, slices.Contains(lines, "nothing holds traffic up"), name)
	}
}
