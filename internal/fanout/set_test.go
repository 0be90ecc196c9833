package fanout_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

// readySet returns a set of ready links, whose values are their indexes.
func readySet(size int) (*fanout.Set[int], []*fanout.Link[int]) {
	set, links := new(fanout.Set[int]), make([]*fanout.Link[int], size)
	for i := range links {
		links[i] = set.Add(i, fanout.LinkOptions{})
		links[i].SetReady(true)
	}
	return set, links
}

// nextLinks returns the values of the links chosen for n pre-settled messages.
func nextLinks(set *fanout.Set[int], bias fanout.Bias, n int, now time.Duration) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = set.Choose(nil, single(bias), now)[0].Link.Value
	}
	return values
}

func TestScopeWithoutLinks(t *testing.T) {
	var set fanout.Set[int]
	for _, f := range []fanout.Fanout{fanout.Multiple, fanout.Single, fanout.Group} {
		assert.Empty(t, set.Choose(nil, fanout.Mode{Fanout: f}, 0))
	}
	_, ok := set.ChooseAgain(fanout.AnyLink, "", fanout.Spread, 0)
	assert.False(t, ok)

	set.Add(0, fanout.LinkOptions{Group: "g"})
	set.Remove(set.Add(1, fanout.LinkOptions{Group: "gone"}))
	for _, group := range []string{"", "gone", "unknown"} {
		_, ok = set.ChooseAgain(fanout.ItsGroup, group, fanout.Spread, 0)
		assert.False(t, ok, group)
	}
	_, ok = set.ChooseAgain(fanout.ThisLink, "g", fanout.Spread, 0)
	assert.False(t, ok, "no other link may have that copy")
}

func TestRoundRobinKeepsItsCircle(t *testing.T) {
	set, links := readySet(3)
	late := set.Add(3, fanout.LinkOptions{})
	links[1].SetReady(false)
	assert.Equal(t, []int{0, 1, 2, 0}, nextLinks(set, fanout.RoundRobin, 4, 0), "1 is waited for; 3 never had credit")

	links[1].Skip()
	late.SetReady(true)
	assert.Equal(t, []int{2, 3, 0}, nextLinks(set, fanout.RoundRobin, 3, 0), "1 is skipped")

	links[1].SetReady(true)
	assert.Equal(t, []int{1, 2, 3, 0}, nextLinks(set, fanout.RoundRobin, 4, 0), "1 has its old place")
}

func TestPeekLeavesNoTrace(t *testing.T) {
	for _, bias := range biases {
		var turns [2][]int
		for peeks := range turns {
			set, links := readySet(3)
			for range peeks {
				set.Peek(nil, single(bias), 0)
			}
			links[0].SetReady(false)
			links[0].SetReady(true)
			turns[peeks] = nextLinks(set, bias, 4, 0)
		}
		assert.Equal(t, turns[0], turns[1], bias)
	}
}

func TestRemovedLinkIsHarmless(t *testing.T) {
	for _, bias := range biases {
		set, links := readySet(3)
		nextLinks(set, bias, 1, 0)
		gone := links[0]
		gone.Sent(0)
		set.Remove(gone)

		set.Remove(gone)
		gone.Settled(0, 1, true)
		gone.Skip()
		gone.SetReady(true)
		gone.SetCost(-1)
		assert.False(t, gone.Eligible(fanout.AnyLink, bias), bias)
		assert.Equal(t, 2, set.Len(), bias)
		assert.NotContains(t, nextLinks(set, bias, 4, 0), 0, bias)
	}
}

func TestLinksMayBeRemovedWhileListed(t *testing.T) {
	set, _ := readySet(3)
	for l := range set.All() {
		if l.Value == 2 {
			break
		}
		set.Remove(l)
	}
	assert.Equal(t, 1, set.Len())
}

// traffic returns a function that sends one message, and settles the one sent
// window messages earlier.
func traffic(set *fanout.Set[int], mode fanout.Mode, window int) func() {
	type delivery struct {
		link   *fanout.Link[int]
		sentAt time.Duration
	}
	var (
		choices  []fanout.Choice[int]
		inFlight = make([]delivery, window)
		oldest   int
		now      time.Duration
	)
	return func() {
		now += time.Microsecond
		if d := inFlight[oldest]; d.link != nil {
			d.link.Settled(d.sentAt, now, true)
		}
		choices = set.Choose(choices[:0], mode, now)
		choices[0].Link.Sent(now)
		inFlight[oldest] = delivery{choices[0].Link, now}
		if oldest++; oldest == window {
			oldest = 0
		}
	}
}

func TestSteadyTrafficDoesNotAllocate(t *testing.T) {
	for _, bias := range biases {
		for _, size := range []int{1, 10, 1000} {
			set, _ := readySet(size)
			send := traffic(set, single(bias), 100)
			require.Zero(t, testing.AllocsPerRun(1, func() {
				for range 10_000 {
					send()
				}
			}), "%v among %d", bias, size)
		}
	}
}

func BenchmarkMessage(b *testing.B) {
	for _, bias := range biases {
		for _, size := range []int{1, 10, 1000} {
			b.Run(fmt.Sprintf("%v/links=%d", bias, size), func(b *testing.B) {
				set, _ := readySet(size)
				send := traffic(set, single(bias), 1000)
				b.ReportAllocs()
				for b.Loop() {
					send()
				}
			})
		}
	}
}

func BenchmarkMessageToOneSubscriber(b *testing.B) {
	set, _ := readySet(1)
	send := traffic(set, fanout.Mode{Fanout: fanout.Multiple}, 1000)
	for b.Loop() {
		send()
	}
}

func BenchmarkAddAndRemove(b *testing.B) {
	for _, size := range []int{10, 1000, 100_000} {
		b.Run("links="+strconv.Itoa(size), func(b *testing.B) {
			set, links := readySet(size)
			for _, bias := range biases {
				nextLinks(set, bias, 1, 0)
			}
			for i := 0; b.Loop(); i = (i + 1) % size {
				set.Remove(links[i])
				links[i] = set.Add(i, fanout.LinkOptions{})
				links[i].SetReady(true)
			}
		})
	}
}

// The bytes per operation are the size of a set with one link.
func BenchmarkSetOfOneLink(b *testing.B) {
	for _, group := range []string{"", "g"} {
		b.Run("group="+group, func(b *testing.B) {
			var choices []fanout.Choice[int]
			b.ReportAllocs()
			for b.Loop() {
				set := new(fanout.Set[int])
				set.Add(0, fanout.LinkOptions{Group: group}).SetReady(true)
				choices = set.Choose(choices[:0], single(fanout.Latency), 0)
			}
		})
	}
}

func TestSortedTakesTheOldestBySince(t *testing.T) {
	var set fanout.Set[int]
	options := []fanout.LinkOptions{{Since: 30}, {Since: 10}, {Since: 20}, {Since: 10}, {Name: "a", Since: 50}, {Name: "a", Since: 40}}
	links := make([]*fanout.Link[int], len(options))
	for i := range options {
		links[i] = set.Add(i, options[i])
	}
	var order []int
	for range links {
		first := nextLinks(&set, fanout.Sorted, 1, 0)[0]
		order = append(order, first)
		set.Remove(links[first])
	}
	assert.Equal(t, []int{5, 4, 1, 3, 2, 0}, order, "by name, then by Since, then in the order of adding")
}
