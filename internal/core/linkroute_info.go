package core

import "iter"

// A RoutePattern tells apart the link routes that lead to different addresses.
type RoutePattern struct {
	Text     string // as it was configured
	IsPrefix bool
	In       bool // it is for clients that send
}

// A RoutePresence says where the link routes of one pattern lead.
type RoutePresence struct {
	Containers int // connections to this router
	Spread
}

// RoutePatterns yields the patterns of this router's link routes, and of those that are active on others.
// Some may come twice. The core may do other work between any two.
func (c *Core) RoutePatterns() iter.Seq[RoutePattern] { return func(func(RoutePattern) bool) {} }

// RoutePresence describes a pattern, if [Core.RoutePatterns] has it.
func (c *Core) RoutePresence(RoutePattern) (RoutePresence, bool) { return RoutePresence{}, false }
