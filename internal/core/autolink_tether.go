package core

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// How long a tether waits after its first failure, and after each that follows.
const (
	firstAutoLinkRetry = 2 * time.Second
	autoLinkRetry      = 5 * time.Second
)

// A tether keeps one auto link attached to one container. Once it is, the link is an ordinary sender or consumer.
type tether struct {
	rule  *autoLink
	conn  *Conn
	timer timer

	state     LinkState
	lastError string
	isCut     bool

	// Some brokers refuse a link by ending its session. One that seems to have caused
	// that gets a session of its own, so as not to take the others down at every attempt.
	isSuspect bool
	own       *endpoint.Session
	offeredOn *endpoint.Session

	leave  func(endpoint.Parting) // nil unless the link is attached, or on its way
	linkID int64
}

func newTether(rule *autoLink, conn *Conn) *tether {
	t := &tether{rule: rule, conn: conn, state: LinkInactive}
	t.onTimer()
	return t
}

// onTimer attaches the link.
func (t *tether) onTimer() {
	c := t.conn.core
	if c.IsDraining() {
		return
	}
	ours, theirs := wire.Terminus{Kind: wire.CodeSource}, wire.Terminus{Kind: wire.CodeTarget, Address: t.rule.External}
	attach := wire.Attach{Name: "auto-link." + c.uniqueWord(), Role: wire.Sender, SenderSettleMode: wire.SendMixed}
	if t.rule.Inbound {
		ours.Kind, theirs.Kind = theirs.Kind, ours.Kind
		attach.Role, attach.Source, attach.Target = wire.Receiver, theirs.Encode(), ours.Encode()
	} else {
		attach.Source, attach.Target = ours.Encode(), theirs.Encode()
	}
	session, refusal := t.findSession()
	var offer *endpoint.Offer
	if refusal == nil {
		offer, refusal = session.Offer(attach, t)
	}
	if refusal != nil {
		t.Refused(refusal)
		return
	}
	t.state, t.offeredOn, t.leave = LinkAttaching, session, offer.Withdraw
}

func (t *tether) findSession() (_ *endpoint.Session, refusal *wire.Error) {
	session := &t.conn.autoSession
	if t.isSuspect && (t.own != nil && !t.own.Ended() || t.conn.endpoint.SpareChannels() > keptChannels) {
		session = &t.own
	}
	if *session == nil || (*session).Ended() {
		*session, refusal = t.conn.endpoint.Begin()
	}
	return *session, refusal
}

// cut ends the tether for good.
func (t *tether) cut() {
	t.isCut = true
	t.conn.core.timers.Disarm(&t.timer)
	if t.leave != nil {
		t.leave(endpoint.Parting{Closed: true})
	}
	if t.own != nil {
		t.own.End()
	}
}

// Refused implements [endpoint.Offerer]. It is also told of the end of a link that was active.
func (t *tether) Refused(cause *wire.Error) {
	c := t.conn.core
	if t.leave, t.linkID = nil, 0; t.isCut || t.conn.endpoint.IsClosed() {
		return
	}
	// Of the links that an ended session had not answered, the first is told first.
	if shared := t.conn.autoSession; t.state == LinkAttaching && t.offeredOn == shared && shared.Ended() {
		t.isSuspect, t.conn.autoSession = true, nil
	}
	wait, reason := autoLinkRetry, "the container detached it"
	if cause != nil {
		reason = cmp.Or(cause.Within(512).Description, string(cause.Condition))
	}
	if t.lastError == "" {
		wait = firstAutoLinkRetry
	}
	t.fail(reason)
	c.timers.Arm(&t.timer, t, c.now()+wait)
}

// isConfirmed reports whether the container has named its node. A library that
// answers every attach by itself names none, and would swallow the messages.
func (t *tether) isConfirmed(terminus wire.Value, leave func(endpoint.Parting)) bool {
	var node wire.Terminus
	if node.Decode(terminus) == nil && node.Address != "" {
		return true
	}
	t.fail("the container answered with no address, so the link is not used")
	t.leave = leave
	return false
}

func (t *tether) fail(reason string) {
	if reason != t.lastError {
		t.conn.log(slog.LevelWarn, "an auto link has failed",
			slog.String("address", t.rule.Address), slog.String("external_address", t.rule.External), slog.String("cause", reason))
	}
	t.state, t.lastError = LinkFailed, reason
}

func (t *tether) activate(l *clientLink, leave func(endpoint.Parting)) {
	l.isAuto = true
	t.state, t.lastError, t.linkID, t.leave = LinkActive, "", l.id, leave
	t.conn.log(slog.LevelInfo, "an auto link is active", slog.String("address", t.rule.Address), slog.String("external_address", t.rule.External))
}

// InboundAttached implements [endpoint.Offerer].
func (t *tether) InboundAttached(l *endpoint.Inbound, answer *wire.Attach) (endpoint.InboundHandler, *wire.Error) {
	if !t.isConfirmed(answer.Source, l.Leave) {
		return idleInbound{t}, nil
	}
	// A broker keeps what is released, but discards what is rejected.
	options := linkopt.Sender{Stage: linkopt.Stage{Fallback: t.rule.Fallback}, HasUndelivered: true, Release: true}
	t.rule.address.openStoredQueues()
	s := t.conn.newSender(l, t.rule.address, options)
	t.activate(&s.clientLink, l.Leave)
	return tetheredSender{s, t}, nil
}

// OutboundAttached implements [endpoint.Offerer].
func (t *tether) OutboundAttached(l *endpoint.Outbound, answer *wire.Attach) (endpoint.OutboundHandler, *wire.Error) {
	if !t.isConfirmed(answer.Target, l.Leave) {
		return idleOutbound{t}, nil
	}
	c := newLocalConsumer(outlet{clientLink: t.conn.newLink(t.rule.address), link: l}, "")
	t.activate(&c.outlet.clientLink, l.Leave)
	return tetheredConsumer{c, t}, nil
}

type tetheredSender struct {
	*sender
	tether *tether
}

func (s tetheredSender) Detached(cause *wire.Error) {
	s.sender.Detached(cause)
	s.tether.Refused(cmp.Or(cause, s.link.PeerError()))
}

type tetheredConsumer struct {
	*localConsumer
	tether *tether
}

func (c tetheredConsumer) Detached() {
	c.localConsumer.Detached()
	c.tether.Refused(c.outlet.link.PeerError())
}

// idleInbound is the handler of a link that is not used. It gives no credit, so nothing arrives.
type idleInbound struct{ tether *tether }

func (idleInbound) Receive(*endpoint.Fragment) bool { return true }
func (idleInbound) Aborted()                        {}
func (idleInbound) CreditReturned()                 {}
func (l idleInbound) Detached(cause *wire.Error)    { l.tether.Refused(cause) }

type idleOutbound struct{ tether *tether }

func (idleOutbound) Supply() bool { return false }
func (l idleOutbound) Detached()  { l.tether.Refused(nil) }
