package dq_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

const (
	electionHeartbeat  = time.Second
	electionActivation = 3 * time.Second
	electionStart      = 1000 * time.Second
)

// A ballot is the election at router 1, in synthetic time.
type ballot struct {
	*dq.Election
	t     *testing.T
	now   time.Duration
	links int64
}

func newBallot(t *testing.T) *ballot {
	t.Helper()
	return &ballot{Election: dq.NewElection(1), t: t, now: electionStart}
}

func (b *ballot) join(router dq.RouterID, name string, weight uint16) dq.MemberID {
	b.links++
	id := dq.MemberID{Router: router, Link: b.links}
	b.Join(dq.Candidate{ID: id, Name: name, Weight: weight})
	return id
}

// incumbent joins a member of router 2, which claims the role.
func (b *ballot) incumbent(name string, weight uint16, epoch int64) dq.MemberID {
	id := b.join(2, name, weight)
	b.Claimed(dq.Claim{Member: id, Epoch: epoch}, b.now)
	return id
}

func (b *ballot) mustClaim(why string, member dq.MemberID) (epoch int64) {
	b.t.Helper()
	own, _ := b.Decide(b.now, electionActivation)
	require.Equal(b.t, member, own.Member, why)
	scheduler, _ := b.Scheduler()
	require.Equal(b.t, own, scheduler, why)
	return own.Epoch
}

// mustNotClaim returns how soon the election wants to be asked again.
func (b *ballot) mustNotClaim(why string) time.Duration {
	b.t.Helper()
	own, again := b.Decide(b.now, electionActivation)
	require.Zero(b.t, own, why)
	return max(again-b.now, 0)
}

func TestElectionWithoutCandidateRests(t *testing.T) {
	b := newBallot(t)
	require.Zero(t, b.mustNotClaim("there is no member"))
	only := b.join(1, "", 1)
	require.Equal(t, electionStart.Milliseconds(), b.mustClaim("the first member schedules at once", only), "an epoch is the clock")
	b.Leave(only)
	require.Zero(t, b.mustNotClaim("it has left"))
	_, scheduled := b.Scheduler()
	require.False(t, scheduled)
}

func TestElectionGoesByWeightThenIncumbentThenName(t *testing.T) {
	b := newBallot(t)
	z := b.join(1, "z", 1)
	epoch := b.mustClaim("it is the first", z)
	unnamed, lower, upper := b.join(1, "", 1), b.join(1, "a", 1), b.join(1, "B", 1)
	require.Equal(t, epoch, b.mustClaim("the incumbent wins a tie", z))

	heavy := b.join(1, "zz", 2)
	require.Equal(t, epoch+1, b.mustClaim("weight comes first", heavy), "the clock has not moved")
	b.Leave(heavy)
	b.mustClaim("names compare bytewise, and a former incumbent is none", upper)
	b.Leave(upper)
	b.mustClaim("it has the lowest name", lower)
	b.Leave(lower)
	b.mustClaim("the unnamed come last", z)
	b.Leave(z)
	b.now += time.Minute
	require.Equal(t, b.now.Milliseconds(), b.mustClaim("it alone is left", unnamed))
}

func TestElectionEpochPassesThatOfFasterClock(t *testing.T) {
	b := newBallot(t)
	ahead := (b.now + time.Hour).Milliseconds()
	b.incumbent("far", 1, ahead)
	require.Equal(t, ahead+1, b.mustClaim("it outweighs the incumbent", b.join(1, "near", 2)))
}

func TestElectionDeposesOnlySilentScheduler(t *testing.T) {
	b := newBallot(t)
	far, near := b.incumbent("far", 2, 1), b.join(1, "near", 1)
	for range 5 {
		b.now += electionActivation - time.Nanosecond
		require.Equal(t, time.Nanosecond, b.mustNotClaim("the activation time has not passed"))
		b.Heard(2, b.now)
	}
	b.now += electionActivation
	b.mustClaim("the scheduler has been silent", near)
	require.True(t, b.IsSilent(2))

	b.Heard(2, b.now)
	b.mustNotClaim("the heavier is back")
	scheduler, _ := b.Scheduler()
	require.Equal(t, far, scheduler.Member)
}

