package dq_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestOptionsGoOverTheRule(t *testing.T) {
	rule := dq.MemberSettings{
		SchedulerWeight: 2, Heartbeat: 3 * time.Second, Activation: 4 * time.Second,
		Weight: 5, AcceptTime: 6 * time.Second, CompleteTime: 7 * time.Second, Tasks: 8,
	}
	got, err := dq.MemberOptions{}.Over(rule)
	require.NoError(t, err)
	assert.Equal(t, rule, got)

	got, err = dq.MemberOptions{
		SchedulerWeight: new(uint16(9)), Heartbeat: new(1999 * time.Microsecond), Activation: new(dq.MaxHeartbeat),
		Weight: new(uint32(0)), AcceptTime: new(time.Duration(0)), CompleteTime: new(time.Duration(0)), Tasks: new(1),
	}.Over(rule)
	require.NoError(t, err)
	assert.Equal(t, dq.MemberSettings{SchedulerWeight: 9, Heartbeat: time.Millisecond, Activation: dq.MaxHeartbeat, Tasks: 1}, got,
		"a zero counts as set, and times are whole milliseconds")
}

func TestActivationFollowsALongHeartbeat(t *testing.T) {
	for heartbeat, want := range map[time.Duration]time.Duration{
		100 * time.Millisecond:  3 * time.Second,
		2999 * time.Millisecond: 3 * time.Second,
		3 * time.Second:         9 * time.Second,
		dq.MaxHeartbeat / 2:     dq.MaxHeartbeat,
	} {
		rule := dq.DefaultMemberSettings()
		own, err := dq.MemberOptions{Heartbeat: &heartbeat}.Over(rule)
		require.NoError(t, err)
		assert.Equal(t, want, own.Activation, "the member's heartbeat is %v", heartbeat)

		rule.Heartbeat = heartbeat
		ruled, err := dq.MemberOptions{}.Over(rule)
		require.NoError(t, err)
		assert.Equal(t, own, ruled, "the rule's heartbeat is %v", heartbeat)
	}
}

func TestWhichMembersConfirmTheirStarts(t *testing.T) {
	rule := dq.DefaultMemberSettings()
	rule.AcceptTime = time.Second
	for _, tt := range []struct {
		why     string
		options dq.MemberOptions
		want    bool
	}{
		{"the rule's accept time does not bind a plain client", dq.MemberOptions{}, false},
		{"it asks to", dq.MemberOptions{ConfirmStart: true}, true},
		{"it sets an accept time, even the rule's", dq.MemberOptions{AcceptTime: new(time.Second)}, true},
		{"it lifts the limit", dq.MemberOptions{AcceptTime: new(time.Duration(0))}, false},
	} {
		got, err := tt.options.Over(rule)
		require.NoError(t, err)
		assert.Equal(t, tt.want, got.ConfirmStart, tt.why)
	}
}

func TestInvalidOptionsAreNamedWithTheirValues(t *testing.T) {
	rule := dq.DefaultMemberSettings()
	rule.AcceptTime, rule.CompleteTime = 5*time.Second, 10*time.Second
	for want, options := range map[string]dq.MemberOptions{
		"scheduler-weight must be from 1 to 65535, not 0": {SchedulerWeight: new(uint16(0))},
		"tasks must be from 1 to 2147483647, not 0":       {Tasks: new(0)},
		"heartbeat must be at least 1ms, not 0s":          {Heartbeat: new(time.Duration(0))},
		"activation must be at least 1ms, not -1ms":       {Activation: new(-time.Millisecond)},
		"accept-time must be at least 1ms, not 999µs":     {AcceptTime: new(999 * time.Microsecond)},
		"complete-time must be at least 1ms, not -1s":     {CompleteTime: new(-time.Second)},
		"complete-time must be at most 87600h":            {CompleteTime: new(time.Duration(math.MaxInt64))},

		"heartbeat must be at most 1193h2m47.295s (4294967295 ms), not 1193h2m47.296s": {Heartbeat: new(dq.MaxHeartbeat + time.Millisecond)},
		"activation must be at most 1193h2m47.295s":                                    {Activation: new(dq.MaxHeartbeat + time.Millisecond)},
		"activation 1s (1000 ms) must be longer than heartbeat 1s (1000 ms)":           {Activation: new(time.Second)},
		"accept-time 10s (10000 ms) must be less than complete-time 10s (10000 ms)":    {AcceptTime: new(10 * time.Second)},
		"accept-time 5s (5000 ms) must be less than complete-time 300ms":               {CompleteTime: new(300 * time.Millisecond)},
	} {
		_, err := options.Over(rule)
		assert.ErrorContains(t, err, want)
	}
}
