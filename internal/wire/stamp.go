package wire

import (
	"fmt"
	"math"
	"slices"
)

// A Stamp is a change to the sections ahead of a message's body.
type Stamp struct {
	// Annotations are added to the message's: Count encoded keys, each followed
	// by its value. The keys must be such as are dropped from the sender's.
	Annotations []byte
	Count       int

	// The sender's annotations whose keys start with DropPrefix are dropped,
	// except for those in Keep. An empty prefix drops none.
	DropPrefix string
	Keep       []string
	// Those with the keys in Drop are dropped too.
	Drop []string

	// Redeliveries is added to the header's delivery-count. Unless it is 0, a
	// header is made where there is none, and first-acquirer is cleared.
	Redeliveries uint32

	// ClearExpiry removes the header's ttl and the properties' absolute-expiry-time.
	// Nothing else touches the bare message (§3.2).
	ClearExpiry bool
}

// ValidateAnnotations checks what [Head.Parse] leaves unchecked of a head's
// annotations. [Stamp.Append] never fails on a message that has passed both.
func ValidateAnnotations(v Value) error {
	if err := checkEntries(v); err != nil {
		return fmt.Errorf("%v: %w", CodeMessageAnnotations, err)
	}
	return nil
}

// Append appends the sections that stand in for the first replaced bytes of a
// message. As in [Head.Parse], that is all of it if whole is true, and
// otherwise its start. After an error, dst is returned as it was.
func (s *Stamp) Append(dst, message []byte, whole bool) (_ []byte, replaced int, err error) {
	if s.Count > 0 && s.Redeliveries == 0 && !s.ClearExpiry {
		if size, ok := plainHeadSize(message); ok {
			return s.appendOwnAnnotations(append(dst, message[:size]...)), size, nil
		}
	}
	return s.rewrite(dst, message, whole)
}

// StampsAlike reports whether a message is sure to get the same sections from [Stamp.Append] as another did, of
// which that replaced the given bytes. The stamp must not clear an expiry.
func StampsAlike(message, replaced []byte) bool {
	n := len(replaced)
	return len(message) > n && shortCode(message[n:]) >= CodeProperties && (n == 0 || string(message[:n]) == string(replaced))
}

// plainHeadSize reports whether at most a header lies ahead of the bare message,
// as is nearly always so. It knows only descriptors of one byte.
func plainHeadSize(message []byte) (size int, ok bool) {
	rest := message
	if shortCode(rest) == CodeHeader {
		var err error
		if _, rest, err = Cut(rest[3:]); err != nil {
			return 0, false
		}
	}
	return len(message) - len(rest), shortCode(rest) >= CodeProperties
}

// shortCode returns the one-byte descriptor that starts b, or 0.
func shortCode(b []byte) Code {
	if len(b) < 3 || b[0] != formatDescribed || b[1] != formatSmallUlong {
		return 0
	}
	return Code(b[2])
}

// appendOwnAnnotations appends a section that holds the stamp's alone, in two wide stores and a copy.
func (s *Stamp) appendOwnAnnotations(b []byte) []byte {
	const start = formatDescribed<<24 | formatSmallUlong<<16 | uint64(CodeMessageAnnotations)<<8 | formatMap32
	b = be.AppendUint64(b, start<<32|uint64(4+len(s.Annotations)))
	return append(be.AppendUint32(b, uint32(2*s.Count)), s.Annotations...)
}

func (s *Stamp) rewrite(dst, message []byte, whole bool) (_ []byte, replaced int, err error) {
	var old leadingSections
	if replaced, err = old.cut(message, whole, s.ClearExpiry); err != nil {
		return dst, 0, err
	}
	b := s.appendHeader(dst, old.header)
	b = appendSection(b, CodeDeliveryAnnotations, old.deliveryAnnotations)
	if b, err = s.appendAnnotations(b, old.annotations); err != nil {
		return dst, 0, fmt.Errorf("%v: %w", CodeMessageAnnotations, err)
	}
	if old.properties != nil {
		b = appendWithoutExpiry(b, old.properties)
	}
	return b, replaced, nil
}

