package password

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	compareTime = 50 * time.Millisecond
	failureTime = (1 + restFactor) * compareTime
	right       = "right" // every user's password
)

// A rig is a checker in synthetic time, whose comparisons sleep.
type rig struct {
	*Checker
	t *testing.T

	notes         sync.Mutex
	compared      []string // hashes
	busy, busiest int
}

func withChecker(t *testing.T, slots int, story func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Checker = newChecker(slots, r.compare)
		story(t, r)
		time.Sleep(24 * time.Hour)
		r.mu.Lock()
		defer r.mu.Unlock()
		assert.Equal(t, slots, r.free, "every slot comes back")
		assert.Zero(t, r.waiting.total+len(r.waiting.order)+len(r.waiting.bySource), "nothing is left over")
	})
}

func (r *rig) compare(hash string, password []byte) bool {
	r.notes.Lock()
	r.compared = append(r.compared, hash)
	r.busy++
	r.busiest = max(r.busiest, r.busy)
	r.notes.Unlock()
	time.Sleep(compareTime)
	r.notes.Lock()
	defer r.notes.Unlock()
	r.busy--
	return string(password) == right
}

func (r *rig) comparisons() []string {
	r.notes.Lock()
	defer r.notes.Unlock()
	return slices.Clone(r.compared)
}

func user(n int) string { return fmt.Sprintf("$2a$12$%053d", n) }

func host(n int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, byte(n >> 8), byte(n)}) }

type outcome struct {
	err  error
	took time.Duration
}

func (r *rig) check(ctx context.Context, from int, hash, password string) outcome {
	began := time.Now()
	err := r.Check(ctx, host(from), hash, []byte(password))
	return outcome{err, time.Since(began)}
}

// begin returns once the check is waiting or has ended.
func (r *rig) begin(ctx context.Context, from int, hash, password string) <-chan outcome {
	result := make(chan outcome, 1)
	go func() { result <- r.check(ctx, from, hash, password) }()
	synctest.Wait()
	return result
}

// guess begins n checks from source 1, each for another user.
func (r *rig) guess(n int) (last <-chan outcome) {
	for i := range n {
		last = r.begin(r.t.Context(), 1, user(1000+i), "guess")
	}
	return last
}

func TestStormWithTheRightPasswordCostsOneComparison(t *testing.T) {
	withChecker(t, 1, func(t *testing.T, r *rig) {
		var storm sync.WaitGroup
		for i := range 2000 {
			storm.Go(func() { assert.Equal(t, outcome{nil, compareTime}, r.check(t.Context(), i%5, user(1), right)) })
		}
		storm.Wait()
		assert.Len(t, r.comparisons(), 1)
	})
}

func TestRememberedPasswordNeverWaitsBehindGuessers(t *testing.T) {
	withChecker(t, 1, func(t *testing.T, r *rig) {
		require.NoError(t, r.check(t.Context(), 1, user(1), right).err)
		r.begin(t.Context(), 1, user(1), "guess")
		r.guess(maxChecksPerSource)
		assert.Equal(t, outcome{}, r.check(t.Context(), 1, user(1), right), "from the guessers' own address")
		assert.Equal(t, outcome{}, r.check(t.Context(), 2, user(1), right), "from a new one")
		assert.Positive(t, r.check(t.Context(), 2, user(2), right).took, "another hash is another matter")
	})
}

func TestMemoryDoesNotSpeedUpGuessing(t *testing.T) {
	withChecker(t, 1, func(t *testing.T, r *rig) {
		require.NoError(t, r.check(t.Context(), 1, user(1), right).err)
		for i := range maxGuesses {
			r.begin(t.Context(), 2, user(1), strconv.Itoa(i))
		}
		assert.Equal(t, outcome{err: errGuessing}, r.check(t.Context(), 2, user(1), "wrong"))
		assert.Equal(t, outcome{err: errGuessing}, r.check(t.Context(), 2, user(1), right), "a right guess looks the same")
		assert.NoError(t, r.check(t.Context(), 2, user(2), right).err, "other users at that address still get in")
	})
}

