package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestQueueWeightIsPriorityWithOverflow(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		last, heavy, light := joinQueue(s.origin, "weight=0"), joinQueue(s.otherHost, "weight=50", "tasks=2"), joinQueue(s.host, "weight=49")
		sender := s.origin.Sender(jobs)
		for _, body := range numbers(1, 10) {
			sender.Send(body)
			heavy.WantMessage("weight is no share of the traffic", body).Accept()
		}
		sendEach(sender, "a", "b", "c", "d", "e", "f")
		heavy.WantMessages("the heaviest is filled first", "a", "b")
		c := light.WantMessages("the overflow goes to the next", "c")
		last.WantMessages("even weight 0 takes what is left", "d")
		c[0].Accept()
		light.WantMessages("the oldest waiting task goes to whoever is available", "e")
	}, withQueue())
}

func TestQueueEqualsTakeTurnsAndFewestTasksGoesFirst(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		members := []*coretest.Consumer{joinQueue(s.origin, "tasks=9"), joinQueue(s.host, "tasks=9"), joinQueue(s.otherHost, "tasks=9")}
		sender := s.origin.Sender(jobs)
		for range 4 {
			got := make([]int, len(members))
			for range members {
				sender.Send("quick")
				for i, m := range members {
					got[i] += len(acceptEach(m.Take()))
				}
			}
			require.Equal(t, []int{1, 1, 1}, got, "idle members take turns")
		}

		sendEach(sender, numbers(1, 9)...)
		require.Len(t, members[0].Take(), 3)
		require.Len(t, acceptEach(members[1].Take()), 3)
		require.Len(t, members[2].Take(), 3)
		sendEach(sender, "a", "b", "c")
		members[1].WantMessages("it has the fewest tasks", "a", "b", "c")
	}, withQueue())
}

func TestQueueMemberNeedsCreditAndRoom(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member := attachMember(s.host, "tasks=3")
		sent := sendEach(s.origin.Sender(jobs), numbers(1, 6)...)
		s.Sleep(2 * coretest.DefaultLinger)
		member.WantIdle("it has no credit")
		sent[0].WantUnsettled("while there is a member, tasks wait without limit")

		first := member.Credit(1).WantMessages("its credit caps its tasks", "1")
		member.Credit(plenty).WantMessages("its limit caps its credit", "2", "3")
		first[0].Accept()
		member.WantMessages("one slot is free", "4")
	}, withQueue())
}

func TestQueuePassesOverHeaviestWithoutCredit(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		heavy, light := attachMember(s.host, "weight=9", "tasks=9").Credit(1), joinQueue(s.otherHost, "tasks=9")
		sendEach(s.origin.Sender(jobs), "1", "2", "3")
		heavy.WantMessages("it had one credit", "1")
		light.WantMessages("no task waits for the other's credit", "2", "3")
	}, withQueue())
}

func TestQueueOldestGoesFirstWhateverTheClocksSay(t *testing.T) {
	a, b, _ := pair(t, withQueue(), func(c *coretest.Config) { withQueue()(c); coretest.Skew(-time.Hour)(c) })
	member := attachMember(a, "tasks=9")
	senders := []*coretest.Sender{a.Sender(jobs), b.Sender(jobs)}
	a.Sleep(2 * heartbeat)
	for i, body := range numbers(1, 6) {
		senders[i%2].Send(body)
		a.Sleep(time.Millisecond)
	}
	for _, body := range numbers(1, 6) {
		member.Credit(1).WantMessage("it is the oldest", body)
	}
}

func TestQueueServesMemberThatPulls(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := attachMember(s.host, "tasks=9"), s.origin.Sender(jobs)
		sendEach(sender, "1", "2", "3")
		member.Drain(1)
		member.WantMessages("a task waited when it asked", "1")
		member.Drain(5)
		s.Sleep(time.Second)
		member.WantMessages("it gets all that waits", "2", "3")
		require.Zero(t, member.CreditLeft(), "and the rest of its credit is used up")

		member.Drain(1)
		s.Sleep(time.Second)
		require.Zero(t, member.CreditLeft(), "it is told that none waits")
		sender.Send("4")
		member.WantIdle("it is not asking")
		member.Drain(1)
		wantAttempt(t, member, "it asks again", "4", 1)
	}, withQueue())
}

