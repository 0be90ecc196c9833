package bench

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
)

// The relay is the limit that any router is measured against: a separate process
// that copies bytes between pairs of connections and understands none of them.
// AMQP is symmetric, so a sender and a receiver joined by it talk to each other.

// RunRelay is the body of the relay's process. It prints its loopback address
// on stdout, and serves until stdin ends, so that it cannot outlive its parent.
// With a TLS configuration it decrypts all that it reads and encrypts it again, as a router must.
func RunRelay(ctx context.Context, secure *tls.Config, stdin io.Reader, stdout io.Writer) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	if _, err := fmt.Fprintln(stdout, listener.Addr()); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, stdin) // however it ends, the parent is gone
		cancel()
	}()
	return ServeRelay(ctx, listener)
}

// ServeRelay joins connections in pairs, in the order of their arrival, until ctx is done.
func ServeRelay(ctx context.Context, listener net.Listener) error {
	var pumps sync.WaitGroup
	defer pumps.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { listener.Close() })

	var waiting net.Conn
	for {
		socket, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				err = nil
			}
			return err
		}
		context.AfterFunc(ctx, func() { socket.Close() })
		if waiting == nil {
			waiting = socket
			continue
		}
		other := waiting
		waiting = nil
		pumps.Go(func() { pump(socket, other) })
		pumps.Go(func() { pump(other, socket) })
	}
}

// pump copies through user space, as a router must; io.Copy would splice.
func pump(dst, src net.Conn) {
	defer dst.Close()
	buf := make([]byte, 128<<10)
	for {
		n, err := src.Read(buf)
		if err != nil {
			return
		}
		if _, err := dst.Write(buf[:n]); err != nil {
			return
		}
	}
}

// A RelayCommand is a program and its arguments, which together call RunRelay.
type RelayCommand []string

// Start starts a relay, which lasts until stop is called.
func (c RelayCommand) Start(ctx context.Context) (relay Server, stop func() error, err error) {
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return Server{}, nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return Server{}, nil, err
	}
	if err := cmd.Start(); err != nil {
		return Server{}, nil, err
	}
	stop = func() error {
		stdin.Close()
		return cmd.Wait()
	}
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return Server{}, nil, fmt.Errorf("%s gave no address: %w", c[0], cmp.Or(stop(), err))
	}
	return Server{SendAt: Endpoint{HostPort: strings.TrimSpace(address), isRelay: true}, PIDs: []int{cmd.Process.Pid}}, stop, nil
}

// Measure puts load on a relay of its own, from one sender to one receiver whatever load says.
func (c RelayCommand) Measure(ctx context.Context, load Load) (Result, error) {
	relay, stop, err := c.Start(ctx)
	if err != nil {
		return Result{}, err
	}
	result, err := Measure(ctx, relay, load.OneToOne())
	return result, cmp.Or(err, stop())
}
