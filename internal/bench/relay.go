package bench

import (
	"bufio"
	"cmp"
	"context"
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
func RunRelay(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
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

// Measure starts a relay and puts load on it, from one sender to one receiver whatever load says.
func (c RelayCommand) Measure(ctx context.Context, load Load) (_ Result, err error) {
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return Result{}, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return Result{}, err
	}
	if err := cmd.Start(); err != nil {
		return Result{}, err
	}
	defer func() {
		stdin.Close()
		err = cmp.Or(err, cmd.Wait())
	}()
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return Result{}, fmt.Errorf("%s gave no address: %w", c[0], err)
	}

	relay := Server{SendAt: Endpoint{HostPort: strings.TrimSpace(address), skipSASL: true}, PIDs: []int{cmd.Process.Pid}}
	load.Senders, load.Receivers, load.Links = 1, 1, 1
	return Measure(ctx, relay, load)
}
