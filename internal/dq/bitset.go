package dq

import "math/bits"

// A bitset holds small integers, and finds the next one in a step for each 4,096
// that it skips. Its zero value is empty.
//
// Invariant: bit i of summary is set if and only if words[i] is not 0.
type bitset struct {
	words, summary []uint64
}

func (b *bitset) add(i int) {
	word := i >> 6
	for len(b.words) <= word {
		b.words = append(b.words, 0)
	}
	for len(b.summary) <= word>>6 {
		b.summary = append(b.summary, 0)
	}
	b.words[word] |= 1 << (i & 63)
	b.summary[word>>6] |= 1 << (word & 63)
}

// remove takes out i, which must be in b.
func (b *bitset) remove(i int) {
	word := i >> 6
	b.words[word] &^= 1 << (i & 63)
	if b.words[word] == 0 {
		b.summary[word>>6] &^= 1 << (word & 63)
	}
}

func (b *bitset) clear() {
	b.words, b.summary = b.words[:0], b.summary[:0]
}

// next returns the least element that is at least from, or -1.
func (b *bitset) next(from int) int {
	word := from >> 6
	if word >= len(b.words) {
		return -1
	}
	if rest := b.words[word] >> (from & 63); rest != 0 {
		return from + bits.TrailingZeros64(rest)
	}
	for word++; word < len(b.words); word = word&^63 + 64 {
		if rest := b.summary[word>>6] >> (word & 63); rest != 0 {
			word += bits.TrailingZeros64(rest)
			return word<<6 + bits.TrailingZeros64(b.words[word])
		}
	}
	return -1
}
