package dq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// A story drives a scheduler in synthetic time. Members are letters. Tasks are
// numbered from 1 as they are added, and those of another origin show as 7@2.
type story struct {
	*dq.Scheduler
	t     *testing.T
	now   time.Duration
	added int64
}

func newStory(t *testing.T, options ...func(*dq.Settings)) *story {
	t.Helper()
	settings := dq.DefaultSettings()
	for _, option := range options {
		option(&settings)
	}
	return &story{Scheduler: dq.NewScheduler(settings), t: t}
}

func onLanes(n int) func(*dq.Settings) {
	return func(s *dq.Settings) { s.Ordered, s.Lanes = true, n }
}

func onError(e dq.OnError) func(*dq.Settings) { return func(s *dq.Settings) { s.OnError = e } }
func inPackagesOf(n int) func(*dq.Settings)   { return func(s *dq.Settings) { s.PackageMessages = n } }

func memberID(name rune) dq.MemberID  { return dq.MemberID{Router: 1, Link: int64(name)} }
func taskID(position int64) dq.TaskID { return dq.TaskID{Origin: 1, Position: position} }

// join adds a member with ample credit.
func (s *story) join(name rune, weight uint32, tasks int) {
	s.SetMember(memberID(name), dq.Capacity{Weight: weight, Tasks: tasks, Messages: 1 << 20})
}

// send adds a task for each key.
func (s *story) send(keys ...string) {
	for _, key := range keys {
		s.added++
		s.Add(dq.Task{ID: taskID(s.added), Key: key, Size: 10}, s.now)
	}
}

func (s *story) complete(tasks ...int64) {
	for _, n := range tasks {
		s.RemoveOne(taskID(n), s.now)
	}
}

func (s *story) retry(task int64, r dq.Retry) { s.Retry(taskID(task), r, s.now) }
func (s *story) fail(task int64)              { s.Fail(taskID(task), "broken", s.now) }

// command runs one that must affect so many keys.
func (s *story) command(run func(string, time.Duration) (int, error), pattern string, wantKeys int) {
	s.t.Helper()
	keys, err := run(pattern, s.now)
	require.NoError(s.t, err)
	require.Equal(s.t, wantKeys, keys)
}

// refused runs a command that must fail and change nothing.
func (s *story) refused(run func(string, time.Duration) (int, error), pattern, wantError string) {
	s.t.Helper()
	before := s.Status()
	_, err := run(pattern, s.now)
	require.EqualError(s.t, err, wantError)
	require.Equal(s.t, before, s.Status())
	s.want("a refused command decides nothing")
}

func (s *story) decisions() []dq.Decision {
	var all []dq.Decision
	for d := (dq.Decision{}); s.Next(&d, s.now); {
		all = append(all, d)
	}
	return all
}

// want expects exactly these decisions, in this order.
func (s *story) want(why string, decisions ...string) {
	s.t.Helper()
	var got []string
	for _, d := range s.decisions() {
		got = append(got, decisionText(d))
	}
	require.Equal(s.t, decisions, got, why)
}

// waitUntil expects a deadline, and that nothing happens before it.
func (s *story) waitUntil(deadline time.Duration) {
	s.t.Helper()
	got, ok := s.Deadline()
	require.True(s.t, ok)
	require.Equal(s.t, deadline, got)
	s.now = deadline - 1
	s.want("the deadline has not come")
	s.now = deadline
}

func decisionText(d dq.Decision) string {
	task := fmt.Sprint(d.Task.Position)
	if d.Task.Origin != 1 {
		task += fmt.Sprint("@", d.Task.Origin)
	}
	switch d.Kind {
	case dq.Assign:
		if d.Size > 1 {
			return fmt.Sprintf("%s to %c (%d of %d)", task, rune(d.Member.Link), d.Index+1, d.Size)
		}
		return fmt.Sprintf("%s to %c", task, rune(d.Member.Link))
	case dq.Marked:
		return "mark " + markText(d.Mark)
	case dq.Unmarked:
		return "unmark " + markText(d.Mark)
	case dq.Switched:
		return "switch " + d.Switch.String()
	default:
		verbs := map[dq.DecisionKind]string{dq.SetAside: "aside", dq.Discard: "discard", dq.Refuse: "refuse", dq.Revive: "revive", dq.Parked: "park"}
		return verbs[d.Kind] + " " + task
	}
}

func markText(m *dq.Mark) string {
	switch m.Kind {
	case dq.Held:
		return m.Name + " held"
	case dq.Blocked:
		return fmt.Sprintf("%s blocked from %d", m.Name, m.Value)
	case dq.Stopped:
		return m.Name + " stopped"
	default:
		return fmt.Sprintf("%d lanes", m.Value)
	}
}
