package management

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/signalbox-router/signalbox/internal/core"
)

// A script is lines of the form "topic: words". Names are quoted, so a line never holds a control character.
type script struct{ lines []string }

func (s *script) say(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

// A story explains an address from where one router stands.
type story struct {
	script
	*Report
	others []*Report // each knows best of its own links
}

// Tell puts the report into words, and says whether anything holds traffic up.
//
// Others are the reports of its Hosts, whose exact figures replace its guesses.
// For each host that was asked in vain, missing has the reason.
func (r *Report) Tell(others []*Report, missing map[string]error) (lines []string, heldUp bool) {
	s := story{Report: r, others: others}
	switch home := s.home(); {
	case s.Address == core.ControlAddress:
		s.say("built in: the router itself takes the start, renew and leave that a queue's members send to %q, and never holds them up", s.Address)
	case home.Builtin && home != r:
		s.say("built in: router %s itself answers the requests that are sent to %q", routerName(home.Router), s.Address)
	case home.Builtin:
		s.say("built in: the router itself answers the requests that are sent to %q", s.Address)
	case home.Deleted:
		s.say("gone: %q is a dynamic address whose link has detached, so messages to it are undelivered", s.Address)
	case s.isOnlyRouted():
		s.tellLinkRoutes()
		s.tellGaps(missing)
		heldUp = s.tellHoldUps()
	default:
		s.tellLinkRoutes()
		s.lines = append(s.lines, r.Rule...)
		s.tellOtherRules()
		s.tellLinks()
		s.tellAutoLinks()
		s.tellQueues()
		s.tellGaps(missing)
		s.tellNext()
		heldUp = s.tellHoldUps()
	}
	return s.lines, heldUp
}

// home returns the report of the router that the address's name points to, else the story's own.
func (s *story) home() *Report {
	if len(s.others) == 1 && slices.ContainsFunc(s.ConsumerLinks, link.isStandIn) {
		return s.others[0]
	}
	return s.Report
}

// reports returns the story's own, and then the others.
func (s *story) reports() []*Report { return append([]*Report{s.Report}, s.others...) }

// exact returns a consumer as its own router sees it, if that has told.
func (s *story) exact(l link) link {
	for _, r := range s.reports() {
		if !l.Rough || r.Router != l.Router {
			continue
		}
		for _, own := range slices.Concat(r.ConsumerLinks, r.WaitedFor) {
			if !own.Rough && (own.is(l) || l.isStandIn()) {
				return own
			}
		}
	}
	return l
}

func (s *story) consumers() []link {
	consumers := make([]link, len(s.ConsumerLinks))
	for i, l := range s.ConsumerLinks {
		consumers[i] = s.exact(l)
	}
	return consumers
}

func (s *story) tellOtherRules() {
	if len(s.RulesDiffer) > 0 {
		s.say("rules differ: the [[address]] tables of %s are not those of %s; a message follows its sender's router",
			routerNames(s.RulesDiffer), routerName(s.Router))
	}
	for _, r := range s.others {
		if r.Mode != s.Mode {
			s.say("rules differ: senders%s get %s", on(r.Router), r.Mode)
		}
	}
}

func (s *story) tellLinks() {
	receivers := count(s.Consumers, "consumer")
	if s.QueueCount > 0 {
		if receivers = count(s.memberCount(), "member"); s.Consumers > 0 {
			receivers += ", " + count(s.Consumers, "other consumer")
		}
	}
	s.say("links: %s%s, %s, %s", count(s.Senders, "sender"), on(s.Router), receivers, count(s.Taps, "tap"))
	for _, l := range s.consumers() {
		group, unsettled := "", count(l.Unsettled, "unsettled message")
		if l.Group != "" {
			group = fmt.Sprintf(" in group %q", l.Group)
		}
		if l.Rough {
			s.say("consumer: %v%s has %s from %s", l, group, unsettled, routerName(s.Router))
		} else {
			s.say("consumer: %v%s has credit %d and %s", l, group, l.Credit, unsettled)
		}
	}
	s.tellOmitted("consumer", s.Consumers-len(s.ConsumerLinks))
	untold := s.Taps
	for _, r := range s.reports() {
		for _, l := range r.TapLinks {
			s.say("tap: %v has seen %s, and missed %d", l, count(int(l.Seen), "message"), l.Missed)
		}
		untold -= len(r.TapLinks)
	}
	if untold < s.Taps {
		s.tellOmitted("tap", untold)
	}
}

func (s *story) tellOmitted(topic string, n int) {
	if n > 0 {
		s.say("%s: and %d more", topic, n)
	}
}

// tellGaps says which parts of the mesh the story leaves out, or only guesses at.
func (s *story) tellGaps(missing map[string]error) {
	switch {
	case s.NoUplink:
		s.say("unreachable: the edge router %s has no uplink, so only its own consumers count", routerName(s.Router))
	case len(s.Unreachable) > 0:
		s.say("unreachable: %s has no route to %s, so any consumers there get nothing", routerName(s.Router), routerNames(s.Unreachable))
	}
	byReason := map[string][]string{}
	for _, id := range s.Hosts {
		if err := missing[id]; err != nil && !slices.Contains(s.Unreachable, id) {
			byReason[err.Error()] = append(byReason[err.Error()], id)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		s.say("not known: the credit and the hold-ups on %s: %s", routerNames(byReason[reason]), reason)
	}
}

func (s *story) tellNext() {
	s.tellNextTasks()
	if s.Consumers == 0 && s.QueueCount == 0 && (s.Senders > 0 || !s.routesSenders()) {
		s.say("next message: %s", s.WithoutConsumer)
	}
	for _, next := range s.Next {
		s.say("next message: %s", s.destination(next))
	}
	s.tellOmitted("next message", s.NextCopies-len(s.Next))
}

func (s *story) destination(next nextCopy) string {
	l, scope := s.exact(next.Link), ""
	switch {
	case !next.OfGroup:
	case l.Group == "":
		scope = " of those in no group"
	default:
		scope = fmt.Sprintf(" of group %q", l.Group)
	}
	switch {
	case next.Open:
		return fmt.Sprintf("waits for the first consumer%s that can take it", scope)
	case !l.Ready:
		return fmt.Sprintf("waits for %v%s", l, scope)
	}
	return fmt.Sprintf("goes to %v%s", l, scope)
}

// String returns the link's name and, in a mesh, where it is.
func (l link) String() string { return strconv.Quote(l.Name) + on(l.Router) }

// on names a place in a mesh. A standalone router is the only place, and has no name.
func on(router string) string {
	if router == "" {
		return ""
	}
	return " on " + routerName(router)
}

// routerName quotes an id only if it would not read as one word.
func routerName(id string) string {
	if quoted := strconv.Quote(id); quoted != `"`+id+`"` || strings.Contains(id, " ") {
		return quoted
	}
	return id
}

func routerNames(ids []string) string {
	const most = 10
	var names []string
	for _, id := range ids[:min(len(ids), most)] {
		names = append(names, routerName(id))
	}
	if len(ids) > most {
		names = append(names, fmt.Sprint(len(ids)-most, " more"))
	}
	return english.WordSeries(names, "and")
}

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
