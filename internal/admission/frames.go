package admission

import (
	"io"
	"net"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// maxFrameSize bounds what a stranger can make us buffer.
const maxFrameSize = 8 << 10

// A channel exchanges the headers and frames of a handshake. It reads no byte
// beyond the one asked for, so that the connection can be handed on as it is.
type channel struct{ net.Conn }

func (c channel) readHeader() (string, error) {
	header := make([]byte, len(wire.HeaderAMQP))
	_, err := io.ReadFull(c, header)
	return string(header), err
}

func (c channel) expectHeader(want string) error {
	header, err := c.readHeader()
	if err == nil && header != want {
		return notARouter(header)
	}
	return err
}

func notARouter(began string) *RefusalError {
	return refusef("the other end is not a Signalbox router: it began with %q; check the address and port", began)
}

func garbled(format string, args ...any) *RefusalError {
	r := refusef(format, args...)
	r.Reason = "the handshake is garbled: " + r.Reason + "; check that the other end is a Signalbox router"
	return r
}

// readBody returns the body of the next frame, which may be empty.
func (c channel) readBody(t wire.FrameType) ([]byte, error) {
	header := make([]byte, wire.FrameHeaderSize)
	if _, err := io.ReadFull(c, header); err != nil {
		return nil, err
	}
	h, fault := wire.ParseFrameHeader(header, maxFrameSize)
	switch {
	case fault != nil:
		return nil, garbled("%s", fault.Description)
	case h.Type != t:
		return nil, garbled("a frame of type %d came in place of one of type %d", h.Type, t)
	}
	rest := make([]byte, h.Size-len(header))
	_, err := io.ReadFull(c, rest)
	return rest[h.Offset-len(header):], err
}

type decodable interface{ Decode(list wire.Value) error }

// read reads a frame that must hold the given performative.
func (c channel) read(t wire.FrameType, want wire.Code, into decodable) error {
	body, err := c.readBody(t)
	if err != nil {
		return err
	}
	return decode(body, want, into)
}

func decode(body []byte, want wire.Code, into decodable) error {
	code, fields, _, err := wire.CutDescribed(body)
	if err == nil && code != want {
		return garbled("%v came in place of %v", code, want)
	}
	if err == nil {
		err = into.Decode(fields)
	}
	if err != nil {
		return garbled("%v: %v", want, err)
	}
	return nil
}

// write sends a header, if it is not empty, and frames. A nil performative is an empty frame.
func (c channel) write(header string, t wire.FrameType, frames ...wire.Performative) error {
	b := []byte(header)
	for _, p := range frames {
		b = wire.AppendFrame(b, t, 0, p)
	}
	_, err := c.Write(b)
	return err
}

// An outcome is a sasl-outcome with its additional-data (AMQP 1.0 §5.3.3.5):
// the listener's proof after success, and the reason after failure.
type outcome struct {
	code wire.SASLCode
	data []byte
}

func (o *outcome) Append(b []byte) []byte {
	b, start := wire.BeginComposite(b, wire.CodeSASLOutcome)
	return wire.EndComposite(wire.AppendBinary(wire.AppendUbyte(b, uint8(o.code)), o.data), start)
}

func (o *outcome) Decode(list wire.Value) error {
	var plain wire.SASLOutcome
	if err := plain.Decode(list); err != nil {
		return err
	}
	fields := list.List()
	fields.Skip(1)
	o.code = plain.Code
	o.data, _ = fields.Next().Binary()
	return nil
}

// verdict returns the frame that follows an open: an empty one to go on, or a close.
func verdict(r *RefusalError) wire.Performative {
	if r == nil {
		return nil
	}
	return &wire.Close{Error: wire.Errorf(wire.Condition(r.Kind), "%s", r.Reason).Within(maxFrameSize / 2)}
}

// readVerdict returns nil if the other end goes on.
func (c channel) readVerdict() error {
	body, err := c.readBody(wire.FrameAMQP)
	if err != nil || len(body) == 0 {
		return err
	}
	var closing wire.Close
	if err := decode(body, wire.CodeClose, &closing); err != nil {
		return err
	}
	if closing.Error == nil {
		return io.EOF
	}
	return peerRefusal(Kind(closing.Error.Condition), closing.Error.Description)
}
