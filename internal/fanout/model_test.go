package fanout_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/fanout"
	_ "github.com/signalbox-router/signalbox/internal/rapidseed"
)

// A modelLink is the naive model's record of a link.
type modelLink struct {
	fanout.LinkOptions

	link           *fanout.Link[*modelLink]
	ready, skipped bool
	entered        int
	unsettled      int
}

// A contest is one bias at work in one scope.
type contest struct {
	scope fanout.Scope
	group string
	bias  fanout.Bias
}

// A model checks each choice of a Set by searching a plain list of its links.
type model struct {
	set   fanout.Set[*modelLink]
	links []*modelLink
	ticks int
	now   time.Duration

	lastEntered map[contest]int
	// passedOver holds, for each link that has been among the best at each
	// choice and unchanged since, the links that were chosen before it.
	passedOver map[contest]map[*modelLink][]*modelLink
}

func TestSetAgreesWithNaiveModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{lastEntered: map[contest]int{}, passedOver: map[contest]map[*modelLink][]*modelLink{}}
		// Few biases in each run, so that each is used often.
		used := rapid.SliceOfN(rapid.SampledFrom(append(biases[:len(biases):len(biases)], fanout.DefaultBias)), 1, 2).Draw(t, "biases")
		for range 300 {
			m.now += 50 * time.Millisecond
			switch step := rapid.IntRange(0, 15).Draw(t, "step"); {
			case len(m.links) == 0 || step == 15 && len(m.links) < 10:
				m.add(t)
			case step%2 == 0:
				m.choose(t, rapid.SampledFrom(used).Draw(t, "bias"))
			default:
				m.change(t, rapid.SampledFrom(m.links).Draw(t, "link"))
			}
			m.checkListing(t)
		}
	})
}

func (m *model) add(t *rapid.T) {
	l := &modelLink{LinkOptions: fanout.LinkOptions{
		Name:  rapid.SampledFrom([]string{"", "a", "b", "B"}).Draw(t, "name"),
		Group: rapid.SampledFrom([]string{"", "g", "h", "i"}).Draw(t, "group"),
		Cost:  rapid.IntRange(0, 2).Draw(t, "cost"),
	}}
	l.link = m.set.Add(l, l.LinkOptions)
	m.links = append(m.links, l)
}

func (m *model) change(t *rapid.T, l *modelLink) {
	for _, waiting := range m.passedOver {
		delete(waiting, l)
	}
	switch rapid.SampledFrom([]string{"ready", "send", "settle", "ready", "unready", "cost", "skip", "add", "remove"}).Draw(t, "change") {
	case "ready":
		l.ready, l.skipped = true, false
		if l.entered == 0 {
			m.ticks++
			l.entered = m.ticks
		}
		l.link.SetReady(true)
	case "unready":
		l.ready = false
		l.link.SetReady(false)
	case "send":
		l.unsettled++
		l.link.Sent(m.now)
	case "settle":
		l.unsettled = max(l.unsettled-1, 0)
		l.link.Settled(m.now-time.Millisecond, m.now, rapid.Bool().Draw(t, "accepted"))
	case "cost":
		l.Cost = rapid.IntRange(0, 2).Draw(t, "cost")
		l.link.SetCost(l.Cost)
	case "skip":
		l.skipped = true
		l.link.Skip()
	case "add":
		m.add(t)
	case "remove":
		m.remove(l)
	}
}

func (m *model) remove(l *modelLink) {
	m.set.Remove(l.link)
	m.links = slices.DeleteFunc(m.links, func(other *modelLink) bool { return other == l })
	for c := range m.lastEntered {
		if len(m.members(c)) == 0 {
			delete(m.lastEntered, c)
		}
	}
}

func (m *model) checkListing(t *rapid.T) {
	var listed []*modelLink
	for l := range m.set.All() {
		listed = append(listed, l.Value)
		if l.Unsettled() != l.Value.unsettled {
			t.Fatalf("%d unsettled, want %d", l.Unsettled(), l.Value.unsettled)
		}
	}
	require.True(t, slices.Equal(m.links, listed), "All lists the links, oldest first")
	require.Equal(t, len(m.links), m.set.Len())
}

func (m *model) members(c contest) []*modelLink {
	return keep(m.links, func(l *modelLink) bool { return c.scope == fanout.AnyLink || l.Group == c.group })
}

