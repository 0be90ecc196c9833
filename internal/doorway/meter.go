package doorway

import (
	"context"
	"net"
	"runtime"
	"sync/atomic"
)

// A Meter bounds the TLS handshakes that compute at once. It holds a value for each that is using a core.
type Meter chan struct{}

// NewMeter returns a Meter with slots for half of the cores.
func NewMeter() Meter { return make(Meter, max(runtime.GOMAXPROCS(0)/2, 1)) }

// Start returns the connection to do a handshake on. It stops waiting for a slot when ctx ends.
func (m Meter) Start(ctx context.Context, socket net.Conn) *Metered {
	return &Metered{layer: layer{socket}, slots: m, cancelled: ctx.Done()}
}

// A Metered connection lets a TLS handshake work on its input only while it holds
// a slot, and gives that up whenever it may have to wait for the peer. What
// follows a write is always a read or the end, so only a read takes a slot.
type Metered struct {
	layer
	slots            Meter
	cancelled        <-chan struct{}
	holding, stopped atomic.Bool // whoever closes a tls.Conn writes to it
}

func (m *Metered) Read(b []byte) (int, error) {
	m.release()
	n, err := m.Conn.Read(b)
	if n == 0 || m.stopped.Load() {
		return n, err
	}
	select {
	case m.slots <- struct{}{}:
		m.holding.Store(true)
		return n, err
	case <-m.cancelled:
		return 0, net.ErrClosed
	}
}

func (m *Metered) Write(b []byte) (int, error) {
	m.release()
	return m.Conn.Write(b)
}

// Stop ends the metering. The reader must call it after the handshake, however that has ended, and may do so again.
func (m *Metered) Stop() {
	m.stopped.Store(true)
	m.release()
}

func (m *Metered) release() {
	if m.holding.Swap(false) {
		<-m.slots
	}
}
