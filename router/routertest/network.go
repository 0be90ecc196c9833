package routertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-router/signalbox/internal/testhook"
)

// seedName is dialled to reach the first interior router, whose id need not be a valid host name.
const seedName = "seed.routertest"

var errPartitioned = errors.New("routertest has partitioned the mesh")

// A network makes the connections between a mesh's routers, and so can break them.
type network struct {
	// listeners are by address and by id in lower case. They do not change once routers are served.
	listeners map[string]*Router

	mu    sync.Mutex
	sides map[*Router]int // routers can connect if theirs are equal
	cuts  int
	wires []wire
}

type wire struct {
	from, to *Router
	conn     net.Conn
}

func newNetwork() *network {
	return &network{listeners: map[string]*Router{}, sides: map[*Router]int{}}
}

func (n *network) add(r *Router) {
	if address := r.router.MeshAddr(); address != nil {
		n.listeners[address.String()], n.listeners[strings.ToLower(r.ID())] = r, r
		if advertised := r.config.Mesh.Advertise; advertised != "" {
			n.listeners[advertised] = r
		}
		if n.listeners[seedName] == nil {
			n.listeners[seedName] = r
		}
	}
}

func (n *network) hooks(from *Router) testhook.Hooks {
	return testhook.Hooks{
		Resolve: func(_ context.Context, host string) ([]string, error) { return []string{host}, nil },
		Dial:    func(ctx context.Context, address string) (net.Conn, error) { return n.dial(ctx, from, address) },
	}
}

func (n *network) dial(ctx context.Context, from *Router, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	to := cmp.Or(n.listeners[address], n.listeners[host])
	switch {
	case to == nil:
		return nil, fmt.Errorf("no interior router of this test has the id %q", host)
	case to.isStopped(): // its port may be anyone's by now
		return nil, fmt.Errorf("%s has stopped", to.ID())
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.sides[from] != n.sides[to] {
		return nil, errPartitioned
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", to.router.MeshAddr().String())
	if err == nil {
		n.wires = append(n.wires, wire{from, to, conn})
	}
	return conn, err
}

func (n *network) connects(a, b *Router) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.sides[a] == n.sides[b]
}

func (n *network) partition(side []*Router) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cuts++
	for _, r := range side {
		n.sides[r] = n.cuts
	}
	n.wires = slices.DeleteFunc(n.wires, func(w wire) bool {
		crosses := n.sides[w.from] != n.sides[w.to]
		if crosses {
			w.conn.Close()
		}
		return crosses
	})
}

func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.sides)
}
