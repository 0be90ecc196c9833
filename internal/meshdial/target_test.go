package meshdial

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/admission"
)

func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t)) })
}

var toB = Config{Links: []Fixed{{Address: "B:1"}}}

func TestRedialBacksOffWithJitter(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a := w.start("A", toB)
		time.Sleep(time.Minute)
		between := gaps(a.started())
		assert.LessOrEqual(t, between[0], 25*time.Millisecond)
		late := between[10:]
		assert.GreaterOrEqual(t, slices.Min(late), 250*time.Millisecond)
		assert.LessOrEqual(t, slices.Max(late), 500*time.Millisecond)
		assert.Greater(t, slices.Max(late)-slices.Min(late), 100*time.Millisecond, "jitter")
		require.Len(t, a.logged(), 1)
		assert.Contains(t, a.logged()[0], "cannot reach a router")

		w.start("B", Config{})
		time.Sleep(510 * time.Millisecond)
		assert.Equal(t, []string{"A>B"}, w.linked())

		time.Sleep(time.Minute)
		w.cutAll()
		time.Sleep(2 * handshakeTime)
		assert.Equal(t, []string{"A>B"}, w.linked(), "a steady link is redialled at once")
	})
}

func TestAttemptsOverlapWhenOneHangs(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.failAll(hang)
		w.start("B", Config{})
		a := w.start("A", toB)
		time.Sleep(time.Minute)
		assert.LessOrEqual(t, slices.Max(gaps(a.started())), time.Second)
		w.locked(func() { assert.LessOrEqual(t, a.pending, 41, "no more than a timeout's worth") })

		w.failAll(nil)
		time.Sleep(time.Second + 2*handshakeTime)
		assert.Equal(t, []string{"A>B"}, w.linked())
		w.locked(func() { assert.Zero(t, a.pending, "the first success ends the rest") })
	})
}

func TestSlowHandshakeSucceedsOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		thaw := time.Now().Add(5 * time.Second)
		w.failAll(func(context.Context) error { time.Sleep(time.Until(thaw)); return nil })
		w.start("B", Config{})
		a := w.start("A", toB)
		time.Sleep(time.Minute)
		assert.Greater(t, len(a.started()), 4)
		assert.Equal(t, []string{"A>B"}, w.linked(), "of attempts that finish together, one becomes a link")
	})
}

func TestRefusalsBackOffByKind(t *testing.T) {
	for kind, want := range map[admission.Kind][2]time.Duration{
		admission.Misconfigured: {4 * time.Second, 8 * time.Second},
		admission.Conflict:      {250 * time.Millisecond, 500 * time.Millisecond},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.failAll(failWith(&admission.RefusalError{Kind: kind, Reason: "do this"}))
			a := w.start("A", toB)
			time.Sleep(2 * time.Minute)
			late := gaps(a.started())[6:]
			assert.GreaterOrEqual(t, slices.Min(late), want[0], kind)
			assert.LessOrEqual(t, slices.Max(late), want[1], kind)
			require.Len(t, a.logged(), 1)
			assert.Contains(t, a.logged()[0], "do this")
		})
	}
}

func TestLinkThatFailsAtOnceIsNotRedialledInASpin(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start("B", Config{})
		a := w.start("A", toB)
		for range 2000 {
			time.Sleep(5 * time.Millisecond)
			w.cutAll()
		}
		assert.Less(t, len(a.started()), 50)
	})
}

func TestOwnAddressIsDialledOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.names["all"] = []string{"A"}
		a := w.start("A", Config{Join: []string{"all:1"}})
		time.Sleep(5 * time.Minute)
		assert.Len(t, a.started(), 1)
		assert.Empty(t, a.logged())
	})
}

func TestOnlyALinkWithACostIsDialledBesideAnother(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start("A", Config{Links: []Fixed{{Address: "B:1"}, {Address: "C:1"}}})
		w.setFault(func(from, _ string) func(context.Context) error {
			if from != "A" {
				return failWith(errDown)
			}
			return nil
		})
		b := w.start("B", Config{Links: []Fixed{{Address: "A:1"}}})
		w.start("C", Config{Links: []Fixed{{Address: "A:1", Cost: 5}}})
		time.Sleep(time.Second)
		w.failAll(nil)
		time.Sleep(time.Second)
		assert.Equal(t, []string{"A>B", "A>C", "C>A"}, w.linked())
		before := len(b.started())
		time.Sleep(5 * time.Minute)
		assert.Len(t, b.started(), before, "B knows by now who is at that address")
	})
}

