package router

import (
	"net"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/core"
)

// This file takes the routers that log in at a listener from there to the mesh:
//
//	listener → core: SASL and open, as for a client → gate: the verdicts → engine: the link

// PutThrough implements [core.Switchboard]. The socket's reader ends after this
// call, and the socket is passed on where it would have been closed.
func (s *socket) PutThrough(call *core.Call) {
	s.call = call
	s.halfClosed = true // so that it never is
}

// answer completes the handshake of a router that a listener has admitted.
func (m *meshNode) answer(conn net.Conn, call *core.Call) {
	m.turning.Lock()
	defer m.turning.Unlock()
	if !m.dialling {
		closeAtOnce(conn)
		return
	}
	m.accepting.Go(func() {
		answer := admission.Answer{Cost: call.Cost, EdgesOnly: call.EdgesOnly, Failover: call.Failover}
		if conn, peer, err := m.terms.Load().gate.Answer(m.ctx, conn, &call.Open, answer); err == nil { // else the gate has logged it
			m.addAccepted(conn, peer, core.LinkOrigin{Call: call})
		}
	})
}
