package endpoint

const (
	// outboxFull is the size at which an outbox takes no more transfers.
	outboxFull = 512 << 10
	// outboxCongested is the size at which it takes nothing else that can wait.
	outboxCongested = outboxFull * 3 / 2
	// outboxOverflow is the size at which its connection is no longer read,
	// because the peer keeps asking for answers and does not take them.
	outboxOverflow = 2 * outboxFull
	// outboxExcess is the size at which outcomes are cut short. Not reading does
	// not stop those: consumers choose their size, and give thousands in one frame.
	outboxExcess = 4 * outboxOverflow

	firstChunkSize = 512
)

// A batch is output that is written as one.
type batch struct {
	segments   [][]byte   // in order; slices of chunks, and of message bodies
	chunks     [][]byte   // owned, and returned to the pool once written
	deliveries []Delivery // told once written
}

// An outbox gathers a connection's output while the batch before is being written.
//
// Invariant: an empty outbox holds no memory.
type outbox struct {
	host    *Host
	handler Handler

	gathering, writing *batch
	tail               []byte // the segment that is being filled
	gathered           int    // bytes ahead of tail
	broken             bool   // a write failed, so nothing more will leave
}

func (o *outbox) size() int           { return o.gathered + len(o.tail) }
func (o *outbox) isEmpty() bool       { return o.gathering == nil && o.writing == nil }
func (o *outbox) hasRoom() bool       { return o.size() < outboxFull && !o.broken }
func (o *outbox) isOverflowing() bool { return o.size() >= outboxOverflow }

// open makes sure that there is a batch to gather in.
func (o *outbox) open() *batch {
	if o.gathering == nil {
		o.gathering = o.host.batches.Get()
		o.handler.Wake()
	}
	return o.gathering
}

// reserve makes room for n bytes in tail. They must fit a chunk.
func (o *outbox) reserve(n int) {
	if cap(o.tail)-len(o.tail) < n {
		o.grow(n)
	}
}

// extend adds n bytes to tail, for the caller to fill in. They must fit a chunk.
func (o *outbox) extend(n int) []byte {
	o.reserve(n)
	start := len(o.tail)
	o.tail = o.tail[:start+n]
	return o.tail[start:]
}

func (o *outbox) grow(n int) {
	b := o.open()
	o.endSegment()
	// Chunks grow with the batch: a thousand consumers of one small message
	// take little memory, and a full batch has few segments.
	size := firstChunkSize
	if len(b.chunks) > 0 {
		size = 4 * cap(b.chunks[len(b.chunks)-1])
	}
	o.tail = o.host.Pool.Get(max(n, size))
	b.chunks = append(b.chunks, o.tail)
}

func (o *outbox) endSegment() {
	if len(o.tail) > 0 {
		o.gathering.segments = append(o.gathering.segments, o.tail)
		o.gathered += len(o.tail)
		o.tail = o.tail[len(o.tail):]
	}
}

// write adds a copy of data.
func (o *outbox) write(data []byte) {
	for len(data) > 0 {
		if len(o.tail) == cap(o.tail) {
			o.grow(len(data))
		}
		n := min(len(data), cap(o.tail)-len(o.tail))
		o.tail, data = append(o.tail, data[:n]...), data[n:]
	}
}

// splice adds data itself, which must stay unchanged until it is written.
func (o *outbox) splice(data []byte) {
	b := o.open()
	o.endSegment()
	b.segments = append(b.segments, data)
	o.gathered += len(data)
}

// notify has d told when all that is in the outbox now has left it.
func (o *outbox) notify(d Delivery) {
	b := o.open()
	b.deliveries = append(b.deliveries, d)
}

// take starts the writing of what was gathered.
func (o *outbox) take() {
	o.endSegment()
	o.writing, o.gathering, o.tail, o.gathered = o.gathering, nil, nil, 0
}

// finish ends the writing that take started.
func (o *outbox) finish(written bool) {
	b := o.writing
	o.writing = nil
	o.broken = o.broken || !written
	for _, d := range b.deliveries {
		d.Flushed(written)
	}
	for _, chunk := range b.chunks {
		o.host.Pool.Put(chunk)
	}
	clear(b.segments)
	clear(b.chunks)
	clear(b.deliveries)
	b.segments, b.chunks, b.deliveries = b.segments[:0], b.chunks[:0], b.deliveries[:0]
	o.host.batches.Put(b)
}
