package router

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/meshdial"
)

// This file has the links that log in at another router's listener.

// A meshLogin is how one link gets in.
type meshLogin struct {
	link   MeshLinkConfig // effective
	dialer *doorway.Dialer
	rota   *rota
}

// A dialerMaker takes effective keys, and the configuration that they are in.
type dialerMaker func(config Config, keys LoginConfig, ipVersion int) (*doorway.Dialer, error)

// addLinks puts the configured links into terms that are being made.
func (m *meshNode) addLinks(terms *meshTerms, config Config) error {
	terms.logins = map[string]*meshLogin{}
	for _, link := range config.Mesh.Links {
		fixed := meshdial.Fixed{Address: link.To, Cost: link.Cost}
		if link.logsIn() {
			dialer, err := m.newDialer(config, link.LoginConfig, link.IPVersion)
			if err != nil {
				return err
			}
			fixed.Login = link.digest()
			terms.logins[fixed.Login] = &meshLogin{link, dialer, m.rotaFor(fixed.Login, link)}
		}
		terms.links, terms.names = append(terms.links, fixed), append(terms.names, link.Name)
	}
	return nil
}

func (m *meshNode) rotaFor(digest string, link MeshLinkConfig) *rota {
	if former := m.terms.Load(); former != nil && former.logins[digest] != nil {
		return former.logins[digest].rota
	}
	return newRota(link)
}

// digest changes with any key of an effective link but its cost, so that a reload then makes the link anew.
func (l MeshLinkConfig) digest() string {
	texts := []string{l.Name, l.To, l.TLS, l.User, string(l.Password), l.PasswordFile}
	verifies := l.VerifyHostName != nil && *l.VerifyHostName
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t %d", texts, l.Failover, l.Auth, verifies, l.IPVersion))
	return string(sum[:])
}

// logIn is connect for a link that leads to a listener.
func (m *meshNode) logIn(ctx context.Context, attempt meshdial.Attempt) (meshdial.Link, error) {
	terms := m.terms.Load()
	login := terms.logins[attempt.Login]
	if login == nil {
		return meshdial.Link{}, errors.New("the link has been removed")
	}
	failure := meshdial.ErrSelf
	servers, done := login.rota.begin()
	defer done()
	for _, server := range servers {
		link, err := m.logInAt(ctx, terms, login, attempt.At(server))
		switch {
		case err == nil, ctx.Err() != nil: // as it is once another attempt has succeeded
			return link, err
		case errors.Is(err, meshdial.ErrSelf):
			login.rota.skip(server)
		case errors.Is(failure, meshdial.ErrSelf), isRefusal(failure) && !isRefusal(err): // which is tried again sooner
			if failure = err; server != login.link.To {
				failure = fmt.Errorf("at its stand-by %s: %w", server, err)
			}
			login.rota.failed(server)
		}
	}
	return meshdial.Link{}, failure
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*admission.RefusalError](err)
	return ok
}

var errLoginTimeout = fmt.Errorf("the login did not finish within %v", admission.Timeout)

func (m *meshNode) logInAt(ctx context.Context, terms *meshTerms, login *meshLogin, attempt meshdial.Attempt) (meshdial.Link, error) {
	dialling, cancel := context.WithTimeoutCause(ctx, admission.Timeout, errLoginTimeout)
	defer cancel()
	departure, err := login.dialer.Dial(dialling, attempt.Address)
	if err != nil {
		return meshdial.Link{}, err
	}
	conn, peer, err := terms.gate.Call(ctx, departure.Conn, requestOf(attempt))
	if err != nil {
		return meshdial.Link{}, checkSelf(err, departure.Conn)
	}
	login.rota.linked(attempt.Address, login.link.followable(peer.Failover, terms.insecure))
	return m.addLink(conn, peer, core.LinkOrigin{
		Dialled: attempt.Address, Mechanism: core.Mechanism(departure.Mechanism), User: departure.User,
		TLSVersion: departure.TLSVersion, TLSCipher: departure.Cipher,
	})
}
