package meshdial

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStarvedRouterDialsOneMemberAtATime(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.failAll(hang)
		a := w.start("A", Config{Links: []Fixed{{Address: "fixed:1"}}})
		starve(t, a)

		a.SetMembers(members("A", "B", "C", "D"))
		time.Sleep(handshakeTime)
		assert.Len(t, a.started(), 2, "the configured link, and one member")

		w.failAll(nil)
		w.startAll(members("B", "C", "D"))
		time.Sleep(starvedFor + longestPause + 2*handshakeTime)
		assert.Subset(t, w.linked(), []string{"A>B", "A>C", "A>D"}, "its timers have been on time since")
	})
}

func TestDeadMemberDoesNotKeepAStarvedRouterFromALiveOne(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.setFault(func(_, address string) func(context.Context) error {
			if address == "dead:1" {
				return hang
			}
			return nil
		})
		a := w.start("A", Config{})
		w.start("B", Config{})
		a.SetMembers(members("A", "B", "dead"))
		time.Sleep(time.Minute)

		starve(t, a)
		w.cutAll()
		time.Sleep(2 * handshakeTime)
		assert.Equal(t, []string{"A>B"}, w.linked())
	})
}

func starve(t *testing.T, n *node) {
	t.Helper()
	leave, ok := n.throttle.enter(time.Now().Add(-starvedIfLate), true)
	require.True(t, ok, "one may begin, however late")
	leave()
}
