package wire

import (
	"math"
	"time"
)

// Open starts a connection (§2.7.1).
type Open struct {
	ContainerID         string
	Hostname            string
	MaxFrameSize        uint32
	ChannelMax          uint16
	IdleTimeout         time.Duration // 0: none
	OfferedCapabilities []string
	DesiredCapabilities []string
	Properties          Value // a map
}

// Decode reads the performative's fields, and fills in their defaults.
func (o *Open) Decode(list Value) error {
	f := validFields(list)
	o.ContainerID = f.mandatoryText("container-id")
	o.Hostname = f.text("hostname")
	o.MaxFrameSize = f.optional("max-frame-size").Or(math.MaxUint32)
	o.ChannelMax = math.MaxUint16
	if n, set := f.number("channel-max", math.MaxUint16); set {
		o.ChannelMax = uint16(n)
	}
	o.IdleTimeout = time.Duration(f.optional("idle-time-out").Value) * time.Millisecond
	f.Skip(2) // locales
	o.OfferedCapabilities = f.texts("offered-capabilities")
	o.DesiredCapabilities = f.texts("desired-capabilities")
	o.Properties = f.keyed("properties")
	return f.err
}

// Append implements [Performative].
func (o *Open) Append(b []byte) []byte {
	idle := uint32(min(o.IdleTimeout.Milliseconds(), math.MaxUint32))
	b, start := BeginComposite(b, CodeOpen)
	b = AppendString(b, o.ContainerID)
	b = appendOptionalString(b, o.Hostname)
	b = AppendUint(b, o.MaxFrameSize)
	b = AppendUshort(b, o.ChannelMax)
	b = appendOptional(b, Optional{idle, idle > 0})
	b = appendNulls(b, 2)
	b = appendSymbols(b, o.OfferedCapabilities)
	b = appendSymbols(b, o.DesiredCapabilities)
	b = AppendValue(b, o.Properties)
	return EndComposite(b, start)
}

// Close ends a connection (§2.7.9).
type Close struct {
	Error *Error
}

// Decode reads the performative's fields.
func (c *Close) Decode(list Value) error {
	f := validFields(list)
	c.Error = f.errorField()
	return f.err
}

// Append implements [Performative].
func (c *Close) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeClose)
	return EndComposite(appendError(b, c.Error), start)
}