func TestFailuresRestAndSuccessesDoNot(t *testing.T) {
	withChecker(t, 2, func(t *testing.T, r *rig) {
		var last <-chan outcome
		for i := range 10 {
			last = r.begin(t.Context(), 1, user(i), right)
		}
		assert.Equal(t, outcome{nil, 5 * compareTime}, <-last)
		assert.Equal(t, outcome{ErrWrong, 4*failureTime + compareTime}, <-r.guess(10))
		assert.Equal(t, 2, r.busiest)
	})
}

func TestSourcesTakeTurns(t *testing.T) {
	withChecker(t, 1, func(t *testing.T, r *rig) {
		r.guess(maxChecksPerSource)
		assert.Equal(t, outcome{nil, 2*failureTime + compareTime}, r.check(t.Context(), 2, user(1), right),
			"it waits for the running guess and one more")
	})
}

func TestLimitOfOneSource(t *testing.T) {
	withChecker(t, 1, func(t *testing.T, r *rig) {
		last := r.guess(maxChecksPerSource)
		refused := r.check(t.Context(), 1, user(1), right)
		require.ErrorIs(t, refused.err, ErrBusy)
		require.ErrorContains(t, refused.err, "128 for one source address")
		assert.Zero(t, refused.took)
		assert.ErrorIs(t, (<-last).err, ErrWrong)
	})
}

func TestFullRouterMakesRoomAtTheLongestLine(t *testing.T) {
	var l lines
	join := func(from, account int) (*check, error) {
		return l.join(claim{source: netip.PrefixFrom(host(from), 32), account: digest{byte(account)}})
	}
	var newest *check
	for i := range 3 {
		newest, _ = join(0, i)
	}
	for i := 1; i <= maxChecks-3; i++ {
		_, err := join(i, 0)
		require.NoError(t, err)
	}
	_, err := join(0, 3)
	require.ErrorContains(t, err, "4096 for the router")
	_, err = join(maxChecks, 0)
	require.NoError(t, err)
	require.ErrorIs(t, newest.result, ErrBusy)
	assert.Equal(t, maxChecks, l.total)
}

func TestUnknownUserLooksLikeAWrongPassword(t *testing.T) {
	withChecker(t, 1, func(t *testing.T, r *rig) {
		for _, hash := range []string{user(1), "", Masked, NoUser("x"), NoUser(user(1))} {
			password := right
			if hash == user(1) {
				password = "wrong"
			}
			assert.Equal(t, outcome{ErrWrong, compareTime}, r.check(t.Context(), 1, hash, password))
			time.Sleep(failureTime)
		}
		assert.Equal(t, slices.Repeat([]string{decoy(12)}, 4), r.comparisons()[1:], "at the cost that real users have")

		r.begin(t.Context(), 1, NoUser("x"), "same")
		assert.Equal(t, outcome{ErrWrong, failureTime + compareTime}, r.check(t.Context(), 1, NoUser("y"), "same"), "names share nothing")
	})
}

func TestAbandonedCheckCostsNothingAndSparesItsSharers(t *testing.T) {
	withChecker(t, 1, func(t *testing.T, r *rig) {
		r.guess(1)
		ctx, cancel := context.WithCancelCause(t.Context())
		alone, sharing := r.begin(ctx, 1, user(1), right), r.begin(ctx, 1, user(2), right)
		patient := r.begin(t.Context(), 1, user(2), right)
		evicted := errors.New("evicted")
		cancel(evicted)
		assert.Equal(t, outcome{err: evicted}, <-alone)
		assert.Equal(t, outcome{err: evicted}, <-sharing)
		require.NoError(t, (<-patient).err)
		assert.NotContains(t, r.comparisons(), user(1))

		for i := range 50 { // the slot and the end come together, and either may win
			r.check(ctx, 1, user(100+i), right)
		}
	})
}

func TestMemoryIsBounded(t *testing.T) {
	var r recent[int]
	for i := range 5 * generation {
		r.add(i)
	}
	assert.True(t, r.has(4*generation))
	assert.LessOrEqual(t, len(r.young)+len(r.old), 2*generation)
}
