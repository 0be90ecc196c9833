package meshdial

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *world) startAll(roster []Member) {
	for _, m := range roster {
		if w.routers[m.ID] == nil {
			w.start(m.ID, Config{})
		}
	}
	w.tell(roster)
}

func TestOneEndOfEachPairDials(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		roster := append(members("A", "B", "C"), Member{ID: "D"}, Member{ID: "E"})
		w.startAll(roster)
		time.Sleep(2 * handshakeTime)
		want := []string{"A>B", "A>C", "B>C", "D>A", "D>B", "D>C", "E>A", "E>B", "E>C"}
		assert.Equal(t, want, w.linked(), "a member with no address dials, and is not dialled")
		time.Sleep(5 * time.Minute)
		assert.Equal(t, want, w.linked())
		assert.Empty(t, w.routers["C"].started())
	})
}

func TestLinkedPairIsNotDialled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a := w.start("A", Config{})
		w.start("B", Config{Links: []Fixed{{Address: "A:1"}}})
		time.Sleep(time.Second)
		w.tell(members("A", "B"))
		time.Sleep(5 * time.Minute)
		assert.Empty(t, a.started())
		assert.Equal(t, []string{"B>A"}, w.linked())
	})
}

func TestOtherEndDialsThroughNAT(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.setFault(func(_, address string) func(context.Context) error {
			if address == "B:1" {
				return hang
			}
			return nil
		})
		w.startAll(members("A", "B"))
		time.Sleep(time.Second)
		assert.Equal(t, []string{"B>A"}, w.linked())
		time.Sleep(5 * time.Minute)
		assert.LessOrEqual(t, len(w.routers["A"].started()), 2)
		assert.Empty(t, w.routers["A"].logged())
	})
}

func TestBlackHoleHealsWithinASecondLongAfterTheRosterForgot(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startAll(members("A", "B"))
		time.Sleep(time.Minute)
		w.failAll(hang)
		w.cutAll()
		w.tell(members("A"))
		w.tell(members("B"))
		time.Sleep(5 * time.Minute)
		w.failAll(nil)
		time.Sleep(time.Second + 2*handshakeTime)
		assert.NotEmpty(t, w.linked())
	})
}

func TestVanishedMembersAreForgottenInTheEnd(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.failAll(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		a := w.start("A", Config{})
		a.Close()
		auto := automatic{a.Dialer, map[string]*autoTarget{}}
		for i := range 2 * maxVanished {
			auto.follow(members("A", fmt.Sprint("gone", i)))
			auto.forget()
			time.Sleep(time.Second)
		}
		auto.follow(members("A"))
		auto.forget()
		assert.Len(t, auto.targets, maxVanished)
		assert.NotContains(t, auto.targets, "gone0", "the oldest go first")

		auto.follow(append(members("A"), Member{ID: "heir", Address: "gone63:1"}))
		assert.NotContains(t, auto.targets, "gone63", "another router has its address")

		time.Sleep(rememberFor + time.Second)
		auto.forget()
		assert.Len(t, auto.targets, 1)
	})
}

func TestMemberThatMovesIsDialledAtItsNewAddress(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start("B", Config{})
		a := w.start("A", Config{})
		a.SetMembers([]Member{{ID: "A", Address: "A:1"}, {ID: "B", Address: "old:1"}})
		time.Sleep(time.Minute)
		a.SetMembers(members("A", "B"))
		time.Sleep(2 * handshakeTime)
		assert.Equal(t, []string{"A>B"}, w.linked())
	})
}

func numbered(n int) (roster []Member) {
	for i := range n {
		id := fmt.Sprintf("R%03d", i)
		roster = append(roster, Member{ID: id, Address: id + ":1", Zone: fmt.Sprint(i % 3)})
	}
	return roster
}

func TestGrowingMeshShedsItsFullMesh(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startAll(numbered(FullMeshLimit))
		time.Sleep(time.Second)
		require.Len(t, w.linked(), FullMeshLimit*(FullMeshLimit-1)/2)

		roster := numbered(40)
		w.startAll(roster)
		time.Sleep(2 * retireAfter)
		links := w.linked()
		assert.LessOrEqual(t, len(links), len(roster)*(ringLinks+zoneLinks+randomLinks))
		for _, self := range roster {
			for _, m := range choose(self, roster) {
				assert.True(t, slices.Contains(links, self.ID+">"+m.ID) || slices.Contains(links, m.ID+">"+self.ID))
			}
		}
	})
}

func TestMemberThatIsNoLongerChosenIsNotDialled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		roster := numbered(100)
		last := w.start(roster[FullMeshLimit-1].ID, Config{})
		for _, m := range roster {
			if m.ID != last.id {
				w.start(m.ID, Config{})
			}
		}
		last.SetMembers(roster[:FullMeshLimit])
		time.Sleep(secondDelay / 2) // it leaves the others time to dial first
		last.SetMembers(roster)
		time.Sleep(2 * secondDelay)
		assert.Len(t, w.linked(), ringLinks+zoneLinks+randomLinks)
	})
}

func TestLargeMeshIsSparseAndWellConnected(t *testing.T) {
	roster := numbered(300)
	graph := map[string][]Member{}
	for _, self := range roster {
		for _, m := range choose(self, roster) {
			graph[self.ID], graph[m.ID] = append(graph[self.ID], m), append(graph[m.ID], self)
		}
	}
	// spread returns how many members the first reaches by way of those that fit, and in how many hops.
	spread := func(fits func(Member) bool) (reached, hops int) {
		seen := map[string]bool{roster[0].ID: true}
		for edge := roster[:1]; ; hops++ {
			var next []Member
			for _, from := range edge {
				for _, m := range graph[from.ID] {
					if !seen[m.ID] && fits(m) {
						seen[m.ID], next = true, append(next, m)
					}
				}
			}
			if edge = next; len(edge) == 0 {
				return len(seen), hops
			}
		}
	}
	for id, neighbors := range graph {
		assert.LessOrEqual(t, len(neighbors), FullMeshLimit, id)
	}
	reached, hops := spread(func(Member) bool { return true })
	assert.Equal(t, 300, reached)
	assert.LessOrEqual(t, hops, 4)
	reached, _ = spread(func(m Member) bool { return m.Zone == "0" })
	assert.Equal(t, 100, reached, "a zone holds together by itself")
	reached, _ = spread(func(m Member) bool { return m.ID[3]%2 == 0 })
	assert.Equal(t, 150, reached, "so does what is left when every other router has failed")
}
