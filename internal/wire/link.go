package wire

import "math"

// A Role is one end's part in a link (§2.8.1).
type Role bool

// The roles.
const (
	Sender   Role = false
	Receiver Role = true
)

// A SenderSettleMode tells whether a link's messages are sent settled (§2.8.2).
type SenderSettleMode uint8

// The sender settle modes.
const (
	SendUnsettled SenderSettleMode = iota
	SendSettled
	SendMixed
)

// A ReceiverSettleMode tells which end of a link settles first (§2.8.3).
type ReceiverSettleMode uint8

// The receiver settle modes.
const (
	SettleFirst ReceiverSettleMode = iota
	SettleSecond
)

// Attach starts a link (§2.7.3).
type Attach struct {
	Name                 string
	Handle               uint32
	Role                 Role
	SenderSettleMode     SenderSettleMode
	ReceiverSettleMode   ReceiverSettleMode
	Source, Target       Value // see [Terminus]
	InitialDeliveryCount uint32
	MaxMessageSize       uint64 // 0: no limit
	Properties           Value  // a map

	OfferedCapabilities, DesiredCapabilities Value
}

// Node returns the terminus that the attach asks of its recipient: a sender's target, or a receiver's source.
func (a *Attach) Node() *Value {
	if a.Role == Sender {
		return &a.Target
	}
	return &a.Source
}

// Origin returns the terminus of whoever sends the attach. In an answer, that is the node that was asked for.
func (a *Attach) Origin() *Value {
	if a.Role == Sender {
		return &a.Source
	}
	return &a.Target
}

// Decode reads the performative's fields, and fills in their defaults.
func (a *Attach) Decode(list Value) error {
	f := validFields(list)
	a.Name = f.mandatoryText("name")
	a.Handle = f.mandatory("handle")
	a.Role = f.role()
	a.SenderSettleMode = SendMixed
	if mode, set := f.number("snd-settle-mode", uint64(SendMixed)); set {
		a.SenderSettleMode = SenderSettleMode(mode)
	}
	mode, _ := f.number("rcv-settle-mode", uint64(SettleSecond))
	a.ReceiverSettleMode = ReceiverSettleMode(mode)
	a.Source, a.Target = f.Next(), f.Next()
	f.Skip(2) // unsettled, incomplete-unsettled: links are not resumed
	a.InitialDeliveryCount = f.optional("initial-delivery-count").Value
	a.MaxMessageSize, _ = f.number("max-message-size", math.MaxUint64)
	a.OfferedCapabilities, a.DesiredCapabilities = f.present(), f.present()
	a.Properties = f.keyed("properties")
	return f.err
}

// Append implements [Performative].
func (a *Attach) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeAttach)
	b = AppendString(b, a.Name)
	b = AppendUint(b, a.Handle)
	b = AppendBool(b, bool(a.Role))
	b = AppendUbyte(b, uint8(a.SenderSettleMode))
	b = AppendUbyte(b, uint8(a.ReceiverSettleMode))
	b = AppendValue(b, a.Source)
	b = AppendValue(b, a.Target)
	b = appendNulls(b, 2)
	b = appendOptional(b, Optional{a.InitialDeliveryCount, a.Role == Sender})
	if a.MaxMessageSize > 0 {
		b = AppendUlong(b, a.MaxMessageSize)
	} else {
		b = AppendNull(b)
	}
	b = AppendValue(AppendValue(b, a.OfferedCapabilities), a.DesiredCapabilities)
	b = AppendValue(b, a.Properties)
	return EndComposite(b, start)
}

// Detach ends a link (§2.7.7).
type Detach struct {
	Handle uint32
	Closed bool
	Error  *Error
}

// Decode reads the performative's fields.
func (d *Detach) Decode(list Value) error {
	f := validFields(list)
	d.Handle = f.mandatory("handle")
	d.Closed = f.flag("closed")
	d.Error = f.errorField()
	return f.err
}

// Append implements [Performative].
func (d *Detach) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeDetach)
	b = AppendUint(b, d.Handle)
	b = AppendBool(b, d.Closed)
	b = appendError(b, d.Error)
	return EndComposite(b, start)
}
