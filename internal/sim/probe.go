package sim

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// probe sends a message from every router to every router.
func (s *run) probe() {
	s.tracef("probing")
	var (
		consumers []*coretest.Consumer
		senders   []*coretest.Sender
		sent      []*coretest.Sent
	)
	s.world.Batch(func() {
		for _, r := range s.routers {
			session := r.Connect().Begin()
			consumers, senders = append(consumers, session.Consumer("probe").Credit(100)), append(senders, session.Sender("probe"))
		}
	})
	s.world.Sleep(warmUp)
	for _, sender := range senders {
		sent = append(sent, sender.Send("probe"))
	}
	arrived := make([]int, len(consumers))
	s.await(func() (pending string) {
		for i, c := range consumers {
			for _, m := range c.Take() {
				arrived[i]++
				m.Accept()
			}
			if arrived[i] != len(senders) || sent[i].Outcome == nil || sent[i].Outcome.Kind != wire.CodeAccepted {
				pending = fmt.Sprintf("fresh traffic flows: %s got %d of %d probes, and its own is %s",
					s.routers[i].Config.ID, arrived[i], len(senders), describe(sent[i].Outcome))
			}
		}
		return pending
	})
}
