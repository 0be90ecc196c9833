package core

import (
	"bytes"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file finds out which user a connection is. What that user may do is in permit.go.

// A Mechanism is a way to authenticate, by its name in SASL.
type Mechanism string

// The mechanisms.
const (
	External  Mechanism = "EXTERNAL"
	Plain     Mechanism = "PLAIN"
	Anonymous Mechanism = "ANONYMOUS"
)

// A Login is a password that the core's owner checks, outside the lock, and
// answers with [Core.LoginChecked] or [Core.LoginDeferred].
type Login struct {
	User      string // as the client spelled it
	Hash      string // empty if there is no such user, or it has no password
	Password  []byte
	Source    netip.Addr
	Transport Transport

	conn *Conn
}

// TakeLogins returns those that have come since the last call.
func (c *Core) TakeLogins() []Login {
	logins := c.logins
	c.logins = nil
	return logins
}

// LoginChecked says whether the password was right.
func (c *Core) LoginChecked(l Login, right bool, now time.Time) {
	c.begin(now)
	defer c.end()
	switch u := c.settings.Users.Find(l.User); {
	case !l.conn.offers(Plain):
		l.conn.refuseLogin(errNoLongerOffered(Plain))
	case u == nil:
		// The name is not logged: people type passwords in its place.
		l.conn.refuseLogin(wire.Errorf(wire.UnauthorizedAccess, "there is no [[user]] of the name that the client gave"))
	case !right || u.PasswordHash != l.Hash:
		l.conn.refuseLogin(wire.Errorf(wire.UnauthorizedAccess, "the password of the user %q is wrong", u.Name))
	default:
		l.conn.passwordHash = l.Hash
		l.conn.acceptLogin(Plain, u.Name)
	}
}

// LoginDeferred says why the password could not be checked just now.
func (c *Core) LoginDeferred(l Login, cause error, now time.Time) {
	c.begin(now)
	defer c.end()
	l.conn.endpoint.Authenticated(wire.SASLTemporary, wire.Errorf(wire.ResourceLimitExceeded, "%v", cause))
}

// offers reports whether the connection can use a mechanism.
func (c *Conn) offers(m Mechanism) bool {
	if c.arrival.As != nil {
		return m == Anonymous
	}
	if m == Plain && c.listener.PasswordsNeedTLS && !c.arrival.TLS {
		return false
	}
	return slices.Contains(c.listener.Mechanisms, m) && (m != External || c.arrival.CertificateName != "")
}

func (h *connHandler) Mechanisms() []string {
	var names []string
	for _, m := range [...]Mechanism{External, Plain, Anonymous} { // the most preferred first, §5.3.3.1
		if (*Conn)(h).offers(m) {
			names = append(names, string(m))
		}
	}
	if names == nil {
		return []string{string(External)} // there must be one, and its refusal says what is missing
	}
	return names
}

func (h *connHandler) Authenticate(init *wire.SASLInit) {
	switch c, m := (*Conn)(h), Mechanism(init.Mechanism); {
	case m == External && !c.offers(m):
		c.refuseLogin(wire.Errorf(wire.UnauthorizedAccess, `EXTERNAL needs a client certificate with a common name, and a listener whose auth has "external"`))
	case !c.offers(m):
		c.refuseLogin(wire.Errorf(wire.UnauthorizedAccess, "the SASL mechanism %.40q is not offered, only %s", m, strings.Join(h.Mechanisms(), " and ")))
	case m == Plain:
		c.authenticatePlain(init.Response)
	case m == Anonymous:
		c.acceptLogin(m, access.Anonymous)
	default:
		if refusal := c.checkCertificate(string(bytes.Trim(init.Response, "\x00"))); refusal != nil {
			c.refuseLogin(refusal)
		} else {
			c.acceptLogin(m, c.arrival.CertificateName)
		}
	}
}

func (h *connHandler) WithoutSASL() (refusal *wire.Error) {
	h.skippedSASL = true
	switch c := (*Conn)(h); {
	case c.offers(External):
		if refusal = c.checkCertificate(""); refusal == nil {
			c.become(External, c.arrival.CertificateName)
		}
	case c.offers(Anonymous):
		c.become(Anonymous, access.Anonymous)
	default:
		refusal = wire.Errorf(wire.UnauthorizedAccess, "the client skipped SASL, and the listener admits no anonymous client")
	}
	if refusal != nil {
		h.core.refusedLogins++
	}
	return refusal
}

// authenticatePlain reads the message of RFC 4616 §2.
func (c *Conn) authenticatePlain(message []byte) {
	fields := bytes.SplitN(message, []byte{0}, 4)
	switch {
	case len(fields) != 3:
		c.refuseLogin(wire.Errorf(wire.UnauthorizedAccess, "the initial response of PLAIN does not hold a user and a password"))
	case len(fields[0]) > 0 && !bytes.Equal(fields[0], fields[1]):
		c.refuseLogin(errImpersonation)
	default:
		user := string(fields[1])
		c.core.logins = append(c.core.logins, Login{
			User: user, Hash: c.core.settings.Users.Rights(user).PasswordHash, Password: bytes.Clone(fields[2]),
			Source: sourceOf(c.arrival.Remote), Transport: c.transport, conn: c,
		})
	}
}

var errImpersonation = wire.Errorf(wire.UnauthorizedAccess, "the client asked to act as another user than it authenticated as")

// checkCertificate takes the user that the client wants to act as, if it named one.
func (c *Conn) checkCertificate(actAs string) *wire.Error {
	switch name, users := c.arrival.CertificateName, c.core.settings.Users; {
	case actAs != "" && actAs != name:
		return errImpersonation
	case len(name) > endpoint.MaxNameLength: // no other router would take it with a request
		return wire.Errorf(wire.UnauthorizedAccess,
			"the common name of the client's certificate has %d bytes, but the limit is %d", len(name), endpoint.MaxNameLength)
	case !users.IsOpen() && users.Find(name) == nil:
		return wire.Errorf(wire.UnauthorizedAccess, "there is no [[user]] called %.200q, the common name of the client's certificate", name)
	}
	return nil
}

func (c *Conn) acceptLogin(m Mechanism, user string) {
	c.become(m, user)
	c.endpoint.Authenticated(wire.SASLOK, nil)
}

func (c *Conn) refuseLogin(cause *wire.Error) {
	c.core.refusedLogins++
	c.endpoint.Authenticated(wire.SASLFailed, cause)
}

func (c *Conn) become(m Mechanism, user string) {
	c.mechanism, c.requester = m, &Requester{User: user, Loopback: isLoopback(c.arrival.Remote)}
	if c.arrival.As != nil {
		c.requester = c.arrival.As
	}
	c.findRights()
	c.log(slog.LevelDebug, "client authenticated", slog.String("mechanism", string(m)))
}

// reviewLogin returns why the connection would not be admitted any more, after a reload.
func (c *Conn) reviewLogin() *wire.Error {
	if c.requester == nil || c.arrival.Prelude != nil {
		return nil
	}
	switch users, name := c.core.settings.Users, c.requester.User; {
	case !c.offers(c.mechanism):
		return errNoLongerOffered(c.mechanism)
	case c.mechanism == External:
		return c.checkCertificate("")
	case c.mechanism == Plain && (users.Find(name) == nil || users.Find(name).PasswordHash != c.passwordHash):
		return wire.Errorf(wire.UnauthorizedAccess, "the user %q was removed, or has another password", name)
	}
	return nil
}

func errNoLongerOffered(m Mechanism) *wire.Error {
	return wire.Errorf(wire.UnauthorizedAccess, "the listener no longer admits clients by %s", m)
}

// inMemory is the remote address of a [net.Pipe].
const inMemory = "pipe"

func sourceOf(remote string) netip.Addr {
	peer, _ := netip.ParseAddrPort(remote) // in memory there is none
	return peer.Addr().Unmap()
}

func isLoopback(remote string) bool { return remote == inMemory || sourceOf(remote).IsLoopback() }
