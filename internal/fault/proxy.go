// Package fault breaks real connections and processes, for tests and benchmarks.
package fault

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// A Proxy passes TCP connections from a loopback port on to a target, and can
// turn into a black hole between the two.
type Proxy struct {
	listener net.Listener
	target   string
	stop     context.CancelFunc
	running  sync.WaitGroup

	// era is odd while there is a hole. A connection works only in the era that it began in.
	era atomic.Uint64
}

// NewProxy starts a proxy for the given "host:port".
func NewProxy(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Proxy{listener: listener, target: target, stop: stop}
	p.running.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			era := p.era.Load()
			p.running.Go(func() { p.serve(ctx, socket, era) })
		}
	})
	return p, nil
}

// Addr returns the "host:port" to dial in place of the target.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// BlackHole swallows all that is sent from now on, on old and new connections.
// Neither end learns of it, nor that the other has closed.
func (p *Proxy) BlackHole() { p.era.Or(1) }

// Heal lets new connections through again. Those that met the hole stay silent
// for ever, as when a firewall has forgotten them.
func (p *Proxy) Heal() {
	era := p.era.Load()
	p.era.CompareAndSwap(era, era+era%2)
}

// Close ends every connection, and waits for the proxy's goroutines.
func (p *Proxy) Close() {
	p.listener.Close()
	p.stop()
	p.running.Wait()
}

func (p *Proxy) serve(ctx context.Context, client net.Conn, era uint64) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	if era%2 == 1 {
		_, _ = io.Copy(io.Discard, client) // until it gives up
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()

	var back sync.WaitGroup
	defer back.Wait()
	back.Go(func() { p.pump(client, server, era) })
	p.pump(server, client, era)
}

// pump reads src to its end. While the era lasts, dst gets the bytes, and then the end.
func (p *Proxy) pump(dst, src net.Conn, era uint64) {
	buf := make([]byte, 64<<10)
	for {
		n, err := src.Read(buf)
		if p.era.Load() == era {
			if _, failed := dst.Write(buf[:n]); failed != nil || err != nil {
				dst.Close()
			}
		}
		if err != nil {
			return
		}
	}
}
