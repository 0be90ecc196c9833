package management

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// maxReported bounds each list that a report has of a queue, and its Hosts.
const maxReported = 50

// A queueReport is what one router knows of a queue. Like a [Report], it may gain fields, but none may change.
type queueReport struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"` // its settings, in words
	State    string `json:"state"`
	Open     bool   `json:"open,omitzero"`
	Ordered  bool   `json:"ordered,omitzero"`
	IsStored bool   `json:"is_stored,omitzero"`
	Quorum   int    `json:"quorum,omitzero"`

	Scheduler  link          `json:"scheduler,omitzero"`
	Epoch      int64         `json:"epoch,omitzero"`
	LingerLeft time.Duration `json:"linger_left,omitzero"`

	// Of the whole mesh, as the scheduler last said; with no member, of this router alone.
	Waiting     int `json:"waiting,omitzero"`
	Running     int `json:"running,omitzero"`
	Pausing     int `json:"pausing,omitzero"`
	SetAside    int `json:"set_aside,omitzero"`
	Lanes       int `json:"lanes,omitzero"`
	StopEntries int `json:"stop_entries,omitzero"`
	HeldUpKeys  int `json:"held_up_keys,omitzero"`
	Failed      int `json:"failed,omitzero"`

	MemberCount int            `json:"member_count,omitzero"`
	Available   int            `json:"available,omitzero"` // members
	Unknown     int            `json:"unknown,omitzero"`   // members that the scheduler has not told of yet
	Members     []memberReport `json:"members,omitzero"`   // those in trouble first
	Next        link           `json:"next,omitzero"`      // gets the next task
	NextEquals  int            `json:"next_equals,omitzero"`
	Keys        []keyReport    `json:"keys,omitzero"`

	// Of this router's senders, and its ledger.
	Refused      int    `json:"refused,omitzero"`
	FirstRefused string `json:"first_refused,omitzero"`
	FirstPausing string `json:"first_pausing,omitzero"` // in words
	Stored       int    `json:"stored,omitzero"`
	StoredBytes  int64  `json:"stored_bytes,omitzero"`
	MaxStored    int64  `json:"max_stored,omitzero"`
	Full         bool   `json:"full,omitzero"`
	Restarting   bool   `json:"restarting,omitzero"`

	// Commands.
	ClearStops string `json:"clear_stops,omitzero"`
	MoreLanes  string `json:"more_lanes,omitzero"`
	RetryAll   string `json:"retry_all,omitzero"`
}

type memberReport struct {
	link             // with its Credit
	Weight    uint32 `json:"weight"`
	Tasks     int    `json:"tasks"`
	Known     bool   `json:"known,omitzero"`
	Running   int    `json:"running,omitzero"`
	Overdue   int    `json:"overdue,omitzero"`
	Available bool   `json:"available,omitzero"`
	Leaving   bool   `json:"leaving,omitzero"` // known only on its own router
}

// lacksCredit reports whether the member's credit keeps it from using all of its slots.
func (m *memberReport) lacksCredit() bool { return m.Known && m.Credit < m.Tasks-m.Overdue }

func (m *memberReport) isTroubled() bool { return m.lacksCredit() || m.Overdue > 0 }

// A keyReport is a key that is held up, or a stored task that has failed.
type keyReport struct {
	Key       string        `json:"key,omitzero"`
	State     string        `json:"state"`
	Cause     string        `json:"cause,omitzero"`
	Task      string        `json:"task,omitzero"`
	MessageID string        `json:"message_id,omitzero"`
	Subject   string        `json:"subject,omitzero"`
	Messages  int           `json:"messages,omitzero"`
	Age       time.Duration `json:"age,omitzero"`
	GoOn      string        `json:"go_on"`            // the command that mends it
	GiveUp    string        `json:"give_up,omitzero"` // or the one that gives its message up
}

// addQueues adds what is known of an address's queues.
func (r *Report) addQueues(address *core.Explanation, e *core.QueuesExplanation) {
	if r.QueueCount = e.Total; e.Total > 0 && r.Consumers == 0 {
		r.Rule = []string{patternLine(address)} // the rest concerns only consumers
	}
	var schedulers, others []string
	for i := range e.Queues {
		q := &e.Queues[i]
		commands := commandLine{address: r.Address}
		if e.Total > 1 {
			commands.queue = q.Name
		}
		r.Queues = append(r.Queues, r.newQueueReport(q, commands, e.Now))
		if slices.Contains(q.Routers, q.SchedulerRouter) {
			schedulers = append(schedulers, q.SchedulerRouter)
		}
		others = append(others, q.Routers...)
		if e.LedgerFailure != nil && (q.IsStored || q.OwnStored > 0) {
			r.LedgerFailure = e.LedgerFailure.Error()
		}
	}
	r.LoneSenders = r.links(e.LoneSenders)
	r.addHosts(append(schedulers, others...))
}

