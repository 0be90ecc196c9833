package dq

// A DecisionKind says what a [Decision] asks for or reports.
type DecisionKind uint8

// The values of [DecisionKind], each with the fields of [Decision] that it sets.
const (
	// Assign gives Task to Member, with HandOut, Lane, Index and Size. The
	// decisions of a package come in one run.
	Assign DecisionKind = iota + 1
	// SetAside says that the Key of Task is parked, stopped or held, so that its
	// sender gets the credit back. It comes at most once for a task.
	SetAside
	// Discard says that Task, of Key, which failed with Cause, leaves the queue.
	// The scheduler has forgotten it.
	Discard
	// Refuse says that Task is given up because Key is blocked, for Cause. The
	// scheduler has forgotten it.
	Refuse
	// Revive says that the failed Task, of Key, waits again. It precedes its Assign.
	Revive
	// Marked says that the scheduler or a command has set Mark.
	Marked
	// Unmarked says that a command has cleared Mark.
	Unmarked
	// Parked reports that Key is parked, because Task failed with Cause.
	Parked
	// Switched reports the new status of the switch procedure, in Switch.
	Switched
)

// A Decision is something that a [Scheduler] wants done or known.
type Decision struct {
	Kind    DecisionKind
	Switch  SwitchStatus
	Task    TaskID
	Member  MemberID
	HandOut int64 // from 1, one more for each hand-out of this Scheduler
	Lane    int   // -1 for a plain task, and where each key is its own lane
	Index   int   // of Task in its package; 0 for a lone task
	Size    int   // of the package; 1 for a lone task
	Key     string
	Cause   string
	Mark    *Mark // the caller's to keep
}

// maxIdleDecisions bounds the room that an empty decisionQueue keeps after a burst.
const maxIdleDecisions = 4096

// A decisionQueue holds the decisions that the caller has yet to fetch.
type decisionQueue struct {
	decisions []Decision
	fetched   int
}

func (q *decisionQueue) push(d Decision) { q.decisions = append(q.decisions, d) }

func (q *decisionQueue) pop(d *Decision) bool {
	if len(q.decisions) == 0 {
		return false
	}
	*d, q.decisions[q.fetched] = q.decisions[q.fetched], Decision{}
	if q.fetched++; q.fetched == len(q.decisions) {
		q.decisions, q.fetched = q.decisions[:0], 0
		if cap(q.decisions) > maxIdleDecisions {
			q.decisions = nil
		}
	}
	return true
}
