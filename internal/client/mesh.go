package client

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// RouterAttribute is what [Mesh.QueryAll] adds to each entity: the id of the router that listed it.
const RouterAttribute = "router"

const (
	maxAskedAtOnce = 64
	maxIDsInHint   = 10
)

// A Mesh is the routers that can be asked by way of the one at the other end of a connection.
type Mesh struct {
	local     *Manager
	self      string
	ids       []string // sorted
	reachable map[string]bool
}

// Mesh asks the router which others it knows. The manager must be that of [LocalManagement].
func (m *Manager) Mesh(ctx context.Context) (*Mesh, error) {
	mesh := &Mesh{local: m, reachable: map[string]bool{}}
	for route, err := range m.Query(ctx, management.RouteType) {
		if err != nil {
			return nil, err
		}
		id, _ := route.Get("id").(string)
		mesh.ids, mesh.reachable[id] = append(mesh.ids, id), route.Get("reachable") == true
		if route.Get("self") == true {
			m.router, mesh.self = id, id
		}
	}
	return mesh, nil
}

// Ask calls use with the management of the router that has the given id.
func (m *Mesh) Ask(ctx context.Context, id string, use func(*Manager) error) error {
	switch reachable, known := m.reachable[id]; {
	case id == m.self:
		return use(m.local)
	case !known:
		return fmt.Errorf("router %s knows of no router %s; %s", quote(m.self), quote(id), m.hint(id))
	case !reachable:
		return fmt.Errorf("cannot ask router %s: %s has no route to it", quote(id), quote(m.self))
	}
	manager, err := m.local.conn.Manage(ctx, routerPrefix+id+"/"+LocalManagement)
	if err != nil {
		return err
	}
	defer manager.Close(ctx)
	manager.router, manager.action, manager.relayed = id, "ask router "+quote(id), true
	return use(manager)
}

func (m *Mesh) hint(id string) string {
	if _, isNear := spell.Nearest(id, m.ids); isNear || len(m.ids) <= maxIDsInHint {
		return Escape(spell.Hint(id, m.ids))
	}
	return "'signalbox stat routers' lists them"
}

// askEach asks routers concurrently, and returns an answer or an error for each.
//
// The local router goes first and alone, or it would list the links that are made for asking the others.
func askEach[T any](ctx context.Context, m *Mesh, ids []string, ask func(*Manager) (T, error)) ([]T, []error) {
	answers, errs := make([]T, len(ids)), make([]error, len(ids))
	askOne := func(i int) {
		errs[i] = m.Ask(ctx, ids[i], func(manager *Manager) (err error) {
			answers[i], err = ask(manager)
			return err
		})
	}
	local := slices.Index(ids, m.self)
	if local >= 0 {
		askOne(local)
	}
	var asking sync.WaitGroup
	turns := make(chan struct{}, maxAskedAtOnce)
	for i := range ids {
		if i != local {
			turns <- struct{}{}
			asking.Go(func() {
				askOne(i)
				<-turns
			})
		}
	}
	asking.Wait()
	return answers, errs
}

// A Census is the entities of one type, from every router that answered.
type Census struct {
	listings [][]Entity
	Routers  int     // that were to be asked
	Failures []error // one for each router that is left out
}

// All yields the entities router by router, like [Manager.Query] but never with an error.
func (c Census) All() iter.Seq2[Entity, error] {
	return func(yield func(Entity, error) bool) {
		for _, e := range slices.Concat(c.listings...) {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// QueryAll asks every router for its entities of a type.
func (m *Mesh) QueryAll(ctx context.Context, entityType string) (Census, error) {
	listings, errs := askEach(ctx, m, m.ids, func(manager *Manager) (listing []Entity, _ error) {
		for e, err := range manager.Query(ctx, entityType) {
			if err != nil {
				return nil, err
			}
			listing = append(listing, e)
		}
		return listing, nil
	})
	if ctx.Err() != nil {
		return Census{}, ErrInterrupted
	}
	for i, listing := range listings {
		for j, e := range listing {
			listing[j] = e.from(m.ids[i])
		}
	}
	return Census{listings, len(m.ids), slices.DeleteFunc(errs, func(err error) bool { return err == nil })}, nil
}

// from returns e with the id of the router that listed it.
func (e Entity) from(router string) Entity {
	return Entity{append(slices.Clip(e.Attributes), RouterAttribute), append(e.Values, router)}
}

// An Explanation says in plain words what an address does with messages.
type Explanation struct {
	Address string   `json:"address"`
	HeldUp  bool     `json:"held_up"`
	Lines   []string `json:"lines"`
}

// Explain tells what becomes of the messages that are sent to an address at one
// router. The routers that have its consumers, or a part in its queues, are asked too, as far as they answer.
func (m *Mesh) Explain(ctx context.Context, at *Manager, address string) (Explanation, error) {
	report, err := at.report(ctx, address)
	if err != nil {
		return Explanation{}, err
	}
	reports, errs := askEach(ctx, m, report.Hosts, func(host *Manager) (*management.Report, error) {
		return host.report(ctx, address)
	})
	if ctx.Err() != nil {
		return Explanation{}, ErrInterrupted
	}
	var others []*management.Report
	missing := map[string]error{}
	for i, id := range report.Hosts {
		if errs[i] != nil {
			missing[id] = errs[i]
		} else {
			others = append(others, reports[i])
		}
	}
	lines, heldUp := report.Tell(others, missing)
	return Explanation{report.Address, heldUp, lines}, nil
}
