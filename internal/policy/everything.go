package policy

import "slices"

// CoverEveryAddress reports whether the rights close no address to anybody who has them.
func (r *Rights) CoverEveryAddress() bool { return r.Send.isEverything() && r.Receive.isEverything() }

func (a *Addresses) isEverything() bool {
	return slices.Contains(a.names, name{isPrefix: true}) ||
		slices.ContainsFunc(a.patterns, func(p pattern) bool { return !p.userFirst && !p.userLast && p.words.String() == "#" })
}
