package meshdial

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStarvedRouterDialsOneMemberAtATime(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.failAll(hang)
		a := w.start("A", Config{Links: []Fixed{{Address: "fixed:1"}}})
		require.True(t, a.throttle.enter(time.Now().Add(-starvedIfLate)), "one may begin, however late")
		a.throttle.leave()

		a.SetMembers(members("A", "B", "C", "D"))
		time.Sleep(handshakeTime)
		assert.Len(t, a.started(), 2, "the configured link, and one member")

		w.failAll(nil)
		w.startAll(members("B", "C", "D"))
		time.Sleep(starvedFor + longestPause + 2*handshakeTime)
		assert.Subset(t, w.linked(), []string{"A>B", "A>C", "A>D"}, "its timers have been on time since")
	})
}
