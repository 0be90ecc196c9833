package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"time"
)

func (c *conn) handshake(ctx context.Context, at Endpoint, name string) error {
	if !at.isRelay {
		if err := c.authenticate(at.credentials()); err != nil {
			return err
		}
	}
	if err := c.exchangeHeaders(protocolAMQP); err != nil {
		return err
	}

	container := "signalbox-bench-" + name + "-" + rand.Text()[:8]
	open, err := c.exchange(codeOpen, text(container), null, uint4(maxFrameSize))
	if err != nil {
		return err
	}
	c.peerMaxFrame = int(min(open.number(2, maxFrameSize), maxFrameSize))
	if c.peerMaxFrame < minFrameSize {
		return fmt.Errorf("max-frame-size %d is below the minimum of %d", c.peerMaxFrame, minFrameSize)
	}
	if idleTimeout := time.Duration(open.number(4, 0)) * time.Millisecond; idleTimeout > 0 {
		c.background.Go(func() { c.beat(ctx, idleTimeout/2) })
	}

	begin, err := c.exchange(codeBegin, null, uint4(0), uint4(wideWindow), uint4(wideWindow))
	if err != nil {
		return err
	}
	c.nextIncoming, c.peerWindow = begin.number(1, 0), begin.number(2, 0)
	return nil
}

func (c *conn) authenticate(mechanism, response string) error {
	if err := c.exchangeHeaders(protocolSASL); err != nil {
		return err
	}
	offer, err := c.await(codeSASLMechanisms)
	if err != nil {
		return err
	}
	// A password must not go to a server that has not asked for one. In every
	// encoding of a symbol or an array of them, a name follows its length.
	if !bytes.Contains(offer.field(0), append([]byte{byte(len(mechanism))}, mechanism...)) {
		return fmt.Errorf("the server does not offer SASL %s", mechanism)
	}
	if err := c.send(frameSASL, described(codeSASLInit, symbol(mechanism), blob(response))); err != nil {
		return err
	}
	outcome, err := c.await(codeSASLOutcome)
	if err != nil {
		return fmt.Errorf("SASL %s: %w", mechanism, err)
	}
	if code := outcome.number(0, 1); code != 0 {
		return fmt.Errorf("SASL %s was refused with code %d", mechanism, code)
	}
	return nil
}

func (c *conn) exchangeHeaders(protocol string) error {
	if err := c.write([]byte(protocol)); err != nil {
		return err
	}
	if err := c.fill(headerSize); err != nil {
		return err
	}
	if got := string(c.buf[c.start:][:headerSize]); got != protocol {
		return fmt.Errorf("the server answered protocol header %q with %q", protocol, got)
	}
	c.start += headerSize
	return nil
}

// exchange sends a performative and returns the peer's of the same kind.
func (c *conn) exchange(code byte, fields ...[]byte) (*composite, error) {
	if err := c.send(frameAMQP, described(code, fields...)); err != nil {
		return nil, err
	}
	return c.await(code)
}
