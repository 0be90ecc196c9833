package core

// An AutoLink is a link that the router attaches to each container that it picks.
type AutoLink struct {
	Peering
	Name     string
	Address  string // normalised
	External string // as the container calls it
	Phase    Stage
	Inbound  bool // the container sends
	Fallback bool // the container is the address's fallback, or replays what that took
}

func (*Core) reviewAutoLinks() {}
