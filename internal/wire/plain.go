package wire

// Nearly every frame is a plain one: a transfer of a whole message of format 0 with
// none of the rare fields, or a disposition that accepts and settles. This file reads
// and writes those by short cuts. Whatever they decline takes the general way.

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

// PlainAcceptSize is the size of what [PutPlainAccept] writes.
const PlainAcceptSize = 30

// PutPlainAccept writes a frame in which a receiver accepts and settles a range of deliveries.
func PutPlainAccept(b *[PlainAcceptSize]byte, channel uint16, first, last uint32) {
	const fieldsSize, fields = 1 + 1 + 5 + 5 + 1 + 4, 5
	be.PutUint64(b[0:], PlainAcceptSize<<32|FrameHeaderSize/4<<24|uint64(FrameAMQP)<<16|uint64(channel))
	be.PutUint64(b[8:], formatDescribed<<56|formatSmallUlong<<48|uint64(CodeDisposition)<<40|formatList8<<32|fieldsSize<<24|fields<<16|formatTrue<<8|formatUint)
	be.PutUint32(b[16:], first)
	b[20] = formatUint
	be.PutUint32(b[21:], last)
	b[25] = formatTrue
	copy(b[26:], encodedAccepted)
}

// A PlainTransfer tells of a frame that holds a whole message of format 0.
type PlainTransfer struct {
	Size       int // of the frame
	Offset     int // of the message in it
	Handle, ID uint32
	Channel    uint16
	Settled    bool
}

// Parse reports whether b starts with all of such a frame. If not, it leaves t in any state.
func (t *PlainTransfer) Parse(b []byte) bool {
	at, end, count := plainFields(b, CodeTransfer)
	if count < 4 || count > 6 { // settled and more may be left out
		return false
	}
	fields := b[:end]
	t.Handle, at = uintAt(fields, at)
	t.ID, at = uintAt(fields, at)
	if at+2 > end || fields[at] != formatBinary8 {
		return false
	}
	if at += 2 + int(fields[at+1]); at+count-3 != end || fields[at] != formatUint0 {
		return false
	}
	t.Settled = count > 4 && fields[at+1] == formatTrue
	if count > 4 && !t.Settled && !isNo(fields[at+1]) || count > 5 && !isNo(fields[at+2]) {
		return false
	}
	t.Size, t.Offset, t.Channel = int(be.Uint32(b)), end, be.Uint16(b[6:])
	return true
}

// A PlainAccept tells of a frame in which a receiver accepts and settles a range of deliveries.
type PlainAccept struct {
	Size        int // of the frame
	First, Last uint32
	Channel     uint16
}

// Parse reports whether b starts with all of such a frame. If not, it leaves a in any state.
func (a *PlainAccept) Parse(b []byte) bool {
	at, end, count := plainFields(b, CodeDisposition)
	if count != 5 || at >= end || b[at] != formatTrue {
		return false
	}
	fields := b[:end]
	if a.First, at = uintAt(fields, at+1); at < end && fields[at] == formatNull {
		a.Last, at = a.First, at+1
	} else {
		a.Last, at = uintAt(fields, at)
	}
	if at >= end || fields[at] != formatTrue || string(fields[at+1:]) != encodedAccepted {
		return false
	}
	a.Size, a.Channel = int(be.Uint32(b)), be.Uint16(b[6:])
	return true
}

// plainFields finds the fields of a performative in the whole frame that starts b: where
// they start and end, and how many they are. Any other frame has none.
func plainFields(b []byte, code Code) (start, end, count int) {
	const shortest = FrameHeaderSize + 12
	if len(b) < shortest {
		return 0, 0, 0
	}
	size := uint64(be.Uint32(b))
	if size > uint64(len(b)) || be.Uint16(b[4:]) != FrameHeaderSize/4<<8|uint16(FrameAMQP) {
		return 0, 0, 0
	}
	switch descriptor := uint32(formatDescribed<<24 | formatSmallUlong<<16 | code<<8); be.Uint32(b[8:]) {
	case descriptor | formatList8:
		if end := 13 + uint64(b[12]); end <= size {
			return 14, int(end), int(b[13])
		}
	case descriptor | formatList32:
		if end := 16 + uint64(be.Uint32(b[12:])); end <= size {
			return 20, int(end), int(be.Uint32(b[16:]))
		}
	}
	return 0, 0, 0
}

// uintAt reads a uint, and returns the offset after it. For anything else, that is past the end of b.
func uintAt(b []byte, at int) (n uint32, next int) {
	switch {
	case at+5 <= len(b) && b[at] == formatUint:
		return be.Uint32(b[at+1:]), at + 5
	case at < len(b) && b[at] == formatUint0:
		return 0, at + 1
	case at+2 <= len(b) && b[at] == formatSmallUint:
		return uint32(b[at+1]), at + 2
	}
	return 0, len(b) + 1
}

func isNo(flag byte) bool { return flag == formatFalse || flag == formatNull }
