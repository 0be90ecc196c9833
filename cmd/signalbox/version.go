package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/version"
)

func versionText() string {
	return fmt.Sprintf("%s (%s, %s/%s)", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "signalbox", versionText())
			return err
		},
	}
}
