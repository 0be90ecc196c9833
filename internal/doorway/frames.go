package doorway

import (
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file reads and writes the frames of a handshake. It never reads ahead,
// so that whoever takes the connection over can use the bare socket.

const maxFrameSize = 64 << 10

// A handshakeFrame is a performative that has been read.
type handshakeFrame struct {
	code   wire.Code
	fields wire.Value
	whole  []byte
}

func readHeader(conn net.Conn) (string, error) {
	header := make([]byte, len(wire.HeaderAMQP))
	_, err := io.ReadFull(conn, header)
	return string(header), err
}

// readFrame skips empty frames.
func readFrame(conn net.Conn, want wire.FrameType) (handshakeFrame, error) {
	for {
		whole := make([]byte, wire.FrameHeaderSize)
		if _, err := io.ReadFull(conn, whole); err != nil {
			return handshakeFrame{}, err
		}
		h, fault := wire.ParseFrameHeader(whole, maxFrameSize)
		if fault != nil {
			return handshakeFrame{}, fault
		}
		whole = slices.Grow(whole, h.Size-len(whole))[:h.Size]
		if _, err := io.ReadFull(conn, whole[wire.FrameHeaderSize:]); err != nil {
			return handshakeFrame{}, err
		}
		if h.Offset == h.Size {
			continue
		}
		code, fields, _, err := wire.CutDescribed(whole[h.Offset:])
		if err == nil && h.Type != want {
			err = fmt.Errorf("a frame of type %d arrived in place of type %d", h.Type, want)
		}
		return handshakeFrame{code, fields, whole}, err
	}
}

type decoder interface{ Decode(wire.Value) error }

func (f handshakeFrame) decode(want wire.Code, into decoder) error {
	if f.code != want {
		return fmt.Errorf("%v arrived in place of %v", f.code, want)
	}
	return into.Decode(f.fields)
}

func expect(conn net.Conn, t wire.FrameType, want wire.Code, into decoder) error {
	f, err := readFrame(conn, t)
	if err != nil {
		return err
	}
	return f.decode(want, into)
}

// send writes a frame, behind a protocol header unless that is empty.
func send(conn net.Conn, header string, t wire.FrameType, p wire.Performative) error {
	_, err := conn.Write(wire.AppendFrame([]byte(header), t, 0, p))
	return err
}
