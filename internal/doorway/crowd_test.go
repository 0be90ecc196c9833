package doorway

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// visits notes whom a doorway evicts, and why.
type visits struct {
	*Doorway
	leave   map[string]func()
	evicted []string
	cause   error
}

func newVisits(limit int) *visits {
	return &visits{Doorway: New(limit, nil), leave: map[string]func(){}}
}

func (v *visits) enter(from string, names ...string) {
	for _, name := range names {
		v.leave[name] = v.Enter(netip.MustParseAddr(from), func(cause error) {
			v.evicted, v.cause = append(v.evicted, name), cause
			v.leave[name]() // would deadlock under a lock
		})
	}
}

func TestSourceOverItsLimitLosesItsOldest(t *testing.T) {
	v := newVisits(6)
	v.enter("192.0.2.1", "bystander")
	v.enter("2001:db8::1", "a", "b", "c")
	v.leave["a"]()
	v.leave["a"]()
	v.enter("2001:db8::2", "d")
	require.Empty(t, v.evicted)
	v.enter("2001:db8::3", "e", "f")
	assert.Equal(t, []string{"b", "c"}, v.evicted)
	assert.ErrorContains(t, v.cause, "source address is over its limit of 3 unfinished handshakes")
}

func TestRouterOverItsLimitTakesFromTheBusiestSource(t *testing.T) {
	v := newVisits(4)
	v.enter("192.0.2.1", "a")
	v.enter("192.0.2.2", "b1", "b2")
	v.enter("192.0.2.3", "c")
	require.Empty(t, v.evicted)
	v.enter("192.0.2.4", "d")
	v.enter("192.0.2.5", "e")
	assert.Equal(t, []string{"b1", "a"}, v.evicted, "among equals, the oldest goes")
	require.ErrorContains(t, v.cause, "router is over its limit of 4 unfinished handshakes")

	for _, leave := range v.leave {
		leave()
	}
	assert.Empty(t, v.crowd.bySource)
	assert.Zero(t, v.crowd.total)
}

func TestRationCountsWhatItWithholds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Ration
		for i := range linesPerPeriod + 7 {
			_, ok := r.Take()
			require.Equal(t, i < linesPerPeriod, ok)
		}
		time.Sleep(rationPeriod)
		withheld, ok := r.Take()
		assert.True(t, ok)
		assert.Equal(t, 7, withheld)
	})
}
