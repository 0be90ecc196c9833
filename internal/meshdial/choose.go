package meshdial

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

const (
	// FullMeshLimit is the most members that all link to each other. Flooding
	// costs a record per link, so beyond it each router dials only a few.
	FullMeshLimit = 32

	ringLinks   = 2 // to the next members in a circle, which alone keeps the graph connected
	zoneLinks   = 3 // at random within the zone, so that its traffic stays in it
	randomLinks = 3 // at random, which keeps every path to a few hops
)

// A Member is an interior router of the roster.
type Member struct {
	ID      string
	Address string // empty if it cannot be dialled
	Zone    string
}

// choose returns the members that self should have links to, among those that
// it can dial. It depends on the roster alone, so the choice is stable, and one
// member that comes or goes changes little of it.
func choose(self Member, roster []Member) []Member {
	others := slices.DeleteFunc(slices.Clone(roster), func(m Member) bool { return m.ID == self.ID || m.Address == "" })
	if len(roster) <= FullMeshLimit {
		return others
	}
	var chosen []Member
	take := func(n int, fits func(Member) bool) {
		for _, m := range others {
			if n > 0 && fits(m) && !slices.Contains(chosen, m) {
				chosen = append(chosen, m)
				n--
			}
		}
	}
	anyone := func(Member) bool { return true }

	// The circle goes through one zone after another.
	inCircle := func(a, b Member) int { return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.ID, b.ID)) }
	slices.SortFunc(others, inCircle)
	next, _ := slices.BinarySearchFunc(others, self, inCircle)
	others = slices.Concat(others[next:], others[:next])
	take(ringLinks, anyone)

	ranks := make(map[string]uint64, len(others))
	for _, m := range others {
		sum := sha256.Sum256([]byte(self.ID + "/" + m.ID))
		ranks[m.ID] = binary.BigEndian.Uint64(sum[:])
	}
	slices.SortFunc(others, func(a, b Member) int { return cmp.Compare(ranks[a.ID], ranks[b.ID]) })
	take(zoneLinks, func(m Member) bool { return m.Zone == self.Zone })
	take(randomLinks, anyone)
	return chosen
}

// dialsFirst reports whether self is the end of a pair that dials at once. The
// other end waits, and dials only if no link has appeared, as through NAT.
func dialsFirst(self, other Member) bool {
	return self.Address == "" || self.ID < other.ID
}
