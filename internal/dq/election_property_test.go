package dq_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestElectionsThatAreConnectedConverge(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			skews := make([]time.Duration, 2+random.IntN(3))
			for i := range skews {
				skews[i] = time.Duration(random.IntN(3)) * time.Minute
			}
			a := newAssembly(t, skews)
			for range 3 {
				for range random.IntN(80) {
					a.disturb(random)
				}
				a.eachPair(a.regain)
				a.deliverAll()
				a.beat()
				a.deliverAll()
				a.wantAgreement()

				settled := a.changes
				for range 2 * electionActivation / electionHeartbeat {
					a.beat()
					a.deliverAll()
				}
				require.Equal(t, settled, a.changes, "the scheduler stays while nothing happens")
			}
		})
	}
}

func (a *assembly) disturb(random *rand.Rand) {
	v, other := a.voters[random.IntN(len(a.voters))], a.voters[random.IntN(len(a.voters))]
	switch random.IntN(12) {
	case 0, 1:
		a.join(v, []string{"", "a", "b", "c"}[random.IntN(4)], uint16(1+random.IntN(2)))
	case 2, 3:
		if len(v.members) > 0 {
			a.leave(v, random.IntN(len(v.members)))
		}
	case 4:
		a.lose(v, other)
	case 5:
		a.regain(v, other)
	case 6, 7:
		a.beat()
	default:
		for range 1 + random.IntN(4) {
			a.deliver(v, other)
		}
	}
}

// An assembly is the elections of several routers, whose news takes any time but keeps its order.
type assembly struct {
	t       require.TestingT
	voters  []*voter
	now     time.Duration
	links   int64
	changes int // of any claim
}

type voter struct {
	*dq.Election
	id      dq.RouterID
	skew    time.Duration
	members []dq.Candidate
	claim   dq.Claim
	again   time.Duration
	epoch   int64 // of its last claim

	inbox  [][]func(*voter) // by the index of their sender
	cutOff []bool           // likewise
}

func newAssembly(t require.TestingT, skews []time.Duration) *assembly {
	a := &assembly{t: t, now: electionStart}
	for i, skew := range skews {
		id := dq.RouterID(i + 1)
		a.voters = append(a.voters, &voter{
			Election: dq.NewElection(id), id: id, skew: skew, inbox: make([][]func(*voter), len(skews)), cutOff: make([]bool, len(skews)),
		})
	}
	return a
}

func (a *assembly) clock(v *voter) time.Duration { return a.now + v.skew }

func (a *assembly) flood(from *voter, news func(*voter)) {
	for _, v := range a.voters {
		if i := from.id - 1; v != from && !v.cutOff[i] {
			v.inbox[i] = append(v.inbox[i], news)
		}
	}
}

func (a *assembly) newsOfClaim(from *voter) func(*voter) {
	claim := from.claim
	return func(v *voter) {
		if claim == (dq.Claim{}) {
			v.Withdrawn(from.id)
		} else {
			v.Claimed(claim, a.clock(v))
		}
	}
}

func (a *assembly) decide(v *voter) {
	claim, again := v.Decide(a.clock(v), electionActivation)
	require.True(a.t, again == 0 || again > a.clock(v), "a deadline lies ahead")
	if v.again = again; claim == v.claim {
		return
	}
	if claim != (dq.Claim{}) {
		require.True(a.t, slices.ContainsFunc(v.members, func(c dq.Candidate) bool { return c.ID == claim.Member }), "a router claims for its own members")
		require.Greater(a.t, claim.Epoch, v.epoch, "each claim has a new epoch")
		v.epoch = claim.Epoch
	}
	v.claim = claim
	a.changes++
	a.flood(v, a.newsOfClaim(v))
}

func (a *assembly) join(v *voter, name string, weight uint16) {
	a.links++
	c := dq.Candidate{ID: dq.MemberID{Router: v.id, Link: a.links}, Name: name, Weight: weight}
	v.members = append(v.members, c)
	v.Join(c)
	a.flood(v, func(other *voter) { other.Join(c) })
	a.decide(v)
}

func (a *assembly) leave(v *voter, i int) {
	id := v.members[i].ID
	v.members = slices.Delete(v.members, i, i+1)
	v.Leave(id)
	a.flood(v, func(other *voter) { other.Leave(id) })
	a.decide(v)
}

func (a *assembly) deliver(to, from *voter) (delivered bool) {
	inbox := &to.inbox[from.id-1]
	if len(*inbox) == 0 {
		return false
	}
	news := (*inbox)[0]
	*inbox = (*inbox)[1:]
	news(to)
	a.decide(to)
	return true
}

// lose has one router give another up.
func (a *assembly) lose(v, other *voter) {
	if i := other.id - 1; v != other && !v.cutOff[i] {
		v.cutOff[i], v.inbox[i] = true, nil
		v.Lost(other.id)
		a.decide(v)
	}
}

// regain undoes lose. All that the other has to say arrives as one.
func (a *assembly) regain(v, other *voter) {
	if i := other.id - 1; v.cutOff[i] {
		v.cutOff[i] = false
		v.Withdrawn(other.id)
		for _, c := range other.members {
			v.Join(c)
		}
		a.newsOfClaim(other)(v)
		a.decide(v)
	}
}

// beat lets a heartbeat's time pass. A router decides only if it has asked to.
func (a *assembly) beat() {
	a.now += electionHeartbeat
	for _, v := range a.voters {
		if v.again != 0 && v.again <= a.clock(v) {
			a.decide(v)
		}
		if v.claim != (dq.Claim{}) {
			a.flood(v, func(other *voter) { other.Heard(v.id, a.clock(other)) })
		}
	}
}

func (a *assembly) eachPair(do func(v, other *voter)) {
	for _, v := range a.voters {
		for _, other := range a.voters {
			do(v, other)
		}
	}
}

func (a *assembly) deliverAll() {
	for round, busy := 0, true; busy; round++ {
		require.Less(a.t, round, 1000, "the routers come to rest")
		busy = false
		a.eachPair(func(v, other *voter) { busy = a.deliver(v, other) || busy })
	}
}

// wantAgreement expects one claim, for a member of the greatest weight, that every router follows.
func (a *assembly) wantAgreement() {
	var claims []dq.Claim
	var greatest uint16
	weights := map[dq.MemberID]uint16{}
	for _, v := range a.voters {
		if v.claim != (dq.Claim{}) {
			claims = append(claims, v.claim)
		}
		for _, c := range v.members {
			weights[c.ID], greatest = c.Weight, max(greatest, c.Weight)
		}
	}
	require.Len(a.t, claims, min(len(weights), 1), "there is one scheduler, if there is a member")
	for _, claim := range claims {
		require.Equal(a.t, greatest, weights[claim.Member], "it has the greatest weight")
		for _, v := range a.voters {
			followed, _ := v.Scheduler()
			require.Equal(a.t, claim, followed, "router %d follows it", v.id)
		}
	}
}
