package admission

import (
	"context"
	"errors"
	"net"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file has the other way in: a router logs in at a listener as any client
// does, so that listener's TLS and SASL admit it, and no secret of the mesh.
//
//	dialler                                listener
//	TLS and SASL, as a client's         ⇄
//	AMQP header, open: Gate.Call        →
//	                                    ←  AMQP header, as to a client
//	                                    ←  open, verdict: Gate.Answer
//	verdict                             →

// Call is [Gate.Dial] on a connection that has logged in at a listener, and whose next byte is the AMQP header.
func (g *Gate) Call(ctx context.Context, conn net.Conn, request Request) (net.Conn, Peer, error) {
	return g.shake(ctx, conn, func(h *handshake) (Peer, error) { return h.dialOpen(request) })
}

// takeLeave closes a connection whose listener has opened it as a client's, and returns why it did.
func (h *handshake) takeLeave() error {
	_ = h.write("", wire.FrameAMQP, &wire.Close{}) // it may have closed first, and said why
	if refusal, ok := errors.AsType[*RefusalError](h.readVerdict()); ok {
		return refusal
	}
	return refusef("the other end speaks AMQP, but is not a Signalbox router; check the address and port")
}

// An Answer is what a listener asks of the routers that log in at it.
type Answer struct {
	Cost      int // 0: the dialler's, else by the zones
	EdgesOnly bool
	Failover  []wire.Server // for the dialler to try once the link is lost
}

// Answer completes the handshake of a router whose open a listener has read, and
// to which it has sent the AMQP header. It returns what [Gate.Accept] does.
func (g *Gate) Answer(ctx context.Context, conn net.Conn, open *wire.Open, answer Answer) (net.Conn, Peer, error) {
	return g.serve(ctx, conn, func(h *handshake) (Peer, error) {
		own := h.hello(answer.Cost)
		own.failover = answer.Failover[:min(len(answer.Failover), maxFailover)]
		return h.answerOpen(open, own, "", func(isEdge bool) *RefusalError {
			if answer.EdgesOnly && !isEdge {
				return refusef(reasonInteriorAtEdges)
			}
			return nil
		})
	})
}
