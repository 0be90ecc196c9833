package core_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const bulkSize = 64 * kib

func withPriority(priority uint8, body string) coretest.Message {
	header := coretest.Composite(wire.CodeHeader, nil, wire.AppendUbyte(nil, priority))
	return coretest.Message{Raw: slices.Concat(header, coretest.Message{Body: body, Size: bulkSize}.Bytes())}
}

// A slowPair is two routers whose link carries 16 messages of bulkSize a second.
type slowPair struct {
	from, to *coretest.Router
	cable    *coretest.Cable
}

func newSlowPair(t *testing.T, option coretest.Option) slowPair {
	t.Helper()
	from, to, cable := pair(t, option, asIs)
	return slowPair{from, to, cable}
}

// open returns the two ends of an address whose flow has been granted a large window.
func (p slowPair) open(address string, first coretest.Message) (*coretest.Sender, *coretest.Consumer) {
	c, s := p.to.Consumer(address).Credit(plenty), p.from.Sender(address)
	s.SendMessage(first)
	c.WantAny("the link is idle").Accept()
	return s, c
}

func (p slowPair) slowDown() { p.cable.Set(coretest.Bandwidth(mib), coretest.Capacity(bulkSize)) }

func sendMany(s *coretest.Sender, n int, m coretest.Message) {
	for range n {
		s.SendMessage(m)
	}
}

var byHeader = coretest.Rule("#", func(r *core.Rule) { r.HeedsHeaderPriority = true })

func TestMeshHigherPriorityOvertakesOnASlowLink(t *testing.T) {
	plain := coretest.Message{Size: bulkSize}
	byRule := func(c *coretest.Config) {
		byHeader(c)
		coretest.Rule("alarms", func(r *core.Rule) { r.Priority, r.HeedsHeaderPriority = new(uint8(9)), true })(c)
	}
	for name, c := range map[string]struct {
		option       coretest.Option
		bulk, urgent coretest.Message
		overtakes    bool
	}{
		"by its header":                         {byHeader, plain, withPriority(5, ""), true},
		"by the other's header":                 {byHeader, withPriority(3, ""), plain, true},
		"by the rule, if it has one":            {byRule, withPriority(8, ""), withPriority(0, ""), true},
		"but not unless the rule heeds headers": {asIs, plain, withPriority(9, ""), false},
		"but not an equal":                      {byHeader, plain, withPriority(4, ""), false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newSlowPair(t, c.option)
			bulk, store := p.open("bulk", c.bulk)
			alarms, guard := p.open("alarms", c.urgent)
			p.slowDown()
			sendMany(bulk, 64, c.bulk)
			sendMany(alarms, 16, c.urgent)

			p.from.Sleep(2 * time.Second)
			early := len(guard.Take())
			if c.overtakes {
				assert.Equal(t, 16, early, "they need a second, behind at most a short lane")
			} else {
				assert.Zero(t, early, "the bulk needs four seconds")
			}
			p.from.Sleep(3500 * time.Millisecond)
			assert.Len(t, store.Take(), 64, "the link was kept busy")
			assert.Len(t, guard.Take(), 16-early)
		})
	}
}

func TestMeshPriorityKeepsTheOrderOfOneAddress(t *testing.T) {
	p := newSlowPair(t, byHeader)
	s, c := p.open("orders", withPriority(9, ""))
	p.slowDown()
	for i := 1; i <= 30; i++ {
		s.SendMessage(withPriority(uint8(i%10), fmt.Sprint(i)))
	}
	p.from.Sleep(3 * time.Second)
	c.WantMessages("none overtakes another", numbers(1, 30)...)
}

func TestMeshMessagesThatWaitForAShortLaneFollowANewPath(t *testing.T) {
	r, cables := triangle(t, byHeader)
	p := slowPair{r[0], r[1], cables[0]}
	s, c := p.open("orders", withPriority(9, ""))
	p.slowDown()
	sendMany(s, 64, withPriority(9, ""))
	p.cable.Cut()
	p.from.Sleep(time.Second)
	assert.Len(t, c.Take(), 64)
}
