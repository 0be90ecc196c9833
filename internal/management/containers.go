package management

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/core"
)

// This file has the part of an explanation that concerns containers: link routes and auto links.

// A linkRoute is a [core.MatchingRoute].
type linkRoute struct {
	Pattern    string   `json:"pattern"`
	IsPrefix   bool     `json:"is_prefix,omitzero"`
	OfSenders  bool     `json:"of_senders,omitzero"`
	Containers int      `json:"containers,omitzero"`
	Routers    []string `json:"routers,omitzero"`
}

func (l linkRoute) hasContainer() bool { return l.Containers > 0 || len(l.Routers) > 0 }

func (l linkRoute) clients() string {
	if l.OfSenders {
		return "senders"
	}
	return "receivers"
}

// An autoLink is a [core.AutoLinkState].
type autoLink struct {
	Name      string         `json:"name,omitzero"`
	External  string         `json:"external"`
	Inbound   bool           `json:"inbound,omitzero"`
	Phase     core.Stage     `json:"phase,omitzero"`
	Fallback  bool           `json:"fallback,omitzero"`
	State     core.LinkState `json:"state"`
	LastError string         `json:"last_error,omitzero"`
}

func (l autoLink) String() string {
	var words []string
	if l.Name != "" {
		words = append(words, fmt.Sprintf("%q", l.Name))
	}
	direction := "out to"
	if l.Inbound {
		direction = "in from"
	}
	words = append(words, fmt.Sprintf("%s %q", direction, l.External))
	switch {
	case l.Fallback:
		words = append(words, "for the fallback")
	case l.Phase != 0:
		words = append(words, fmt.Sprintf("at phase %d", l.Phase))
	}
	return strings.Join(words, " ")
}

func (r *Report) addContainers(e *core.Explanation) {
	for _, l := range e.LinkRoutes {
		r.LinkRoutes = append(r.LinkRoutes, linkRoute{l.Text, l.IsPrefix, l.In, l.Containers, l.Routers})
	}
	for _, l := range e.AutoLinks {
		r.AutoLinks = append(r.AutoLinks, autoLink{l.Name, l.External, l.Inbound, l.Phase, l.Fallback, l.State, l.LastError})
	}
}

func (r *Report) routesSenders() bool {
	return slices.ContainsFunc(r.LinkRoutes, func(l linkRoute) bool { return l.OfSenders })
}

// isOnlyRouted reports whether link routes take every link, so that the address's rule has nothing to govern.
func (r *Report) isOnlyRouted() bool {
	return len(r.LinkRoutes) == 2 && r.Senders+r.Consumers+r.Taps+r.QueueCount+r.Lingering+len(r.AutoLinks) == 0
}

func (s *story) tellLinkRoutes() {
	for _, l := range s.LinkRoutes {
		var ends []string
		if l.Containers > 0 {
			ends = append(ends, count(l.Containers, "container")+on(s.Router))
		}
		if len(l.Routers) > 0 {
			ends = append(ends, "a container by way of "+routerNames(l.Routers))
		}
		if ends == nil {
			ends = []string{"no container"}
		}
		kind := "pattern"
		if l.IsPrefix {
			kind = "prefix"
		}
		s.say("link route: %s of %q match the %s %q, which leads to %s", l.clients(), s.Address, kind, l.Pattern, strings.Join(ends, ", and to "))
	}
	switch {
	case s.isOnlyRouted():
		s.say("link route: the container gives credit and outcomes, and no rule applies")
	case len(s.LinkRoutes) > 0:
		s.say("link route: the rule, the links and the next message below leave routed links out")
	}
}

func (s *story) tellAutoLinks() {
	for _, r := range s.reports() {
		for _, l := range r.AutoLinks {
			state := "is " + string(l.State)
			switch l.State {
			case core.LinkInactive:
				state += ", since it has no container"
			case core.LinkFailed:
				state = "has failed"
			default:
			}
			if l.LastError != "" {
				state += fmt.Sprintf("; its last error is %q", l.LastError)
			}
			s.say("auto link: %v%s %s", l, on(r.Router), state)
		}
	}
}

func (s *story) tellMissingContainers() {
	for _, l := range s.LinkRoutes {
		if !l.hasContainer() {
			s.say("held up: the link route for %s has no container in reach, so their links are refused", l.clients())
		}
	}
}
