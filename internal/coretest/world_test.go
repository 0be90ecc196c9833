package coretest_test

import (
	"testing"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

func TestRoutersShareOneClock(t *testing.T) {
	w := coretest.NewWorld(t)
	var lingering []*coretest.Sent
	for range 2 {
		r := w.NewRouter()
		c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
		sent := s.Send("one")
		sent.WantUnsettled("no consumer has settled it")
		c.WantMessage("it has credit", "one").Accept()
		sent.WantAccepted("the consumer accepted")
		c.Peer.HangUp()
		lingering = append(lingering, s.Send("two"))
	}

	w.Sleep(coretest.DefaultLinger - time.Nanosecond)
	for _, sent := range lingering {
		sent.WantUnsettled("the linger time has not passed")
	}
	w.Sleep(time.Nanosecond)
	for _, sent := range lingering {
		sent.WantRejected("the linger time has passed", "signalbox:undelivered")
	}
}
