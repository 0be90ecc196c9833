package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/spell"
)

var queueActions = []string{
	string(queue.SetLanes), string(queue.ClearStops), string(queue.Hold), string(queue.Resume), string(queue.Retry), string(queue.Skip),
}

func newQueueCommand() *cobra.Command {
	var f managementFlags
	var command client.QueueCommand
	cmd := &cobra.Command{
		Use:   "queue ADDRESS {lanes N | clear-stops | hold KEY | resume KEY | retry KEY | skip KEY}",
		Short: "Change a queue's lanes, or hold, resume, retry or skip its keys",
		Long: `Queue operates a queue, from any router of its mesh. The queue must have a
member. It takes a user with manage = "write" or, where there are no users, a
router on this machine.

  lanes N       switch to N lanes while traffic flows; 0 gives each key its own
  clear-stops   end a switch now, and stop the keys that still have a stop entry
  hold KEY      set keys aside, now or when they come, until they are resumed
  resume KEY    lift holds, and let blocked keys take messages again
  retry KEY     try parked keys and failed tasks again, and start stopped keys
  skip KEY      give up failed tasks, and the first message of parked keys

KEY may be a glob with * and ?, and for retry and skip the id of a failed task.`,
		Example:           "  signalbox queue orders lanes 64\n  signalbox queue orders retry customer-17\n  signalbox queue orders hold 'eu-*' --queue billing",
		Args:              addressFirst(func(_ *cobra.Command, args []string) error { return readQueueCommand(&command, args) }),
		ValidArgsFunction: completeArgument(1, queueActions, cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.manage(cmd, func(_ *client.Mesh, m *client.Manager) error {
				result, err := m.Operate(cmd.Context(), command)
				if err != nil {
					return err
				}
				return writeResult(cmd.OutOrStdout(), result.Summary, result, f.json)
			})
		},
	}
	cmd.Flags().StringVar(&command.Queue.Name, "queue", "", "the queue's `NAME`, where the address has several")
	cmd.Flags().BoolVar(&command.Direct, "direct", false, "change the lanes without a switch; refused unless the queue is empty")
	cmd.Flags().BoolVar(&command.Force, "force", false, "with --direct: even if the queue holds messages")
	f.add(cmd, "print a JSON object with address, queue, keys, tasks and summary")
	return cmd
}

// readQueueCommand fills in a command, whose flags are set, from arguments that start with an address.
func readQueueCommand(c *client.QueueCommand, args []string) error {
	if len(args) < 2 {
		return errors.New("queue needs an action after the address: lanes, clear-stops, hold, resume, retry or skip")
	}
	i := spell.Index(args[1], queueActions)
	if i < 0 {
		return fmt.Errorf("unknown action %s; %s", spell.Quote(args[1]), spell.Hint(args[1], queueActions))
	}
	c.Queue.Address, c.Operation = args[0], queueActions[i]
	switch action, operands := queue.Action(c.Operation), args[2:]; {
	case action == queue.SetLanes:
		return readLanes(c, operands)
	case c.Direct || c.Force:
		return errors.New("--direct and --force are only for lanes")
	case action == queue.ClearStops && len(operands) > 0:
		return errors.New("clear-stops takes no argument")
	case action == queue.ClearStops:
	case len(operands) > 1:
		return fmt.Errorf("%s takes one key or pattern, but got %d; quote a pattern, or the shell expands it", action, len(operands))
	case len(operands) == 0 || operands[0] == "":
		return fmt.Errorf("%s needs a key or a pattern", action)
	default:
		c.Key = operands[0]
	}
	return nil
}

func readLanes(c *client.QueueCommand, operands []string) (err error) {
	if len(operands) != 1 {
		return errors.New("lanes takes one number")
	}
	if c.Lanes, err = strconv.Atoi(operands[0]); err != nil || c.Lanes < 0 || c.Lanes > dq.MaxLanes {
		return fmt.Errorf("the number of lanes must be from 0 to %d, not %s", dq.MaxLanes, spell.Quote(operands[0]))
	}
	if c.Force && !c.Direct {
		return errors.New("--force needs --direct")
	}
	return nil
}
