package coretest

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Frame is a frame, or else a protocol header.
type Frame struct {
	Header  string // of the protocol; the other fields are then unset
	Type    wire.FrameType
	Channel uint16
	Body    wire.Performative // nil in a heartbeat
	Payload []byte
	Size    int    // of a frame that was decoded
	Tag     []byte // of a transfer, unless its delivery id is to serve as that
}

// Bytes encodes the frame.
func (f Frame) Bytes() []byte {
	if f.Header != "" {
		return []byte(f.Header)
	}
	body := f.Body
	if t, ok := body.(*wire.Transfer); ok && f.Tag != nil {
		body = Raw(t.AppendTagged(nil, f.Tag))
	}
	b := wire.AppendFrame(nil, f.Type, f.Channel, body)
	return wire.EndFrame(append(b, f.Payload...), 0, 0)
}

func (f Frame) String() string {
	switch {
	case f.Header != "":
		return fmt.Sprintf("header %q", f.Header)
	case f.Body == nil:
		return "heartbeat"
	}
	return fmt.Sprintf("%T%+[1]v on channel %d, with %d bytes", f.Body, f.Channel, len(f.Payload))
}

// Raw is a frame's body that is written as it is.
type Raw []byte

// Append implements [wire.Performative].
func (r Raw) Append(b []byte) []byte { return append(b, r...) }

// Composite encodes a composite type from its encoded fields, for which nil is a null.
func Composite(code wire.Code, fields ...[]byte) Raw {
	b, start := wire.BeginComposite(nil, code)
	for _, field := range fields {
		b = wire.AppendValue(b, field)
	}
	return wire.EndCompound(b, start)
}

// A stream turns one direction's bytes into frames.
type stream struct {
	rest []byte
	err  error // once set, nothing more is decoded
}

// decode returns the frames that b completes.
func (s *stream) decode(b []byte) (frames []Frame) {
	if s.err != nil {
		return nil
	}
	s.rest = append(s.rest, b...)
	for len(s.rest) >= wire.FrameHeaderSize {
		var f Frame
		if f, s.err = decodeFrame(s.rest); s.err != nil || f.Size == 0 {
			break
		}
		frames, s.rest = append(frames, f), s.rest[f.Size:]
	}
	return frames
}

// decodeFrame returns a frame of size 0 if b does not hold a whole one.
func decodeFrame(b []byte) (Frame, error) {
	if bytes.HasPrefix(b, []byte("AMQP")) {
		return Frame{Header: string(b[:len(wire.HeaderAMQP)]), Size: len(wire.HeaderAMQP)}, nil
	}
	h, fault := wire.ParseFrameHeader(b, math.MaxInt32)
	if fault != nil {
		return Frame{}, fault
	}
	if len(b) < h.Size {
		return Frame{}, nil
	}
	f := Frame{Type: h.Type, Channel: h.Channel, Size: h.Size}
	if h.Offset == h.Size {
		return f, nil
	}
	code, fields, payload, err := wire.CutDescribed(b[h.Offset:h.Size])
	if err != nil {
		return f, err
	}
	body := newPerformative(code)
	if body == nil {
		return f, fmt.Errorf("%v is not a performative", code)
	}
	if err := wire.Validate(fields); err != nil {
		return f, err
	}
	if f.Body, f.Payload = body, slices.Clip(payload); code == wire.CodeTransfer {
		f.Tag = wire.TransferTag(fields)
	}
	return f, body.Decode(fields)
}

type performative interface {
	wire.Performative
	Decode(list wire.Value) error
}

func newPerformative(code wire.Code) performative {
	switch code {
	case wire.CodeOpen:
		return new(wire.Open)
	case wire.CodeBegin:
		return new(wire.Begin)
	case wire.CodeAttach:
		return new(wire.Attach)
	case wire.CodeFlow:
		return new(wire.Flow)
	case wire.CodeTransfer:
		return new(wire.Transfer)
	case wire.CodeDisposition:
		return new(wire.Disposition)
	case wire.CodeDetach:
		return new(wire.Detach)
	case wire.CodeEnd:
		return new(wire.End)
	case wire.CodeClose:
		return new(wire.Close)
	case wire.CodeSASLMechanisms:
		return new(wire.SASLMechanisms)
	case wire.CodeSASLInit:
		return new(wire.SASLInit)
	case wire.CodeSASLOutcome:
		return new(wire.SASLOutcome)
	default:
		return nil
	}
}
