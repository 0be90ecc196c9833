package router

import (
	"slices"
	"sync"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A rota says which listeners a link that logs in dials. It outlasts the
// reloads that leave the link's line alone, and is safe for concurrent use.
type rota struct {
	configured []string // To, and then Failover

	mu         sync.Mutex
	advertised []string // by a listener, as "host:port"
	own        []string // that have turned out to be this router's
	underWay   int      // attempts
	turn       int      // how many have begun since none was under way
	latest     string   // that was linked to, or has failed
}

func newRota(link MeshLinkConfig) *rota {
	return &rota{configured: link.servers(), latest: link.To}
}

// all returns each server once, the most preferred first. The rota must be locked.
func (r *rota) all() (servers []string) {
	for _, server := range slices.Concat(r.configured, r.advertised) {
		if !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return servers
}

// begin returns the servers for one attempt, in the order to try them. Attempts
// overlap when a server hangs, so each starts one further on than those under way.
func (r *rota) begin() (servers []string, done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	servers = slices.DeleteFunc(r.all(), func(server string) bool { return slices.Contains(r.own, server) })
	first := r.turn % max(len(servers), 1)
	r.turn++
	r.underWay++
	return slices.Concat(servers[first:], servers[:first]), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.underWay--; r.underWay == 0 {
			r.turn = 0
		}
	}
}

// skip takes a server off the rota, since it is this router. Routers often share one list.
func (r *rota) skip(server string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.all()
	r.own = slices.DeleteFunc(append(r.own, server), func(server string) bool { return !slices.Contains(all, server) })
}

func (r *rota) failed(server string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = server
}

// linked takes the servers that the one which was reached has named.
func (r *rota) linked(server string, named []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A stand-by that names no other must not make us forget the stand-bys.
	if len(named) > 0 || !slices.Contains(r.advertised, server) {
		r.advertised = named
	}
	r.latest = server
}

func (r *rota) status() (servers []string, latest string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.all(), r.latest
}

// followable returns those of the servers that a listener names which the link could have been configured with.
func (l MeshLinkConfig) followable(named []wire.Server, insecure bool) (servers []string) {
	for _, server := range named {
		at, err := parseDestination(server.Address())
		speaks := server.Scheme == "" || server.Scheme == "amqp" || server.Scheme == "amqps" && l.TLS != ""
		if err == nil && speaks && (l.TLS != "" || insecure || at.isLoopback()) {
			servers = append(servers, at.String())
		}
	}
	return servers
}