// leadingSections are those of a head, without their descriptors. As in
// [Head.Parse] they may come in any order, and of two of a kind the last counts.
type leadingSections struct {
	header, deliveryAnnotations, annotations, properties Value
}

// cut returns how many bytes of the message the sections take.
func (l *leadingSections) cut(message []byte, whole, withProperties bool) (size int, err error) {
	for size < len(message) {
		if message[size] != formatDescribed {
			return size, nil
		}
		code, rest, err := cutDescriptor(message[size:])
		if err != nil {
			return 0, headError(CodeUnknown, err, whole)
		}
		if code < CodeHeader || code > CodeProperties || code == CodeProperties && !withProperties {
			return size, nil
		}
		section, rest, err := Cut(rest)
		if err != nil {
			return 0, headError(code, err, whole)
		}
		switch size = len(message) - len(rest); code {
		case CodeHeader:
			l.header = section
		case CodeDeliveryAnnotations:
			l.deliveryAnnotations = section
		case CodeMessageAnnotations:
			l.annotations = section
		default:
			l.properties = section
			return size, nil
		}
	}
	if !whole {
		return 0, ErrPartialHead
	}
	return size, nil
}

// appendSection appends a section, unless it is absent.
func appendSection(b []byte, code Code, section Value) []byte {
	if section == nil {
		return b
	}
	return append(AppendDescriptor(b, code), section...)
}

// appendHeader takes a field that it cannot read for a null, since [Head.Parse]
// admits a message without looking at the last two (§3.2.1).
func (s *Stamp) appendHeader(b []byte, header Value) []byte {
	if s.Redeliveries == 0 && (!s.ClearExpiry || header == nil) {
		return appendSection(b, CodeHeader, header)
	}
	f := header.List()
	durable, priority, ttl, firstAcquirer := f.Next(), f.Next(), f.Next(), f.Next()
	count := uint64(f.optional("delivery-count").Value) + uint64(s.Redeliveries)
	if s.ClearExpiry {
		ttl = nil
	}
	if s.Redeliveries > 0 {
		firstAcquirer = nil
	}
	b, start := BeginComposite(b, CodeHeader)
	b = AppendValue(AppendValue(AppendValue(AppendValue(b, durable), priority), ttl), firstAcquirer)
	return setCount(AppendUint(b, uint32(min(count, math.MaxUint32))), start, 5)
}

func (s *Stamp) appendAnnotations(dst []byte, annotations Value) ([]byte, error) {
	b, start := BeginMap(AppendDescriptor(dst, CodeMessageAnnotations))
	entries, count := annotations.Map(), s.Count
	for entries.More() {
		if key, value := entries.Next(), entries.Next(); !s.drops(key) {
			b = append(append(b, key...), value...)
			count++
		}
	}
	if entries.err != nil || count == 0 {
		return dst, entries.err
	}
	return setCount(append(b, s.Annotations...), start, 2*count), nil
}

func (s *Stamp) drops(key Value) bool {
	name, _ := key.Text()
	isName := func(other string) bool { return other == string(name) }
	if n := len(s.DropPrefix); n > 0 && len(name) >= n && string(name[:n]) == s.DropPrefix {
		return !slices.ContainsFunc(s.Keep, isName)
	}
	return len(name) > 0 && slices.ContainsFunc(s.Drop, isName)
}

// appendWithoutExpiry appends the properties, with every other field as it is (§3.2.4).
func appendWithoutExpiry(b []byte, properties Value) []byte {
	f := properties.List()
	fields, count := f.rest, f.left
	f.Skip(8) // from message-id, up to content-encoding
	ahead := fields[:len(fields)-len(f.rest)]
	if f.Next().IsNull() {
		return appendSection(b, CodeProperties, properties)
	}
	b, start := BeginComposite(b, CodeProperties)
	return setCount(append(AppendNull(append(b, ahead...)), f.rest...), start, int(count))
}
