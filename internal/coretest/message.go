package coretest

import (
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Message is one to be sent. It is encoded by go-amqp, which shares no code with the router.
type Message struct {
	Body string
	Size int // pads the body with zeros to this many bytes, which [Received.Body] drops again

	To, Subject, ReplyTo string
	TTL                  time.Duration
	Expiry               time.Time
	Annotations          amqp.Annotations

	ID, CorrelationID     any // a string, a uint64, an amqp.UUID or a []byte
	UserID, GroupID       string
	ApplicationProperties map[string]any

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
	encoded := amqp.Message{Data: [][]byte{body}, Annotations: m.Annotations, Properties: m.properties(), ApplicationProperties: m.ApplicationProperties}
	if m.TTL != 0 {
		encoded.Header = &amqp.MessageHeader{TTL: m.TTL}
	}
	b, err := encoded.MarshalBinary()
	if err != nil {
		panic("coretest: the message cannot be encoded: " + err.Error())
	}
	return b
}

// properties returns nil if the message has none.
func (m Message) properties() *amqp.MessageProperties {
	if m.ID == nil && m.CorrelationID == nil && m.UserID+m.To+m.Subject+m.ReplyTo+m.GroupID == "" && m.Expiry.IsZero() {
		return nil
	}
	return &amqp.MessageProperties{
		MessageID: m.ID, UserID: []byte(m.UserID), To: unlessZero(m.To), Subject: unlessZero(m.Subject), ReplyTo: unlessZero(m.ReplyTo),
		CorrelationID: m.CorrelationID, AbsoluteExpiryTime: unlessZero(m.Expiry), GroupID: unlessZero(m.GroupID),
	}
}

// DecodeMap returns what go-amqp makes of a map whose keys are texts, such as
// an error's info. It is nil for an absent one.
func DecodeMap(t T, v wire.Value) map[string]any {
	t.Helper()
	if v.IsNull() {
		return nil
	}
	var m amqp.Message
	require.NoError(t, m.UnmarshalBinary(append(wire.AppendDescriptor(nil, wire.CodeApplicationProperties), v...)))
	return m.ApplicationProperties
}

func unlessZero[V comparable](v V) *V {
	var zero V
	if v == zero {
		return nil
	}
	return &v
}
