package management

import (
	"fmt"
	"slices"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

func (s *story) tellQueueHoldUps() {
	for _, r := range s.reports() {
		if r.LedgerFailure != "" {
			s.say("held up: the ledger%s cannot store tasks (%q), so senders there get no credit: make room in data_dir, or mend its disk",
				on(r.Router), r.LedgerFailure)
		}
	}
	for q := range s.queues() {
		if q.State == stateNoMember {
			s.say("held up: %v has no member, %s", q, s.withoutMember(q))
		}
		q.tellScheduling()
		q.tellStock()
		q.tellKeys()
		q.tellRetries()
		if q.State == stateServing {
			q.tellMembers()
			q.tellLanes()
		}
	}
	s.tellLoneSenders()
}

// withoutMember says what follows for a queue that has none.
func (s *story) withoutMember(q *queueStory) string {
	switch {
	case q.IsStored:
		return "so its tasks stay stored until one joins"
	case q.LingerLeft > 0:
		return fmt.Sprintf("and lingers for %v more; if none has joined by then, its tasks are undelivered", roughly(q.LingerLeft))
	case s.Consumers > 0 || slices.ContainsFunc(s.Queues, func(other queueReport) bool { return other.Open }):
		return "so it misses the messages that are sent meanwhile"
	case s.NeedsConsumer:
		return "so senders get no credit"
	}
	return "so each message " + s.WithoutConsumer
}

func (q *queueStory) tellScheduling() {
	switch q.State {
	case stateFailover:
		q.say("held up: %v is failing over: its scheduler is gone or out of reach, and a member takes over within the activation time", q)
	case stateRecovering:
		q.say("held up: the new scheduler of %v is recovering: it waits for the other routers' reports, at most for the activation time", q)
	case stateNoQuorum:
		q.say("held up: %v has no quorum: its scheduler reaches fewer than %s, and assigns nothing until it does", q, count(q.Quorum, "router"))
	}
}

func (q *queueStory) tellStock() {
	for _, v := range q.views {
		if v.Full {
			q.say("held up: %v has reached its max_stored of %s%s, so senders there get no credit: let members catch up, or raise it",
				q, bytes(v.MaxStored), on(v.router))
		}
		if v.Restarting {
			q.say("held up: after the restart, the tasks of %v that are stored%s wait until the other routers have said which still run", q, on(v.router))
		}
	}
}

func (q *queueStory) tellKeys() {
	keys, failed := q.HeldUpKeys, q.Failed
	for _, k := range q.Keys {
		q.say("held up: %s", k.trouble())
		if k.GiveUp == "" {
			q.say("  to go on: %s", k.GoOn)
		} else {
			q.say("  to try it again: %s", k.GoOn)
			q.say("  to give it up: %s", k.GiveUp)
		}
		if k.State == queue.StateFailed {
			failed--
		} else if k.Messages > 0 || k.State != dq.KeyHeld.String() {
			keys--
		}
	}
	if keys > 0 && len(q.Keys) >= maxReported {
		q.say("held up: and %s of %v; 'signalbox stat keys' lists them", count(keys, "more key"), q)
	}
	if failed > 0 {
		q.say("held up: %v keeps %s in all; 'signalbox stat keys' lists them", q, count(q.Failed, "failed task"))
		q.say("  to try them all again: %s", q.RetryAll)
	}
}

func (k *keyReport) trouble() string {
	age, messages := roughly(k.Age), count(k.Messages, "message")
	task := "its first task"
	if k.Task != "" {
		task = "task " + taskName(k.Task, k.MessageID, k.Subject)
	}
	switch k.State {
	case queue.StateFailed:
		if k.Key != "" {
			task += fmt.Sprintf(" of key %q", k.Key)
		}
		return fmt.Sprintf("%s failed %v ago with %q, and stays stored", task, age, k.Cause)
	case dq.KeyParked.String():
		return fmt.Sprintf("key %q has been parked for %v with %s, since %s failed with %q", k.Key, age, messages, task, k.Cause)
	case dq.KeyBlocked.String():
		return fmt.Sprintf("key %q has been blocked for %v, so its messages are rejected, since %s failed with %q", k.Key, age, task, k.Cause)
	case dq.KeyStopped.String():
		return fmt.Sprintf("key %q has been stopped for %v with %s, from %s on: %q", k.Key, age, messages, task, k.Cause)
	}
	if k.Messages == 0 {
		return fmt.Sprintf("the keys that match %q have been held for %v", k.Key, age)
	}
	return fmt.Sprintf("key %q has been held for %v with %s, from %s on", k.Key, age, messages, task)
}

func (q *queueStory) tellRetries() {
	var example string
	for _, v := range q.views {
		if v.Refused > 0 {
			q.say("held up: every member of %v has refused %s%s, first %s: start a member that can do them",
				q, count(v.Refused, "task"), from(v.router), routerName(v.FirstRefused))
		}
		if example == "" && v.FirstPausing != "" {
			example = "; " + v.FirstPausing
		}
	}
	if q.Pausing > 0 {
		q.say("held up: %v has %s pausing before a retry%s", q, count(q.Pausing, "task"), example)
	}
}

func from(router string) string {
	if router == "" {
		return ""
	}
	return " from " + routerName(router)
}

// ready returns how many tasks wait for no other reason than a member, their key or their lane.
func (q *queueStory) ready() int {
	n := q.Waiting - q.Pausing - q.SetAside
	for _, v := range q.views {
		n -= v.Refused
	}
	return n
}

func (q *queueStory) tellMembers() {
	starved := q.ready() > 0 && q.Available == 0 && q.Unknown == 0
	if starved {
		q.say("held up: all members of %v are busy, with %s waiting: start more, or raise their tasks", q, count(q.ready(), "task"))
	}
	for _, m := range q.Members {
		if m.Overdue > 0 {
			q.say("held up: member %v has not settled %s; each keeps a slot until it does, or is detached after ten times the time limit",
				m.link, count(m.Overdue, "overdue task"))
		}
		if m.lacksCredit() && !m.Leaving && !m.Available && q.ready() > 0 {
			q.say("held up: member %v has a credit of %d, below its limit of %s: raise the link credit (prefetch) of its receiver to at least %d",
				m.link, m.Credit, count(m.Tasks, "task"), m.Tasks)
		}
	}
}

func (q *queueStory) tellLanes() {
	switch {
	case q.StopEntries > 0:
		q.say("held up: %v is switching to %s: the new messages of %s with a stop entry wait for their old ones, and all other keys flow",
			q, laneCount(q.Lanes), count(q.StopEntries, "key"))
		q.say("  it ends by itself; to end it now, and stop those keys: %s", q.ClearStops)
	case !q.Ordered || q.ready() <= 0 || q.Available == 0 || q.Running == 0:
	case q.Lanes > 0 && q.Running >= q.Lanes:
		q.say("held up: %v has %s waiting while members are free, since each of its %s runs one task at a time",
			q, count(q.ready(), "task"), count(q.Lanes, "lane"))
		q.say("  to change their number: %s", q.MoreLanes)
	default:
		q.say("held up: %v has %s waiting while members are free, each behind an earlier one of its key or lane", q, count(q.ready(), "task"))
	}
}

// tellLoneSenders points out those that leave members idle, if that is all that keeps the queues from doing more.
func (s *story) tellLoneSenders() {
	for q := range s.queues() {
		if q.IsStored || q.State != stateServing || q.Available == 0 || q.Waiting > 0 {
			return
		}
	}
	for _, r := range s.reports() {
		for _, l := range r.LoneSenders {
			s.say("held up: sender %v has never had more than one task in flight, while members are free: "+
				"if it waits for each outcome, let it keep several sends in flight, or store the queue", l)
		}
	}
}
