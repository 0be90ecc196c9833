package coretest

import (
	"time"

	"github.com/Azure/go-amqp"
)

// A Message is one to be sent. It is encoded by go-amqp, which shares no code with the router.
type Message struct {
	Body string
	Size int // pads the body with zeros to this many bytes, which [Received.Body] drops again

	To, Subject, ReplyTo string
	TTL                  time.Duration
	Expiry               time.Time
	Annotations          amqp.Annotations

	Raw        []byte // if not nil, it is sent in place of all the above
	Format     uint32
	Presettled bool
}

// Bytes encodes the message.
func (m Message) Bytes() []byte {
	if m.Raw != nil {
		return m.Raw
	}
	body := make([]byte, max(m.Size, len(m.Body)))
	copy(body, m.Body)
	encoded := amqp.Message{Data: [][]byte{body}, Annotations: m.Annotations}
	if m.TTL != 0 {
		encoded.Header = &amqp.MessageHeader{TTL: m.TTL}
	}
	if m.To != "" || m.Subject != "" || m.ReplyTo != "" || !m.Expiry.IsZero() {
		encoded.Properties = &amqp.MessageProperties{
			To: unlessZero(m.To), Subject: unlessZero(m.Subject), ReplyTo: unlessZero(m.ReplyTo), AbsoluteExpiryTime: unlessZero(m.Expiry),
		}
	}
	b, err := encoded.MarshalBinary()
	if err != nil {
		panic("coretest: the message cannot be encoded: " + err.Error())
	}
	return b
}

func unlessZero[V comparable](v V) *V {
	var zero V
	if v == zero {
		return nil
	}
	return &v
}
