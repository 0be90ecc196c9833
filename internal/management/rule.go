package management

import (
	"fmt"
	"maps"
	"slices"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

var biasMeanings = map[fanout.Bias]string{
	fanout.Closest:    "the nearest, and equals take turns",
	fanout.Spread:     "those with credit take turns",
	fanout.Balanced:   "the one with the lowest sum of unsettled messages and distance",
	fanout.Latency:    "the one that is expected to accept soonest",
	fanout.Weighted:   "the one with the fewest unsettled messages",
	fanout.RoundRobin: "each in its turn, waiting a while for one without credit",
	fanout.Sorted:     "the one whose name sorts first, waiting for it if it has no credit",
}

// eventsLines take the place of a rule for [core.EventsAddress].
var eventsLines = []string{
	`built in: the routers send each consumer of "` + core.EventsAddress + `" a JSON message for each event; no client may send to it`,
	"slow consumers: lose their oldest events when they fall far behind",
}

// patternLine says which rule an address follows.
func patternLine(e *core.Explanation) string {
	switch pattern := e.Rule.Pattern.String(); pattern {
	case "": // the management of a router that is out of reach
		return fmt.Sprintf("rule: %q is built in, so no rule applies", e.Name)
	case "#":
		return fmt.Sprintf("rule: %q follows the defaults, as no rule more specific than \"#\" matches it", e.Name)
	default:
		return fmt.Sprintf("rule: %q matches the pattern %q", e.Name, pattern)
	}
}

// ruleLines says which rule an address follows, and what that means for its consumers.
func ruleLines(e *core.Explanation) []string {
	s, rule := script{[]string{patternLine(e)}}, e.Rule
	if rule.Unavailable {
		s.say("unavailable: links to it are refused, and messages to it are rejected")
	}
	s.tellStages(e)
	s.tellMode(rule.Mode, slices.ContainsFunc(e.ConsumerLinks, func(l core.LinkInfo) bool { return l.Group != "" }))
	for _, subject := range slices.Sorted(maps.Keys(rule.ModeBySubject)) {
		s.say("mode: %v for messages with the subject %q", rule.ModeBySubject[subject], subject)
	}
	if rule.DropForSlowConsumer {
		s.say("slow consumers: lose their oldest pre-settled messages when they fall far behind")
	}
	if rule.StallTimeout > 0 {
		s.say("stalled consumers: are detached after %v", rule.StallTimeout)
	}
	if rule.RelaysSettlement {
		s.say("settlement: every delivery state passes between sender and consumer, and either may settle first")
	}
	return s.lines
}

// tellStages names the other addresses that hide behind the name, as each has an explanation of its own.
func (s *script) tellStages(e *core.Explanation) {
	name, stage := core.SplitStage(e.Name)
	if rule := e.Rule; rule.SendPhase != 0 || rule.ReceivePhase != 0 {
		s.say("phases: clients send to %q and receive from %q", rule.SendPhase.Of(name), rule.ReceivePhase.Of(name))
	}
	if e.Rule.HasFallback && stage != core.Fallback {
		s.say("fallback: while it has no consumer, its messages go to those of %q", core.Fallback.Of(name))
	}
}

func (s *script) tellMode(mode fanout.Mode, hasGroups bool) {
	bias := effectiveBias(mode)
	switch mode.Fanout {
	case fanout.Single:
		s.say("fanout: single, so one consumer gets each message")
		s.say("bias: %v: %s", bias, biasMeanings[bias])
		return
	case fanout.Group:
		s.say("fanout: group, so one consumer in each group gets each message, and those in no group count as one group")
	case fanout.Multiple:
		if !hasGroups {
			s.say("fanout: multiple, so every consumer gets each message")
			return
		}
		s.say("fanout: multiple, so every consumer gets each message, and a group counts as one consumer")
	}
	s.say("bias: %v inside a group: %s", bias, biasMeanings[bias])
}

func modeSummary(mode fanout.Mode) string {
	return fmt.Sprintf("fanout %v and bias %v", mode.Fanout, effectiveBias(mode))
}

func fateWithoutConsumer(rule *core.Rule) string {
	switch {
	case rule.Unavailable:
		return "is rejected, since the address is not available"
	case !rule.FailWithoutConsumer:
		return "waits for a consumer to attach, or is undelivered at once if its sender is anonymous"
	case rule.ReleaseUndelivered:
		return `is released at once, since no_consumer is "fail"`
	}
	return `is rejected at once, since no_consumer is "fail"`
}
