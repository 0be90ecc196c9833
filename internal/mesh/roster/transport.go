package roster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	maxQueuedPackets = 1024
	maxStreams       = 128     // dialled, and as many accepted
	maxBuffered      = 8 << 20 // bytes received and not yet read, over all streams
)

// placeholderAddr is every member's address, since memberlist insists on one. It is never dialled.
var placeholderAddr = netip.MustParseAddrPort("127.0.0.1:1")

var errNameRequired = errors.New("the mesh reaches routers by name, not by address")

// A routerAddr is a router's id as a net.Addr, for memberlist's log.
type routerAddr string

func (routerAddr) Network() string  { return "mesh" }
func (a routerAddr) String() string { return string(a) }

// A transport carries memberlist's packets and streams in datagrams, addressed by name.
type transport struct {
	send     func(to string, payload []byte) // never called with mu held
	packets  chan *memberlist.Packet
	incoming chan net.Conn

	mu       sync.Mutex // also guards the receiving side of each stream
	shutDown bool
	dialled  streamTable
	accepted streamTable
	buffered int // Invariant: the sum of the unread bytes of the streams in both tables.
}

// A streamTable holds streams until our end closes them.
type streamTable map[streamKey]*stream

type streamKey struct {
	peer string
	id   uint64
}

var _ memberlist.NodeAwareTransport = (*transport)(nil)

func newTransport(send func(to string, payload []byte)) *transport {
	return &transport{
		send:     send,
		packets:  make(chan *memberlist.Packet, maxQueuedPackets),
		incoming: make(chan net.Conn, maxStreams),
		dialled:  make(streamTable),
		accepted: make(streamTable),
	}
}

func (t *transport) transmit(to string, d datagram) { t.send(to, d.encode()) }

// receive takes a datagram without blocking or sending.
func (t *transport) receive(from string, d datagram) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shutDown {
		return
	}
	key := streamKey{from, d.stream}
	switch d.kind {
	case kindPacket:
		select {
		case t.packets <- &memberlist.Packet{Buf: d.body, From: routerAddr(from), Timestamp: time.Now()}:
		default:
		}
	case kindRequest:
		if t.accepted[key] == nil && d.number == 0 && len(d.body) > 0 {
			t.accept(key)
		}
		if s := t.accepted[key]; s != nil {
			s.receive(d)
		}
	case kindReply:
		if s := t.dialled[key]; s != nil {
			s.receive(d)
		}
	}
}

// accept opens a stream if there is room. Otherwise the end that dialled times out.
func (t *transport) accept(key streamKey) {
	if len(t.accepted) >= maxStreams {
		return
	}
	s := newStream(t, t.accepted, key, kindReply)
	select {
	case t.incoming <- s:
		t.accepted[key] = s
	default:
	}
}

// WriteToAddress succeeds even without a route. After an error memberlist
// would blame itself, and never declare a dead router dead.
func (t *transport) WriteToAddress(b []byte, to memberlist.Address) (time.Time, error) {
	t.transmit(routerID(to.Name), datagram{kind: kindPacket, body: b})
	return time.Now(), nil
}

// DialAddressTimeout does not wait: the first piece opens the stream at the other end.
func (t *transport) DialAddressTimeout(to memberlist.Address, _ time.Duration) (net.Conn, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shutDown {
		return nil, net.ErrClosed
	}
	if len(t.dialled) >= maxStreams {
		return nil, fmt.Errorf("%d streams are already open", maxStreams)
	}
	// A random id cannot be mistaken for one from before a restart.
	key := streamKey{routerID(to.Name), rand.Uint64()}
	s := newStream(t, t.dialled, key, kindRequest)
	t.dialled[key] = s
	return s, nil
}

// Shutdown fails every stream, which ends the goroutines that wait on them.
func (t *transport) Shutdown() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shutDown = true
	for _, table := range []streamTable{t.dialled, t.accepted} {
		for _, s := range table {
			s.fail(net.ErrClosed)
		}
		clear(table)
	}
	return nil
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *transport) StreamCh() <-chan net.Conn           { return t.incoming }

func (*transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return placeholderAddr.Addr().AsSlice(), int(placeholderAddr.Port()), nil
}

func (*transport) WriteTo([]byte, string) (time.Time, error) { return time.Time{}, errNameRequired }

func (*transport) DialTimeout(string, time.Duration) (net.Conn, error) { return nil, errNameRequired }
