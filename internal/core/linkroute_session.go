package core

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// keptChannels of a container's connection are left for its own sessions, and those of auto links.
const keptChannels = 4

// A containerSession is one that the router has begun for routed links.
type containerSession struct {
	*endpoint.Session
	core    *Core
	tunnels []*tunnelEnd // more than one only if the connection has run out of channels

	timer    timer
	watching bool // for a stalled message, since a tunnel has had to wait
}

// containerSession returns the session for the tunnel's next link.
func (t *tunnelEnd) containerSession() (*endpoint.Session, *wire.Error) {
	if t.session != nil && !t.session.Ended() {
		return t.session.Session, nil
	}
	t.leaveSession()
	sessions := t.core.routes.sessions
	var chosen *containerSession
	if t.conn.endpoint.SpareChannels() <= keptChannels {
		chosen = leastUsed(sessions[t.conn])
	}
	if chosen == nil {
		session, refusal := t.conn.endpoint.Begin()
		if refusal != nil {
			return nil, refusal
		}
		chosen = &containerSession{Session: session, core: t.core}
		sessions[t.conn] = append(sessions[t.conn], chosen)
	}
	t.session, chosen.tunnels = chosen, append(chosen.tunnels, t)
	return chosen.Session, nil
}

func leastUsed(sessions []*containerSession) (least *containerSession) {
	for _, s := range sessions {
		if !s.Ended() && (least == nil || len(s.tunnels) < len(least.tunnels)) {
			least = s
		}
	}
	return least
}

func (t *tunnelEnd) leaveSession() {
	s, sessions := t.session, t.core.routes.sessions
	if t.session = nil; s == nil {
		return
	}
	if s.tunnels = slices.DeleteFunc(s.tunnels, func(other *tunnelEnd) bool { return other == t }); len(s.tunnels) == 0 {
		s.End()
		t.core.timers.Disarm(&s.timer)
		sessions[t.conn] = slices.DeleteFunc(sessions[t.conn], func(other *containerSession) bool { return other == s })
		if len(sessions[t.conn]) == 0 {
			delete(sessions, t.conn)
		}
	}
}

// watch is for when one of the session's tunnels waits. While another's message is incomplete, it cannot send.
func (s *containerSession) watch() {
	if len(s.tunnels) > 1 && !s.watching {
		s.watching = true
		s.core.timers.Arm(&s.timer, s, s.core.now()+holdUpLimit)
	}
}

// onTimer detaches the links whose stalled messages hold up other clients.
func (s *containerSession) onTimer() {
	if s.watching = slices.ContainsFunc(s.tunnels, (*tunnelEnd).IsWaiting); !s.watching {
		return
	}
	now := s.core.now()
	next := now + holdUpLimit
	for _, t := range s.tunnels {
		for link, since := range t.Stalled() {
			if due := since + holdUpLimit; due > now {
				next = min(next, due)
			} else {
				link.Detach(wire.Errorf(wire.ResourceLimitExceeded,
					"a message was left half sent for %v, and held up others who share its session at the container", holdUpLimit))
			}
		}
	}
	s.core.timers.Arm(&s.timer, s, next)
}
