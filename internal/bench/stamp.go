package bench

import "time"

// stampSize is the length of a stamp, and so the smallest body.
const stampSize = 16

// A stamp ends each body, where a receiver finds it without parsing the message.
type stamp struct {
	run    uint16 // tells this run's messages from those that an interrupted one left behind
	sender uint16
	seq    uint32
	sentAt time.Duration // since the run began
}

func (s stamp) put(b *[stampSize]byte) {
	be.PutUint16(b[0:], s.run)
	be.PutUint16(b[2:], s.sender)
	be.PutUint32(b[4:], s.seq)
	be.PutUint64(b[8:], uint64(s.sentAt))
}

func readStamp(b *[stampSize]byte) stamp {
	return stamp{be.Uint16(b[0:]), be.Uint16(b[2:]), be.Uint32(b[4:]), time.Duration(be.Uint64(b[8:]))}
}
