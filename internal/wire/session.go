package wire

import "math"

// Begin starts a session (§2.7.2).
type Begin struct {
	RemoteChannel  Optional // set in a reply
	NextOutgoingID uint32
	IncomingWindow uint32
	OutgoingWindow uint32
	HandleMax      uint32
}

// Decode reads the performative's fields, and fills in their defaults.
func (g *Begin) Decode(list Value) error {
	f := validFields(list)
	channel, set := f.number("remote-channel", math.MaxUint16)
	g.RemoteChannel = Optional{uint32(channel), set}
	g.NextOutgoingID = f.mandatory("next-outgoing-id")
	g.IncomingWindow = f.mandatory("incoming-window")
	g.OutgoingWindow = f.mandatory("outgoing-window")
	g.HandleMax = f.optional("handle-max").Or(math.MaxUint32)
	return f.err
}

// Append implements [Performative].
func (g *Begin) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeBegin)
	if g.RemoteChannel.Set {
		b = AppendUshort(b, uint16(g.RemoteChannel.Value))
	} else {
		b = AppendNull(b)
	}
	b = AppendUint(b, g.NextOutgoingID)
	b = AppendUint(b, g.IncomingWindow)
	b = AppendUint(b, g.OutgoingWindow)
	b = AppendUint(b, g.HandleMax)
	return EndComposite(b, start)
}

// Flow updates a session's windows and, if it has a handle, a link's credit (§2.7.4).
type Flow struct {
	NextIncomingID Optional
	IncomingWindow uint32
	NextOutgoingID uint32
	OutgoingWindow uint32

	Handle        Optional
	DeliveryCount Optional
	LinkCredit    Optional
	Drain         bool
	Echo          bool
}

// Decode reads the performative's fields.
func (w *Flow) Decode(list Value) error {
	f := list.List()
	w.NextIncomingID = f.optional("next-incoming-id")
	w.IncomingWindow = f.mandatory("incoming-window")
	// These two are mandatory, but nothing here depends on them.
	w.NextOutgoingID = f.optional("next-outgoing-id").Value
	w.OutgoingWindow = f.optional("outgoing-window").Value
	w.Handle = f.optional("handle")
	w.DeliveryCount = f.optional("delivery-count")
	w.LinkCredit = f.optional("link-credit")
	f.Skip(1) // available
	w.Drain = f.flag("drain")
	w.Echo = f.flag("echo")
	return f.err
}

// Append implements [Performative].
func (w *Flow) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeFlow)
	b = appendOptional(b, w.NextIncomingID)
	b = AppendUint(b, w.IncomingWindow)
	b = AppendUint(b, w.NextOutgoingID)
	b = AppendUint(b, w.OutgoingWindow)
	b = appendOptional(b, w.Handle)
	b = appendOptional(b, w.DeliveryCount)
	b = appendOptional(b, w.LinkCredit)
	b = AppendNull(b)
	b = appendFlag(b, w.Drain)
	b = appendFlag(b, w.Echo)
	return EndComposite(b, start)
}

// End ends a session (§2.7.8).
type End struct {
	Error *Error
}

// Decode reads the performative's fields.
func (e *End) Decode(list Value) error {
	f := validFields(list)
	e.Error = f.errorField()
	return f.err
}

// Append implements [Performative].
func (e *End) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeEnd)
	return EndComposite(appendError(b, e.Error), start)
}
