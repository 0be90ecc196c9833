package linkopt_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/linkopt"
)

func TestEachMemberOption(t *testing.T) {
	for query, want := range map[string]dq.MemberOptions{
		"":                       {},
		"scheduler-weight=65535": {SchedulerWeight: new(uint16(65535))},
		"heartbeat=2000":         {Heartbeat: new(2 * time.Second)},
		"activation=1.5S":        {Activation: new(1500 * time.Millisecond)},
		"weight=0":               {Weight: new(uint32(0))},
		"weight=4294967295":      {Weight: new(uint32(math.MaxUint32))},
		"accept-time=0":          {AcceptTime: new(time.Duration(0))},
		"complete-time=1m30s":    {CompleteTime: new(90 * time.Second)},
		"tasks=8":                {Tasks: new(8)},
		"confirm-start":          {ConfirmStart: true},
	} {
		got, err := linkopt.ParseReceiver(query, properties("queue", "dq.local"))
		require.NoError(t, err, query)
		assert.Equal(t, linkopt.Receiver{Queue: "dq.local", Member: want}, got, query)
		key, _, _ := strings.Cut(query, "=")
		assert.Equal(t, key, got.MemberOption())
	}
}

func TestBadMemberOptions(t *testing.T) {
	for query, want := range map[string]string{
		"queue":                   `link option "queue": the value is empty`,
		"scheduler-weight=0":      `link option "scheduler-weight": must be a whole number from 1 to 65535, not "0"`,
		"scheduler_weight=65536":  `link option "scheduler-weight": must be a whole number from 1 to 65535, not "65536"`,
		"weight=-1":               `link option "weight": must be a whole number from 0 to 4294967295, not "-1"`,
		"tasks=many":              `link option "tasks": must be a whole number from 1 to 2147483647, not "many"`,
		"heartbeat=1.5":           `link option "heartbeat": "1.5" is not a time`,
		"heartbeat=9999999999999": `link option "heartbeat": "9999999999999" milliseconds is out of range`,
		"complete=5":              `did you mean "complete-time"?`,
		"queue=q&tap":             `link options "tap" and "queue" ("q") exclude each other`,
		"queue=q&group=g":         `link options "group" ("g") and "queue" ("q") exclude each other`,
		"tasks=2&tap":             `link options "tap" and "tasks" exclude each other`,
		"weight=2&group=g":        `link options "group" ("g") and "weight" exclude each other`,
	} {
		got, err := linkopt.ParseReceiver(query, nil)
		assert.ErrorContains(t, err, want)
		assert.Zero(t, got)
	}
}

func TestIsPriority(t *testing.T) {
	for key, want := range map[string]bool{"priority": true, "rabbitmq:priority": true, "signalbox:priority": false, "": false} {
		assert.Equal(t, want, linkopt.IsPriority(key), key)
	}
}

func TestPrioritySetsTheWeight(t *testing.T) {
	for _, tt := range []struct {
		query, priority string
		want            uint32
	}{
		{"", "7", 7},
		{"", "4294967295", math.MaxUint32},
		{"", "-10", 0},
		{"weight=0", "7", 0},
		{"weight=3", "not even read", 3},
	} {
		r, err := linkopt.ParseReceiver(tt.query, nil)
		require.NoError(t, err)
		require.NoError(t, r.UsePriority("priority", tt.priority))
		assert.Equal(t, &tt.want, r.Member.Weight, "%+v", tt)
	}
}

func TestBadPriorities(t *testing.T) {
	var r linkopt.Receiver
	assert.EqualError(t, r.UsePriority("priority", "high"),
		`link property "priority" sets the weight, and must be a whole number up to 4294967295, not "high"`)
	assert.ErrorContains(t, r.UsePriority("priority", "4294967296"), `not "4294967296"`)

	require.NoError(t, r.UsePriority("priority", "5"))
	require.NoError(t, r.UsePriority("rabbitmq:priority", "5"), "two that agree")
	assert.EqualError(t, r.UsePriority("rabbitmq:priority", "6"),
		`link property "rabbitmq:priority" sets the weight to 6, and another priority sets it to 5`)
}
