package management

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// why explains an address at the first router, with the reports of those others that it names.
func why(t *testing.T, address string, routers ...*coretest.Router) string {
	t.Helper()
	var reports []*Report
	for i, r := range routers {
		if i == 0 || slices.Contains(reports[0].Hosts, r.Config.ID) {
			report, err := ParseReport(ask(t, r.Do, props{"operation": "EXPLAIN", "name": address}, nil)["report"].(string))
			require.NoError(t, err)
			reports = append(reports, report)
		}
	}
	lines, _ := reports[0].Tell(reports[1:], nil)
	return strings.Join(lines, "\n")
}

func wantHeldUp(t *testing.T, cause string, routers ...*coretest.Router) {
	t.Helper()
	assert.Regexp(t, "(?m)^held up: "+cause, why(t, "jobs", routers...))
}

func operateJobs(t *testing.T, r *coretest.Router, c queue.Command) {
	t.Helper()
	_, err := r.Operate("jobs", "", c)
	require.NoError(t, err)
}

func TestStoryOfAHealthyQueue(t *testing.T) {
	r := coretest.New(t, jobsQueue())
	r.Consumer("jobs?name=light").Credit(1)
	r.Consumer("jobs?name=heavy&weight=5&tasks=3").Credit(2)
	r.Sender("jobs").Send("x")
	story := strings.Split(why(t, "jobs", r), "\n")
	assert.Regexp(t, `^scheduler: "light", in epoch \d+$`, story[3])
	assert.Equal(t, []string{
		`rule: "jobs" matches the pattern "jobs"`,
		`links: 1 sender, 2 members, 0 taps`,
		`queue: "default" is unordered; it has 0 tasks waiting and 1 running`,
		`member: "heavy" has weight 5, and runs 1 of at most 3 tasks; its credit of 2 is below that limit`,
		`member: "light" has weight 1, and runs 0 of at most 1 task`,
		`next task: goes to "heavy"`,
		`nothing holds traffic up`,
	}, slices.Delete(story, 3, 4))
}

func TestQueueWithoutAMember(t *testing.T) {
	r := coretest.New(t, jobsQueue())
	wantHeldUp(t, `queue "default" has no member, so senders get no credit`, r)
	assert.NotContains(t, why(t, "jobs", r), "consumer")
	member := r.Consumer("jobs")
	r.Sender("jobs").Send("x")
	member.Detach()
	r.Sleep(10 * time.Second)
	wantHeldUp(t, `queue "default" has no member, and lingers for 20s more`, r)
	r.Sleep(time.Minute)
	r.Consumer("jobs?group=g").Credit(1)
	wantHeldUp(t, `queue "default" has no member, so it misses the messages`, r)
}

func TestMembersThatHoldTasksUp(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(2, jobsQueue())
	r[1].Consumer("jobs?name=w&tasks=4&complete-time=1s").Credit(1)
	sendKeys(r[0].Sender("jobs"), "", "", "")
	wantHeldUp(t, `all members of queue "default" are busy, with 2 tasks waiting`, r...)
	wantHeldUp(t, `member "w" on R2 has a credit of 1, below its limit of 4 tasks: raise .* to at least 4`, r...)
	r[0].Sleep(time.Second)
	wantHeldUp(t, `member "w" on R2 has not settled 1 overdue task`, r...)
}

func TestTasksThatPauseOrAreRefused(t *testing.T) {
	r := coretest.New(t, jobsQueue())
	member, sender := r.Consumer("jobs").Credit(9), r.Sender("jobs")
	sender.SendMessage(coretest.Message{Body: "x", ID: uint64(7), Subject: "resize"})
	member.WantAny("it has credit").Modify(true, false)
	wantHeldUp(t, `.* 1 task pausing before a retry; task R1/\w+ \(message-id "7", subject "resize"\) has used 1 attempt, and goes again in 100ms`, r)
	r.Sleep(time.Second)
	member.WantAny("the pause is over").Modify(true, true)
	r.Sleep(time.Second)
	wantHeldUp(t, `every member of queue "default" has refused 1 task, first R1/`, r)
	assert.NotContains(t, why(t, "jobs", r), "busy")
}

func TestSenderThatAwaitsEachOutcome(t *testing.T) {
	r := coretest.New(t, jobsQueue())
	member, sender := r.Consumer("jobs?tasks=5").Credit(99), r.Sender("jobs")
	for range 3 {
		sender.Send("x")
		member.WantAny("it has credit").Accept()
	}
	sender.Send("x")
	wantHeldUp(t, `sender ".*" has never had more than one task in flight`, r)
	sender.Send("x")
	member.Take()[0].Accept()
	assert.Contains(t, why(t, "jobs", r), "nothing holds traffic up", "it has had two")
}

func TestQueueWithoutQuorum(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(2, jobsQueue(func(q *core.QueueRule) { q.Settings.Quorum = 3 }))
	r[1].Consumer("jobs").Credit(1)
	wantHeldUp(t, `queue "default" has no quorum: its scheduler reaches fewer than 3 routers`, r...)
}

