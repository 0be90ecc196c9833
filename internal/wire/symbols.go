package wire

import "iter"

// Symbols yields the texts of a field that holds one symbol, or several (§1.4). It takes a list
// for an array and a string for a symbol, as some clients send, and stops at anything else.
func (v Value) Symbols() iter.Seq[string] {
	return func(yield func(string) bool) {
		if text, ok := v.Text(); ok {
			yield(string(text))
		} else if len(v) > 0 && (v[0] == formatArray8 || v[0] == formatArray32) {
			v.arraySymbols(yield)
		} else {
			for items := v.List(); items.More(); {
				if text, ok := items.Next().Text(); !ok || !yield(string(text)) {
					return
				}
			}
		}
	}
}

func (v Value) arraySymbols(yield func(string) bool) {
	header := 3 // the constructor, the size and the count
	if v[0] == formatArray32 {
		header = 9
	}
	if len(v) <= header {
		return
	}
	// Each element lacks the constructor that they share.
	for element, rest := v[header], v[header+1:]; len(rest) > 0; {
		var width, size int
		switch {
		case element == formatString8 || element == formatSymbol8:
			width, size = 1, int(rest[0])
		case (element == formatString32 || element == formatSymbol32) && len(rest) >= 4:
			width, size = 4, int(min(be.Uint32(rest), 1<<30))
		}
		if width == 0 || width+size > len(rest) || !yield(string(rest[width:width+size])) {
			return
		}
		rest = rest[width+size:]
	}
}
