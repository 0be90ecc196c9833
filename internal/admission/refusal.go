package admission

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A RefusalError is a handshake that one end declined, as opposed to one that broke off.
type RefusalError struct {
	Kind   Kind
	Reason string // says what to do, in words that fit both ends
	ByPeer bool
}

func (r *RefusalError) Error() string {
	if r.ByPeer {
		return "the other end refused: " + r.Reason
	}
	return r.Reason
}

// A Kind tells a dialler what to expect of trying again. It is the condition of the close frame.
type Kind wire.Condition

// The kinds of refusal. A peer may send others, which count as Misconfigured.
const (
	Misconfigured Kind = "amqp:not-allowed"    // lasts until someone changes something
	Conflict      Kind = "signalbox:conflict"  // a twin id, which may be a restarted router's old self
	Self          Kind = "signalbox:self"      // both ends are one router
	Redundant     Kind = "signalbox:redundant" // the dialler has a link to that router already
)

// IsFault reports whether the refusal is worth a line in the log.
func (r *RefusalError) IsFault() bool { return r.Kind != Self && r.Kind != Redundant }

const maxReasonLength = 600

func refusef(format string, args ...any) *RefusalError {
	return &RefusalError{Kind: Misconfigured, Reason: fmt.Sprintf(format, args...)}
}

func peerRefusal(kind Kind, reason string) *RefusalError {
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxReasonLength)], "?")
	return &RefusalError{Kind: kind, Reason: reason, ByPeer: true}
}

// The reasons that need no detail.
const (
	reasonWrongSecret = "the first secret of the dialling router is not one that the listening router accepts; " +
		"give both the same secret_file (a secret of edge_secret_file admits only a router whose role is edge)"
	reasonUnproven = "the listening router did not prove that it knows the secret; " +
		"check that the address is a router of this mesh, with the same secret_file"
	reasonDiallerPlain = "the listening router has a secret or tls, and the dialling router has neither; " +
		"give both the same secret_file or tls in [mesh]"
	reasonListenerPlain = "the dialling router has a secret or tls, and the listening router has neither; " +
		"give both the same secret_file or tls in [mesh]"
	reasonDiallerNoSecret  = "the listening router requires a secret, and the dialling router has none; give both the same secret_file"
	reasonListenerNoSecret = "the dialling router requires a secret, and the listening router has none for it; give both the same secret_file"
	reasonEdgesOnly        = "the listening router has only an edge_secret_file, so it admits only edges with that secret; " +
		"give interior routers a secret_file or tls"
	reasonInteriorAtEdges = `the listener's role is "edge", and the dialling router is an interior one; dial a listener whose role is "mesh"`
	reasonLoginAtMeshPort = "that is the port of a [mesh], which takes no login; " +
		"remove auth, tls and user from the [[mesh.link]], or dial a [[listener]] whose role is mesh or edge"
	reasonClientAtMeshPort = "this port is for other routers, not for AMQP clients; connect to the port of a [[listener]]"
	reasonRouterAtClient   = "that port is for AMQP clients, not for routers; dial the port that listen names in the other router's [mesh], " +
		"or give the [[mesh.link]] an auth to log in at a [[listener]] whose role is mesh or edge"

	adviceCertificates = "give both routers a tls table whose certificate is signed by the other's ca_file, for use as server and as client"
)

// recent remembers what has been said lately, so that a redial does not say it again.
type recent struct {
	mu    sync.Mutex
	until map[string]time.Time
}

const (
	repeatAfter = 10 * time.Minute
	maxRecent   = 1024 // also bounds what strangers can make us log in that time
)

// isNew remembers the words, and reports whether they should be said now.
func (r *recent) isNew(words string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if now.Before(r.until[words]) {
		return false
	}
	for old, until := range r.until {
		if !now.Before(until) {
			delete(r.until, old)
		}
	}
	if len(r.until) == maxRecent {
		return false
	}
	if r.until == nil {
		r.until = map[string]time.Time{}
	}
	r.until[words] = now.Add(repeatAfter)
	return true
}

func (r *recent) has(words string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.until[words])
}

func (r *recent) forget(words string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.until, words)
}
