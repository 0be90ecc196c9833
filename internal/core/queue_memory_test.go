package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

func (s *site) watchMemory(t *testing.T) {
	t.Helper()
	for _, r := range s.routers {
		s.Add(memoryWatch{t, r})
	}
}

// sendWhileAllowed sends until the sender has no credit or is not read, and at most n.
func sendWhileAllowed(s *coretest.Sender, m coretest.Message, n int) (sent []*coretest.Sent) {
	for len(sent) < n && s.Credit() > 0 && s.Peer.Unread() == 0 {
		sent = append(sent, s.SendMessage(m))
	}
	return sent
}

func TestQueueTaskHoldsOneUnitOfItsSendersWindow(t *testing.T) {
	for name, m := range map[string]coretest.Message{"unsettled": {}, "pre-settled": {Presettled: true}} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member, sender := joinQueue(s.host, "tasks=100"), s.origin.Sender(jobs)
				require.Len(t, sendWhileAllowed(sender, m, 100), 10, "no task is complete")
				acceptEach(member.Take())
				require.Greater(t, sender.Credit(), 5, "the credit comes back, a part of the window at a time")
			}, withQueue(), coretest.LinkCapacity(10))
		})
	}
}

func TestQueueMemberThatNeverReadsStaysWithinMemoryLimit(t *testing.T) {
	for _, size := range []int{kib, 100 * kib} {
		t.Run(fmt.Sprint(size, " bytes"), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				s.watchMemory(t)
				deaf := joinQueue(s.host, "tasks=100000")
				deaf.Peer.StopReading()
				var sent []*coretest.Sent
				for _, r := range []*coretest.Router{s.origin, s.otherHost} {
					sent = append(sent, sendWhileAllowed(r.Sender(jobs), coretest.Message{Size: size}, 1000)...)
				}
				s.Sleep(2 * time.Second)
				wantPath(s.origin, s.host, "other addresses go on")

				deaf.Peer.ResumeReading()
				worker := startReflex(s.World, deaf, (*coretest.Received).Accept)
				s.Sleep(2 * time.Second)
				wantAllAccepted(sent, "a slow member loses nothing")
				require.Len(t, worker.bodies, len(sent), "and gets nothing twice")
			}, withQueue(maxAttempts(1)), coretest.MemoryLimit(mib))
		})
	}
}

func TestQueueMembersRouterWithLittleMemoryTakesTasksBitByBit(t *testing.T) {
	a, b, _ := pair(t, withQueue(), func(c *coretest.Config) { withQueue()(c); coretest.MemoryLimit(mib)(c) })
	a.Add(memoryWatch{t, b})
	deaf := joinQueue(b, "tasks=1000")
	deaf.Peer.StopReading()
	sent := sendNumbered(a.Sender(jobs), coretest.Message{Size: 50 * kib}, 1, 100)
	a.Sleep(5 * time.Second)

	deaf.Peer.ResumeReading()
	worker := startReflex(a.World, deaf, (*coretest.Received).Accept)
	a.Sleep(5 * time.Second)
	wantAllAccepted(sent, "a slow member loses nothing")
	require.ElementsMatch(t, numbers(1, 100), worker.bodies)
}

func TestQueueMemberThatNeverReadsHoldsUpNoOtherOnItsRouter(t *testing.T) {
	r, _ := chain(t, 2, withQueue(maxAttempts(2)), coretest.MemoryLimit(16*mib))
	deaf := joinQueue(r[1], "tasks=20", "weight=9", "complete-time=1s")
	deaf.Peer.StopReading()
	startReflex(r[0].World, joinQueue(r[1]), (*coretest.Received).Accept)
	sent := sendNumbered(r[0].Sender(jobs), coretest.Message{Size: 100 * kib}, 1, 30)
	r[0].Sleep(time.Second)
	wantAllAccepted(sent, "what the one does not complete in time goes to the other, and not back to its full socket")
}

func TestQueueLeavesNothingBehind(t *testing.T) {
	r, _ := chain(t, 3)
	var peers []*coretest.Peer
	for i := range 5 {
		address := fmt.Sprint("jobs.", i)
		member, sender := r[2].Consumer(address+"?queue=q&tasks=3&complete-time=1s").Credit(plenty), r[0].Sender(address)
		sendEach(sender, numbers(1, 5)...)
		held := member.Take()
		held[0].Accept()
		held[1].Modify(true, true)
		peers = append(peers, member.Peer, sender.Peer)
	}
	r[0].Sleep(2 * time.Second)
	for _, p := range peers {
		p.HangUp()
	}
	r[0].Sleep(coretest.DefaultLinger + 30*time.Second)
	for _, router := range r {
		router.WantEmpty("every queue has ended")
	}
}

func TestQueueOnOneRouterAtRestNeedsNoTimer(t *testing.T) {
	r := coretest.New(t, withQueue())
	member := joinQueue(r, "complete-time=1s")
	r.Sender(jobs).Send("one")
	member.WantAny("it has room").Accept()
	r.Sleep(time.Minute)
	_, due := r.Core.Deadline()
	require.False(t, due, "nothing is left to do")
}
