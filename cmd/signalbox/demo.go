package main

import (
	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/demo"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run a small mesh with traffic, to see in the console",
		Long: `Demo runs three routers in one process, with workers and traffic, and prints the
console's URL. It then plays scenes until it is interrupted: a parked key, a slow
worker being avoided, a lane switch, and a router that goes and comes back.

It listens only on loopback: on the ports 5672 to 5674 and 8672, or on free ones
where those are taken. Anyone on this machine may use and manage its routers.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.Run(cmd.Context(), cmd.OutOrStdout())
		},
	}
}
