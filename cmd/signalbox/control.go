package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
)

func newReloadCommand() *cobra.Command {
	return controlCommand((*client.Manager).Reload, &cobra.Command{
		Use:   "reload",
		Short: "Have a router read its configuration file again",
		Long: `Reload does what SIGHUP does, and says what came of it.

The router applies all of its file or nothing. If it refuses the file, reload
prints the reasons and exits with status 2.`,
		Example: "  signalbox reload\n  signalbox reload --router B",
	})
}

func newDrainCommand() *cobra.Command {
	return controlCommand((*client.Manager).Drain, &cobra.Command{
		Use:   "drain",
		Short: "Have a router finish its work and stop",
		Long: `Drain does what SIGTERM does. The router takes no new connections or messages,
waits at most drain_timeout for the outcomes of those that it has, and exits.

The command returns once the router has begun.`,
		Example: "  signalbox drain\n  signalbox drain --router B",
	})
}

// controlCommand completes a command that has one router do one thing.
func controlCommand(ask func(*client.Manager, context.Context) (client.ControlResult, error), cmd *cobra.Command) *cobra.Command {
	var f managementFlags
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return errors.New(cmd.Name() + " takes no argument; name a router with --url or --router")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return f.manage(cmd, func(_ *client.Mesh, m *client.Manager) error {
			result, err := ask(m, cmd.Context())
			if errors.Is(err, client.ErrReloadRefused) {
				return usageError(err)
			} else if err != nil {
				return err
			}
			return writeResult(cmd.OutOrStdout(), result.Summary, result, f.json)
		})
	}
	f.add(cmd, "print a JSON object with router and summary")
	return cmd
}
