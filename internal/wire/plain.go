package wire

// Nearly every transfer starts a message of format 0, and has none of the rare
// fields. This file reads and writes those by a short cut.

// PlainTransferSize is the size of what [PutPlainTransfer] writes.
const PlainTransferSize = 32

// PutPlainTransfer writes the start of a frame that holds a whole message of
// format 0, up to its payload. Its fixed layout takes a few wide stores,
// where [Transfer.Append] takes many narrow ones.
func PutPlainTransfer(b *[PlainTransferSize]byte, channel uint16, handle, id uint32, settled bool, payloadSize int) {
	const fieldsSize, fields = 1 + 5 + 5 + 6 + 1 + 1, 5
	be.PutUint64(b[0:], uint64(PlainTransferSize+payloadSize)<<32|FrameHeaderSize/4<<24|uint64(FrameAMQP)<<16|uint64(channel))
	be.PutUint64(b[8:], formatDescribed<<56|formatSmallUlong<<48|uint64(CodeTransfer)<<40|formatList8<<32|fieldsSize<<24|fields<<16|formatUint<<8)
	be.PutUint32(b[15:], handle)
	b[19] = formatUint
	be.PutUint32(b[20:], id)
	be.PutUint64(b[24:], formatBinary8<<56|4<<48|uint64(id)<<16|formatUint0<<8|uint64(boolFormat(settled)))
}

// decodePlain reports false, and leaves t in any state, unless the transfer is a plain one.
func (t *Transfer) decodePlain(b []byte) bool {
	if len(b) < 3 || b[0] != formatList8 || b[2] < 4 || b[2] > 6 {
		return false
	}
	flags := int(b[2]) - 4 // settled and more may be left out
	handle, b := cutUint(b[3:])
	id, b := cutUint(b)
	if len(b) < 2 || b[0] != formatBinary8 || len(b) != 2+int(b[1])+1+flags {
		return false
	}
	b = b[2+int(b[1]):]
	if b[0] != formatUint0 {
		return false
	}
	for _, flag := range b[1:] {
		if flag < formatNull || flag > formatFalse {
			return false
		}
	}
	t.Handle, t.DeliveryID, t.Format, t.ReceiverSettleMode, t.Aborted = handle, Some(id), 0, Optional{}, false
	t.Settled, t.More = len(b) > 1 && b[1] == formatTrue, len(b) > 2 && b[2] == formatTrue
	return true
}

// cutUint splits a uint from b. If b starts with anything else, nothing is left.
func cutUint(b []byte) (n uint32, rest []byte) {
	switch {
	case len(b) >= 5 && b[0] == formatUint:
		return be.Uint32(b[1:]), b[5:]
	case len(b) >= 1 && b[0] == formatUint0:
		return 0, b[1:]
	case len(b) >= 2 && b[0] == formatSmallUint:
		return uint32(b[1]), b[2:]
	}
	return 0, nil
}
