package wire

// The protocol headers that start a connection and its SASL layer (§2.2, §5.3.1).
const (
	HeaderAMQP = "AMQP\x00\x01\x00\x00"
	HeaderSASL = "AMQP\x03\x01\x00\x00"
)

const (
	// FrameHeaderSize is the size of a frame with no body: a heartbeat.
	FrameHeaderSize = 8
	// MinMaxFrameSize is the frame size that every peer must accept (§2.7.1).
	MinMaxFrameSize = 512
)

// A FrameType tells which layer a frame belongs to.
type FrameType uint8

// The frame types.
const (
	FrameAMQP FrameType = 0
	FrameSASL FrameType = 1
)

// A FrameHeader tells where a frame's body lies (§2.3.1).
type FrameHeader struct {
	Size    int // of the whole frame
	Offset  int // of the body
	Type    FrameType
	Channel uint16
}

// ParseFrameHeader reads the header that starts b, which must hold at least
// [FrameHeaderSize] bytes. The size is checked here, before anyone waits for
// a body that would have to be buffered.
func ParseFrameHeader(b []byte, maxSize uint32) (FrameHeader, *Error) {
	_ = b[FrameHeaderSize-1]
	size, offset := be.Uint32(b), 4*uint32(b[4])
	if size > maxSize || offset < FrameHeaderSize || offset > size {
		return FrameHeader{}, frameHeaderError(size, offset, maxSize)
	}
	return FrameHeader{int(size), int(offset), FrameType(b[5]), be.Uint16(b[6:])}, nil
}

func frameHeaderError(size, offset, maxSize uint32) *Error {
	if size > maxSize {
		return Errorf(FramingError, "a frame of %d bytes exceeds the max-frame-size of %d", size, maxSize)
	}
	return Errorf(FramingError, "a data offset of %d is invalid in a frame of %d bytes", offset, size)
}

// A Performative is the part of a frame's body that says what the frame does.
type Performative interface {
	// Append appends the performative's encoding to b.
	Append(b []byte) []byte
}

// BeginFrame starts a frame. Append its body, then call [EndFrame] with start.
func BeginFrame(b []byte, t FrameType, channel uint16) (_ []byte, start int) {
	return append(b, 0, 0, 0, 0, FrameHeaderSize/4, byte(t), byte(channel>>8), byte(channel)), len(b)
}

// EndFrame completes the frame that began at start, of which more bytes of
// payload are still to follow.
func EndFrame(b []byte, start, more int) []byte {
	be.PutUint32(b[start:], uint32(len(b)-start+more))
	return b
}

// AppendFrame appends a frame that holds p, or a heartbeat if p is nil.
func AppendFrame(b []byte, t FrameType, channel uint16, p Performative) []byte {
	b, start := BeginFrame(b, t, channel)
	if p != nil {
		b = p.Append(b)
	}
	return EndFrame(b, start, 0)
}
