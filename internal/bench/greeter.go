package bench

import (
	"bytes"
	"fmt"
	"net"
	"sync"
)

// A greeter is a socket to the relay that answers its own client's handshake, up to the first attach.
// Two of a library's clients cannot answer each other's, but they can exchange all that follows.
//
// Until then, each write must be one protocol header or one frame.
type greeter struct {
	net.Conn

	mu      sync.Mutex
	changed sync.Cond
	answers bytes.Buffer // not yet read
	done    bool         // the socket takes over, once the answers have been read
}

func newGreeter(socket net.Conn) *greeter {
	g := &greeter{Conn: socket}
	g.changed.L = &g.mu
	return g
}

func (g *greeter) Read(b []byte) (int, error) {
	g.mu.Lock()
	for g.answers.Len() == 0 && !g.done {
		g.changed.Wait()
	}
	n, _ := g.answers.Read(b)
	g.mu.Unlock()
	if n > 0 {
		return n, nil
	}
	return g.Conn.Read(b)
}

func (g *greeter) Write(b []byte) (int, error) {
	g.mu.Lock()
	if g.done {
		g.mu.Unlock()
		return g.Conn.Write(b)
	}
	defer g.mu.Unlock()
	defer g.changed.Signal()
	var frame composite
	switch {
	case string(b) == protocolAMQP:
		g.answers.Write(b)
	case len(b) < headerSize || !frame.parse(b[headerSize:]):
		return 0, fmt.Errorf("a write of %d bytes in the handshake is no frame", len(b))
	case frame.code == codeOpen:
		g.answer(described(codeOpen, text("relay"), null, frame.field(2)))
	case frame.code == codeBegin:
		g.answer(described(codeBegin, ushort(0), uint4(0), frame.field(2), frame.field(3)))
	case frame.code == codeAttach:
		g.answer(described(codeAttach, frame.field(0), uint4(0), boolean(!frame.flag(2)),
			frame.field(3), frame.field(4), frame.field(5), frame.field(6), null, null, uint4(0)))
		g.done = true
	}
	return len(b), nil
}

func (g *greeter) answer(body []byte) { g.answers.Write(appendFrame(nil, frameAMQP, body)) }

func (g *greeter) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.done = true
	g.changed.Signal()
	return g.Conn.Close()
}
