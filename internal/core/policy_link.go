package core

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file holds a connection's links and messages to its policy, which knows
// addresses as the client spells them. The rights of its user (permit.go) apply as well.

// permitLink is asked first about each link that a client attaches, routed or not.
func (c *Conn) permitLink(at *attachment) *wire.Error {
	if c.policy == nil {
		return nil
	}
	if err := c.checkLinkCount(at.sends); err != nil {
		return c.linkDenial(at.sends, CauseLinkLimit, err)
	}
	err := c.checkNode(at.sends, at.given, at.Node.Dynamic)
	if err == nil {
		err = c.checkStage(c.claimedStage(at))
	}
	return c.linkDenial(at.sends, CauseLinkDenied, err)
}

// claimedStage also counts a waypoint's capability with a number that means nothing here: a routed link's peer may know it.
func (c *Conn) claimedStage(at *attachment) (claimed linkopt.Stage) {
	words := c.core.settings.Vocabulary
	for capability := range at.Node.Capabilities.Symbols() {
		claimed.Fallback = claimed.Fallback || capability == words.FallbackCapability
		if strings.HasPrefix(capability, words.WaypointCapability) {
			claimed.Waypoint = 1
		}
	}
	return claimed
}

// permitStage is asked about what the options of a link that is not routed have chosen.
func (c *Conn) permitStage(at *attachment, chosen linkopt.Stage) *wire.Error {
	if c.policy == nil {
		return nil
	}
	return c.linkDenial(at.sends, CauseLinkDenied, c.checkStage(chosen))
}

func (c *Conn) checkLinkCount(sends bool) *wire.Error {
	g := c.policy.group
	if g == nil {
		return nil
	}
	role, limit, key := wire.Receiver, g.MaxReceivers, "max_receivers"
	if sends {
		role, limit, key = wire.Sender, g.MaxSenders, "max_senders"
	}
	if c.endpoint.PeerLinks(role) >= limit {
		return wire.Errorf(wire.ResourceLimitExceeded, "the connection has reached the %s of %d of the group %q", key, limit, g.Name)
	}
	return nil
}

// checkNode takes the address that a link names, if it names one.
func (c *Conn) checkNode(sends bool, given string, dynamic bool) *wire.Error {
	switch {
	case given != "":
		return c.checkUse(sends, given)
	case sends:
		return c.checkAbility(policy.AnonymousSenders, "a sender without a target address")
	case dynamic:
		return c.checkAbility(policy.DynamicSources, "a receiver with a dynamic source")
	}
	return c.forbid("attach a receiver without a source address")
}

func (c *Conn) checkUse(sends bool, given string) *wire.Error {
	switch {
	case c.mayUse(sends, given):
		return nil
	case sends:
		return c.forbid("send to %.200q", given)
	}
	return c.forbid("receive from %.200q", given)
}

func (c *Conn) mayUse(sends bool, given string) bool {
	if sends {
		return c.policy.rights.Send.Contain(given, c.requester.User)
	}
	return c.policy.rights.Receive.Contain(given, c.requester.User)
}

func (c *Conn) checkStage(chosen linkopt.Stage) (err *wire.Error) {
	if chosen.Waypoint != 0 {
		err = c.checkAbility(policy.Waypoints, "a waypoint's link")
	}
	if err == nil && chosen.Fallback {
		err = c.checkAbility(policy.Fallbacks, "a fallback's link")
	}
	return err
}

func (c *Conn) checkAbility(needed policy.Abilities, link string) *wire.Error {
	if c.policy.rights.Abilities.Has(needed) {
		return nil
	}
	return c.forbid("attach %s", link)
}

// forbid names whose rules forbid a deed.
func (c *Conn) forbid(deed string, args ...any) *wire.Error {
	by := "its authentication service"
	if p := c.policy; p.granted == nil {
		by = fmt.Sprintf("the group %q of the virtual host %q", p.group.Name, p.vhost)
	}
	return c.core.denial("the user %q may not %s, by the rules of %s", c.requester.User, fmt.Sprintf(deed, args...), by)
}

