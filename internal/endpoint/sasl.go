package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// An Authenticator finds out who the peer of a connection is.
type Authenticator interface {
	// Mechanisms returns those that SASL offers.
	Mechanisms() []string
	// Authenticate takes the peer's choice, which is valid only during the call.
	// The connection is paused until [Conn.Authenticated], which may be called at once.
	Authenticate(init *wire.SASLInit)
	// WithoutSASL admits a peer that skips it, or returns why not.
	WithoutSASL() *wire.Error
}

func (c *Conn) beginSASL() {
	c.out.write([]byte(wire.HeaderSASL))
	c.sendSASL(&wire.SASLMechanisms{Mechanisms: c.handler.Mechanisms()})
	c.phase = awaitingSASLInit
}

func (c *Conn) onSASLInit(fields wire.Value) {
	var init wire.SASLInit
	c.phase = authenticating
	if err := init.Decode(fields); err != nil {
		c.Authenticated(wire.SASLFailed, wire.Errorf(wire.DecodeError, "sasl-init: %v", err))
	} else {
		c.handler.Authenticate(&init)
	}
}

// Authenticated ends SASL, and with a cause the connection too. It sends the outcome and
// nothing after it: some clients lose bytes that arrive before they have sent their AMQP header.
func (c *Conn) Authenticated(code wire.SASLCode, cause *wire.Error) {
	if c.phase != authenticating {
		return // it has been closed meanwhile
	}
	c.sendSASL(&wire.SASLOutcome{Code: code})
	if c.phase = awaitingAMQPHeader; cause != nil {
		c.Close(cause)
	}
	c.handler.Wake()
}

func (c *Conn) sendSASL(p wire.Performative) {
	c.out.write(wire.AppendFrame(nil, wire.FrameSASL, 0, p))
}
