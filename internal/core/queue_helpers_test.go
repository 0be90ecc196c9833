package core_test

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Like the other conditions and annotations, these are spelled out, since clients depend on the spelling.
const (
	maxAttemptsCondition wire.Condition = "signalbox:max-attempts"
	taskTimeoutCondition wire.Condition = "signalbox:task-timeout"

	taskAnnotation            = "x-opt-signalbox-task"
	attemptAnnotation         = "x-opt-signalbox-attempt"
	failureAnnotation         = "x-opt-signalbox-failure"
	originalAddressAnnotation = "x-opt-signalbox-original-address"
)

const (
	// jobs is the address of the queues in these stories.
	jobs = "jobs"

	// The defaults.
	heartbeat  = time.Second
	activation = 3 * time.Second
	retryDelay = 100 * time.Millisecond
)

// queueRule returns a queue with the default settings, as changed by edits.
func queueRule(name string, edits ...func(*core.QueueRule)) core.QueueRule {
	rule := core.QueueRule{Name: name, Settings: dq.DefaultSettings(), Member: dq.DefaultMemberSettings()}
	for _, edit := range edits {
		edit(&rule)
	}
	return rule
}

// declare gives jobs a rule with the given queues, which must be in the order of their names.
func declare(queues ...core.QueueRule) coretest.Option {
	return coretest.Rule(jobs, func(r *core.Rule) { r.Queues = queues })
}

// withQueue declares one queue on jobs.
func withQueue(edits ...func(*core.QueueRule)) coretest.Option {
	return declare(queueRule("default", edits...))
}

// withQueueAndRule is withQueue for a story that changes the rest of the rule too.
func withQueueAndRule(edit func(*core.Rule), edits ...func(*core.QueueRule)) coretest.Option {
	return coretest.Rule(jobs, func(r *core.Rule) {
		r.Queues = []core.QueueRule{queueRule("default", edits...)}
		edit(r)
	})
}

func maxAttempts(n int) func(*core.QueueRule) {
	return func(q *core.QueueRule) { q.Settings.MaxAttempts = n }
}

func deadLetterTo(address string) func(*core.QueueRule) {
	return func(q *core.QueueRule) { q.Settings.DeadLetter = address }
}

func dedupeWindow(d time.Duration) func(*core.QueueRule) {
	return func(q *core.QueueRule) { q.Settings.DedupeWindow = d }
}

func quorum(n int) func(*core.QueueRule) { return func(q *core.QueueRule) { q.Settings.Quorum = n } }

// attachMember attaches a receiver to jobs with link options such as "tasks=2". It has no credit yet.
func attachMember(r *coretest.Router, options ...string) *coretest.Consumer {
	if len(options) == 0 {
		return r.Consumer(jobs)
	}
	return r.Consumer(jobs + "?" + strings.Join(options, "&"))
}

// joinQueue is attachMember for one that must be admitted, and has plenty of credit.
func joinQueue(r *coretest.Router, options ...string) *coretest.Consumer {
	member := attachMember(r, options...)
	member.WantAttached("its options are valid")
	return member.Credit(plenty)
}

// A site is where the parts of a story take place: all on one router, or each on its own.
type site struct {
	*coretest.World
	origin, host, otherHost *coretest.Router
	routers                 []*coretest.Router // each once

	// scheduler is a member without credit on a router of its own; nil if there is only one router.
	scheduler *coretest.Consumer
}

// atEachSite tells a story on one router, and then with the sender, the
// scheduler and two members' routers apart. The options must let a link join a queue without naming it.
func atEachSite(t *testing.T, story func(*testing.T, *site), options ...coretest.Option) {
	t.Helper()
	t.Run("one router", func(t *testing.T) {
		r := coretest.New(t, options...)
		story(t, &site{World: r.World, origin: r, host: r, otherHost: r, routers: []*coretest.Router{r}})
	})
	t.Run("apart", func(t *testing.T) {
		r, _ := chain(t, 4, options...)
		scheduler := attachMember(r[1], "name=scheduler", "scheduler-weight=65535")
		scheduler.WantAttached("it is the queue's first member")
		story(t, &site{World: r[0].World, origin: r[0], host: r[2], otherHost: r[3], routers: r, scheduler: scheduler})
	})
}

