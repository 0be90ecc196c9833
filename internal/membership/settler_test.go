package membership

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/meshdial"
)

func TestRosterIsPassedOnOnceItSettles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, passed, stop := newSettler(), make(chan int, 10), make(chan struct{})
		defer close(stop)
		go s.pass(func(members []meshdial.Member) { passed <- len(members) }, stop)
		s.routers.Store(100)
		grow := func(to int) {
			for n := range to {
				time.Sleep(300 * time.Millisecond)
				s.offer(make([]meshdial.Member, n+1))
			}
		}

		grow(5)
		last := time.Now()
		assert.Equal(t, 5, <-passed, "those on the way are left out")
		assert.Equal(t, leastQuiet+100*quietPerRouter, time.Since(last))

		grow(40)
		assert.Len(t, passed, 1, "one that keeps changing is passed on after longestWait")
	})
}