func TestQueueServesMemberThatPullsOverSlowLinks(t *testing.T) {
	r, cables := chain(t, 3, withQueue())
	attachMember(r[1], "scheduler-weight=9")
	member := attachMember(r[2])
	r[0].Sender(jobs).Send("one")
	setAll(cables, coretest.Delay(10*time.Millisecond))
	member.Drain(1)
	r[0].Sleep(time.Second)
	member.WantMessage("the drain is answered only once the scheduler has had its say", "one")
}

func TestQueueTaskGoesElsewhereWhenCreditIsTakenBack(t *testing.T) {
	withdrawals := map[string]func(*coretest.Consumer){
		"it takes its credit back": func(c *coretest.Consumer) { c.Session.Write(c.Flow(0)) },
		"it leaves":                func(c *coretest.Consumer) { tellQueue(c, "leave", "") },
		"it detaches":              func(c *coretest.Consumer) { c.Detach() },
	}
	for name, withdraw := range withdrawals {
		t.Run(name, func(t *testing.T) {
			r, cables := chain(t, 2, withQueue(maxAttempts(1)))
			backup, fickle := joinQueue(r[0], "scheduler-weight=9"), joinQueue(r[1], "weight=9")
			sender := r[0].Sender(jobs)
			cables[0].Set(coretest.Delay(5 * time.Millisecond))
			sent := sender.Send("one")
			withdraw(fickle)
			r[0].Sleep(100 * time.Millisecond)
			fickle.WantIdle("the task was still on its way")
			wantAttempt(t, backup, "a task that no member had has used no attempt", "one", 1).Accept()
			sent.WantAccepted("the member accepted")
		})
	}
}

func TestQueueTaskThatWaitsForSessionWindowIsNotLost(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		session := s.host.Connect().Begin(coretest.Window(1))
		member := session.Consumer(jobs + "?tasks=3").Credit(plenty)
		sent := sendEach(s.origin.Sender(jobs), "1", "2", "3")
		first := member.WantMessages("its window takes one", "1")
		session.OpenWindow(10)
		s.Sleep(time.Second)
		acceptEach(append(first, wantAttempt(t, member, "its window is open", "2", 1), wantAttempt(t, member, "its window is open", "3", 1)))
		wantAllAccepted(sent, "the member accepted")
	}, withQueue())
}

func TestQueueMemberThatLeavesGetsNoNewTask(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		leaver, other := joinQueue(s.host, "weight=9", "tasks=5"), joinQueue(s.host)
		sender := s.origin.Sender(jobs)
		sent := sender.Send("1")
		held := leaver.WantMessage("it is the heaviest", "1")
		tellQueue(leaver, "leave", "").WantAccepted("it is a valid action")

		sendEach(sender, "2", "3")
		other.WantMessages("leave acts only on the members of its own connection", "2")
		held.Accept()
		sent.WantAccepted("a member that leaves finishes its tasks")
		leaver.Credit(1)
		s.Sleep(time.Minute)
		leaver.WantIdle("it has left")
		leaver.WantAttached("it detaches when it likes")
	}, withQueue())
}

func TestQueueMemberMaySettleSecond(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := s.host.Consumer(jobs, coretest.SettleModes(wire.SendMixed, wire.SettleSecond)).Credit(plenty)
		sent := sendEach(s.origin.Sender(jobs), "1", "2")
		m := member.WantMessage("it has room", "1")
		m.Accept()
		require.True(t, m.Confirmed, "the router settles first")
		sent[0].WantAccepted("the member accepted")
		member.WantMessage("its slot is free", "2")
	}, withQueue())
}
