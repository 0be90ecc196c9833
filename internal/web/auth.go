package web

import (
	"errors"
	"log/slog"
	"net/http"
	"net/netip"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/password"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// A caller is who made a request.
type caller struct {
	name    string
	isKnown bool          // by a password or a certificate
	users   *access.Users // at the time of the request
}

// requester is never on loopback: so is every page in the operator's browser, and whatever a proxy lets in.
func (c caller) requester() core.Requester { return core.Requester{User: c.name} }

func (c caller) manage() access.Manage { return c.users.Rights(c.name).Manage }

// mayStillRead reports whether a reload has left the caller both their password and their right.
func (c caller) mayStillRead(users *access.Users) bool {
	now := users.Rights(c.name)
	return now.Manage >= access.ManageRead && now.PasswordHash == c.users.Rights(c.name).PasswordHash
}

// A handler answers a caller, or returns an error before it has written anything.
type handler func(http.ResponseWriter, *http.Request, caller) error

// needing lets only those callers through who have a right.
func (s *Server) needing(right access.Manage, next handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := s.identify(r)
		if err == nil {
			err = s.permit(who, right)
		}
		if err == nil {
			err = next(w, r, who)
		}
		if err != nil {
			fail(w, err)
		}
	})
}

var errNoPasswords = refuse(http.StatusForbidden,
	"this needs a login, and passwords are not taken where they would cross a network in the clear: set tls in [http], or else insecure = true")

// permit says why a caller lacks a right. Whoever has none and has not logged in is asked to, whatever they want.
func (s *Server) permit(who caller, right access.Manage) error {
	switch has := who.manage(); {
	case has >= right && (who.isKnown || has != access.ManageNone):
		return nil
	case who.isKnown:
		return refuse(http.StatusForbidden, "the user %s has manage = %q, and this needs %q", spell.Quote(who.name), has, right)
	}
	return s.askToLogIn(who, max(right, access.ManageRead))
}

// askToLogIn returns a challenge, or says why no password would help.
func (s *Server) askToLogIn(who caller, right access.Manage) error {
	switch {
	case who.users.IsOpen():
		return refuse(http.StatusForbidden,
			`HTTP is read-only while the router has no users: add a [[user]] with manage = "write", or use the command line on the router's machine`)
	case !s.config.AllowPasswords:
		return errNoPasswords
	}
	return refuse(http.StatusUnauthorized, "log in as a user with manage = %q", right)
}

// identify goes by the password if there is one, and otherwise by the certificate.
func (s *Server) identify(r *http.Request) (caller, error) {
	users := s.config.Host.Users()
	switch {
	case users.IsOpen():
	case r.Header.Get("Authorization") != "":
		name, err := s.checkPassword(r, users)
		return caller{name, true, users}, err
	case r.TLS != nil && len(r.TLS.VerifiedChains) > 0:
		name := r.TLS.VerifiedChains[0][0].Subject.CommonName
		if users.Find(name) == nil {
			s.noteRefusal(r, users, name, "the certificate's common name "+spell.Quote(name)+" is no user")
			return caller{}, refuse(http.StatusForbidden, "the certificate's common name %s is no user of this router", spell.Quote(name))
		}
		return caller{name, true, users}, nil
	}
	return caller{access.Anonymous, false, users}, nil
}

func (s *Server) checkPassword(r *http.Request, users *access.Users) (name string, _ error) {
	name, secret, isBasic := r.BasicAuth()
	switch {
	case !s.config.AllowPasswords:
		s.noteRefusal(r, users, name, "passwords need tls or insecure in [http]")
		return "", errNoPasswords
	case !isBasic:
		return "", refuse(http.StatusUnauthorized, "the header Authorization must have the scheme Basic")
	}
	var hash string
	if u := users.Find(name); u != nil && u.PasswordHash != "" {
		hash = u.PasswordHash
	} else {
		hash = password.NoUser(name)
	}
	ctx, cancel := s.untilClose(r.Context())
	defer cancel()
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // all that are not TCP count as one
	switch err := s.config.Checker.Check(ctx, peer.Addr(), hash, []byte(secret)); {
	case err == nil:
		return name, nil
	case errors.Is(err, password.ErrWrong):
		s.noteRefusal(r, users, name, err.Error())
		return "", refuse(http.StatusUnauthorized, "%v", err)
	case errors.Is(err, password.ErrBusy):
		s.noteRefusal(r, users, name, err.Error())
		return "", refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return "", refuse(http.StatusServiceUnavailable, "the password check was cut short")
}

// noteRefusal logs the name only if it is a user's, since any other may be a password in the wrong field.
func (s *Server) noteRefusal(r *http.Request, users *access.Users, name, cause string) {
	s.refusedLogins.Add(1)
	attrs := []slog.Attr{slog.String("peer", r.RemoteAddr), slog.String("cause", cause)}
	if users.Find(name) != nil {
		attrs = append(attrs, slog.String("user", name))
	}
	s.loginLog.warn("an HTTP login was refused", attrs...)
}
