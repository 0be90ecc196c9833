package membership

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/meshdial"
	_ "github.com/signalbox-router/signalbox/internal/onecpu"
)

func TestRosterIsPassedOnOnceItSettles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, passed, stop := newSettler(), make(chan int, 10), make(chan struct{})
		defer close(stop)
		go s.pass(func(members []meshdial.Member) { passed <- len(members) }, stop)
		offer := func(members int) {
			time.Sleep(100 * time.Millisecond)
			s.offer(make([]meshdial.Member, members))
		}

		s.inReach.Store(49)
		offer(30)
		time.Sleep(longestWait / 2)
		assert.Empty(t, passed, "it lacks routers that are in reach, and would have a full mesh dialled")
		offer(50)
		last := time.Now()
		assert.Equal(t, 50, <-passed)
		assert.Equal(t, leastQuiet+50*quietPerRouter, time.Since(last))

		for n := range 120 {
			offer(50 + n)
		}
		assert.Len(t, passed, 1, "one that keeps changing is passed on after longestWait")
	})
}
