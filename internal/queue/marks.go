package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// maxCleared bounds the marks that are kept only to say that they no longer hold.
const maxCleared = 10_000

// marks are the holds, the blocked and stopped keys and the lane count. Every
// router with a part in the queue has them all. Of two versions of one, the later stands.
type marks struct {
	byName  map[markName]mark
	inForce int
}

type markName struct {
	kind dq.MarkKind
	name string
}

// lastEpoch is a kind of mark that only the ledger has. It keeps fences growing through a restart that sets the clock back.
const lastEpoch dq.MarkKind = 9

// A mark is one version of a [dq.Mark], and the notice that tells of it.
type mark struct {
	dq.Mark
	task    string // the id of Mark.Task, which means nothing once its router has restarted
	stamp   time.Duration
	cleared bool
}

func (m *mark) name() markName { return markName{m.Kind, m.Name} }

func (n markName) inLedger() string { return string(rune('0'+n.kind)) + n.name }

func (ms *marks) sorted() []mark {
	return slices.SortedFunc(maps.Values(ms.byName), func(a, b mark) int {
		return cmp.Or(cmp.Compare(a.stamp, b.stamp), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}

func (ms *marks) tellAll(q *Queue, to *peer) {
	if to != q.self {
		for _, m := range ms.sorted() {
			q.tell(to, &m)
		}
	}
}

func (m *mark) apply(q *Queue, from *peer) {
	if from != q.follower.leader && from.openSession() == nil || m.Kind == lastEpoch {
		return
	}
	if former, ok := q.marks.byName[m.name()]; ok && former.stamp >= m.stamp {
		return
	}
	q.marks.keep(q, *m)
	if l := q.leader; l != nil {
		if m.cleared {
			l.scheduler.ClearMark(m.Kind, m.Name, q.now())
		} else {
			l.scheduler.SetMark(m.Mark, q.now())
		}
		l.spread(m, from)
	}
}

// keep is put for a mark that the ledger does not have yet.
func (ms *marks) keep(q *Queue, m mark) {
	q.store(&m)
	ms.put(q, m)
}

func (q *Queue) store(m *mark) {
	if q.origin.stock != nil {
		q.host.Write(stored.Write{Op: stored.SetMark, Name: m.name().inLedger(), Value: encode(nil, m)}, nil)
	}
}

func (ms *marks) put(q *Queue, m mark) {
	if ms.byName == nil {
		ms.byName = map[markName]mark{}
	}
	if former, ok := ms.byName[m.name()]; ok && !former.cleared {
		ms.inForce--
	}
	if ms.byName[m.name()] = m; !m.cleared {
		ms.inForce++
	}
	if len(ms.byName)-ms.inForce > maxCleared {
		ms.dropOldCleared(q)
	}
}

// dropOldCleared drops half. A router that has been away for all that time may bring a hold back, which errs on the safe side.
func (ms *marks) dropOldCleared(q *Queue) {
	for _, m := range ms.sorted() {
		if m.cleared && len(ms.byName)-ms.inForce > maxCleared/2 {
			if delete(ms.byName, m.name()); q.origin.stock != nil {
				q.host.Write(stored.Write{Op: stored.SetMark, Name: m.name().inLedger()}, nil)
			}
		}
	}
}
