package record

// IsOfQueue reports whether the details of an entry have [RoleMember] or [RoleQueue], without decoding them.
func IsOfQueue(details string) bool {
	return details != "" && (Role(details[0]) == RoleMember || Role(details[0]) == RoleQueue)
}

// AppendQueueLabel appends a payload, with the queue that it concerns. That is the form of a
// [NoteQueue]'s data, of a bulletin, and of a parcel's task, where the address is left empty.
func AppendQueueLabel(b []byte, address, queue string, payload []byte) []byte {
	return append(appendText(appendText(b, address), queue), payload...)
}

// CutQueueLabel undoes [AppendQueueLabel].
func CutQueueLabel(b []byte) (address, queue, payload []byte, err error) {
	r := reader{rest: b}
	address, queue = r.bytes(), r.bytes()
	return address, queue, r.rest, r.err
}
