package worker_test

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq"
	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/router/routertest"
)

func declare(names ...string) (queues string) {
	for _, name := range names {
		queues += fmt.Sprintf("[[address.queue]]\nname = %q\n", name)
	}
	return queues
}

func TestWhichQueueIsJoined(t *testing.T) {
	for _, tt := range []struct{ declared, address, option, want string }{
		{"", "jobs", "", "default"},
		{"", "jobs?queue=q", "", "q"},
		{"", "jobs?queue=q", "own", "own"},
		{declare("only"), "jobs?tasks=1", "", "only"},
		{declare("other", "default"), "jobs", "", "default"},
	} {
		inBubble(t, tt.declared, func(t *testing.T, r *rig) {
			m := r.start(func(ctx context.Context, o *worker.Options) error {
				o.Queue = tt.option
				return worker.Run(ctx, tt.address, accept, o)
			})
			assert.Contains(t, m.log.String(), " queue="+tt.want+" ", "%+v", tt)
		})
	}
}

func TestRefusalIsFinalAndSaysWhy(t *testing.T) {
	for _, tt := range []struct {
		declared, address string
		member            dq.MemberOptions
		want              string
	}{
		{declare("a", "b"), "jobs", dq.MemberOptions{}, "has several queues"},
		{declare("a"), "jobs?queue=b", dq.MemberOptions{}, `declares no queue "b"`},
		{declare("a"), "jobs?accept-time=2s", dq.MemberOptions{CompleteTime: new(time.Second)}, "must be less than complete-time 1s"},
		{"", "jobs", dq.MemberOptions{Heartbeat: new(time.Minute), Activation: new(time.Second)}, "must be longer than heartbeat 1m0s"},
		{"", "jobs", dq.MemberOptions{Tasks: new(0)}, `"tasks"`},
		{"", "jobs", dq.MemberOptions{SchedulerWeight: new(uint16(0))}, `"scheduler-weight"`},
		{"", "jobs?group=g", dq.MemberOptions{}, "exclude each other"},
		{"", "jobs.*", dq.MemberOptions{}, "wildcard"},
		{"", "$events", dq.MemberOptions{}, "cannot have a queue"},
	} {
		inBubble(t, tt.declared, func(t *testing.T, r *rig) {
			err := r.start(func(ctx context.Context, o *worker.Options) error {
				ctx, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				o.Member = tt.member
				return worker.Run(ctx, tt.address, accept, o)
			}).wait()
			assert.ErrorContains(t, err, tt.want)
			assert.ErrorAs(t, err, new(*amqp.Error))
		})
	}
}

func TestInvalidOptionsNeedNoRouter(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorContains(t, worker.Run(ctx, "?tasks=1", accept, nil), "the address is empty")
	assert.ErrorContains(t, worker.Run(ctx, "jobs?task=1", accept, nil), `did you mean "tasks"?`)
	assert.EqualError(t, worker.Run(ctx, "jobs", accept, &worker.Options{URL: "ann:s3cret@host"}),
		`cannot join a queue on "jobs": the URL must have the form amqp[s]://[user[:password]@]host[:port]`)
}

func TestLeavingFinishesEvenTheTasksOnTheirWay(t *testing.T) {
	inBubble(t, "", func(t *testing.T, r *rig) {
		var first, second record
		m := r.work("jobs?tasks=3", func(ctx context.Context, task *worker.Task) error {
			first.add(label(task))
			return sleep(ctx, time.Minute)
		})
		sent := r.send("running")
		synctest.Wait()
		resume := m.stall()
		sent = append(sent, r.send("sent", "waiting", "later")...)
		synctest.Wait()
		m.leave()
		time.Sleep(time.Second)
		resume()
		require.NoError(t, m.wait())
		r.wantAccepted(sent[:3])

		r.work("jobs", func(_ context.Context, task *worker.Task) error {
			second.add(label(task))
			return nil
		})
		r.wantAccepted(sent)
		assert.ElementsMatch(t, []string{"running#1", "sent#1", "waiting#1"}, first.all())
		assert.Equal(t, []string{"later#1"}, second.all())
	})
}

func TestLeavingOutlastsASilentRouter(t *testing.T) {
	inBubble(t, "", func(t *testing.T, r *rig) {
		m := r.work("jobs", func(ctx context.Context, _ *worker.Task) error { return sleep(ctx, 12*time.Second) })
		sent := r.send("x")
		synctest.Wait()
		m.stall()
		m.leave()
		r.wantAccepted(sent)
		require.NoError(t, m.wait())
		assert.Contains(t, m.log.String(), "lost the queue")
	})
}

func TestLossWhileLeavingEndsHandlers(t *testing.T) {
	inBubble(t, "", func(t *testing.T, r *rig) {
		m := r.work("jobs", func(ctx context.Context, _ *worker.Task) error {
			assert.ErrorIs(t, sleep(ctx, time.Hour), worker.ErrDisconnected)
			return nil
		})
		r.send("x")
		synctest.Wait()
		m.leave()
		time.Sleep(time.Second)
		mend := m.cut()
		require.NoError(t, m.wait())
		assert.Zero(t, mend(), "it does not come back")
	})
}

// Each worker is told to leave by one of its own tasks, so always with others on their way to it.
func TestRollingRestartOverTCPRepeatsNothing(t *testing.T) {
	const tasks, perWorker = 600, 40
	r := routertest.Start(t, "[[address]]\nprefix = 'jobs'\n[address.queue]\ntasks = 16\naccept_time = '1m'")
	var seen record
	stopped := make(chan struct{})
	ctx, stop := context.WithCancel(t.Context())
	defer func() { stop(); <-stopped }()
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			ctx, leave := context.WithCancel(ctx)
			limit := len(seen.all()) + perWorker
			assert.NoError(t, worker.Run(ctx, "jobs", func(_ context.Context, task *worker.Task) error {
				if seen.add(label(task)); len(seen.all()) >= limit {
					leave()
				}
				return nil
			}, &worker.Options{URL: r.URL(), Logger: slog.New(slog.DiscardHandler)}))
			leave()
		}
	}()

	session, err := r.Connect().NewSession(t.Context(), nil)
	require.NoError(t, err)
	sender := &rig{t: t}
	sender.sender, err = session.NewSender(t.Context(), "jobs", nil)
	require.NoError(t, err)
	var bodies, want []string
	for i := range tasks {
		bodies, want = append(bodies, strconv.Itoa(i)), append(want, strconv.Itoa(i)+"#1")
	}
	sender.wantAccepted(sender.send(bodies...))
	assert.ElementsMatch(t, want, seen.all())
}
