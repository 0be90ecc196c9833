package main

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

const (
	mtu = 9000
	// maxDelayed bounds the packets that wait on one wire. Further ones are dropped.
	maxDelayed = 4096
)

// A network carries IP packets between the routers' namespaces. It is the soak's own
// because many kernels lack netem. TCP is the kernel's, so a cut is as silent as a real one.
type network struct {
	namespaces map[string]*namespace
	wires      map[[2]string]*wire // by from and to
}

// A wire leads one way.
type wire struct {
	to      *namespace
	cut     atomic.Bool
	delay   atomic.Int64 // a time.Duration
	delayed chan packet
}

type packet struct {
	due  time.Time
	data []byte
}

// addressOf returns a router's address in a range that is for documentation, and exists only in the sandbox.
func addressOf(router string) string {
	return fmt.Sprintf("192.0.2.%d", slices.Index(routers, router)+1)
}

// newNetwork returns a network that lasts as long as the process.
func newNetwork() (*network, error) {
	n := &network{map[string]*namespace{}, map[[2]string]*wire{}}
	for _, to := range routers {
		ns, err := newNamespace(addressOf(to))
		if err != nil {
			return nil, err
		}
		n.namespaces[to] = ns
		for _, from := range routers {
			w := &wire{to: ns, delayed: make(chan packet, maxDelayed)}
			n.wires[[2]string{from, to}] = w
			go w.deliverDelayed()
		}
	}
	for _, from := range routers {
		go n.forward(from)
	}
	return n, nil
}

func (n *network) forward(from string) {
	const headerSize = 20 // of IPv4; it ends with the destination
	b := make([]byte, mtu)
	for {
		size, err := n.namespaces[from].packets.Read(b)
		if err != nil {
			panic(err) // nothing closes the device
		}
		if size < headerSize || b[0]>>4 != 4 {
			continue
		}
		if to := int(b[headerSize-1]) - 1; to >= 0 && to < len(routers) {
			n.wires[[2]string{from, routers[to]}].carry(b[:size])
		}
	}
}

func (w *wire) carry(data []byte) {
	switch delay := time.Duration(w.delay.Load()); {
	case w.cut.Load():
	case delay == 0:
		w.deliver(data)
	default:
		select {
		case w.delayed <- packet{time.Now().Add(delay), bytes.Clone(data)}:
		default:
		}
	}
}

func (w *wire) deliverDelayed() {
	for p := range w.delayed {
		time.Sleep(time.Until(p.due))
		w.deliver(p.data)
	}
}

func (w *wire) deliver(data []byte) {
	_, _ = w.to.packets.Write(data) // TCP sends it again
}
