package router

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	readSize = 256 << 10

	// smallRead bounds what is carried from one read to the next by copying,
	// and is the size of a read while too much input is held.
	smallRead = 4 << 10
)

// readBuffers lends the buffers that sockets are read into. A reader holds one
// only from its read until the core has seen the bytes, so a few serve any
// number of connections.
type readBuffers struct {
	lent chan struct{}
	pool sync.Pool

	// held counts input that the core has not consumed, mostly that of paused
	// connections. It is outside memory_limit, so reads shrink when there is much.
	held    atomic.Int64
	maxHeld int64
}

func newReadBuffers(memoryLimit int) *readBuffers {
	return &readBuffers{
		lent:    make(chan struct{}, 4*runtime.GOMAXPROCS(0)),
		pool:    sync.Pool{New: func() any { return new([smallRead + readSize]byte) }},
		maxHeld: int64(max(memoryLimit/16, 4<<20)),
	}
}

func (b *readBuffers) get() *[smallRead + readSize]byte {
	b.lent <- struct{}{}
	return b.pool.Get().(*[smallRead + readSize]byte)
}

func (b *readBuffers) put(buffer *[smallRead + readSize]byte) {
	b.pool.Put(buffer)
	<-b.lent
}

// allowance returns how much the next read may take.
func (b *readBuffers) allowance() int {
	if b.held.Load() > b.maxHeld {
		return smallRead
	}
	return readSize
}

// input is what a socket has read and the core has not consumed.
type input struct {
	stream  stream
	buffers *readBuffers
	fresh   []byte // in the stream's buffer, from read to consume; it starts with a copy of held
	held    []byte // our own
	counted int    // how much of held is in buffers.held

	// exempt says that held is part of a handshake's frame. The doorway bounds those,
	// and a crowd of them must not make the reads of established clients small.
	exempt bool
}

// read waits for more bytes.
func (in *input) read() (err error) {
	if len(in.held) <= smallRead {
		in.fresh, err = in.stream.read(in.held)
		return err
	}
	// A long frame that is no transfer must be gathered whole.
	more, err := in.stream.read(nil)
	if err == nil {
		in.held = append(in.held, more...)
		in.stream.release()
	}
	return err
}

func (in *input) bytes() []byte {
	if in.fresh != nil {
		return in.fresh
	}
	return in.held
}

// consume drops the first n bytes, and keeps the rest in memory of its own.
func (in *input) consume(n int) {
	rest := in.bytes()[n:]
	switch {
	case len(rest) <= smallRead && cap(in.held) > 2*smallRead:
		in.held = append([]byte(nil), rest...)
	case len(rest) <= smallRead || in.fresh != nil:
		in.held = append(in.held[:0], rest...)
	default:
		in.held = rest
	}
	if in.fresh != nil {
		in.fresh = nil
		in.stream.release()
	}
	in.count()
}

func (in *input) discard() {
	in.held = nil
	in.count()
}

func (in *input) count() {
	long := 0
	if len(in.held) > smallRead && !in.exempt {
		long = len(in.held)
	}
	if long != in.counted {
		in.buffers.held.Add(int64(long - in.counted))
		in.counted = long
	}
}
