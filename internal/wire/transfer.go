package wire

// Transfer carries a message, or a part of one, in the payload that follows it (§2.7.5).
type Transfer struct {
	Handle             uint32
	DeliveryID         Optional // a continuation may leave it out
	Format             uint32
	Settled            bool
	More               bool
	ReceiverSettleMode Optional // overrides the link's
	Resume             bool     // of a delivery from an earlier link
	Aborted            bool
	State              *State // its sender's; nil nearly always
}

// Decode reads the performative's fields. The delivery tag is passed over; see [TransferTag].
func (t *Transfer) Decode(list Value) error {
	f := list.List()
	t.Handle = f.mandatory("handle")
	t.DeliveryID = f.optional("delivery-id")
	f.Next() // delivery-tag
	t.Format = f.optional("message-format").Value
	t.Settled = f.flag("settled")
	t.More = f.flag("more")
	t.ReceiverSettleMode, t.State, t.Resume, t.Aborted = Optional{}, nil, false, false
	if f.More() {
		t.ReceiverSettleMode = f.optional("rcv-settle-mode")
		t.State = f.state()
		t.Resume = f.flag("resume")
		t.Aborted = f.flag("aborted")
	}
	return f.err
}

// MaxTagLength is the length of the longest delivery tag (§2.8.7).
const MaxTagLength = 32

// TransferTag returns the delivery tag among a transfer's fields, which it aliases.
func TransferTag(list Value) []byte {
	f := list.List()
	f.Skip(2)
	tag, _ := f.Next().Binary()
	return tag
}

// AppendTagged is [Transfer.Append] with a delivery tag of the caller's, of at most [MaxTagLength] bytes.
func (t *Transfer) AppendTagged(b, tag []byte) []byte {
	b, start := BeginComposite(b, CodeTransfer)
	b = appendOptional(AppendUint(b, t.Handle), t.DeliveryID)
	b = append(append(b, formatBinary8, byte(len(tag))), tag...)
	b = AppendUint(b, t.Format)
	b = append(b, boolFormat(t.Settled), boolFormat(t.More))
	if t.ReceiverSettleMode.Set {
		b = AppendUbyte(b, uint8(t.ReceiverSettleMode.Value))
	} else {
		b = AppendNull(b)
	}
	b = appendFlag(appendState(b, t.State), t.Resume)
	return EndComposite(appendFlag(b, t.Aborted), start)
}

// MaxTaggedOverhead bounds the size of a transfer frame less its payload and its state, whatever its tag.
const MaxTaggedOverhead = MaxTransferOverhead + compoundHeaderSize + MaxTagLength

// MaxTransferOverhead bounds the size of a transfer frame less its payload, as
// [Transfer.Append] writes one that has no state.
const MaxTransferOverhead = FrameHeaderSize + 6 + 5 + 5 + 6 + 5 + 2 + 5

// Append implements [Performative]. The delivery id serves as the tag.
func (t *Transfer) Append(b []byte) []byte {
	if t.State != nil || t.Resume {
		var tag [4]byte
		be.PutUint32(tag[:], t.DeliveryID.Value)
		return t.AppendTagged(b, tag[:])
	}
	b, start := beginShortComposite(b, CodeTransfer)
	b = AppendUint(b, t.Handle)
	if id := t.DeliveryID.Value; t.DeliveryID.Set {
		b = append(b, formatUint, byte(id>>24), byte(id>>16), byte(id>>8), byte(id),
			formatBinary8, 4, byte(id>>24), byte(id>>16), byte(id>>8), byte(id))
	} else {
		b = append(b, formatNull, formatNull)
	}
	b = AppendUint(b, t.Format)
	b = append(b, boolFormat(t.Settled), boolFormat(t.More))
	if !t.Aborted && !t.ReceiverSettleMode.Set {
		return endShortComposite(b, start, 6)
	}
	if t.ReceiverSettleMode.Set {
		b = AppendUbyte(b, uint8(t.ReceiverSettleMode.Value))
	} else {
		b = AppendNull(b)
	}
	b = append(b, formatNull, formatNull, boolFormat(t.Aborted))
	return endShortComposite(b, start, 10)
}

// Disposition reports the state of a range of deliveries (§2.7.6).
type Disposition struct {
	Role        Role
	First, Last uint32
	Settled     bool
	State       *State // nil: none
}

// Decode reads the performative's fields. Without a last id, the first is the last.
func (d *Disposition) Decode(list Value) error {
	f := list.List()
	d.Role = f.role()
	d.First = f.mandatory("first")
	d.Last = f.optional("last").Or(d.First)
	d.Settled = f.flag("settled")
	d.State = f.state()
	return f.err
}

// MaxDispositionOverhead bounds the size of a disposition frame less its state.
const MaxDispositionOverhead = FrameHeaderSize + 3 + compoundHeaderSize + 1 + 5 + 5 + 1

// Append implements [Performative].
func (d *Disposition) Append(b []byte) []byte {
	if d.State == Accepted {
		b, start := beginShortComposite(b, CodeDisposition)
		return endShortComposite(append(d.appendRange(b), encodedAccepted...), start, 5)
	}
	b, start := BeginComposite(b, CodeDisposition)
	return EndComposite(appendState(d.appendRange(b), d.State), start)
}

func (d *Disposition) appendRange(b []byte) []byte {
	b = AppendBool(b, bool(d.Role))
	b = AppendUint(b, d.First)
	b = appendOptional(b, Optional{d.Last, d.Last != d.First})
	return AppendBool(b, d.Settled)
}

// beginShortComposite starts a composite whose fields take under 255 bytes and
// are counted by the caller. It is the cheap form, for the frames that every message needs.
func beginShortComposite(b []byte, code Code) (_ []byte, start int) {
	b = append(b, formatDescribed, formatSmallUlong, byte(code), formatList8, 0, 0)
	return b, len(b) - 2
}

func endShortComposite(b []byte, start int, count byte) []byte {
	b[start], b[start+1] = byte(len(b)-start-1), count
	return b
}