func (r *Report) addHosts(ids []string) {
	limit := len(r.Hosts) + maxReported
	for _, id := range ids {
		if len(r.Hosts) < limit && !slices.Contains(r.Hosts, id) {
			r.Hosts = append(r.Hosts, id)
		}
	}
}

func (r *Report) newQueueReport(e *core.QueueExplanation, commands commandLine, now time.Duration) queueReport {
	q := queueReport{
		Name: e.Name, Kind: kindOf(&e.Info), State: stateOf(&e.Info), Open: e.Open, Ordered: e.Settings.Ordered, IsStored: e.IsStored,
		Quorum: e.Settings.Quorum, Epoch: e.Epoch, LingerLeft: e.LingerLeft,
		Waiting: e.Waiting, Running: e.Running, Pausing: e.Pausing, SetAside: e.SetAside,
		Lanes: e.Status.Status.Lanes, StopEntries: e.StopEntries, HeldUpKeys: e.ParkedKeys + e.BlockedKeys + e.HeldKeys, Failed: e.Failed,
		Refused: e.Refused, FirstRefused: e.FirstRefused, FirstPausing: firstPausing(e.Oldest),
		Stored: e.OwnStored, StoredBytes: e.OwnStoredBytes, MaxStored: e.MaxStored, Full: e.Full, Restarting: e.AwaitsOtherCrews,
		ClearStops: commands.spell(queue.ClearStops), MoreLanes: commands.spell(queue.SetLanes, "N"), RetryAll: commands.spell(queue.Retry, "*"),
	}
	r.addMembers(&q, e.MemberList)
	for i := range e.KeyList {
		q.Keys = append(q.Keys, newKeyReport(&e.KeyList[i], commands, now))
	}
	return q
}

func kindOf(q *queue.Info) string {
	kind := "unordered"
	if s := &q.Settings; s.Ordered {
		kind = fmt.Sprintf("ordered, with %s and on_error %q", laneCount(q.Status.Status.Lanes), s.OnError)
	}
	if q.IsStored {
		return "stored and " + kind
	}
	return kind
}

func firstPausing(tasks []queue.TaskInfo) string {
	for _, t := range tasks {
		if t.State == queue.StatePausing {
			return fmt.Sprintf("task %s has used %s, and goes again in %v",
				taskName(t.ID, t.MessageID, t.Subject), count(t.Attempts, "attempt"), roughly(t.PauseLeft))
		}
	}
	return ""
}

func (r *Report) addMembers(q *queueReport, infos []queue.MemberInfo) {
	var troubled, others []memberReport
	var next *memberReport
	for _, info := range infos {
		m := memberReport{
			link: link{ID: info.ID.Link, Name: info.Name, Credit: info.Credit}, Weight: info.Settings.Weight, Tasks: info.Settings.Tasks,
			Known: info.Known, Running: info.Running, Overdue: info.Overdue, Available: info.Available, Leaving: info.Leaving,
		}
		if r.Router != "" {
			m.Router = info.Router
		}
		if info.IsScheduler {
			q.Scheduler = m.link
		}
		if !m.Known {
			q.Unknown++
		}
		if m.Available {
			q.Available++
			if next == nil || m.precedes(next) {
				next, q.Next, q.NextEquals = &m, m.link, 0
			} else if !next.precedes(&m) {
				q.NextEquals++
			}
		}
		if m.isTroubled() {
			troubled = append(troubled, m)
		} else {
			others = append(others, m)
		}
	}
	q.MemberCount, q.Members = len(infos), slices.Concat(troubled, others)[:min(len(infos), maxReported)]
}

// precedes reports whether the scheduler prefers m: for its weight, or else for having fewer tasks.
func (m *memberReport) precedes(other *memberReport) bool {
	return cmp.Or(cmp.Compare(other.Weight, m.Weight), cmp.Compare(m.Running, other.Running)) < 0
}

func newKeyReport(k *queue.KeyInfo, commands commandLine, now time.Duration) keyReport {
	r := keyReport{
		Key: k.Key, State: k.State, Cause: k.Cause, Task: k.Task, MessageID: k.MessageID, Subject: k.Subject,
		Messages: k.Messages, Age: max(now-k.Since, 0),
	}
	switch hold, held := k.Hold(); {
	case held:
		r.GoOn = commands.spell(queue.Resume, patternFor(hold))
	case k.State == dq.KeyBlocked.String():
		r.GoOn = commands.spell(queue.Resume, patternFor(k.Key))
	case k.State == dq.KeyStopped.String():
		r.GoOn = commands.spell(queue.Retry, patternFor(k.Key))
	default:
		pattern := patternFor(k.Key)
		if k.Task != "" && (k.State == queue.StateFailed || !isGraphic(k.Key)) {
			pattern = patternFor(k.Task)
		}
		r.GoOn, r.GiveUp = commands.spell(queue.Retry, pattern), commands.spell(queue.Skip, pattern)
	}
	return r
}
