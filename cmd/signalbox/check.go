package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

func newCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check FILE",
		Short: "Validate a configuration file and print it with its defaults",
		Long: `Check validates a configuration file without starting a router. It may be TOML,
or a qdrouterd.conf of Qpid Dispatch in either of its formats.

If the file is valid, it prints the effective configuration as TOML: its
defaults are filled in, and every address rule is complete. Otherwise it lists
each mistake with its line, and exits with status 2.`,
		Example: "  signalbox check router.toml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("check needs one file")
			}
			return nil
		},
		ValidArgsFunction: completeArgument(0, []string{"toml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := readSource(args[0])
			if err != nil {
				return configError(err)
			}
			result, err := parse(source, conf.Options{})
			if err != nil {
				return configError(err)
			}
			printWarnings(cmd.ErrOrStderr(), result.Warnings)
			text, err := result.Config.TOML()
			if err != nil {
				return configError(err)
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
}

// configError marks err for exit status 2. A list of mistakes goes under a
// heading, so that each line starts with its file and editors can jump to it.
func configError(err error) error {
	if _, ok := errors.AsType[tomlfile.Errors](err); ok {
		err = fmt.Errorf("invalid configuration:\n%w", err)
	}
	return usageError(err)
}
