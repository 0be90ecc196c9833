package admission

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"

	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/rewind"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Accept does the listener's half of the handshake, and returns the connection
// to go on with. Otherwise it closes conn, and logs why unless it has lately.
func (g *Gate) Accept(ctx context.Context, conn net.Conn) (net.Conn, Peer, error) {
	return g.serve(ctx, conn, (*handshake).accept)
}

// serve runs a listener's steps, within the bounds on unfinished handshakes.
func (g *Gate) serve(ctx context.Context, conn net.Conn, steps func(*handshake) (Peer, error)) (net.Conn, Peer, error) {
	remote := conn.RemoteAddr().String()
	source, _, _ := net.SplitHostPort(remote)
	if refusal := g.enter(source); refusal != nil {
		conn.Close()
		g.report(source, remote, refusal)
		return nil, Peer{}, refusal
	}
	defer g.leave(source)
	return g.shake(ctx, conn, func(h *handshake) (Peer, error) {
		peer, err := steps(h)
		if err != nil {
			g.report(source, remote, err)
		}
		return peer, err
	})
}

func (g *Gate) enter(source string) *RefusalError {
	const advice = "; find out what connects to the mesh port and then stays silent"
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.bySource[source] == maxUnfinishedPerSource:
		return refusef("%d handshakes from this address are unfinished, which is the limit"+advice, maxUnfinishedPerSource)
	case g.unfinished == maxUnfinished:
		return refusef("%d handshakes are unfinished, which is the limit"+advice, maxUnfinished)
	}
	g.unfinished++
	g.bySource[source]++
	return nil
}

func (g *Gate) leave(source string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unfinished--
	if g.bySource[source]--; g.bySource[source] == 0 {
		delete(g.bySource, source)
	}
}

// report logs a failure. One that is no refusal is most likely a health check, or a dial that was called off.
func (g *Gate) report(source, remote string, err error) {
	if refusal, ok := errors.AsType[*RefusalError](err); ok && refusal.IsFault() && g.said.isNew(source+" "+err.Error()) {
		g.config.Logger.Warn("mesh link refused", "remote", remote, "cause", err)
	} else {
		g.config.Logger.Debug("mesh handshake ended", "remote", remote, "cause", err)
	}
}

func (h *handshake) accept() (Peer, error) {
	header, err := h.readHeader()
	if err == nil && isTLSHandshake(header) {
		if err = h.acceptTLS(header); err == nil {
			header, err = h.readHeader()
		}
	}
	switch {
	case err != nil:
		return Peer{}, err
	case header == wire.HeaderAMQP:
		return Peer{}, h.turnClientAway()
	case header != wire.HeaderSASL:
		// AMQP 1.0 §2.2: answer with a header that we do speak.
		return Peer{}, h.refuse(notARouter(header), wire.HeaderSASL, wire.FrameSASL)
	}
	claimed, err := h.acceptSASL()
	if err != nil {
		return Peer{}, err
	}
	return h.acceptOpen(claimed)
}

// isTLSHandshake knows a TLS record by its type and major version (RFC 8446 §5.1).
func isTLSHandshake(header string) bool { return strings.HasPrefix(header, "\x16\x03") }

// refuse tells the peer, if it still listens, and returns the refusal either way.
func (h *handshake) refuse(r *RefusalError, header string, t wire.FrameType, frames ...wire.Performative) error {
	_ = h.write(header, t, frames...)
	return r
}

func (h *handshake) isGuarded() bool {
	return len(h.secrets.mesh) > 0 || len(h.secrets.edge) > 0 || h.certificates.isMutual()
}

func (h *handshake) acceptTLS(header string) error {
	if !h.isGuarded() {
		return h.refuse(refusef(reasonListenerPlain), wire.HeaderSASL, wire.FrameSASL)
	}
	config := baseTLSConfig()
	config.Certificates = []tls.Certificate{h.gate.throwaway}
	if h.certificates.isMutual() {
		// The certificate is verified in authenticate, whose refusal can say what to do.
		config.Certificates[0], config.ClientAuth = h.certificates.own, tls.RequestClientCert
	}
	err := h.secure(tls.Server(rewind.Conn(h.Conn, []byte(header)), config))
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return peerRefusal(Misconfigured, op.Err.Error()+"; "+adviceCertificates)
	}
	return err
}

