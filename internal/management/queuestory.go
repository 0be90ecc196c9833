package management

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// A queueStory is one queue, joined from the reports of several routers.
type queueStory struct {
	*script
	queueReport               // the best informed
	views       []routersView // each router's own
}

type routersView struct {
	router string
	*queueReport
}

// queues yields the address's queues, as the story's own router lists them.
func (s *story) queues() iter.Seq[*queueStory] {
	return func(yield func(*queueStory) bool) {
		for i := range s.Queues {
			q := &queueStory{script: &s.script, queueReport: s.Queues[i]}
			for _, r := range s.reports() {
				if j := slices.IndexFunc(r.Queues, func(other queueReport) bool { return other.Name == q.Name }); j >= 0 {
					q.views = append(q.views, routersView{r.Router, &r.Queues[j]})
				}
			}
			if q.join(); !yield(q) {
				return
			}
		}
	}
}

// join takes the scheduler's word if its router has told, and with no member adds up what each router has.
func (q *queueStory) join() {
	own := q.queueReport
	for _, v := range q.views[1:] {
		switch {
		case own.MemberCount > 0 && v.router == own.Scheduler.Router && v.Scheduler.is(own.Scheduler):
			q.queueReport = *v.queueReport
		case own.MemberCount == 0 && v.MemberCount == 0:
			q.Waiting, q.Failed = q.Waiting+v.Waiting, q.Failed+v.Failed
			for _, k := range v.Keys {
				if !slices.ContainsFunc(q.Keys, k.is) && len(q.Keys) < maxReported {
					q.Keys = append(slices.Clip(q.Keys), k)
				}
			}
		}
	}
	q.Keys, q.Members = slices.Clone(q.Keys), slices.Clone(q.Members)
	for _, v := range q.views {
		q.learnFrom(v)
	}
}

// learnFrom takes in what only one router knows: of its senders' messages, and of its members.
func (q *queueStory) learnFrom(v routersView) {
	for _, k := range v.Keys {
		if i := slices.IndexFunc(q.Keys, k.is); i >= 0 && k.MessageID+k.Subject != "" {
			q.Keys[i].MessageID, q.Keys[i].Subject = k.MessageID, k.Subject
		}
	}
	for _, m := range v.Members {
		if i := slices.IndexFunc(q.Members, func(other memberReport) bool { return other.is(m.link) }); i >= 0 && m.Leaving {
			q.Members[i].Leaving = true
		}
	}
}

func (k keyReport) is(other keyReport) bool {
	return k.Key == other.Key && k.State == other.State && k.Task == other.Task
}

// String returns the queue's name, as it starts a sentence.
func (q *queueStory) String() string { return fmt.Sprintf("queue %q", q.Name) }

func (s *story) memberCount() (n int) {
	for _, q := range s.Queues {
		n += q.MemberCount
	}
	return n
}

func (s *story) tellQueues() {
	for q := range s.queues() {
		s.say("queue: %q is %s; it has %s waiting and %d running", q.Name, q.Kind, count(q.Waiting, "task"), q.Running)
		if q.Scheduler.ID != 0 {
			s.say("scheduler: %v, in epoch %d", q.Scheduler, q.Epoch)
		}
		for _, m := range q.Members {
			s.say("member: %v has weight %d, %s", m.link, m.Weight, m.load())
		}
		s.tellOmitted("member", q.MemberCount-len(q.Members))
		for _, v := range q.views {
			if v.Stored > 0 || v.IsStored && v.router == s.Router {
				s.say("stored: %s with %s%s%s", count(v.Stored, "task"), bytes(v.StoredBytes), on(v.router), v.storeLimit())
			}
		}
	}
	s.tellOmitted("queue", s.QueueCount-len(s.Queues))
}

func (m *memberReport) load() string {
	if !m.Known {
		return "and a limit of " + count(m.Tasks, "task")
	}
	load := fmt.Sprintf("and runs %d of at most %s", m.Running, count(m.Tasks, "task"))
	switch {
	case m.Leaving:
		return load + "; it is leaving"
	case m.lacksCredit():
		return fmt.Sprintf("%s; its credit of %d is below that limit", load, m.Credit)
	}
	return load
}

func (q *queueReport) storeLimit() string {
	if !q.IsStored {
		return ""
	}
	return "; max_stored is " + bytes(q.MaxStored)
}

func (s *story) tellNextTasks() {
	for q := range s.queues() {
		topic := "next task"
		if s.QueueCount > 1 {
			topic = fmt.Sprintf("next task of %q", q.Name)
		}
		s.say("%s: %s", topic, q.fateOfNext())
	}
}

func (q *queueStory) fateOfNext() string {
	switch {
	case !q.Open:
		return "is not taken until a member joins"
	case q.State == stateNoMember:
		return "waits for a member to join"
	case q.State != stateServing:
		return "waits for the scheduler"
	case q.Available == 0:
		return "waits for the first member that is free"
	case q.NextEquals > 0:
		return fmt.Sprintf("goes to %v or, by turns, to %s with the same weight and load", q.Next, count(q.NextEquals, "other member"))
	}
	return fmt.Sprint("goes to ", q.Next)
}

// taskName returns a task's id, with what its sender calls it if that is known.
func taskName(id, messageID, subject string) string {
	var labels []string
	if messageID != "" {
		labels = append(labels, fmt.Sprintf("message-id %q", messageID))
	}
	if subject != "" {
		labels = append(labels, fmt.Sprintf("subject %q", subject))
	}
	if len(labels) == 0 {
		return routerName(id)
	}
	return routerName(id) + " (" + strings.Join(labels, ", ") + ")"
}

func bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
