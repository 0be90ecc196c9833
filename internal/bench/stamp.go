package bench

import (
	"encoding/hex"
	"slices"
	"time"
)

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

// A template is an encoded message, and the parts of it that differ from one to the next.
type template struct {
	encoded []byte
	stamp   *[stampSize]byte
	groupID []byte // nil without keys
}

// newTemplate encodes an empty header, a group-id if there are keys, and a data section of size bytes.
func newTemplate(size int, keyed bool) (t template) {
	const groupIDField, groupIDSize = 10, 8
	head := described(codeHeader)
	if keyed {
		fields := append(slices.Repeat([][]byte{null}, groupIDField), text(string(make([]byte, groupIDSize))))
		head = append(head, described(codeProperties, fields...)...)
	}
	t.encoded = slices.Concat(head, be.AppendUint32([]byte{0, 0x53, 0x75, 0xb0}, uint32(size)), make([]byte, size))
	t.stamp = (*[stampSize]byte)(t.encoded[len(t.encoded)-stampSize:])
	if keyed {
		t.groupID = t.encoded[len(head)-groupIDSize : len(head)]
	}
	return t
}

func (t *template) setKey(key uint32) {
	var raw [4]byte
	be.PutUint32(raw[:], key)
	hex.Encode(t.groupID, raw[:])
}
