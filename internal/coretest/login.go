package coretest

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A User is a [[user]] table.
type User struct {
	Name           string
	Password       string // empty if it has none
	Send, Receive  []string
	Manage         access.Manage
	MaxConnections int // 0: any number
}

// Hash stands in for a password's hash.
func Hash(password string) string {
	if password == "" {
		return ""
	}
	return "hash of " + password
}

// Users sets the router's users. If there are any, user-ids are checked. The listener takes every mechanism.
func Users(users ...User) Option {
	return func(c *Config) {
		all := make([]*access.User, len(users))
		for i, u := range users {
			all[i] = &access.User{Name: u.Name, PasswordHash: Hash(u.Password), Manage: u.Manage, MaxConnections: u.MaxConnections}
			all[i].Permit(u.Send, u.Receive)
		}
		c.Users, c.ChecksUserID = access.NewUsers(all...), len(users) > 0
		c.Mechanisms = []core.Mechanism{core.External, core.Plain, core.Anonymous}
	}
}

// Mechanisms sets those that the listener takes.
func Mechanisms(mechanisms ...core.Mechanism) Option {
	return func(c *Config) { c.Mechanisms = mechanisms }
}

// As returns a session on a connection of its own, whose client has the user's certificate.
func (r *Router) As(user string) *Session {
	p := r.Arrive(core.Arrival{TLS: true, CertificateName: user})
	p.watching = false
	p.Open()
	return p.Begin()
}

// SendSASL sends the SASL header, and the choice of a mechanism.
func (p *Peer) SendSASL(mechanism core.Mechanism, response string) {
	init := &wire.SASLInit{Mechanism: string(mechanism), Response: []byte(response)}
	p.WriteFrames(Frame{Header: wire.HeaderSASL}, Frame{Type: wire.FrameSASL, Body: init})
}

// SendPlain asks to log in with a password. The router waits for the test: see [Router.TakeLogins].
func (p *Peer) SendPlain(user, password string) { p.SendSASL(core.Plain, "\x00"+user+"\x00"+password) }

// A Login is a password that the router wants checked.
type Login struct {
	core.Login
	router *Router
}

// TakeLogins returns those that have come since the last call. Each should get one answer, or none.
func (r *Router) TakeLogins() (logins []Login) {
	for _, l := range r.Core.TakeLogins() {
		logins = append(logins, Login{l, r})
	}
	return logins
}

// Check answers truthfully.
func (l Login) Check() {
	right := l.Hash != "" && l.Hash == Hash(string(l.Password))
	l.router.Do(func(c *core.Core, now time.Time) { c.LoginChecked(l.Login, right, now) })
}

// Defer answers that the password cannot be checked just now.
func (l Login) Defer(cause error) {
	l.router.Do(func(c *core.Core, now time.Time) { c.LoginDeferred(l.Login, cause, now) })
}
