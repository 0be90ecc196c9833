package interop

import (
	"errors"
	"fmt"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
)

// A loadID tells one send from every other. Each key's are numbered from 0.
type loadID struct {
	address, key string
	number       int
}

func (id loadID) message() *amqp.Message {
	return &amqp.Message{Properties: &amqp.MessageProperties{GroupID: &id.key}, Value: int64(id.number)}
}

func loadIDOf(address string, m *amqp.Message) loadID {
	return loadID{address, *m.Properties.GroupID, int(m.Value.(int64))}
}

// A loadOutcome is what a sender was told: one of these, or else anything that is not expected.
type loadOutcome string

const (
	wasAccepted    loadOutcome = "accepted"
	wasUndelivered loadOutcome = "signalbox:undelivered"
	wasInDoubt     loadOutcome = "signalbox:in-doubt"
	wasUntold      loadOutcome = "no outcome before the close"
)

// A loadBook holds what senders were told against what consumers got.
type loadBook struct {
	outcomes map[loadID]loadOutcome
	arrivals map[loadID]int
	counts   map[loadOutcome]int
	owed     int // accepted, and not arrived
	disorder error
}

func newLoadBook() loadBook {
	return loadBook{outcomes: map[loadID]loadOutcome{}, arrivals: map[loadID]int{}, counts: map[loadOutcome]int{}}
}

func (b *loadBook) noteOutcome(id loadID, state amqp.DeliveryState) loadOutcome {
	outcome := loadOutcome(fmt.Sprintf("%#v", state))
	switch state := state.(type) {
	case nil:
		outcome = wasUntold
	case *amqp.StateAccepted:
		if outcome = wasAccepted; b.arrivals[id] == 0 {
			b.owed++
		}
	case *amqp.StateRejected:
		outcome = loadOutcome(state.Error.Condition)
	}
	b.outcomes[id] = outcome
	b.counts[outcome]++
	return outcome
}

func (b *loadBook) noteArrival(id loadID) {
	if b.arrivals[id]++; b.arrivals[id] == 1 && b.outcomes[id] == wasAccepted {
		b.owed--
	}
	ordered := id.address == "ordered" || id.address == "stored"
	if ordered && id.number > 0 && b.arrivals[loadID{id.address, id.key, id.number - 1}] == 0 && b.disorder == nil {
		b.disorder = fmt.Errorf("%v came without the one before it", id)
	}
}

func (b *loadBook) check() error {
	for id, n := range b.arrivals {
		if n > 1 {
			return fmt.Errorf("%v was repeated", id)
		}
	}
	for id, outcome := range b.outcomes {
		switch arrived := b.arrivals[id] > 0; {
		case outcome == wasAccepted && !arrived:
			return fmt.Errorf("%v was accepted, and lost", id)
		case outcome == wasUndelivered && arrived:
			return fmt.Errorf("%v was undelivered, and arrived", id)
		case outcome != wasAccepted && outcome != wasUndelivered && outcome != wasInDoubt && outcome != wasUntold:
			return errors.New("an outcome was " + string(outcome))
		}
	}
	return b.disorder
}

func TestLoadBook(t *testing.T) {
	t.Parallel()
	undelivered := &amqp.StateRejected{Error: &amqp.Error{Condition: amqp.ErrCond(wasUndelivered)}}
	for want, tt := range map[string]struct {
		arrivals []int
		outcome  amqp.DeliveryState // of number 0
	}{
		"repeated":        {[]int{0, 0}, &amqp.StateAccepted{}},
		"lost":            {nil, &amqp.StateAccepted{}},
		"and arrived":     {[]int{0}, undelivered},
		"one before it":   {[]int{1}, undelivered},
		"an outcome was ": {nil, &amqp.StateReleased{}},
	} {
		b := newLoadBook()
		for _, n := range tt.arrivals {
			b.noteArrival(loadID{"ordered", "k", n})
		}
		b.noteOutcome(loadID{"ordered", "k", 0}, tt.outcome)
		assert.ErrorContains(t, b.check(), want)
	}
}
