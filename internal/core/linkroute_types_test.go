package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// noTransaction is a transactional state that lacks its mandatory txn-id.
var noTransaction = &wire.State{Kind: wire.CodeTransactional}

// errorKeyedBy returns an error whose info has one key, in the given encoding.
func errorKeyedBy(appendKey func([]byte, string) []byte) *wire.Error {
	b, start := wire.BeginMap(nil)
	return &wire.Error{Condition: "app:no", Info: wire.EndCompound(wire.AppendNull(appendKey(b, "key")), start)}
}

func TestIllTypedAttachNeverReachesTheContainer(t *testing.T) {
	text := wire.AppendString(nil, "q.a")
	edits := map[string]coretest.LinkOption{
		"source: durable": func(a *wire.Attach, _ *wire.Terminus) {
			a.Source = wire.Value(coretest.Composite(wire.CodeSource, text, text))
		},
		"target":               func(a *wire.Attach, _ *wire.Terminus) { a.Target = text },
		"desired-capabilities": func(a *wire.Attach, _ *wire.Terminus) { a.DesiredCapabilities = wire.AppendUint(nil, 1) },
	}
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		s := w.session()
		for field, edit := range edits {
			assert.Contains(t, s.Consumer("q.a", edit).WantRefused("a field has the wrong type", wire.InvalidField).Description, field)
		}
		assert.Empty(t, w.broker.TakeOffers())

		s.Consumer("q.a", func(a *wire.Attach, _ *wire.Terminus) { a.DesiredCapabilities = wire.AppendString(nil, "shared") })
		assert.Equal(t, wire.Value(wire.AppendSymbol(nil, "shared")), w.broker.WantOffer("a string does for a symbol").Reply.DesiredCapabilities)
	})
}

func TestIllTypedStateCostsOnlyItsRoutedLink(t *testing.T) {
	onEveryPath(t, func(_ *testing.T, w *routedWorld) {
		s := w.session()
		sender, queue := w.sender(s, "q.a")
		consumer, source := w.consumer(s, "q.a")
		queue.Credit(1)
		frames := sender.Frames(coretest.Message{Body: "one"}, 1000)
		frames[0].Body.(*wire.Transfer).State = noTransaction
		s.Peer.WriteFrames(frames...)
		sender.WantDetached("its transfer's state is ill-typed", wire.InvalidField)
		queue.WantIdle("the message has not passed")

		consumer.Credit(2)
		first, second := source.Send("one"), source.Send("two")
		consumer.WantAny("it has credit").Give(coretest.Settles(wire.Rejected(errorKeyedBy(wire.AppendString))))
		first.WantUpdates("a string does for a symbol", coretest.Settles(wire.Rejected(errorKeyedBy(wire.AppendSymbol))))
		consumer.WantAny("it has credit").Give(coretest.Settles(noTransaction))
		consumer.WantDetached("its disposition's state is ill-typed", wire.InvalidField)
		source.WantDetached("likewise", wire.InvalidField)
		second.WantUpdates("the container keeps the message")
	})
}

func TestContainerGetsADetachsErrorWithItsExactTypes(t *testing.T) {
	w := newRoutedWorld(t, nil)
	client, broker := w.sender(w.session(), "q.a")
	client.Session.Write(&wire.Detach{Handle: client.Handle(), Closed: true, Error: errorKeyedBy(wire.AppendString)})
	assert.Equal(t, *errorKeyedBy(wire.AppendSymbol), broker.WantDetached("the client has", "app:no"))
}
