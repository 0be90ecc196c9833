// Package admission turns a fresh connection between two routers into a mesh
// link, or refuses it in words that reach both ends.
//
// The handshake opens like any AMQP connection:
//
//	dialler                                listener
//	TLS 1.3, if it has a secret or tls  ⇄
//	SASL header                         →
//	                                    ←  SASL header, mechanisms
//	sasl-init: its role, its proof      →
//	                                    ←  sasl-outcome: its proof, or why not
//	AMQP header, open                   →
//	                                    ←  AMQP header, open, verdict
//	verdict                             →
//
// A verdict is an empty frame, or a close that says why not. The next byte in
// either direction belongs to the mesh's own records.
//
// That is the way in at a mesh port. A router may also log in at a listener: see call.go.
package admission

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// Timeout bounds a whole handshake.
	Timeout = 10 * time.Second

	// Bounds on the handshakes that others have begun and not finished.
	maxUnfinished          = 1024
	maxUnfinishedPerSource = 64

	// lingerTime is how long a refused peer has to read why, and hang up.
	lingerTime = time.Second

	// Mechanism is that of SASL at a mesh port.
	Mechanism = "SIGNALBOX-MESH"
)

// Config is what a [Gate] needs. With no files, links are not encrypted and anyone is admitted.
type Config struct {
	Self          Identity
	CrossZoneCost int
	Secrets       SecretFiles
	TLS           TLSFiles // all three, or none

	// Admit has the last word on a peer that has proved itself. Its error is a [Conflict].
	Admit  func(Peer) error
	Logger *slog.Logger
}

// A Peer is the router at the other end of a link, and the terms that both ends agreed on.
type Peer struct {
	Identity
	Version  uint32 // the highest that both speak
	Cost     int
	Explicit bool // the cost is from a [[mesh.link]] or a [[listener]]
	Remote   string
	Failover []wire.Server // that the listening end has named
}

// A Gate does one router's handshakes. It is safe for concurrent use.
type Gate struct {
	config       Config
	secrets      *watched[secrets]
	certificates *watched[certificates]
	throwaway    tls.Certificate
	said         recent // refusals, with their sources
	clientPorts  recent // addresses that turned out to be for AMQP clients

	mu         sync.Mutex
	unfinished int
	bySource   map[string]int
}

// New reads the files. They are read again for each handshake.
func New(config Config) (*Gate, error) {
	g := &Gate{config: config, bySource: map[string]int{}}
	var err error
	if g.secrets, err = config.Secrets.watch(); err != nil {
		return nil, err
	}
	if g.certificates, err = config.TLS.watch(); err != nil {
		return nil, err
	}
	if g.throwaway, err = throwaway(); err != nil {
		return nil, fmt.Errorf("cannot make a certificate for mesh links: %w", err)
	}
	return g, nil
}

// A handshake is one end's state. Its channel becomes TLS on the way, if at all.
type handshake struct {
	channel
	gate         *Gate
	secrets      secrets
	certificates certificates
	secured      *tls.ConnectionState // nil without TLS
	binding      []byte               // the TLS exporter value
}

// shake runs one end's steps under the deadline. It closes conn unless they succeed.
func (g *Gate) shake(ctx context.Context, conn net.Conn, steps func(*handshake) (Peer, error)) (net.Conn, Peer, error) {
	h := &handshake{
		channel: channel{conn}, gate: g,
		secrets: g.secrets.current(g.config.Logger), certificates: g.certificates.current(g.config.Logger),
	}
	// A deadline fails only on a closed connection, as the next read will.
	_ = conn.SetDeadline(time.Now().Add(Timeout))
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	peer, err := steps(h)
	if refusal, ok := errors.AsType[*RefusalError](err); ok && !refusal.ByPeer {
		linger(conn)
	}
	switch {
	case !stop():
		err = ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the handshake did not finish within %v", Timeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the other end hung up during the handshake")
	}
	if err != nil {
		conn.Close()
		return nil, Peer{}, err
	}
	_ = conn.SetDeadline(time.Time{})
	return h.Conn, peer, nil
}

// linger lets the peer read our refusal: closing with input unread would reset the connection.
func linger(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = conn.SetDeadline(time.Now().Add(lingerTime))
		_, _ = io.CopyN(io.Discard, conn, 64<<10) // whatever ends it will do
	}
}

// secure does the TLS handshake, and goes on inside it.
func (h *handshake) secure(conn *tls.Conn) (err error) {
	if err := conn.Handshake(); err != nil {
		return err
	}
	h.Conn, h.secured = conn, new(conn.ConnectionState())
	h.binding, err = h.secured.ExportKeyingMaterial(exporterLabel, nil, 32)
	return err
}

func (h *handshake) hello(cost int) *hello {
	return &hello{Identity: h.gate.config.Self, cost: cost, crossZoneCost: h.gate.config.CrossZoneCost}
}

// peer works out the terms, which come out the same at both ends.
func (h *handshake) peer(theirs Identity, version uint32, dialler, listener *hello) Peer {
	return Peer{theirs, version, linkCost(dialler, listener), dialler.cost > 0 || listener.cost > 0, h.RemoteAddr().String(), listener.failover}
}

// judge gives this end's verdict on a peer.
func (h *handshake) judge(peer Peer) *RefusalError {
	if peer.Boot == h.gate.config.Self.Boot {
		return &RefusalError{Kind: Self, Reason: "the router has dialled itself"}
	}
	if err := h.gate.config.Admit(peer); err != nil {
		return &RefusalError{Kind: Conflict, Reason: err.Error()}
	}
	return nil
}