func TestElectionWaitsOutSchedulerWhoseRouterIsLost(t *testing.T) {
	b := newBallot(t)
	b.incumbent("far", 3, 1)
	b.join(2, "its neighbour", 2)
	near := b.join(1, "near", 1)
	b.now += time.Second
	b.Lost(2)
	require.Equal(t, electionActivation-time.Second, b.mustNotClaim("the time counts from the last heartbeat"))
	b.now += electionActivation - time.Second
	b.mustClaim("no other member of the lost router is waited for", near)
	require.False(t, b.IsSilent(2), "nothing is kept of it")
}

func TestElectionHandsOverAtOnceWhenSchedulerLeaves(t *testing.T) {
	b := newBallot(t)
	far, near := b.incumbent("far", 2, 1), b.join(1, "near", 1)
	b.mustNotClaim("the other is heavier")
	b.Leave(far)
	b.mustClaim("even before its router has withdrawn the claim", near)
}

func TestElectionKeepsClaimUntilNewcomerMakesItsOwn(t *testing.T) {
	b := newBallot(t)
	near := b.join(1, "near", 1)
	epoch := b.mustClaim("it is the first", near)
	far := b.join(2, "far", 2)
	b.now += time.Minute
	require.Equal(t, epoch, b.mustClaim("a newcomer that is slow to take over stops nothing", near))
	b.Claimed(dq.Claim{Member: far, Epoch: epoch + 1}, b.now)
	b.mustNotClaim("the newcomer has taken over")
}

func TestElectionPassesOverHeirsThatNeverClaim(t *testing.T) {
	b := newBallot(t)
	b.join(2, "first heir", 3)
	b.join(3, "second heir", 2)
	near := b.join(1, "near", 1)
	for range 2 {
		require.Equal(t, electionActivation, b.mustNotClaim("each heir has the activation time"))
		b.now += electionActivation
	}
	b.mustClaim("the others may be dead", near)
}

func TestElectionRenewsEpochOnceWhenPartitionsMeet(t *testing.T) {
	b := newBallot(t)
	near := b.join(1, "a", 1)
	theirs := b.mustClaim("it is the first on its side", near) + 500
	far := b.incumbent("b", 1, theirs)
	require.Equal(t, theirs+1, b.mustClaim("of two incumbents, the lowest name wins", near))

	b.Claimed(dq.Claim{Member: far, Epoch: theirs}, b.now)
	require.Equal(t, theirs+1, b.mustClaim("that claim is no news", near))
	b.Withdrawn(2)
	require.Equal(t, theirs+1, b.mustClaim("nor is its end", near))
}

func TestElectionRenewsClaimThatIsOutdated(t *testing.T) {
	b := newBallot(t)
	near := b.join(1, "near", 1)
	later := b.mustClaim("it is the first", near) + 500
	b.Outdated(later)
	require.Equal(t, later+1, b.mustClaim("some router would refuse the old epoch", near))
	require.Equal(t, later+1, b.mustClaim("once is enough", near))
}

func TestElectionPausesBeforeItOutbidsAgain(t *testing.T) {
	b := newBallot(t)
	near := b.join(1, "near", 1)
	later := b.mustClaim("it is the first", near) + 500
	b.Outdated(later)
	b.mustClaim("the first answer is prompt", near)

	b.Outdated(later + 2)
	own, again := b.Decide(b.now, electionActivation)
	require.Equal(t, later+1, own.Epoch, "the rival's members may be on their way")
	require.Equal(t, b.now+20*time.Millisecond, again)
	b.now = again
	require.Equal(t, later+3, b.mustClaim("it is still the best that is known", near))
}
