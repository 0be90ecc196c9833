package sim

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A message is all that the clients have recorded about one.
type message struct {
	number  int
	sender  *sender
	address *address
	replyTo *address // nil unless it is a request

	size       int // of its filler
	presettled bool
	ttl        time.Duration
	mode       fanout.Mode
	ownMode    bool // an annotation chose it

	encoded []byte
	sent    *coretest.Sent // nil until it is
	copies  []*receipt     // at consumers and taps
}

// A receipt is a receiver's record of a message.
type receipt struct {
	message  *message
	receiver *receiver
	got      *coretest.Received
	outcome  *wire.State // that it gave
}

func (m *message) String() string {
	return fmt.Sprintf("m%d (from %v to %s, %v, pre-settled %v)", m.number, m.sender, m.address.name, m.mode, m.presettled)
}

const maxFillerSize = 200 * kib

// filler differs from place to place, so that bytes from a wrong buffer show.
var filler = func() string {
	b := make([]byte, 2*maxFillerSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // it never fails
	return string(b)
}()

const numberMark = "<message "

func bodyOf(number, size int) string {
	return numberMark + strconv.Itoa(number) + ">" + filler[number*61%maxFillerSize:][:size]
}

func (m *message) encode() []byte {
	content := coretest.Message{Body: bodyOf(m.number, m.size), TTL: m.ttl}
	if m.sender.address == nil {
		content.To = m.address.name
	}
	if m.replyTo != nil {
		content.ReplyTo = m.replyTo.name
	}
	if m.ownMode {
		content.Annotations = amqp.Annotations{"x-opt-lb-mode": m.mode.String()}
	}
	return content.Bytes()
}

// numberIn finds the number of an encoded message.
func numberIn(encoded []byte) (number int, ok bool) {
	_, rest, _ := bytes.Cut(encoded, []byte(numberMark))
	digits, _, _ := bytes.Cut(rest, []byte(">"))
	number, err := strconv.Atoi(string(digits))
	return number, err == nil
}

// consumed returns the copies that went to consumers.
func (m *message) consumed() (copies []*receipt) {
	for _, c := range m.copies {
		if !c.receiver.tap {
			copies = append(copies, c)
		}
	}
	return copies
}

// party names the links of which one, and only one, is to get the message.
func (m *message) party(r *receiver) string {
	switch {
	case r.tap:
		return r.name
	case m.mode.Fanout == fanout.Single:
		return "the address"
	case r.group != "" || m.mode.Fanout == fanout.Group:
		return "the group " + r.group
	}
	return r.name
}

func describe(outcome *wire.State) string {
	switch {
	case outcome == nil:
		return "unsettled"
	case outcome.Error != nil:
		return fmt.Sprintf("%v (%v)", outcome.Kind, outcome.Error)
	}
	return outcome.Kind.String()
}
