package roster

import (
	"context"
	"log/slog"
	"strings"
	"sync"
)

// A host passes memberlist's calls on to the router that runs the roster.
// memberlist goes on calling and logging after Shutdown, so they end here.
//
// Invariant: once detach has returned, no call is in progress and none starts.
type host struct {
	cfg  Config
	view *view

	mu       sync.RWMutex // held for reading during each call
	detached bool
}

func (h *host) detach() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.detached = true
}

func (h *host) call(f func()) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if !h.detached {
		f()
	}
}

func (h *host) send(to string, payload []byte) {
	h.call(func() { h.cfg.Send(to, payload) })
}

// Write takes one line of memberlist's log. The line quotes other routers, so
// it goes into an attribute, which handlers escape. Even its errors are only
// for debugging: they are probes and joins that fail while a link is down.
func (h *host) Write(line []byte) (int, error) {
	h.call(func() {
		if l := h.cfg.Logger; l != nil && l.Enabled(context.Background(), slog.LevelDebug) {
			l.Debug("memberlist", "text", strings.TrimSuffix(string(line), "\n"))
		}
	})
	return len(line), nil
}

// NodeMeta implements memberlist.Delegate. The size has been checked.
func (h *host) NodeMeta(int) []byte { return h.view.own().metadata() }

// LocalState implements memberlist.Delegate.
func (h *host) LocalState(bool) (state []byte) {
	if h.cfg.State != nil {
		h.call(func() { state = h.cfg.State() })
	}
	return state
}

// MergeRemoteState implements memberlist.Delegate.
func (h *host) MergeRemoteState(state []byte, _ bool) {
	if h.cfg.Merge != nil {
		h.call(func() { h.cfg.Merge(state) })
	}
}

// GetBroadcasts implements memberlist.Delegate. We gossip nothing of our own,
// because gossip can lose a message.
func (*host) GetBroadcasts(_, _ int) [][]byte { return nil }

// NotifyMsg implements memberlist.Delegate.
func (*host) NotifyMsg([]byte) {}
