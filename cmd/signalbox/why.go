package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
)

func newWhyCommand() *cobra.Command {
	var f managementFlags
	cmd := &cobra.Command{
		Use:   "why ADDRESS",
		Short: "Explain where an address's messages go, and what holds them up",
		Long: `Why says in plain words which rule matches an address, who its consumers are,
who gets the next message, and what holds traffic up, if anything does. For a
queue it names the scheduler and the members, and gives the command that mends
each key that is held up.

In a mesh it speaks of the messages that are sent at the router that it asks,
and hears from each router that has a consumer or a part in a queue.`,
		Example: "  signalbox why orders.eu\n  signalbox why orders.eu --router B",
		Args:    addressFirst(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.manage(cmd, func(mesh *client.Mesh, m *client.Manager) error {
				explanation, err := mesh.Explain(cmd.Context(), m, args[0])
				if err != nil {
					return err
				}
				return writeExplanation(cmd.OutOrStdout(), explanation, f.json)
			})
		},
	}
	f.add(cmd, "print a JSON object with address, held_up and lines")
	return cmd
}

func writeExplanation(out io.Writer, e client.Explanation, asJSON bool) error {
	lines := e.Lines
	if asJSON {
		object, err := client.JSON(e)
		if err != nil {
			return err
		}
		lines = []string{string(object)}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, client.Escape(line)); err != nil {
			return err
		}
	}
	return nil
}
