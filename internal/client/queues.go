package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/management"
)

// A QueueName names a queue. Where it selects, an empty part stands for any.
type QueueName struct{ Address, Name string }

func (n QueueName) addTo(request map[string]any) map[string]any {
	if n.Address != "" {
		request["address"] = n.Address
	}
	if n.Name != "" {
		request["queue"] = n.Name
	}
	return request
}

func (n QueueName) compare(other QueueName) int {
	return cmp.Or(cmp.Compare(n.Address, other.Address), cmp.Compare(n.Name, other.Name))
}

// queue returns the queue that e is, or is a part of.
func (e Entity) queue() QueueName {
	address, _ := e.Get("address").(string)
	name, _ := cmp.Or(e.Get("queue"), e.Get("name")).(string)
	return QueueName{address, name}
}

// A gap says why a router has not listed all of a queue.
type gap struct {
	scheduler string // its router, which knows more; empty if there is none
	cutShort  bool
	scattered bool // it has no member, so each router knows only of its own tasks
}

func readGaps(partial any, gaps map[QueueName]gap) {
	list, _ := listOf[map[string]any](partial)
	for _, g := range list {
		address, _ := g["address"].(string)
		name, _ := g["queue"].(string)
		scheduler, _ := g["scheduler_router"].(string)
		gaps[QueueName{address, name}] = gap{scheduler, g["cut_short"] == true, g["scattered"] == true}
	}
}

// A QueueListing is the queues of a mesh, or their parts of one type.
type QueueListing struct {
	rows map[QueueName][]Entity
	gaps map[QueueName]gap

	Lacks []error // why it may not be whole
}