// acceptSASL returns the part that the dialler has proved.
func (h *handshake) acceptSASL() (part, error) {
	// ANONYMOUS admits nobody. It lets a client get far enough to be told that it has the wrong port.
	offer := &wire.SASLMechanisms{Mechanisms: []string{Mechanism, "ANONYMOUS"}}
	if err := h.write(wire.HeaderSASL, wire.FrameSASL, offer); err != nil {
		return 0, err
	}
	var init wire.SASLInit
	switch err := h.read(wire.FrameSASL, wire.CodeSASLInit, &init); {
	case err != nil:
		return 0, err
	case init.Mechanism != Mechanism:
		if h.write("", wire.FrameSASL, &wire.SASLOutcome{Code: wire.SASLOK}) != nil || h.expectHeader(wire.HeaderAMQP) != nil {
			return 0, refusef(reasonClientAtMeshPort)
		}
		return 0, h.turnClientAway()
	}
	claimed, answer, refusal := h.authenticate(init.Response)
	if refusal != nil {
		return 0, h.refuse(refusal, "", wire.FrameSASL, &outcome{wire.SASLFailed, []byte(refusal.Reason)})
	}
	return claimed, h.write("", wire.FrameSASL, &outcome{wire.SASLOK, answer})
}

// turnClientAway answers a client's AMQP header with an open and a close.
func (h *handshake) turnClientAway() error {
	refusal := refusef(reasonClientAtMeshPort)
	// A stranger does not learn our id.
	open := &wire.Open{ContainerID: "signalbox-mesh-port", MaxFrameSize: maxFrameSize}
	var theirs wire.Open
	if h.write(wire.HeaderAMQP, wire.FrameAMQP) != nil || h.read(wire.FrameAMQP, wire.CodeOpen, &theirs) != nil {
		return refusal
	}
	if record.IsRouter(&theirs) {
		refusal = refusef(reasonLoginAtMeshPort)
	}
	return h.refuse(refusal, "", wire.FrameAMQP, open, verdict(refusal))
}

// authenticate checks a dialler's response, which is its part and then its
// proof, if any. It answers with a proof of the secret that matched.
func (h *handshake) authenticate(response []byte) (claimed part, answer []byte, _ *RefusalError) {
	if len(response) == 0 || part(response[0]) != diallingInterior && part(response[0]) != diallingEdge {
		return 0, nil, garbled("the SASL response names no role")
	}
	claimed, proof := part(response[0]), response[1:]
	if h.secured == nil {
		if h.isGuarded() {
			return 0, nil, refusef(reasonDiallerPlain)
		}
		return claimed, nil, nil
	}

	hasSecret, hasEdgeSecret := len(h.secrets.mesh) > 0, len(h.secrets.edge) > 0 && claimed == diallingEdge
	matched, proved := h.secrets.match(claimed, h.binding, proof)
	// Where a certificate alone makes a router interior, edges must not need one.
	byEdgeSecret := !hasSecret && hasEdgeSecret && len(proof) > 0
	if h.certificates.isMutual() && !byEdgeSecret {
		if err := h.certificates.verify(h.secured.PeerCertificates, x509.ExtKeyUsageClientAuth); err != nil {
			return 0, nil, refusef("the dialling router's certificate is not accepted: %v; %s", err, adviceCertificates)
		}
	}
	switch {
	case proved:
		return claimed, matched.prove(acceptingInterior, h.binding), nil
	case len(proof) > 0 && (hasSecret || hasEdgeSecret):
		return 0, nil, refusef(reasonWrongSecret)
	case hasSecret:
		return 0, nil, refusef(reasonDiallerNoSecret)
	case !h.certificates.isMutual():
		return 0, nil, refusef(reasonEdgesOnly)
	case len(proof) > 0:
		return 0, nil, refusef(reasonListenerNoSecret)
	}
	return claimed, nil, nil // by its certificate
}

func (h *handshake) acceptOpen(claimed part) (Peer, error) {
	if err := h.expectHeader(wire.HeaderAMQP); err != nil {
		return Peer{}, err
	}
	var open wire.Open
	if err := h.read(wire.FrameAMQP, wire.CodeOpen, &open); err != nil {
		return Peer{}, err
	}
	return h.answerOpen(&open, h.hello(0), wire.HeaderAMQP, func(isEdge bool) *RefusalError {
		if isEdge != (claimed == diallingEdge) {
			return garbled("the role in the open is not the one that was proved")
		}
		return nil
	})
}

// answerOpen exchanges verdicts with a dialler. The header, if any, goes ahead of our open.
func (h *handshake) answerOpen(open *wire.Open, own *hello, header string, checkRole func(isEdge bool) *RefusalError) (Peer, error) {
	theirs, version, refusal := parseHello(open, own.Identity)
	peer := h.peer(theirs.Identity, version, &theirs, own)
	if refusal == nil {
		refusal = checkRole(theirs.Edge)
	}
	if refusal == nil {
		refusal = h.judge(peer)
	}
	if refusal != nil {
		return Peer{}, h.refuse(refusal, header, wire.FrameAMQP, own, verdict(refusal))
	}
	if err := h.write(header, wire.FrameAMQP, own, verdict(nil)); err != nil {
		return Peer{}, err
	}
	return peer, h.readVerdict()
}
