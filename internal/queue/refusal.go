package queue

import (
	"fmt"
	"slices"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// A member may refuse a task for good. One that all have refused lingers, in case another joins.

func (o *origin) addRefusal(t *Task, member dq.MemberID) {
	// A copy, as the scheduler may hold the last; those that have gone drop out.
	t.refused = append(slices.DeleteFunc(slices.Clone(t.refused), func(id dq.MemberID) bool { return o.members[id] == nil }), member)
	if t.refusal == 0 {
		o.pool.serial++
		t.refusal = o.pool.serial
		o.refusals.Append(t.refusal, t)
	}
	o.reviewRefusals(t)
}

// reviewRefusals starts or ends the lingering of a task that every member has refused.
func (o *origin) reviewRefusals(t *Task) {
	refusing := 0
	for _, id := range t.refused {
		if o.members[id] != nil {
			refusing++
		}
	}
	if refusing < len(o.members) {
		t.refusedSince = 0
	} else if t.refusedSince == 0 && refusing > 0 {
		t.refusedSince = o.now()
		t.armTimer()
	}
}

func (o *origin) clearRefusals(t *Task) {
	if t.refusal != 0 {
		o.refusals.Remove(t.refusal)
		t.refused, t.refusal, t.refusedSince = nil, 0, 0
	}
}

func (t *Task) hasLingeredInVain() bool {
	return t.refusedSince != 0 && !t.isStored && t.origin.now() >= t.refusedSince+t.origin.options.Linger
}

func (o *origin) giveUpRefused(t *Task) {
	o.giveUp(t, fmt.Sprintf("every member of the queue %q refused the task, and none joined within the linger time of %v",
		o.options.ID.Name, o.options.Linger))
}