// All yields the entities by address and queue, like [Manager.Query] but never with an error.
func (l *QueueListing) All() iter.Seq2[Entity, error] {
	return func(yield func(Entity, error) bool) {
		for _, name := range slices.SortedFunc(maps.Keys(l.rows), QueueName.compare) {
			for _, e := range l.rows[name] {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}

// A QueueQuery asks for queues, or their parts of one type.
type QueueQuery struct {
	Type     string
	Only     QueueName
	OwnTasks bool          // of tasks, only those of the asked router's senders
	Patience time.Duration // for each answer of another router than the asked one
}

func (m *Manager) listQueues(ctx context.Context, q QueueQuery) (*QueueListing, error) {
	l := &QueueListing{rows: map[QueueName][]Entity{}, gaps: map[QueueName]gap{}}
	for e, err := range m.query(ctx, q.Type, q.Only, l.gaps) {
		if err != nil {
			return nil, err
		}
		if q.Type == management.TaskType {
			e = e.from(m.router)
		}
		l.rows[e.queue()] = append(l.rows[e.queue()], e)
	}
	return l, nil
}

// QueryQueues asks one router, and then those others that know what it does not, as far as they answer.
func (m *Mesh) QueryQueues(ctx context.Context, at *Manager, q QueueQuery) (*QueueListing, error) {
	l, err := at.listQueues(ctx, q)
	if err != nil {
		return nil, err
	}
	ids := slices.DeleteFunc(slices.Clone(m.ids), func(id string) bool { return id == at.router || !m.knowsMore(id, l, q) })
	answers, errs := askEach(ctx, m, ids, func(other *Manager) (*QueueListing, error) {
		other.patience = q.Patience
		return other.listQueues(ctx, q)
	})
	if ctx.Err() != nil {
		return nil, ErrInterrupted
	}
	for i, answer := range answers {
		if errs[i] == nil {
			l.join(ids[i], answer, q.Type)
		} else {
			l.Lacks = append(l.Lacks, errs[i])
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(l.gaps), QueueName.compare) {
		if l.gaps[name].cutShort {
			l.Lacks = append(l.Lacks, fmt.Errorf("the list for the queue %s of %s is cut short at %d rows; 'signalbox stat queues' has the counts",
				quote(name.Name), quote(name.Address), len(l.rows[name])))
		}
	}
	return l, nil
}

// knowsMore reports whether a router may know what a listing lacks.
func (m *Mesh) knowsMore(id string, l *QueueListing, q QueueQuery) bool {
	if q.Type == management.TaskType {
		return !q.OwnTasks
	}
	for _, g := range l.gaps {
		if g.scheduler == id || g.scattered && m.reachable[id] {
			return true
		}
	}
	return false
}

// join takes in what another router has listed.
func (l *QueueListing) join(router string, other *QueueListing, entityType string) {
	if entityType == management.TaskType {
		for name, rows := range other.rows {
			l.rows[name] = append(l.rows[name], rows...)
		}
		return
	}
	for name, g := range l.gaps {
		switch theirs := other.gaps[name]; {
		case g.scheduler == router:
			l.rows[name], l.gaps[name] = other.rows[name], gap{cutShort: theirs.cutShort}
		case !g.scattered:
		case entityType == management.QueueType:
			addUp(l.rows[name], other.rows[name])
		default:
			g.cutShort = g.cutShort || theirs.cutShort
			l.rows[name], l.gaps[name] = union(l.rows[name], other.rows[name]), g
		}
	}
}

// addUp adds the tasks that another router has in a queue with no member. Holds and blocks are on all routers alike.
func addUp(ours, theirs []Entity) {
	if len(ours) != 1 || len(theirs) != 1 || theirs[0].Get("members") != int64(0) {
		return
	}
	for i, attribute := range ours[0].Attributes {
		own, _ := ours[0].Values[i].(int64)
		n, ok := theirs[0].Get(attribute).(int64)
		switch {
		case !ok:
		case slices.Contains([]string{"waiting", "parked_keys", "stored", "stored_bytes", "failed"}, attribute):
			ours[0].Values[i] = own + n
		case attribute == "blocked_keys":
			ours[0].Values[i] = max(own, n)
		}
	}
}

// union tells rows apart by their ids, less the queue's number, which each router chooses for itself.
func union(ours, theirs []Entity) []Entity {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(ours, theirs), func(e Entity) (again bool) {
		id, _ := e.Get("id").(string)
		_, part, _ := strings.Cut(id, "/")
		again, seen[part] = seen[part], true
		return again
	})
}

// A QueueCommand changes a queue.
type QueueCommand struct {
	Queue         QueueName // an empty Name means the only one, or else "default"
	Operation     string
	Key           string
	Lanes         int
	Direct, Force bool
}

// A QueueResult says what a [QueueCommand] did.
type QueueResult struct {
	Address string `json:"address"`
	Queue   string `json:"queue"`
	Keys    int64  `json:"keys"`
	Tasks   int64  `json:"tasks"`
	Summary string `json:"summary"`
}

// failoverPoll is the pause between two tries of a command.
const failoverPoll = 100 * time.Millisecond

// Operate carries a command out. While the queue changes its scheduler, it tries again for as long as it would wait for an answer.
func (m *Manager) Operate(ctx context.Context, c QueueCommand) (QueueResult, error) {
	request := c.Queue.addTo(map[string]any{
		"operation": c.Operation, "type": management.QueueType, "key": c.Key, "lanes": int64(c.Lanes), "direct": c.Direct, "force": c.Force,
	})
	for giveUp := time.Now().Add(m.patience); ; {
		body, err := m.call(ctx, request)
		refusal, refused := errors.AsType[*statusError](err)
		_, unanswered := errors.AsType[unansweredError](err)
		switch {
		case err == nil:
			return queueResult(body), nil
		case unanswered:
			return QueueResult{}, fmt.Errorf("%w\nthe command may have been carried out all the same: look before you repeat it", err)
		case !refused:
			return QueueResult{}, err
		case refusal.code != int32(http.StatusServiceUnavailable) || time.Now().After(giveUp):
			return QueueResult{}, errors.New(Escape(refusal.description))
		}
		select {
		case <-ctx.Done():
			return QueueResult{}, ErrInterrupted
		case <-time.After(failoverPoll):
		}
	}
}

func queueResult(body map[string]any) (r QueueResult) {
	r.Address, _ = body["address"].(string)
	r.Queue, _ = body["queue"].(string)
	r.Keys, _ = body["keys"].(int64)
	r.Tasks, _ = body["tasks"].(int64)
	r.Summary, _ = body["summary"].(string)
	return r
}
