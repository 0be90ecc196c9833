package main

import (
	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/linkopt"
)

// linkFlags are a receiving link's options, each a flag of the same name.
// They are kept as text, and read by the parser that the router uses.
type linkFlags struct {
	cmd  *cobra.Command
	keys []string
}

func (f *linkFlags) addText(cmd *cobra.Command, key, usage string) {
	f.cmd, f.keys = cmd, append(f.keys, key)
	cmd.Flags().String(key, "", usage)
}

func (f *linkFlags) addSwitch(cmd *cobra.Command, key, usage string) {
	f.cmd, f.keys = cmd, append(f.keys, key)
	cmd.Flags().Bool(key, false, usage)
}

// addMember adds the options of a queue's member. Without them, it has the settings of the router's rule.
func (f *linkFlags) addMember(cmd *cobra.Command, queueUsage string) {
	f.addText(cmd, "queue", queueUsage)
	f.addText(cmd, "tasks", "hold up to `N` tasks at once")
	f.addText(cmd, "weight", "the member with the greatest weight `N` that has room gets the next task")
	f.addText(cmd, "accept-time", "lose a task that is not started within this `time`, as in 5s or 5000 (ms); 0 for no limit")
	f.addText(cmd, "complete-time", "lose a task that is not done within this `time`; 0 for no limit")
	f.addSwitch(cmd, "confirm-start", "be bound by the accept time of the router's rule")
	f.addText(cmd, "scheduler-weight", "the member with the greatest scheduler weight `N` is the scheduler")
	f.addText(cmd, "heartbeat", "the `time` between the scheduler's heartbeats; the same for all members")
	f.addText(cmd, "activation", "the `time` of silence after which a scheduler is replaced; the same for all members")
}

// properties returns the options that were given.
func (f *linkFlags) properties() (given []linkopt.Property) {
	for _, key := range f.keys {
		flag := f.cmd.Flags().Lookup(key)
		if flag.Changed {
			given = append(given, linkopt.Property{Key: key, Value: flag.Value.String()})
		}
	}
	return given
}
