package admission

import (
	"bytes"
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

// A Caller is a router that has logged in at a listener, as its open describes it.
type Caller struct {
	open wire.Open
}

// CallerOf returns nil if a client's open is not a router's. It keeps no reference to open.
func CallerOf(open *wire.Open) *Caller {
	if !isHello(open) {
		return nil
	}
	return &Caller{wire.Open{ContainerID: open.ContainerID, Properties: bytes.Clone(open.Properties)}}
}

// IsEdge reports whether the caller says that it is an edge. It is held to that.
func (c *Caller) IsEdge() bool {
	edge, _ := (&properties{values: c.open.Properties}).get(keyEdge).Bool()
	return edge
}

// Answer finishes the handshake of a caller whom its listener has admitted, and
// sent the AMQP header. Cost is the listener's, or 0. It returns what [Gate.Accept] does.
func (g *Gate) Answer(ctx context.Context, conn net.Conn, caller *Caller, cost int) (net.Conn, Peer, error) {
	return g.serve(ctx, conn, func(h *handshake) (Peer, error) { return h.answerOpen(&caller.open, caller.IsEdge(), cost, "") })
}
