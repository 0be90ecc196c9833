package wire

import "fmt"

// Identity reads the properties that tell one message from another. Each is
// empty if the message lacks it. The results alias the message.
func (h *Head) Identity() (messageID Value, userID, groupID []byte, err error) {
	f := h.Properties.List()
	messageID, userID = f.present(), f.binary("user-id")
	f.Skip(8) // from to, up to creation-time
	if groupID = f.textBytes("group-id"); f.err != nil {
		return nil, nil, nil, fmt.Errorf("%v: %w", CodeProperties, f.err)
	}
	return messageID, userID, groupID, nil
}

// UserID returns that property, which aliases the message. It reports false if it is neither absent nor binary.
func (h *Head) UserID() (_ []byte, ok bool) {
	f := h.Properties.List()
	f.Skip(1) // message-id
	v := f.Next()
	id, ok := v.Binary()
	return id, ok || v.IsNull()
}

// CorrelationID returns that property, or an absent value. It aliases the message.
func (h *Head) CorrelationID() Value {
	f := h.Properties.List()
	f.Skip(5) // from message-id, up to reply-to
	return f.present()
}

// AppendCanonicalID appends a message-id or a correlation-id in the one
// encoding that stands for all of its encodings, or nothing for a null. Ids of
// different types stay different, and none is the start of another.
//
// Only four types make an id (§3.2.11 to §3.2.14), but any simple one will do here.
func AppendCanonicalID(b []byte, id Value) []byte {
	switch format := id.format(); format {
	case formatNull:
		return b
	case formatString8, formatString32, formatSymbol8, formatSymbol32:
		text, _ := id.Text()
		return appendVariable(b, format&^0x10, text)
	case formatBinary32:
		data, _ := id.Binary()
		return AppendBinary(b, data)
	case formatUlong0, formatUlong:
		n, _ := id.Uint()
		return AppendUlong(b, n)
	case formatSmallUint, formatUint:
		n, _ := id.Uint()
		return AppendUint(b, uint32(n))
	case formatSmallInt:
		n, _ := id.signed()
		return AppendInt(b, int32(n))
	case formatSmallLong:
		n, _ := id.signed()
		return AppendLong(b, n)
	case formatBoolean:
		value, _ := id.Bool()
		return AppendBool(b, value)
	}
	return append(b, id...)
}
