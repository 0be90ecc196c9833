package policy

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// Counts say how often policy has had its say.
type Counts struct {
	ConnectionsApproved, ConnectionsDenied         uint64
	SessionsDenied, SendersDenied, ReceiversDenied uint64
	OversizeMessages                               uint64
}

// Denials returns the sum of all that was denied.
func (c Counts) Denials() uint64 {
	return c.ConnectionsDenied + c.SessionsDenied + c.SendersDenied + c.ReceiversDenied + c.OversizeMessages
}

// A Ledger keeps an [Account] for each virtual host, by name, so that it
// outlasts a change of the policy. The zero Ledger is ready to use.
type Ledger struct {
	accounts map[string]*Account
}

// An Account is the connections and the counts of one virtual host.
//
// Invariant: byUser and byHost count the seats, and have no entry of 0.
type Account struct {
	Counts
	seats  map[*Seat]struct{}
	byUser map[string]int
	byHost map[netip.Addr]int
}

// A Seat is a connection's place in an account. It must not change while it is taken.
type Seat struct {
	User   string
	Remote netip.AddrPort
}

// Account returns the account of a virtual host.
func (l *Ledger) Account(v *Vhost) *Account {
	if l.accounts == nil {
		l.accounts = map[string]*Account{}
	}
	if l.accounts[v.Name] == nil {
		l.accounts[v.Name] = &Account{seats: map[*Seat]struct{}{}, byUser: map[string]int{}, byHost: map[netip.Addr]int{}}
	}
	return l.accounts[v.Name]
}

// Follow forgets the accounts of virtual hosts that a new policy lacks. Nil has none.
func (l *Ledger) Follow(p *Policy) {
	maps.DeleteFunc(l.accounts, func(name string, _ *Account) bool {
		return p == nil || p.byName[name] == nil || p.byName[name].Name != name
	})
}

// CheckRoom returns the limit that forbids a connection its seat, if one does.
func (a *Account) CheckRoom(s *Seat, v *Vhost, g *Group) error {
	switch host := s.Remote.Addr(); {
	case len(a.seats) >= v.MaxConnections:
		return fmt.Errorf("the virtual host %q has reached its max_connections of %d", v.Name, v.MaxConnections)
	case a.byUser[s.User] >= g.MaxConnectionsPerUser:
		return fmt.Errorf("the user %.200q has reached the max_connections_per_user of %d in the virtual host %q", s.User, g.MaxConnectionsPerUser, v.Name)
	case a.byHost[host] >= g.MaxConnectionsPerHost:
		return fmt.Errorf("%v has reached the max_connections_per_host of %d in the virtual host %q", host, g.MaxConnectionsPerHost, v.Name)
	}
	return nil
}

// Take gives a connection its seat, or returns the limit that forbids it.
func (a *Account) Take(s *Seat, v *Vhost, g *Group) error {
	if err := a.CheckRoom(s, v, g); err != nil {
		return err
	}
	a.seats[s] = struct{}{}
	a.byUser[s.User]++
	a.byHost[s.Remote.Addr()]++
	return nil
}

// Leave frees a seat, if it was taken.
func (a *Account) Leave(s *Seat) {
	if _, taken := a.seats[s]; taken {
		delete(a.seats, s)
		decrement(a.byUser, s.User)
		decrement(a.byHost, s.Remote.Addr())
	}
}

func decrement[K comparable](counts map[K]int, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

// A Report is a copy of the account of one virtual host.
type Report struct {
	Name string
	Counts
	Seats []Seat // in no order
}

// Reports returns one for each virtual host of a policy, in its order. Nil has none.
func (l *Ledger) Reports(p *Policy) []Report {
	if p == nil {
		return nil
	}
	reports := make([]Report, len(p.vhosts))
	for i, v := range p.vhosts {
		r := &reports[i]
		r.Name = v.Name
		if a := l.accounts[v.Name]; a != nil {
			r.Counts, r.Seats = a.Counts, slices.Grow(r.Seats, len(a.seats))
			for s := range a.seats {
				r.Seats = append(r.Seats, *s)
			}
		}
	}
	return reports
}
