package core

import (
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The annotations that the router puts on tasks and dead letters, in place of any that their sender did.
const (
	annotationPrefix = "x-opt-signalbox-"

	taskAnnotation            = annotationPrefix + "task"
	attemptAnnotation         = annotationPrefix + "attempt"
	fenceAnnotation           = annotationPrefix + "fence"
	laneAnnotation            = annotationPrefix + "lane"
	packageIndexAnnotation    = annotationPrefix + "package-index"
	packageSizeAnnotation     = annotationPrefix + "package-size"
	failureAnnotation         = annotationPrefix + "failure"
	originalAddressAnnotation = annotationPrefix + "original-address"
)

var deadLetterAnnotations = []string{failureAnnotation, originalAddressAnnotation}

// A lastHead is the head of the last task that had nothing unusual. The next mostly needs only its own id put in.
type lastHead struct {
	origin         dq.RouterID // 0: there is none
	position       int64
	head, replaced []byte
	idEnd          int // in head
}

// maxLastHead is the size of the largest head that is kept.
const maxLastHead = 1 << 10

// stampTask returns the head that a task is sent with, in scratch, and how many of its bytes that replaces.
func (c *Core) stampTask(h *queue.Handout, m *message) (head []byte, replaced int) {
	if m.format != 0 {
		return nil, 0
	}
	last, s := &c.queues.lastHead, &c.queues.stamper
	whole, contiguous := m.contiguous()
	usual := contiguous && h.Attempt == 1 && h.Key == "" && !h.DeadLetter
	if usual && h.Origin.ID == last.origin && wire.StampsAlike(whole, last.replaced) {
		h.ReplaceTaskID(last.head[:last.idEnd], last.position)
		last.position = h.Position
		return last.head, len(last.replaced)
	}
	head, replaced = c.stamp(s.stampFor(h), m.content)
	if usual && head != nil && max(len(head), replaced) <= maxLastHead {
		last.origin, last.position, last.idEnd = h.Origin.ID, h.Position, len(head)-len(s.Annotations)+s.idEnd
		last.head, last.replaced = append(last.head[:0], head...), append(last.replaced[:0], whole[:replaced]...)
	}
	return head, replaced
}

// A stamper makes the stamps of tasks.
type stamper struct {
	wire.Stamp

	// The last stamp begins with these annotations, which the next mostly shares but for the end of the task's id.
	origin          string
	attempt         int
	position        int64
	idEnd, plainEnd int
}

// stampFor returns a stamp that lasts until the next call.
func (s *stamper) stampFor(h *queue.Handout) *wire.Stamp {
	if h.Attempt != s.attempt || h.Origin.Name != s.origin {
		var id [128]byte
		b := wire.AppendStringBytes(wire.AppendSymbol(s.Annotations[:0], taskAnnotation), h.AppendTaskID(id[:0]))
		s.idEnd = len(b)
		s.Annotations = wire.AppendLong(wire.AppendSymbol(b, attemptAnnotation), int64(h.Attempt))
		s.origin, s.attempt, s.position, s.plainEnd = h.Origin.Name, h.Attempt, h.Position, len(s.Annotations)
		s.DropPrefix, s.Redeliveries = annotationPrefix, uint32(h.Attempt-1)
	}
	b := s.Annotations[:s.plainEnd]
	h.ReplaceTaskID(b[:s.idEnd], s.position)
	s.position, s.Count, s.Keep = h.Position, 2, nil
	if h.Key != "" {
		var text [64]byte
		b = wire.AppendStringBytes(wire.AppendSymbol(b, fenceAnnotation), h.AppendFence(text[:0]))
		b = wire.AppendLong(wire.AppendSymbol(b, packageIndexAnnotation), int64(h.Index))
		b = wire.AppendLong(wire.AppendSymbol(b, packageSizeAnnotation), int64(h.Size))
		if s.Count += 3; h.Lane > 0 {
			b = wire.AppendLong(wire.AppendSymbol(b, laneAnnotation), int64(h.Lane-1))
			s.Count++
		}
	}
	s.Annotations = b
	if h.DeadLetter {
		s.Keep = deadLetterAnnotations
	}
	return &s.Stamp
}

// maxScratch is the size above which a buffer that one odd message has made large is not kept.
const maxScratch = 64 << 10

// stamp changes nothing of a malformed message, which only a faulty router would have passed on.
func (c *Core) stamp(s *wire.Stamp, content content) (head []byte, replaced int) {
	var err error
	if whole, ok := content.contiguous(); ok {
		head, replaced, err = s.Append(c.queues.bytes[:0], whole, true)
	} else {
		err = c.readHead(content, func(start []byte, whole bool) (err error) {
			head, replaced, err = s.Append(c.queues.bytes[:0], start, whole)
			return err
		})
	}
	if err != nil {
		return nil, 0
	}
	c.queues.keepScratch(head)
	return head, replaced
}

// keepScratch keeps a buffer for the next use, unless one odd message has made it large.
func (qs *queues) keepScratch(b []byte) {
	if cap(b) <= maxScratch {
		qs.bytes = b
	}
}