// dismissScheduler leaves the queue with only the members that the story has attached.
func (s *site) dismissScheduler() {
	if s.scheduler != nil {
		s.scheduler.Detach()
	}
}

func taskIDOf(m *coretest.Received) string {
	id, _ := m.Annotation(taskAnnotation).(string)
	return id
}

// wantAttempt takes a member's next task, which must have the given body and attempt number.
func wantAttempt(t *testing.T, member *coretest.Consumer, why, body string, attempt int) *coretest.Received {
	t.Helper()
	m := member.WantMessage(why, body)
	require.EqualValues(t, attempt, m.Annotation(attemptAnnotation), "the attempt's number: %s", why)
	return m
}

func wantAllAccepted(sent []*coretest.Sent, why string) {
	for _, s := range sent {
		s.WantAccepted(why)
	}
}

// tellQueue sends a message to $queue on a member's connection. An empty task is left out.
func tellQueue(member *coretest.Consumer, action, task string) *coretest.Sent {
	properties := map[string]any{"action": action}
	if task != "" {
		properties["task"] = task
	}
	return member.Session.Sender("$queue").SendMessage(coretest.Message{ApplicationProperties: properties})
}

// A takeover is a member's becoming the scheduler, as its router has logged it.
type takeover struct {
	member string
	epoch  int64
}

// takeovers returns those on the given routers since their logs were last taken, by epoch.
func takeovers(routers ...*coretest.Router) (all []takeover) {
	for _, r := range routers {
		for _, record := range r.TakeLog() {
			if !strings.HasSuffix(record.Message, "has become the queue's scheduler") {
				continue
			}
			var found takeover
			record.Attrs(func(a slog.Attr) bool {
				switch a.Key {
				case "member":
					found.member = a.Value.String()
				case "epoch":
					found.epoch = a.Value.Int64()
				}
				return true
			})
			all = append(all, found)
		}
	}
	slices.SortStableFunc(all, func(a, b takeover) int { return cmp.Compare(a.epoch, b.epoch) })
	return all
}

// wantScheduler expects that the last of one or more takeovers was by the given member, and returns its epoch.
func wantScheduler(t *testing.T, routers []*coretest.Router, why, member string) (epoch int64) {
	t.Helper()
	all := takeovers(routers...)
	require.NotEmpty(t, all, "%q should have become the scheduler: %s", member, why)
	last := all[len(all)-1]
	require.Equal(t, member, last.member, "%s (the takeovers are %v)", why, all)
	return last.epoch
}

// takeEvents returns the events of one kind among all that a receiver of $events has been sent.
func takeEvents(t *testing.T, receiver *coretest.Consumer, kind string) (events []map[string]any) {
	t.Helper()
	for _, m := range receiver.Take() {
		var event map[string]any
		require.NoError(t, json.Unmarshal([]byte(m.Body()), &event))
		if event["event"] == kind {
			events = append(events, event)
		}
	}
	return events
}

// A reflex is a member that does the same with each task, the moment that it arrives.
type reflex struct {
	*coretest.Consumer
	react  func(*coretest.Received)
	bodies []string
}

func startReflex(w *coretest.World, member *coretest.Consumer, react func(*coretest.Received)) *reflex {
	r := &reflex{Consumer: member, react: react}
	w.Add(r)
	w.Run()
	return r
}

func (*reflex) Deadline() (time.Time, bool) { return time.Time{}, false }

func (r *reflex) Step() (moved bool) {
	tasks := r.Take()
	for _, m := range tasks {
		r.bodies = append(r.bodies, m.Body())
		r.react(m)
	}
	return len(tasks) > 0
}

// askForRetry gives the outcome modified, as a worker does whose task has failed for now.
func askForRetry(m *coretest.Received) { m.Modify(true, false) }
