package addr

// A Table maps patterns to values, and finds the most specific pattern that
// matches a name. The zero Table is empty and ready to use. Lookups may run
// concurrently with each other, but not with Add.
//
// Patterns are compared in their normal form, word by word from the left. A
// literal is the most specific, then "*", then the pattern's end, then "#".
// If that leaves a tie, as between "#.a.#" and "#.b.#", the pattern that
// matches further left in the name wins. The order of adding never counts.
type Table[T any] struct {
	root node[T]
}

// A node stands for the patterns that begin with the words on the path to it.
type node[T any] struct {
	literals  map[string]*node[T]
	one, many *node[T]  // after "*" and "#"
	entry     *entry[T] // of the pattern that ends here

	// gap is set in a node reached by a "#" other than its pattern's first:
	// it is the words between the "#" before and this one.
	gap []string
}

type entry[T any] struct {
	value T
	rank  string // a byte for each word and the end; the lowest is the most specific
}

const (
	rankLiteral byte = iota
	rankOne
	rankEnd
	rankAny
)

// Add enters a pattern and reports whether it was new. If it was not, the
// table keeps the earlier value.
func (t *Table[T]) Add(p Pattern, value T) (added bool) {
	var (
		n       = &t.root
		rank    []byte
		gap     []string
		seenAny bool
	)
	for rest := p.text; rest != ""; {
		var word string
		word, rest = cutWord(rest)
		n = n.child(word)
		switch word {
		case anyWords:
			if seenAny {
				n.gap = gap
			}
			rank, gap, seenAny = append(rank, rankAny), nil, true
		case oneWord:
			rank, gap = append(rank, rankOne), append(gap, word)
		default:
			rank, gap = append(rank, rankLiteral), append(gap, word)
		}
	}
	if n.entry != nil {
		return false
	}
	n.entry = &entry[T]{value: value, rank: string(append(rank, rankEnd))}
	return true
}

// child returns the node that word leads to, making it if need be.
func (n *node[T]) child(word string) *node[T] {
	switch word {
	case oneWord:
		if n.one == nil {
			n.one = new(node[T])
		}
		return n.one
	case anyWords:
		if n.many == nil {
			n.many = new(node[T])
		}
		return n.many
	}
	if n.literals == nil {
		n.literals = make(map[string]*node[T])
	}
	if n.literals[word] == nil {
		n.literals[word] = new(node[T])
	}
	return n.literals[word]
}

// Lookup returns the value of the most specific pattern that matches a
// normalised name. It does not allocate, and visits only patterns whose first
// words match.
func (t *Table[T]) Lookup(name string) (value T, ok bool) {
	if e := t.root.find(trimSeparators(name), span{}); e != nil {
		return e.value, true
	}
	return value, false
}

// A span is the words that the latest "#" has taken, as the remainders of the
// name before and after them.
type span struct{ from, to string }

// find returns the most specific entry at or below n that matches words.
func (n *node[T]) find(words string, taken span) *entry[T] {
	var best *entry[T]
	if words == "" {
		best = n.entry
	} else {
		word, rest := cutWord(words)
		if literal := n.literals[word]; literal != nil {
			best = literal.find(rest, taken)
		}
		if best == nil && n.one != nil {
			best = n.one.find(rest, taken)
		}
	}
	if best == nil && n.many != nil && !taken.holds(n.many.gap) {
		best = n.many.findAfterAny(words)
	}
	return best
}

// findAfterAny is find for a node reached by "#", which takes any number of words.
func (n *node[T]) findAfterAny(words string) *entry[T] {
	if n.literals == nil {
		return n.entry // in the normal form, only a literal can follow "#"
	}
	var best *entry[T]
	for rest := words; ; _, rest = cutWord(rest) {
		if e := n.find(rest, span{words, rest}); e != nil && (best == nil || e.rank < best.rank) {
			best = e
		}
		if rest == "" {
			return best
		}
	}
}

// holds reports whether gap matches starting at one of the span's words. If so,
// the "#" after the gap has been tried with more of the name left, and has
// nothing new to find. Trying each "#" only once keeps a lookup polynomial.
func (s span) holds(gap []string) bool {
	for rest := s.from; len(rest) > len(s.to); _, rest = cutWord(rest) {
		if startsWith(rest, gap) {
			return true
		}
	}
	return false
}

func startsWith(words string, wanted []string) bool {
	for _, want := range wanted {
		word, rest := cutWord(words)
		if words == "" || want != oneWord && want != word {
			return false
		}
		words = rest
	}
	return true
}
