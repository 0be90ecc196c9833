package core

import (
	"cmp"
	"slices"
)

// An AutoLink is a link that the router attaches to each container that it picks.
type AutoLink struct {
	Peering
	Name     string
	Address  string // normalised
	External string // as the container calls it
	Phase    Stage
	Inbound  bool // the container sends
	Fallback bool // the container is the address's fallback, or replays what that took
}

func (l *AutoLink) stage() Stage {
	if l.Fallback && !l.Inbound {
		return Fallback
	}
	return l.Phase
}

// An autoLink is an [AutoLink] in force.
type autoLink struct {
	AutoLink
	address *address  // which it holds
	tethers []*tether // one for each container
}

// reviewAutoLinks gives each configured link a tether to each of its containers, and ends all others.
func (c *Core) reviewAutoLinks() {
	former := map[AutoLink][]*autoLink{} // two may be alike
	for _, l := range c.autoLinks {
		former[l.AutoLink] = append(former[l.AutoLink], l)
	}
	links := make([]*autoLink, len(c.settings.AutoLinks))
	for i, wanted := range c.settings.AutoLinks {
		if alike := former[wanted]; len(alike) > 0 {
			links[i], former[wanted] = alike[0], alike[1:]
		} else {
			links[i] = &autoLink{AutoLink: wanted, address: c.address(wanted.stage().Of(wanted.Address))}
			links[i].address.hold()
		}
	}
	for _, l := range c.autoLinks {
		if slices.Contains(former[l.AutoLink], l) {
			l.follow(nil)
			l.address.release()
		}
	}
	c.autoLinks = links
	for _, l := range links {
		l.follow(c.containers)
	}
}

func (l *autoLink) follow(containers []*Conn) {
	former := l.tethers
	l.tethers = nil
	for _, conn := range containers {
		if !l.matches(conn) {
			continue
		}
		if i := slices.IndexFunc(former, func(t *tether) bool { return t.conn == conn }); i >= 0 {
			l.tethers, former = append(l.tethers, former[i]), slices.Delete(former, i, i+1)
		} else {
			l.tethers = append(l.tethers, newTether(l, conn))
		}
	}
	for _, t := range former {
		t.cut()
	}
}

// A LinkState is how far an auto link has come.
type LinkState string

// The states.
const (
	LinkInactive  LinkState = "inactive" // it has no container
	LinkAttaching LinkState = "attaching"
	LinkActive    LinkState = "active"
	LinkFailed    LinkState = "failed" // it is tried again once it has been detached
)

// An AutoLinkState describes an auto link. Of several containers, it describes the oldest that has the link, if any has.
type AutoLinkState struct {
	AutoLink
	State     LinkState
	LinkID    int64  // if it is active
	LastError string // since it last was
}

// AutoLinkStates describes the auto links, in the order of their configuration.
func (c *Core) AutoLinkStates() []AutoLinkState {
	states := make([]AutoLinkState, len(c.autoLinks))
	for i, l := range c.autoLinks {
		s := AutoLinkState{AutoLink: l.AutoLink}
		for _, t := range l.tethers {
			if s.State == "" || s.State != LinkActive && t.state == LinkActive {
				s.State, s.LinkID, s.LastError = t.state, t.linkID, t.lastError
			}
		}
		s.State = cmp.Or(s.State, LinkInactive)
		states[i] = s
	}
	return states
}
