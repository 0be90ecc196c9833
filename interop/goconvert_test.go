package interop

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"
)

// This file converts between the drivers' protocol and go-amqp's types.

func (d *goDriver) encode(m message) *amqp.Message {
	out := &amqp.Message{Properties: &amqp.MessageProperties{MessageID: m.ID}}
	if m.To != "" {
		out.Properties.To = &m.To
	}
	if m.ReplyTo != "" {
		out.Properties.ReplyTo = &m.ReplyTo
	}
	if m.CorrelationID != "" {
		out.Properties.CorrelationID = m.CorrelationID
	}
	if m.DataFile == "" {
		out.Value = m.Text
		return out
	}
	data, err := os.ReadFile(m.DataFile)
	require.NoError(d.t, err)
	out.Data = [][]byte{data}
	return out
}

func fromGoMessage(m *amqp.Message) message {
	p := m.Properties
	out := message{
		ID: text(p.MessageID), To: text(p.To), ReplyTo: text(p.ReplyTo),
		CorrelationID: text(p.CorrelationID), Text: text(m.Value),
	}
	if m.Data != nil {
		out.DataSHA256 = fmt.Sprintf("%x", sha256.Sum256(m.GetData()))
	}
	return out
}

func fromGoState(state amqp.DeliveryState) outcome {
	switch state := state.(type) {
	case *amqp.StateAccepted:
		return accepted
	case *amqp.StateReleased:
		return released
	case *amqp.StateRejected:
		return outcome{State: "rejected", Error: fromGoError(state.Error)}
	case *amqp.StateModified:
		return outcome{
			State: "modified", DeliveryFailed: state.DeliveryFailed,
			UndeliverableHere: state.UndeliverableHere, Annotations: texts(state.MessageAnnotations),
		}
	}
	return outcome{State: fmt.Sprintf("%T", state)}
}

func toGoModification(o outcome) *amqp.ModifyMessageOptions {
	options := &amqp.ModifyMessageOptions{DeliveryFailed: o.DeliveryFailed, UndeliverableHere: o.UndeliverableHere}
	if o.Annotations != nil {
		options.Annotations = amqp.Annotations{}
	}
	for key, value := range o.Annotations {
		options.Annotations[key] = value
	}
	return options
}

// fromGoError returns the router's error that is within err, if any.
func fromGoError(err error) amqpError {
	if e, _ := errors.AsType[*amqp.Error](err); e != nil {
		return amqpError{string(e.Condition), e.Description, texts(e.Info)}
	}
	return amqpError{}
}

func toGoError(e amqpError) *amqp.Error {
	out := &amqp.Error{Condition: amqp.ErrCond(e.Condition), Description: e.Description, Info: map[string]any{}}
	for key, value := range e.Info {
		out.Info[key] = value
	}
	return out
}

// text returns one of go-amqp's optional values as a string.
func text(value any) string {
	if p, ok := value.(*string); ok && p != nil {
		return *p
	}
	s, _ := value.(string)
	return s
}

func texts[Key comparable](values map[Key]any) map[string]string {
	if len(values) == 0 {
		return nil
	}
	out := map[string]string{}
	for key, value := range values {
		out[fmt.Sprint(key)] = text(value)
	}
	return out
}
