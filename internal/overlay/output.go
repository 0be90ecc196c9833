package overlay

import (
	"errors"

	"github.com/signalbox-router/signalbox/internal/record"
)

const (
	// dataPerWrite is how much data a control record may find ahead of it.
	dataPerWrite = 256 << 10

	// maxControlBacklog is how far a neighbour may fall behind. A snapshot of a million links must fit.
	maxControlBacklog = 256 << 20
	// congestedBacklog is how far it may fall behind before it is sent only what must arrive.
	congestedBacklog = 4 << 20
	// maxKeptControl bounds the buffers that a link keeps between writes.
	maxKeptControl = 64 << 10
)

// output is what a link has to write. Control records overtake data.
type output struct {
	control []byte
	data    lane
	goodbye string // still to be said
	drain   bool   // the link is down, but its data is still to be written

	// The write under way.
	writing      bool
	head         []byte // the control records, and the data's frame header
	segments     [][]byte
	dataSegments int
}

func (o *output) isEmpty() bool { return !o.writing && !o.isPending() }

func (o *output) isPending() bool { return len(o.control) > 0 || !o.data.isEmpty() || o.goodbye != "" }

var errNotReading = errors.New("the peer does not read what it is sent: check its load and the network to it")

// checkBacklog closes a link that holds more than any neighbour that reads could make it.
func (l *Link) checkBacklog() {
	if len(l.output.control) > maxControlBacklog || l.isFlooded() {
		l.fail(errNotReading)
	}
}

// isCongested reports whether the link drops those control records that may be lost.
func (l *Link) isCongested() bool { return len(l.output.control) >= congestedBacklog }

func (l *Link) sendControl(kind record.Kind, body []byte) {
	if !l.down {
		l.output.control = append(record.AppendFrameHeader(l.output.control, kind, len(body)), body...)
		l.wake()
	}
}

// TakeOutput returns the bytes to write next. It reports false if there are
// none, or if the last ones are still being written. Otherwise the caller owns
// the list of segments, and may read them without the lock, until it calls [Link.Written].
func (l *Link) TakeOutput() (segments [][]byte, ok bool) {
	o := &l.output
	if o.writing || !o.isPending() {
		return nil, false
	}
	o.writing, l.lastSent = true, l.overlay.host.Now()
	o.head, o.control = o.control, o.head[:0]
	var size int
	o.segments, o.dataSegments, size = o.data.peek(append(o.segments, nil), dataPerWrite)
	if size > 0 || o.goodbye == "" {
		o.head = record.AppendFrameHeader(o.head, record.KindData, size)
	} else {
		o.head = append(record.AppendFrameHeader(o.head, record.KindGoodbye, len(o.goodbye)), o.goodbye...)
		o.goodbye = ""
	}
	o.segments[0] = o.head
	return o.segments, true
}

// Written reports whether all that [Link.TakeOutput] returned was written.
func (l *Link) Written(ok bool) {
	o := &l.output
	l.overlay.host.Release(o.data.drop(o.dataSegments))
	clear(o.segments)
	o.writing, o.segments, o.dataSegments = false, o.segments[:0], 0
	if cap(o.head) > maxKeptControl {
		o.head = nil
	}
	if !ok {
		o.goodbye, o.drain = "", false
		l.InputEnded()
	}
	if l.down {
		l.discardOutput()
	}
	l.wake()
}

// discardOutput drops what a link that is down will not write.
func (l *Link) discardOutput() {
	if o := &l.output; !o.drain {
		o.control = nil
		if !o.writing {
			l.overlay.host.Release(o.data.dropAll())
		}
	}
}

// Release lets go of what a link still holds when its socket is closed.
func (l *Link) Release() {
	l.output.goodbye, l.output.drain = "", false
	l.InputEnded()
	l.discardOutput()
}