func TestJoinFollowsAName(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start("B", Config{})
		w.start("C", Config{})
		a := w.start("A", Config{Join: []string{"all:1"}})
		time.Sleep(time.Minute)
		require.Len(t, a.logged(), 1)
		assert.Contains(t, a.logged()[0], "cannot resolve")

		w.locked(func() { w.names["all"] = []string{"dead", "B"} })
		time.Sleep(1100 * time.Millisecond)
		assert.Equal(t, []string{"A>B"}, w.linked())
		time.Sleep(time.Minute)
		assert.Len(t, a.logged(), 1, "a dead address beside a live one is no news")

		w.locked(func() { w.names["all"] = []string{"C"} })
		time.Sleep(resolveEvery + time.Second)
		assert.Equal(t, []string{"A>B", "A>C"}, w.linked())
		before := len(a.started())
		time.Sleep(time.Minute)
		assert.Len(t, a.started(), before, "an address that has left the name is dialled no more")

		w.locked(func() { delete(w.names, "all") })
		time.Sleep(time.Minute)
		w.cutAll()
		time.Sleep(time.Second)
		assert.Equal(t, []string{"A>C"}, w.linked(), "the last addresses serve while DNS is down")
	})
}

func TestJoinFindsTheOneLiveAddressAmongMany(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for i := range 3 * maxPerName {
			w.names["all"] = append(w.names["all"], fmt.Sprint("R", i))
		}
		w.start("R7", Config{})
		w.start("A", Config{Join: []string{"all:1"}})
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"A>R7"}, w.linked())

		for _, id := range w.names["all"] {
			if id != "R7" {
				w.start(id, Config{})
			}
		}
		time.Sleep(time.Minute)
		assert.Len(t, w.linked(), maxPerName)
	})
}

func TestNameOfALargeMeshAddsFewLinksToThoseOfTheRoster(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for i := range FullMeshLimit + 1 {
			w.names["all"] = append(w.names["all"], w.start(fmt.Sprint("R", i), Config{}).id)
		}
		w.start("A", Config{Join: []string{"all:1"}, Automatic: true})
		time.Sleep(time.Minute)
		assert.Len(t, w.linked(), maxPerLongName)
	})
}

func TestRouterWithAllItsLinksStillFindsTheOtherSideOfAPartition(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		// These advertise other addresses than the name gives, so only their answers show that they are known.
		ours := []Member{{ID: "A", Address: "A:1"}}
		for i := range FullMeshLimit {
			id := w.start(fmt.Sprint("R", i), Config{}).id
			w.names["all"], ours = append(w.names["all"], id), append(ours, Member{ID: id, Address: "nowhere-" + id + ":1"})
		}
		w.names["all"] = append(w.names["all"], "far")
		w.start("A", Config{Join: []string{"all:1"}, Automatic: true}).SetMembers(ours)
		time.Sleep(time.Minute)
		assert.Len(t, w.linked(), maxPerLongName, "a scout makes no link to a member")

		w.start("far", Config{})
		// Each scout finds it with a chance of one in thirty.
		for end := time.Now().Add(2 * time.Hour); len(w.linked()) == maxPerLongName && time.Now().Before(end); {
			time.Sleep(resolveEvery)
		}
		assert.Contains(t, w.linked(), "A>far")
	})
}

func TestRouterThatIsSlowToEnterTheRosterGetsNoLinkFromAScout(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		ids := []string{"A"}
		for i := range FullMeshLimit {
			ids = append(ids, w.start(fmt.Sprint("R", i), Config{}).id)
		}
		w.names["all"] = append(slices.Clone(ids[1:]), "new")
		a := w.start("A", Config{Join: []string{"all:1"}, Automatic: true})
		a.SetMembers(members(ids...))
		time.Sleep(time.Minute)

		w.start("new", Config{})
		before := len(a.started())
		time.Sleep(strangerAfter / 2)
		assert.NotContains(t, w.linked(), "A>new", "else all routers would link to each that starts")
		assert.Len(t, a.started(), before+1, "it asks once")
		time.Sleep(strangerAfter)
		assert.Contains(t, w.linked(), "A>new", "by now it must be of another mesh")
	})
}

func TestLostLinkIsRedialledCloselyForASecond(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start("B", Config{})
		w.start("A", toB)
		time.Sleep(time.Minute)
		w.failAll(failWith(errDown))
		w.cutAll()
		time.Sleep(900 * time.Millisecond)
		w.failAll(nil)
		time.Sleep(eagerPause + 2*handshakeTime)
		assert.Equal(t, []string{"A>B"}, w.linked())
	})
}
