package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

var spreadWork = coretest.Rule("work", func(r *core.Rule) { r.Mode = singleMode(fanout.Spread) })

// work has consumers take one message at a time, each in the given time, and returns how many they finish in a second.
func work(r *coretest.Router, each time.Duration, consumers ...*coretest.Consumer) (done int) {
	for range time.Second / each {
		r.Sleep(each)
		for _, c := range consumers {
			n := len(acceptEach(c.Take()))
			if done += n; n > 0 {
				c.Credit(n)
			}
		}
	}
	return done
}

func TestMeshKeepsDistantWorkersWithLittleCreditBusy(t *testing.T) {
	r, cables := chain(t, 2, spreadWork)
	one, two := r[1].Consumer("work").Credit(1), r[1].Consumer("work").Credit(1)
	s := r[0].Sender("work")
	setAll(cables, coretest.Delay(25*time.Millisecond))
	for range 1000 {
		s.Send("task")
	}

	work(r[0], 5*time.Millisecond, one, two)
	done := work(r[0], 5*time.Millisecond, one, two)
	assert.Greater(t, done, 300, "they can do 400 a second, and a round trip for each would allow 40")
}

func TestMeshSendsNoLeadToAWorkerThatIsSlowerThanTheRoundTrip(t *testing.T) {
	r, cables := chain(t, 2, spreadWork)
	slow, other := r[1].Consumer("work").Credit(1), r[1].Consumer("work").Credit(1)
	s := r[0].Sender("work")
	setAll(cables, coretest.Delay(time.Millisecond))
	for range 100 {
		s.Send("task")
	}

	require.Positive(t, work(r[0], 100*time.Millisecond, slow, other))
	assert.Zero(t, addressInfo(t, r[1], "work").Waiting, "tasks wait where any worker can have them")
}

func TestMeshFeedsConsumersThatPullByDraining(t *testing.T) {
	r, _ := chain(t, 2, spreadWork)
	pullers := []*coretest.Consumer{r[1].Consumer("work"), r[1].Consumer("work")}
	s := r[0].Sender("work")
	for range 8 {
		s.Send("task")
	}
	for _, c := range pullers {
		c.Drain(1)
		c.WantIdle("its first pull is the first that the other router hears of its credit")
	}

	for i := range 8 {
		r[0].Sleep(time.Second)
		pullers[i%2].Drain(1)
		pullers[i%2].WantMessage("each later pull finds one", "task").Accept()
	}
}

func TestMeshLinkCarriesOneCopyForGroupsOfOneWithLittleCredit(t *testing.T) {
	r, cables := chain(t, 3)
	side, _ := branch(r[1])
	billing, audit := r[2].Consumer("orders?group=billing").Credit(1), side.Consumer("orders?group=audit").Credit(1)
	s := r[0].Sender("orders")
	const messages, size = 100, 20 * kib
	for range messages {
		s.SendMessage(coretest.Message{Size: size})
	}

	require.Equal(t, 2*messages, work(r[0], time.Millisecond, billing, audit))
	assert.Less(t, cables[0].BytesFrom(r[0]), messages*size*11/10)
}

func TestMeshOutcomeOvertakesAHugeMessageGoingTheSameWay(t *testing.T) {
	r, cables := chain(t, 3)
	r[2].Consumer("bulk").Credit(1)
	c := r[0].Consumer("orders").Credit(1)
	sent := r[2].Sender("orders").Send("one")
	cables[0].Set(coretest.Bandwidth(mib))
	r[0].Sender("bulk").SendMessage(coretest.Message{Size: 16*mib - kib})
	r[0].Sleep(2 * time.Second)

	c.WantMessage("it came before", "one").Accept()
	r[0].Sleep(time.Second)
	sent.WantAccepted("the outcome need not wait the 16 s that the message takes")
}