// linkDenial counts a link's refusal, unless that is nil.
func (c *Conn) linkDenial(sends bool, cause Cause, own *wire.Error) *wire.Error {
	switch {
	case own == nil:
		return nil
	case sends:
		c.count(func(n *policy.Counts) { n.SendersDenied++ })
	default:
		c.count(func(n *policy.Counts) { n.ReceiversDenied++ })
	}
	return c.refusal(cause, own)
}

// refusal returns what the peer is told. Where the vocabulary does not say why, the log does.
func (c *Conn) refusal(cause Cause, own *wire.Error) *wire.Error {
	told := c.core.word(cause, own)
	if told != own {
		c.log(slog.LevelInfo, "denied by policy", slog.String("cause", own.Description))
	}
	return told
}

// reviewLink returns why a link that the client has attached may not stay after a reload. An anonymous one has no address.
func (c *Conn) reviewLink(sends bool, a *address) *wire.Error {
	switch {
	case c.policy == nil:
		return nil
	case a == nil || c.hasCreated(a.name):
		return c.linkDenial(sends, CauseLinkDenied, c.checkNode(sends, "", a != nil))
	}
	return c.reviewUse(sends, a.baseName())
}

// reviewUse is reviewLink for a name as the core knows it.
func (c *Conn) reviewUse(sends bool, name string) *wire.Error {
	spellings := c.spellings(name)
	if c.policy == nil || slices.ContainsFunc(spellings, func(given string) bool { return c.mayUse(sends, given) }) {
		return nil
	}
	return c.linkDenial(sends, CauseLinkDenied, c.checkUse(sends, spellings[0]))
}

// spellings returns all that [Conn.qualify] turns into a name.
func (c *Conn) spellings(name string) []string {
	router, rest := SplitHomed(name)
	if name == ManagementAddress {
		router, rest = c.core.settings.ID, name
	}
	if router == "" {
		if c.tenant != "" {
			name = strings.TrimPrefix(name, c.tenant+"/")
		}
		return []string{name}
	}
	all := []string{routerPrefix + router + "/" + rest, edgePrefix + router + "/" + rest}
	if router == c.core.settings.ID {
		all = append(all, localPrefix+rest)
		if rest == ManagementAddress {
			all = append(all, rest)
		}
	}
	return all
}

// permitMessage is asked about each message of a connection that has a policy. On an anonymous
// link it is given the normalised address without the tenant, and otherwise nil.
func (s *sender) permitMessage(head *wire.Head, format uint32, content content, to []byte) *wire.Error {
	c := s.conn
	if !c.policy.rights.Abilities.Has(policy.UserIDProxy) && !s.isAuto {
		if fault := s.checkUserID(head, format, content); fault != nil {
			return fault
		}
	}
	if to != nil && !c.mayUse(true, string(to)) {
		return c.core.word(CauseTargetDenied, c.checkUse(true, string(to)))
	}
	return nil
}

var _ endpoint.Limiter = (*connHandler)(nil)

func (h *connHandler) SessionRefused() {
	(*Conn)(h).count(func(n *policy.Counts) { n.SessionsDenied++ })
}

func (h *connHandler) Oversize(limit int) (rejection, closing *wire.Error) {
	c := (*Conn)(h)
	c.count(func(n *policy.Counts) { n.OversizeMessages++ })
	cause := fmt.Sprintf("a message exceeds the max_message_size of %d bytes of the virtual host %q", limit, c.policy.vhost)
	return c.refusal(CauseOversizeMessage, wire.Errorf(wire.MessageSizeExceeded, "%s", cause)),
		c.core.word(CauseOversizeConnection, wire.Errorf(wire.ConnectionForced, "%s", cause))
}