func TestEachKeyComesWithTheCommandThatMendsIt(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(3, jobsQueue(ordered(1, dq.Park)))
	member := r[1].Consumer("jobs?tasks=2").Credit(9)
	sendKeys(r[2].Sender("jobs"), "it's *", "eu-1", "-x", "-x")
	operateJobs(t, r[0], queue.Command{Action: queue.Hold, Pattern: "eu-*"})
	member.WantAny("it is first").Reject("app:bad", "line\nbreak")
	r[0].Sleep(time.Second)
	wantHeldUp(t, `key "it's \*" has been parked for 1s with 1 message, since task R3/\w+ \(message-id "m-0"\) failed with "app:bad: line\\nbreak"
  to try it again: signalbox queue jobs retry 'it'\\''s \\\*'
  to give it up: signalbox queue jobs skip 'it'\\''s \\\*'$`, r...)
	wantHeldUp(t, `key "eu-1" has been held for 1s with 1 message, .*\n  to go on: signalbox queue jobs resume 'eu-\\\*'$`, r...)
	wantHeldUp(t, `.* 1 task waiting while members are free, since each of its 1 lane`, r...)

	operateJobs(t, r[0], queue.Command{Action: queue.SetLanes, Lanes: 4})
	wantHeldUp(t, `queue "default" is switching to 4 lanes: the new messages of 1 key .*\n.*: signalbox queue jobs clear-stops$`, r...)
	operateJobs(t, r[0], queue.Command{Action: queue.ClearStops})
	wantHeldUp(t, `key "-x" has been stopped .*\n  to go on: signalbox queue -- jobs retry -x$`, r...)
}

func TestBlockedKey(t *testing.T) {
	r := coretest.New(t, jobsQueue(ordered(0, dq.Block)))
	member := r.Consumer("jobs").Credit(1)
	sendKeys(r.Sender("jobs"), "a\x1b")
	member.WantAny("it has credit").Reject("app:bad", "no")
	wantHeldUp(t, `key "a\\x1b" has been blocked .* task R1/\w+ failed with "app:bad: no"\n  to go on: signalbox queue jobs resume \$'a\\033'$`, r)
}

func TestTroublesOfAStoredQueue(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(2, jobsQueue(storing(2048)))
	sender := r[1].Sender("jobs")
	sender.SendMessage(coretest.Message{Body: "x", Size: 3000})
	r[0].Sleep(time.Second)
	story := why(t, "jobs", r...)
	assert.Contains(t, story, "it has 1 task waiting", "though it is on the other router")
	assert.Contains(t, story, "stored: 1 task with 2.9 KiB on R2; max_stored is 2.0 KiB")
	wantHeldUp(t, `queue "default" has no member, so its tasks stay stored`, r...)
	wantHeldUp(t, `queue "default" has reached its max_stored of 2.0 KiB on R2`, r...)

	r[0].Consumer("jobs").Credit(1).WantAny("it has credit").Reject("app:bad", "no")
	r[0].Sleep(time.Second)
	wantHeldUp(t, `task R2/\w+ failed 1s ago with "app:bad: no", and stays stored\n  to try it again: signalbox queue jobs retry R2/\w+\n`, r...)

	r[0].Ledger.Broken = true
	r[0].Sender("jobs").Send("x")
	wantHeldUp(t, `the ledger on R1 cannot store tasks`, r...)
	r[0].Ledger.Broken = false
}

func TestStoriesOfTheBuiltInAddresses(t *testing.T) {
	r := coretest.New(t)
	assert.Contains(t, why(t, "$queue", r), "start, renew and leave")
	story := why(t, "$events", r)
	assert.Contains(t, story, "next message: is not kept, since nobody listens\nnothing holds traffic up")
	assert.NotContains(t, story, "rule:")
}

func TestCommandsSurviveAShell(t *testing.T) {
	shell, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("there is no bash")
	}
	for _, key := range []string{"plain", "two words", "it's", "$HOME `id` !!", `*?\`, "tab\t7\nnew'line\\", "é\u202e", "~", "-x"} {
		line := commandLine{"my jobs", "q;1"}.spell(queue.Retry, patternFor(key))
		require.True(t, isGraphic(line), line)
		out, err := exec.CommandContext(t.Context(), shell, "-c", `signalbox() { printf '%s\0' "$@"; }; `+line).Output()
		require.NoError(t, err, line)
		words := strings.Split(string(out), "\x00")
		assert.Subset(t, words, []string{"queue", "my jobs", "retry", patternFor(key), "--queue", "q;1"}, line)
		assert.True(t, dq.Matches(patternFor(key), key), key)
	}
	assert.False(t, dq.Matches(patternFor("a*"), "ab"), "it names one key only")
	assert.Equal(t, "a??", patternFor("a\x00\xff"), "no command line holds these")
}
