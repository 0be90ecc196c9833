package bench

import (
	"encoding/hex"
	"slices"
)

// Places among the fields of a message's properties (AMQP 1.0 §3.2.4).
const (
	toField      = 2
	groupIDField = 10
)

// A template is an encoded message, and the parts of it that differ from one to the next.
type template struct {
	encoded []byte
	stamp   *[stampSize]byte
	strand  []byte // the group-id, or the end of the address; nil if the load has neither
}

// newTemplate encodes an empty header, the property that names a strand, and a data section.
func newTemplate(load *Load) (t template) {
	first := strandName(0)
	var properties []byte
	switch {
	case load.Keys > 0:
		properties = soleProperty(groupIDField, first)
	case load.Addresses > 0:
		properties = soleProperty(toField, load.source(0))
	}
	head := append(described(codeHeader), properties...)
	t.encoded = slices.Concat(head, be.AppendUint32([]byte{0, 0x53, 0x75, 0xb0}, uint32(load.Size)), make([]byte, load.Size))
	t.stamp = (*[stampSize]byte)(t.encoded[len(t.encoded)-stampSize:])
	if properties != nil {
		t.strand = t.encoded[len(head)-len(first) : len(head)]
	}
	return t
}

func soleProperty(field int, value string) []byte {
	return described(codeProperties, append(slices.Repeat([][]byte{null}, field), text(value))...)
}

// strandName has the same length for every strand, so that a template can be changed in place.
func strandName(strand uint32) string { return hex.EncodeToString(be.AppendUint32(nil, strand)) }

// setStrand writes a [strandName], without allocating.
func (t *template) setStrand(strand uint32) {
	var raw [4]byte
	be.PutUint32(raw[:], strand)
	hex.Encode(t.strand, raw[:])
}
