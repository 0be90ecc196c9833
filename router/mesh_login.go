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

// This file has the links that log in at another router's listener, and the status of all that are configured.

// MeshLinks returns the status of each of [MeshConfig.Links], in the order of the
// configuration. A link's Container is the id of the router at its other end.
func (r *Router) MeshLinks() []ConnectorStatus {
	if r.mesh == nil {
		return nil
	}
	terms, dialer := r.mesh.terms.Load(), r.mesh.started.Load()
	statuses := make([]ConnectorStatus, len(terms.links))
	for i, link := range terms.links {
		var status meshdial.Status
		if dialer != nil {
			status = dialer.Status(link)
		}
		statuses[i] = ConnectorStatus{
			Name: terms.names[i], To: link.Address, Servers: []string{link.Address}, Server: link.Address,
			Connected: status.Peer != "", Container: status.Peer, Err: status.Failure,
		}
	}
	return statuses
}

// A dialerMaker takes effective keys, and the configuration that they are in.
type dialerMaker func(Config, dialKeys) (*doorway.Dialer, error)

func (t *meshTerms) addLinks(config Config, newDialer dialerMaker) (err error) {
	t.logins = map[string]*doorway.Dialer{}
	for _, link := range config.Mesh.Links {
		fixed := meshdial.Fixed{Address: link.To, Cost: link.Cost}
		if link.logsIn() {
			fixed.Login = link.digest()
			if t.logins[fixed.Login], err = newDialer(config, link.dialKeys(config.Mesh.Insecure)); err != nil {
				return err
			}
		}
		t.links, t.names = append(t.links, fixed), append(t.names, link.Name)
	}
	return nil
}

// digest changes with any key of an effective link, so that a reload then makes the link anew.
func (l MeshLinkConfig) digest() string {
	verifies := l.VerifyHostName != nil && *l.VerifyHostName
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %t",
		[]string{l.Name, l.To, l.TLS, l.User, string(l.Password), l.PasswordFile}, l.Auth, verifies))
	return string(sum[:])
}

var errLoginTimeout = fmt.Errorf("the login did not finish within %v", admission.Timeout)

// logIn is connect for a link that leads to a listener.
func (m *meshNode) logIn(ctx context.Context, attempt meshdial.Attempt) (meshdial.Link, error) {
	terms := m.terms.Load()
	dialer := terms.logins[attempt.Login]
	if dialer == nil {
		return meshdial.Link{}, errors.New("the link has been removed")
	}
	dialling, cancel := context.WithTimeoutCause(ctx, admission.Timeout, errLoginTimeout)
	defer cancel()
	departure, err := dialer.Dial(dialling, attempt.Address)
	if err != nil {
		return meshdial.Link{}, err
	}
	conn, peer, err := terms.gate.Call(ctx, departure.Conn, requestOf(attempt))
	if err != nil {
		return meshdial.Link{}, checkSelf(err, departure.Conn)
	}
	return m.addLink(conn, peer, core.LinkOrigin{
		Dialled: attempt.Address, Mechanism: core.Mechanism(departure.Mechanism), User: departure.User,
		TLSVersion: departure.TLSVersion, TLSCipher: departure.Cipher,
	})
}
