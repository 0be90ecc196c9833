package core

import (
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The trace is the annotations that say where a message has been, and where it was bound.
//
// No router changes the message that it holds or passes on. The first only notes
// whether the sender has put such annotations in, and whether they count. The
// last takes them out of each consumer's copy, or brings them up to date with
// the path that its topology gives.

// traceNames returns the names of the annotations. One that the vocabulary lacks is empty.
func (v *Vocabulary) traceNames() [5]string {
	return [...]string{v.IngressAnnotation, v.TraceAnnotation, v.ToAnnotation, v.PhaseAnnotation, v.StreamAnnotation}
}

// A trace holds the values that a sender gave, and aliases its message.
type trace struct {
	ingress, routers, to wire.Value
	present              bool // any of the annotations is
}

// read finds the trace in a message's annotations. With check, values of the wrong type are a fault.
func (t *trace) read(v *Vocabulary, annotations wire.Value, check bool) *wire.Error {
	entries := annotations.Map()
	for entries.More() {
		key, value := entries.Next(), entries.Next()
		name, _ := key.Text()
		if len(name) == 0 {
			continue
		}
		var valid bool
		want := "a string"
		switch string(name) {
		case v.IngressAnnotation:
			t.ingress, valid = value, isText(value)
		case v.ToAnnotation:
			t.to, valid = value, isText(value)
		case v.TraceAnnotation:
			t.routers, valid, want = value, isListOfTexts(value), "a list of strings"
		case v.PhaseAnnotation, v.StreamAnnotation:
			_, valid = value.Int()
			want = "an integer"
		default:
			continue
		}
		if t.present = true; check && !valid && !value.IsNull() {
			return wire.Errorf(wire.InvalidField, "the annotation %s must be %s", name, want)
		}
	}
	if err := entries.Err(); err != nil {
		return wire.Errorf(wire.DecodeError, "the message is malformed: %v: %v", wire.CodeMessageAnnotations, err)
	}
	return nil
}

func isText(v wire.Value) bool {
	_, ok := v.Text()
	return ok
}

func isListOfTexts(v wire.Value) bool {
	items := v.List()
	for items.More() {
		if !isText(items.Next()) {
			return false
		}
	}
	return items.Err() == nil
}

// readTrace notes whether a message brings a trace, or returns why it must be rejected.
func (e *envelope) readTrace(s *sender) *wire.Error {
	var t trace
	fault := t.read(s.core.settings.Vocabulary, e.head.Annotations, s.conn.listener.KeepsTraceIn)
	e.hasTrace = t.present
	return fault
}

// retraces reports whether the outlet's copy of a message differs from what its sender sent. A tap's never does.
func (o *outlet) retraces(m *message) bool {
	return (m.hasTrace || o.conn.listener.KeepsTraceOut) && m.format == 0 && m.address != nil
}

// A tracer makes the stamps that change a message's trace.
type tracer struct {
	wire.Stamp
	names [5]string // to drop
	self  [1]string // the path of a message that has not left this router
}

// retrace returns the head that m is sent with, in scratch, and how many of its bytes that replaces.
func (o *outlet) retrace(m *message) (head []byte, replaced int) {
	c, t := m.core, &m.core.tracer
	t.names = c.settings.Vocabulary.traceNames()
	t.Drop, t.Annotations, t.Count = t.names[:], t.Annotations[:0], 0
	if o.conn.listener.KeepsTraceOut {
		t.describe(m, o.address)
	}
	head, replaced = c.stamp(&t.Stamp, m.content)
	if cap(t.Annotations) > maxScratch {
		t.Annotations = nil
	}
	return head, replaced
}

// describe adds the annotations for a message that has come to an address.
func (t *tracer) describe(m *message, a *address) {
	v := m.core.settings.Vocabulary
	var given trace
	if head := (wire.Head{}); m.keepsTrace && m.core.parseHead(&head, m.content) == nil {
		_ = given.read(v, head.Annotations, false) // its sender's router has checked it
	}
	path := m.path()
	switch {
	case isText(given.ingress):
		t.Annotations = append(t.add(v.IngressAnnotation), given.ingress...)
	case len(path) > 0:
		t.Annotations = v.appendRouter(t.add(v.IngressAnnotation), path[0])
	}
	if len(path) > 0 || !given.routers.IsNull() {
		b, start := wire.BeginList(t.add(v.TraceAnnotation))
		for routers := given.routers.List(); routers.More(); {
			b = append(b, routers.Next()...)
		}
		for _, id := range path {
			b = v.appendRouter(b, id)
		}
		t.Annotations = wire.EndCompound(b, start)
	}
	switch {
	case m.mayLinger || m.intake != nil && m.anonymous == 0: // its sender has a target
		t.Annotations = wire.AppendString(t.add(v.ToAnnotation), a.baseName())
	case isText(given.to):
		t.Annotations = append(t.add(v.ToAnnotation), given.to...)
	}
	if a.stage > 0 && a.stage <= MaxPhase {
		t.Annotations = wire.AppendInt(t.add(v.PhaseAnnotation), int32(a.stage))
	}
}

// add begins an annotation, whose value the caller appends.
func (t *tracer) add(name string) []byte {
	t.Count++
	return wire.AppendSymbol(t.Annotations, name)
}

func (v *Vocabulary) appendRouter(b []byte, id string) []byte {
	var text [128]byte
	return wire.AppendStringBytes(b, append(append(text[:0], v.TracePrefix...), id...))
}

// path returns the ids of the routers that a message has passed, edges aside. The caller may not change it.
func (m *message) path() []string {
	c := m.core
	switch {
	case m.intake != nil:
		return m.intake.peer.Path()
	case c.IsEdge():
		return nil
	}
	c.tracer.self[0] = c.settings.ID
	return c.tracer.self[:]
}
