package policy

// Abilities are a set of things that a connection may do, beside using addresses.
type Abilities uint8

// The abilities. Routers tell each other of them, so their values must stay.
const (
	DynamicSources Abilities = 1 << iota
	AnonymousSenders
	UserIDProxy // sending messages with another's user-id
	Waypoints
	Fallbacks
	LinkRoutes       // creating one that leads to the connection itself
	CloseConnections // through management
)

// Has reports whether the set has all of other.
func (a Abilities) Has(other Abilities) bool { return a&other == other }

// Rights say which links a connection may attach, and what it may send on them.
type Rights struct {
	Send, Receive Addresses
	Abilities     Abilities
}

// Granted returns the rights that an authentication service gives by listing addresses.
// A final "*" matches any rest; nothing else in them has a meaning.
func Granted(send, receive []string) *Rights {
	// Replies need both abilities, and an anonymous sender's messages are checked one by one.
	r := &Rights{Abilities: DynamicSources | AnonymousSenders}
	for _, text := range send {
		r.Send.names = append(r.Send.names, literalName(text))
	}
	for _, text := range receive {
		r.Receive.names = append(r.Receive.names, literalName(text))
	}
	return r
}

// Within returns granted rights as they apply to a member of a group: with the group's abilities added.
func (r *Rights) Within(g *Group) *Rights {
	return &Rights{Send: r.Send, Receive: r.Receive, Abilities: r.Abilities | g.Abilities}
}
