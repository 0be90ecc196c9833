package admission

import (
	"context"
	"crypto/hmac"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"

	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Request is what a dialler asks of one handshake.
type Request struct {
	Host string // sent as the TLS server name, for proxies that route by it
	Cost int    // 0: the listener's, else by the zones

	// Claim is the last step. If it reports false, the link is declined as [Redundant].
	Claim func(id string) bool
}

// Dial does the dialler's half of the handshake on conn, and returns the
// connection to go on with. Otherwise it closes conn; the error is a [*RefusalError]
// if either end declined, and is the caller's to log.
func (g *Gate) Dial(ctx context.Context, conn net.Conn, request Request) (net.Conn, Peer, error) {
	return g.shake(ctx, conn, func(h *handshake) (Peer, error) {
		if len(h.secrets.mesh) > 0 || h.certificates.isMutual() {
			if err := h.dialTLS(request.Host); err != nil {
				return Peer{}, err
			}
		}
		if err := h.dialSASL(); err != nil {
			return Peer{}, err
		}
		return h.dialOpen(request)
	})
}

func (h *handshake) dialTLS(host string) error {
	remote := h.RemoteAddr().String()
	if h.gate.clientPorts.has(remote) {
		// Asking in plain whether it still is one spares its log another line about TLS.
		if err := h.readOffer(); err != nil {
			return err
		}
		h.gate.clientPorts.forget(remote)
		return errors.New("the port has only just become a mesh port")
	}
	config := baseTLSConfig()
	config.ServerName = host
	config.InsecureSkipVerify = true // the secret or VerifyConnection takes the place of the usual check
	if h.certificates.isMutual() {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &h.certificates.own, nil }
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if err := h.certificates.verify(state.PeerCertificates, x509.ExtKeyUsageServerAuth); err != nil {
				return refusef("the listening router's certificate is not accepted: %v; %s", err, adviceCertificates)
			}
			return nil
		}
	}
	err := h.secure(tls.Client(h.Conn, config))
	notTLS, ok := errors.AsType[tls.RecordHeaderError](err)
	if !ok {
		return err
	}
	// The two kinds of port answer TLS with different headers.
	switch began := string(notTLS.RecordHeader[:]); began {
	case wire.HeaderSASL[:len(began)]:
		return peerRefusal(Misconfigured, reasonListenerPlain)
	case wire.HeaderAMQP[:len(began)]:
		h.gate.clientPorts.isNew(remote)
		return refusef(reasonRouterAtClient)
	default:
		return notARouter(began)
	}
}

func (h *handshake) dialSASL() error {
	if err := h.readOffer(); err != nil {
		return err
	}
	own := diallingInterior
	if h.gate.config.Self.Edge {
		own = diallingEdge
	}
	response, wantAnswer := []byte{byte(own)}, []byte(nil)
	if len(h.secrets.mesh) > 0 {
		offered := h.secrets.mesh[0]
		response = append(response, offered.prove(own, h.binding)...)
		wantAnswer = offered.prove(acceptingInterior, h.binding)
	}
	if err := h.write("", wire.FrameSASL, &wire.SASLInit{Mechanism: Mechanism, Response: response}); err != nil {
		return err
	}
	var result outcome
	switch err := h.read(wire.FrameSASL, wire.CodeSASLOutcome, &result); {
	case err != nil:
		return err
	case result.code != wire.SASLOK:
		return peerRefusal(Misconfigured, string(result.data))
	case !hmac.Equal(result.data, wantAnswer):
		return refusef(reasonUnproven)
	}
	return nil
}

// readOffer exchanges SASL headers, and makes sure that this is a mesh port.
func (h *handshake) readOffer() error {
	if err := h.write(wire.HeaderSASL, wire.FrameSASL); err != nil {
		return err
	}
	switch header, err := h.readHeader(); {
	case err != nil:
		return err
	case header == wire.HeaderAMQP:
		return refusef(reasonRouterAtClient)
	case header != wire.HeaderSASL:
		return notARouter(header)
	}
	var offer wire.SASLMechanisms
	if err := h.read(wire.FrameSASL, wire.CodeSASLMechanisms, &offer); err != nil || slices.Contains(offer.Mechanisms, Mechanism) {
		return err
	}
	refusal := refusef(reasonRouterAtClient)
	// Asking for the mechanism anyway leaves a line in that server's log, which once is enough.
	if h.gate.clientPorts.isNew(h.RemoteAddr().String()) {
		return h.refuse(refusal, "", wire.FrameSASL, &wire.SASLInit{Mechanism: Mechanism})
	}
	return refusal
}

func (h *handshake) dialOpen(request Request) (Peer, error) {
	own := h.hello(request.Cost)
	own.host = request.Host
	if err := h.write(wire.HeaderAMQP, wire.FrameAMQP, own); err != nil {
		return Peer{}, err
	}
	if err := h.expectHeader(wire.HeaderAMQP); err != nil {
		return Peer{}, err
	}
	var open wire.Open
	if err := h.read(wire.FrameAMQP, wire.CodeOpen, &open); err != nil {
		return Peer{}, err
	}
	if !record.IsRouter(&open) {
		return Peer{}, h.takeLeave()
	}
	if err := h.readVerdict(); err != nil {
		return Peer{}, err
	}
	theirs, version, refusal := parseHello(&open, own.Identity)
	peer := h.peer(theirs.Identity, version, own, &theirs)
	if refusal == nil && theirs.Edge {
		refusal = garbled("the listening router says that it is an edge")
	}
	if refusal == nil {
		refusal = h.judge(peer)
	}
	if refusal == nil && !request.Claim(peer.ID) {
		refusal = &RefusalError{Kind: Redundant, Reason: "the routers are linked already"}
	}
	if refusal != nil {
		return Peer{}, h.refuse(refusal, "", wire.FrameAMQP, verdict(refusal))
	}
	return peer, h.write("", wire.FrameAMQP, verdict(nil))
}
