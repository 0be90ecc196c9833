package dq_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq"
)

func ExampleParseAdapter() {
	adapter, err := dq.ParseAdapter("-SBN rv.msg -DQ dq.local, 5, 2000 6000 -QO 50, 5000, 10000")
	if err != nil {
		panic(err)
	}
	member := adapter.Member
	fmt.Println(adapter.Address, adapter.Queue)
	fmt.Println(*member.SchedulerWeight, *member.Heartbeat, *member.Activation)
	fmt.Println(*member.Weight, *member.AcceptTime, *member.CompleteTime, member.Tasks)
	// Output:
	// rv.msg dq.local
	// 5 2s 6s
	// 50 5s 10s <nil>
}

func TestParseAdapter(t *testing.T) {
	every := dq.MemberOptions{
		SchedulerWeight: new(uint16(5)), Heartbeat: new(2 * time.Second), Activation: new(6 * time.Second),
		Weight: new(uint32(50)), AcceptTime: new(5 * time.Second), CompleteTime: new(10 * time.Second), Tasks: new(4),
	}
	for text, want := range map[string]dq.MemberOptions{
		"-SBN Rv.msg -DQ Q": {},
		"-SBN Rv.msg -DQ Q, 5, 2000, 6000 -QO 50, 5000, 10000, 4":           every,
		"-qo 50 5000 10000 4 -Dq Q 5 2000 6000 -sbn Rv.msg":                 every,
		"\t-SBN\u00a0Rv.msg,\r\n-DQ Q,5 ,2000,6000, -QO 50,5000,10000,4,\n": every,

		"-SBN Rv.msg -DQ Q, 65535, 5000":   {SchedulerWeight: new(uint16(65535)), Heartbeat: new(5 * time.Second)},
		"-SBN Rv.msg -DQ Q -QO 4294967295": {Weight: new(uint32(math.MaxUint32))},
		"-SBN Rv.msg -DQ Q -QO 0, 9, 0":    {Weight: new(uint32(0)), AcceptTime: new(9 * time.Millisecond), CompleteTime: new(time.Duration(0))},
	} {
		got, err := dq.ParseAdapter(text)
		require.NoError(t, err, text)
		assert.Equal(t, dq.Adapter{Address: "Rv.msg", Queue: "Q", Member: want}, got, text)
	}

	got, err := dq.ParseAdapter("-SBN a")
	require.NoError(t, err)
	assert.Equal(t, dq.Adapter{Address: "a"}, got, "a subject needs no queue")
}

func TestParseAdapterNamesTheMistake(t *testing.T) {
	const queue = "-SBN a -DQ q "
	for text, want := range map[string]string{
		"":                   `there is no -SBN`,
		"a -DQ q":            `"a" comes before any command`,
		"-SNB a":             `unknown command "-SNB"; did you mean "-SBN"?`,
		"-SBN a -TRACE":      `unknown command "-TRACE"; valid values are -SBN, -DQ and -QO`,
		"-SBN a -sbn b":      `-SBN is given twice`,
		"-DQ q":              `-DQ needs -SBN`,
		"-DQ q -QO 1":        `-DQ needs -SBN`,
		"-SBN a -QO 1":       `-QO needs -SBN and -DQ`,
		"-cmn c " + queue:    `-DQ and -CMN exclude each other`,
		"-SBN a -CMN c":      `-CMN (certified messaging) is not supported`,
		"-SBN -DQ q":         `-SBN needs a subject`,
		"-SBN a -DQ":         `-DQ needs a name`,
		"-SBN a b":           `-SBN takes nothing after its subject, but "b" follows`,
		"-SBN rv.>":          `wildcard addresses are not supported`,
		`-SBN "a"`:           `-SBN subject: "\"a\"" starts with a quote`,
		"-SBN a -DQ \xff":    `-DQ name: "\xff" is not valid UTF-8`,
		"-SBN a -dq , 5":     `-DQ has no value before a comma`,
		queue + ", , 2000":   `-DQ has no value before a comma`,
		queue + "0":          `-DQ scheduler-weight: must be a whole number from 1 to 65535, not "0"`,
		queue + "65536":      `-DQ scheduler-weight: must be a whole number from 1 to 65535, not "65536"`,
		queue + "1 2s":       `-DQ heartbeat: must be whole milliseconds from 1 to 4294967295, not "2s"`,
		queue + "1 1 0":      `-DQ activation: must be whole milliseconds from 1 to 4294967295, not "0"`,
		queue + "1 900 900":  `activation 900ms must be longer than heartbeat 900ms`,
		queue + "1 2 3 4":    `-DQ takes nothing after its activation, but "4" follows`,
		queue + "-QO":        `-QO needs a weight`,
		queue + "-QO -1":     `-QO weight: must be a whole number from 0 to 4294967295, not "-1"`,
		queue + "-QO 1 9 8":  `accept-time 9ms must be less than complete-time 8ms`,
		queue + "-QO 1 0 -1": `-QO complete-time: must be whole milliseconds from 0 to`,

		queue + "-QO 1 0 0 0":                     `-QO tasks: must be a whole number from 1 to 2147483647, not "0"`,
		"-SBN a -DQ " + strings.Repeat("q", 1025): `is 1025 bytes long; the limit is 1024`,
	} {
		got, err := dq.ParseAdapter(text)
		assert.ErrorContains(t, err, want, text)
		assert.Zero(t, got, text)
	}
}

func FuzzParseAdapter(f *testing.F) {
	f.Add("-SBN rv.msg -DQ dq.local, 5, 2000 6000 -QO 50, 5000, 10000")
	f.Add("-qo 0,0,0,9,\n-dq q -sbn /a/")
	f.Add("-SBN \x1b -CMN c -DQ ,,-1")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := dq.ParseAdapter(text)
		if err != nil {
			require.Less(t, len(err.Error()), 1000, "an error is short whatever the input")
			require.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), "an error is safe to print")
			return
		}
		again, err := dq.ParseAdapter(adapterText(a))
		require.NoError(t, err)
		require.Equal(t, a, again)
	})
}

// adapterText writes an Adapter out, with no commas.
func adapterText(a dq.Adapter) string {
	text, m := "-SBN "+a.Address, a.Member
	if a.Queue != "" {
		text += " -DQ " + a.Queue + adapterValue(m.SchedulerWeight, 1) +
			adapterValue(m.Heartbeat, time.Millisecond) + adapterValue(m.Activation, time.Millisecond)
	}
	if m.Weight != nil {
		text += " -QO" + adapterValue(m.Weight, 1) +
			adapterValue(m.AcceptTime, time.Millisecond) + adapterValue(m.CompleteTime, time.Millisecond) + adapterValue(m.Tasks, 1)
	}
	return text
}

func adapterValue[T uint16 | uint32 | int | time.Duration](value *T, unit T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(" %d", *value/unit)
}
