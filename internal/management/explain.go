package management

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/core"
)

// A story is the lines that explain an address, each of the form "topic: words".
// Names are quoted with %q, so a line never holds a control character.
type story struct {
	*core.Explanation
	lines []string
}

func (s *story) say(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

// explainAddress puts the facts into words, and reports whether anything holds traffic up.
func explainAddress(facts *core.Explanation) (lines []string, heldUp bool) {
	s := story{Explanation: facts}
	switch {
	case s.Builtin:
		s.say("built in: the router itself answers the requests that are sent to %q", s.Name)
	case s.Deleted:
		s.say("gone: %q is a dynamic address whose link has detached, so messages to it are undelivered", s.Name)
	default:
		s.tellRule()
		s.tellLinks()
		s.tellNext()
		heldUp = s.tellHoldUps()
	}
	return s.lines, heldUp
}

var biasMeanings = map[fanout.Bias]string{
	fanout.Closest:    "the nearest, and equals take turns",
	fanout.Spread:     "those with credit take turns",
	fanout.Balanced:   "the one with the lowest sum of unsettled messages and distance",
	fanout.Latency:    "the one that is expected to accept soonest",
	fanout.Weighted:   "the one with the fewest unsettled messages",
	fanout.RoundRobin: "each in its turn, waiting a while for one without credit",
	fanout.Sorted:     "the one whose name sorts first, waiting for it if it has no credit",
}

func (s *story) tellRule() {
	rule := s.Rule
	if pattern := rule.Pattern.String(); pattern == "#" {
		s.say("rule: %q follows the defaults, as no rule more specific than \"#\" matches it", s.Name)
	} else {
		s.say("rule: %q matches the pattern %q", s.Name, pattern)
	}
	s.tellMode(rule.Mode)
	for _, subject := range slices.Sorted(maps.Keys(rule.ModeBySubject)) {
		s.say("mode: %v for messages with the subject %q", rule.ModeBySubject[subject], subject)
	}
	if rule.DropForSlowConsumer {
		s.say("slow consumers: lose their oldest pre-settled messages when they fall far behind")
	}
	if rule.StallTimeout > 0 {
		s.say("stalled consumers: are detached after %v", rule.StallTimeout)
	}
}

func (s *story) tellMode(mode fanout.Mode) {
	bias := effectiveBias(mode)
	switch mode.Fanout {
	case fanout.Single:
		s.say("fanout: single, so one consumer gets each message")
		s.say("bias: %v: %s", bias, biasMeanings[bias])
		return
	case fanout.Group:
		s.say("fanout: group, so one consumer in each group gets each message, and those in no group count as one group")
	case fanout.Multiple:
		if !slices.ContainsFunc(s.ConsumerLinks, func(l core.LinkInfo) bool { return l.Group != "" }) {
			s.say("fanout: multiple, so every consumer gets each message")
			return
		}
		s.say("fanout: multiple, so every consumer gets each message, and a group counts as one consumer")
	}
	s.say("bias: %v inside a group: %s", bias, biasMeanings[bias])
}

func (s *story) tellLinks() {
	s.say("links: %s, %s, %s", count(s.Senders, "sender"), count(s.Consumers, "consumer"), count(s.Taps, "tap"))
	for _, l := range s.ConsumerLinks {
		group := ""
		if l.Group != "" {
			group = fmt.Sprintf(" in group %q", l.Group)
		}
		s.say("consumer: %q%s has credit %d and %s", displayName(&l), group, l.Credit, count(l.Unsettled, "unsettled message"))
	}
	s.tellOmitted("consumer", s.Consumers-len(s.ConsumerLinks))
	for _, l := range s.TapLinks {
		s.say("tap: %q has seen %s, and missed %d", displayName(&l), count(int(l.Out), "message"), l.Lost)
	}
	s.tellOmitted("tap", s.Taps-len(s.TapLinks))
}

func (s *story) tellOmitted(topic string, n int) {
	if n > 0 {
		s.say("%s: and %d more", topic, n)
	}
}

func (s *story) tellNext() {
	if s.Consumers == 0 {
		s.say("next message: %s", s.fateWithoutConsumer())
	}
	for _, next := range s.Next {
		s.say("next message: %s", destination(&next))
	}
	s.tellOmitted("next message", s.NextCopies-len(s.Next))
}

func (s *story) fateWithoutConsumer() string {
	switch {
	case !s.Rule.FailWithoutConsumer:
		return "waits for a consumer to attach, or is undelivered at once if its sender is anonymous"
	case s.Rule.ReleaseUndelivered:
		return `is released at once, since no_consumer is "fail"`
	}
	return `is rejected at once, since no_consumer is "fail"`
}

func destination(next *core.NextCopy) string {
	scope := ""
	switch {
	case next.Scope != fanout.ItsGroup:
	case next.Link.Group == "":
		scope = " of those in no group"
	default:
		scope = fmt.Sprintf(" of group %q", next.Link.Group)
	}
	switch {
	case next.Open:
		return fmt.Sprintf("waits for the first consumer%s that can take it", scope)
	case !canTake(&next.Link):
		return fmt.Sprintf("waits for %q%s", displayName(&next.Link), scope)
	}
	return fmt.Sprintf("goes to %q%s", displayName(&next.Link), scope)
}

func canTake(consumer *core.LinkInfo) bool { return consumer.Credit > 0 && !consumer.Blocked }

func count(n int, noun string) string {
	return fmt.Sprintf("%d %s", n, english.PluralWord(n, noun, ""))
}

// roughly rounds a duration to what a reader cares about.
func roughly(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}
