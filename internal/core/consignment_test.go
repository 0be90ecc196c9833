package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/record"
)

// A shipment is a sender and a consumer on two routers, whose flow is open.
type shipment struct {
	from, to *coretest.Router
	cable    *coretest.Cable
	sender   *coretest.Sender
	consumer *coretest.Consumer
}

func newShipment(t *testing.T, credit int) *shipment {
	t.Helper()
	x := &shipment{}
	x.from, x.to, x.cable = pair(t, asIs, asIs)
	x.consumer, x.sender = x.to.Consumer("orders").Credit(1+credit), x.from.Sender("orders")
	x.sender.Send("first")
	x.consumer.WantMessage("it opens the flow", "first").Accept()
	return x
}

// send writes the messages 1 to n at once, and expects them to cross as runs.
func (x *shipment) send(t *testing.T, n int) (sent []*coretest.Sent) {
	t.Helper()
	size, before := len(coretest.Message{Body: "100"}.Bytes()), x.cable.BytesFrom(x.from)
	x.from.Batch(func() { sent = sendEach(x.sender, numbers(1, n)...) })
	require.Less(t, x.cable.BytesFrom(x.from)-before, 60+n*(2+size), "none has a parcel of its own")
	return sent
}

func TestMeshRunGetsEachOutcome(t *testing.T) {
	x := newShipment(t, 70)
	sent := x.send(t, 70)
	got := x.consumer.WantMessages("they are more than one train", numbers(1, 70)...)
	got[63].Accept()
	got[1].Release()
	got[64].Reject("app:no", "no")
	sent[63].WantAccepted("it is the last of a train")
	sent[1].WantReleased("its consumer said so")
	sent[64].WantRejected("its consumer said so", "app:no")
	sent[0].WantUnsettled("the outcomes of other cars are not its own")

	x.to.Batch(func() {
		for i, m := range got {
			if sent[i].Outcome == nil {
				m.Accept()
			}
		}
	})
	sent[69].WantAccepted("so are all the others")
	counts := addressInfo(t, x.from, "orders").Counts
	assert.Equal(t, []uint64{71, 71, 69, 1, 1}, []uint64{counts.In, counts.Out, counts.Accepted, counts.Released, counts.Rejected})
	assert.Equal(t, counts, addressInfo(t, x.to, "orders").Counts)
	assert.Zero(t, x.from.Info().MemoryUsed+x.to.Info().MemoryUsed)
}

func TestMeshRunThatComesBackKeepsItsOrder(t *testing.T) {
	x := newShipment(t, 3)
	sent := x.send(t, 40)
	large := x.sender.SendMessage(coretest.Message{Body: "41", Size: 2 * kib})
	x.from.Batch(func() { sendEach(x.sender, numbers(42, 50)...) })
	x.consumer.WantMessages("it has that much credit", "1", "2", "3")[0].Accept()
	x.consumer.Detach()
	sent[0].WantAccepted("its consumer accepted")
	sent[1].WantRejected("its consumer had it", inDoubtCondition)

	for _, m := range x.from.Consumer("orders").Credit(50).WantMessages("runs and parcels come back as they went", numbers(4, 50)...) {
		m.Accept()
	}
	sent[39].WantAccepted("the next consumer accepted")
	large.WantAccepted("the next consumer accepted")
}

func TestMeshRunOutlivesItsSender(t *testing.T) {
	x := newShipment(t, 1)
	x.send(t, 5)
	x.sender.Detach()
	x.consumer.WantMessage("it has credit for one", "1").Accept()
	next := x.from.Consumer("orders")
	x.consumer.Detach()
	next.Credit(5).WantMessages("what was sent is still delivered", numbers(2, 5)...)
}

func TestMeshRunIsInDoubtWhenItsRouterLeaves(t *testing.T) {
	x := newShipment(t, 5)
	sent := x.send(t, 5)
	x.consumer.Take()[2].Accept()
	x.to.Crash()
	x.from.Sleep(2 * leaveAfter)
	sent[2].WantAccepted("that came in time")
	sent[0].WantRejected("its router may have had it", inDoubtCondition)
	sent[4].WantRejected("its router may have had it", inDoubtCondition)
}

func TestMeshRunIsCheckedLikeParcels(t *testing.T) {
	message := record.AppendMessage(nil, coretest.Message{Size: kib / 2}.Bytes())
	var tooMany []byte
	for range 100 {
		tooMany = append(tooMany, message...)
	}
	for name, run := range map[string]record.Run{
		"it is cut short":      {Flow: 1, Messages: message[:len(message)-1]},
		"its flow is unknown":  {Flow: 2, Messages: message},
		"it exceeds its grant": {Flow: 1, Messages: tooMany},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 1)
			x := newRogue(r[0], true)
			r[0].Consumer("in").Credit(100)
			run.Target.Link = onlyLink(t, r[0])
			x.notes(r[0], openNote(1, "in"), run.Note())
			assert.Equal(t, endpoint.Finished, x.link.Status())
		})
	}
}

func TestMeshRunIsChargedForAllThatItsLastCarKeeps(t *testing.T) {
	const cars, size = 60, 200
	x := newShipment(t, cars)
	x.from.Batch(func() {
		for range cars {
			x.sender.SendMessage(coretest.Message{Size: size})
		}
	})
	got := x.consumer.Take()
	for _, m := range got[1:] {
		m.Release()
	}
	assert.GreaterOrEqual(t, x.from.Info().MemoryUsed, cars*size, "the bytes of the whole run are still held")
	got[0].Accept()
	assert.Zero(t, x.from.Info().MemoryUsed)
}
