package core_test

import (
	"strconv"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func inMode(mode any, body string) coretest.Message {
	return coretest.Message{Body: body, Annotations: amqp.Annotations{"x-opt-lb-mode": mode}}
}

// What two messages do at the links a and b tells which mode they had.
var (
	asMultiple   = []int{2, 2}
	asRoundRobin = []int{1, 1}
	asSorted     = []int{2, 0}
)

func TestFirstModeFoundWins(t *testing.T) {
	rule := everywhere(func(r *core.Rule) {
		r.Mode = singleMode(fanout.Sorted)
		r.ModeBySubject = map[string]fanout.Mode{"quote": singleMode(fanout.RoundRobin)}
	})
	for _, tt := range []struct {
		name, address, subject string
		annotation             any
		want                   []int
	}{
		{"the rule", "work", "", nil, asSorted},
		{"the rule, for another subject", "work", "Quote", nil, asSorted},
		{"the subject", "work", "quote", nil, asRoundRobin},
		{"the link", "work?lb-mode=none", "quote", nil, asMultiple},
		{"an anonymous link", "?lb-mode=none", "quote", nil, asMultiple},
		{"the message", "work?lb-mode=none", "quote", "sorted", asSorted},
		{"none", "work", "", "none", asMultiple},
		{"a symbol", "work", "", amqp.Symbol("round_robin"), asRoundRobin},
		{"another spelling", "work", "", "T_IPC_LB_Round-Robin", asRoundRobin},
		{"weighted", "work", "", "weighted", asRoundRobin},
		{"any other bias", "work", "", "spread", asRoundRobin},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := coretest.New(t, rule)
			consumers := consumersOf(r, "work?name=a", "work?name=b")
			m := inMode(tt.annotation, "") // a null counts as absent
			m.To, m.Subject = "work", tt.subject
			sendNumbered(r.Sender(tt.address), m, 1, 2)
			assert.Equal(t, tt.want, shares(consumers))
		})
	}
}

func TestModeAnnotationReachesTheConsumer(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("work").Credit(1)
	r.Sender("work").SendMessage(inMode("Sorted", "one"))
	assert.Equal(t, "Sorted", c.WantAny("it has credit").Message().Annotations["x-opt-lb-mode"])
}

func TestBadModeRejectsOnlyItsMessage(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("work").Credit(plenty), r.Sender("work?undelivered=release")
	cause := s.SendMessage(inMode("round_robbin", "")).WantRejected("there is no such mode", wire.InvalidField)
	assert.Regexp(t, `x-opt-lb-mode.*"round_robbin".*"round_robin"`, cause.Description)
	cause = s.SendMessage(inMode(int32(2), "")).WantRejected("a mode is a word", wire.InvalidField)
	assert.Contains(t, cause.Description, "x-opt-lb-mode")

	s.Send("sound")
	c.WantMessages("the link lives on", "sound")
}

func TestOrderHoldsAcrossModes(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("work?group=billing"), r.Sender("work")
	modes := []string{"none", "sorted", "spread", "round_robin", "spread", "none", "weighted", "sorted"}
	for i, mode := range modes {
		s.SendMessage(inMode(mode, strconv.Itoa(i+1)))
	}
	c.Credit(plenty).WantMessages("they waited in different places", numbers(1, len(modes))...)
}