func (m *model) choose(t *rapid.T, bias fanout.Bias) {
	mode := fanout.Mode{Fanout: fanout.Fanout(rapid.IntRange(0, 2).Draw(t, "fanout")), Bias: bias}
	peeked := m.set.Peek(nil, mode, m.now)
	choices := m.set.Choose(nil, mode, m.now)
	require.True(t, slices.Equal(peeked, choices), "Peek foretells Choose")

	alone, contests := m.copies(mode)
	require.Len(t, choices, len(alone)+len(contests))
	for i, l := range alone {
		require.Equal(t, fanout.Choice[*modelLink]{Link: l.link, Scope: fanout.ThisLink}, choices[i])
	}
	for _, choice := range choices[len(alone):] {
		c := contest{scope: choice.Scope, bias: choice.Bias}
		if c.scope == fanout.ItsGroup {
			c.group = choice.Link.Value.Group
		}
		require.True(t, contests[c], "one copy for %v", c)
		delete(contests, c)
		m.check(t, c, choice)

		if rapid.Bool().Draw(t, "again") {
			again, ok := m.set.ChooseAgain(c.scope, c.group, bias, m.now)
			require.True(t, ok)
			m.check(t, c, again)
		}
	}
}

// copies returns the links that get a copy of their own, and the contests for
// the other copies.
func (m *model) copies(mode fanout.Mode) (alone []*modelLink, contests map[contest]bool) {
	contests = map[contest]bool{}
	for _, l := range m.links {
		switch {
		case mode.Fanout == fanout.Single:
			contests[contest{fanout.AnyLink, "", cmp.Or(mode.Bias, fanout.Closest)}] = true
		case mode.Fanout == fanout.Group || l.Group != "":
			contests[contest{fanout.ItsGroup, l.Group, cmp.Or(mode.Bias, fanout.Spread)}] = true
		default:
			alone = append(alone, l)
		}
	}
	return alone, contests
}

func (m *model) check(t *rapid.T, c contest, choice fanout.Choice[*modelLink]) {
	members, chosen := m.members(c), choice.Link.Value
	require.True(t, slices.Contains(members, chosen), "the link is in the scope")
	closest := lowest(members, func(l *modelLink) int { return l.Cost })
	for _, l := range members {
		require.Equal(t, c.bias != fanout.Closest || slices.Contains(closest, l), l.link.Eligible(c.scope, c.bias))
	}

	best := m.best(c, members)
	require.Equal(t, len(best) == 0, choice.Open, "%v is open only if no link will do", c)
	if choice.Open {
		return
	}
	require.True(t, slices.Contains(best, chosen), "%v chose %+v", c, chosen)
	if len(members) > 1 {
		m.lastEntered[c] = chosen.entered
	}
	if c.bias != fanout.Latency {
		m.checkTurns(t, c, best, chosen)
	}
}

// best returns the links that the bias may choose.
func (m *model) best(c contest, members []*modelLink) []*modelLink {
	isReady := func(l *modelLink) bool { return l.ready }
	switch c.bias {
	case fanout.Closest:
		return keep(lowest(members, func(l *modelLink) int { return l.Cost }), isReady)
	case fanout.Balanced:
		return lowest(keep(members, isReady), func(l *modelLink) int { return l.Cost + l.unsettled })
	case fanout.Weighted:
		return lowest(keep(members, isReady), func(l *modelLink) int { return l.unsettled })
	case fanout.RoundRobin:
		circle := keep(members, func(l *modelLink) bool { return l.entered > 0 && !l.skipped })
		if ahead := keep(circle, func(l *modelLink) bool { return l.entered > m.lastEntered[c] }); len(ahead) > 0 {
			circle = ahead
		}
		return lowest(circle, func(l *modelLink) int { return l.entered })
	case fanout.Sorted:
		return lowest(members, func(l *modelLink) string { return cmp.Or(l.Name, "\xff") })[:1]
	default:
		return keep(members, isReady)
	}
}

// checkTurns checks that no link is chosen twice while an equal waits.
func (m *model) checkTurns(t *rapid.T, c contest, best []*modelLink, chosen *modelLink) {
	waiting := map[*modelLink][]*modelLink{}
	for _, l := range best {
		if l != chosen {
			before := m.passedOver[c][l]
			require.False(t, slices.Contains(before, chosen), "%v passed over %+v twice", c, l)
			waiting[l] = append(before, chosen)
		}
	}
	m.passedOver[c] = waiting
}

func keep(links []*modelLink, wanted func(*modelLink) bool) []*modelLink {
	return slices.DeleteFunc(slices.Clone(links), func(l *modelLink) bool { return !wanted(l) })
}

func lowest[K cmp.Ordered](links []*modelLink, key func(*modelLink) K) []*modelLink {
	return keep(links, func(l *modelLink) bool {
		return !slices.ContainsFunc(links, func(other *modelLink) bool { return key(other) < key(l) })
	})
}
