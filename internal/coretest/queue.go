package coretest

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// Operate gives an operator's command to a queue. As the command line does, it
// follows to the scheduler's router, unless that is out of this one's reach.
func (r *Router) Operate(address, name string, command queue.Command) (queue.Effect, error) {
	effect, err := r.operate(address, name, command)
	if elsewhere, ok := errors.AsType[*queue.ElsewhereError](err); ok && r.Route(elsewhere.Router).Reachable {
		for _, other := range r.routers {
			if other.Config.ID == elsewhere.Router && other.Running() {
				return other.operate(address, name, command)
			}
		}
	}
	return effect, err
}

func (r *Router) operate(address, name string, command queue.Command) (effect queue.Effect, err error) {
	r.Do(func(c *core.Core, now time.Time) { effect, err = c.OperateQueue(address, name, command, now) })
	if err == nil && command.Action == queue.SetLanes {
		r.resized = append(r.resized, addr.Normalize(address))
	}
	return effect, err
}

// A QueueView is what one router knows of a queue at one moment.
type QueueView struct {
	queue.Info
	Exists bool

	KeyList    []queue.KeyInfo
	LaneList   []queue.LaneInfo
	MemberList []queue.MemberInfo
}

// Queue describes a queue. An empty name means the only one. Unless the
// scheduler is on this router, it may be a quarter of a second out of date.
func (r *Router) Queue(address, name string) (view QueueView) {
	r.Do(func(c *core.Core, _ time.Time) {
		if q, ok := c.Queue(address, name); ok {
			view = QueueView{q.Info(), true, q.Keys(math.MaxInt32), q.Lanes(), q.Members()}
		}
	})
	return view
}

// keptAddresses returns those whose queues rightly outlive every client:
// they have stored tasks, holds, blocked or stopped keys, or a lane count.
func (w *World) keptAddresses() []string {
	kept := slices.Clone(w.resized)
	for _, r := range w.routers {
		for name, q := range r.Ledger.store {
			if len(q.tasks) > 0 {
				kept = append(kept, name.Address)
			}
		}
		if r.crashed {
			continue
		}
		for _, a := range r.Core.Addresses(core.Page{Limit: math.MaxInt32}, nil) {
			if r.hasKeysHeldUp(a.Name) {
				kept = append(kept, a.Name)
			}
		}
	}
	return kept
}

func (r *Router) hasKeysHeldUp(address string) bool {
	rule, _ := r.Config.Rules.Lookup(address)
	return slices.ContainsFunc(rule.Queues, func(declared core.QueueRule) bool {
		q, ok := r.Core.Queue(address, declared.Name)
		return ok && len(q.Keys(1)) > 0
	})
}

// leftovers is what a router holds, but for what its queues rightly keep.
func (r *Router) leftovers() holdings {
	h := r.holdings()
	if r.Ledger.Len() > 0 {
		h.Memory = 0
	}
	if h.Addresses == 0 {
		return h
	}
	kept := r.keptAddresses()
	for _, a := range r.Core.Addresses(core.Page{Limit: math.MaxInt32}, nil) {
		if slices.Contains(kept, a.Name) {
			h.Addresses--
		}
	}
	return h
}

func (r *Router) wantNoLeftovers() {
	require.Equal(r.t, holdings{}, r.leftovers(), "%s should hold nothing, since every peer has hung up", r.Config.ID)
}
