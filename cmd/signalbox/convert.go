package main

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

func newConvertCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "convert FILE",
		Short: "Print a configuration file of Qpid Dispatch as TOML",
		Long: `Convert prints the router that a qdrouterd.conf, or its JSON form, describes.
Running the output is the same as running the file.

It opens none of the files that the configuration names, so it works on any
machine. Relative paths start at the working directory, as in Dispatch.

What behaves differently gets a warning, also as a comment in the output. What
cannot be honoured is listed with its line, and the exit status is 2.`,
		Example: "  signalbox convert /etc/qpid-dispatch/qdrouterd.conf > router.toml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("convert needs one file")
			}
			return nil
		},
		ValidArgsFunction: completeArgument(0, []string{"conf", "json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, warnings, err := convert(args[0])
			if err != nil {
				return configError(err)
			}
			printWarnings(cmd.ErrOrStderr(), warnings)
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
}

func convert(path string) (text []byte, warnings []error, err error) {
	source, err := readSource(path)
	if err != nil {
		return nil, nil, err
	}
	if source.IsTOML() {
		return nil, nil, fmt.Errorf("%s is TOML already; \"signalbox check\" prints it with its defaults", path)
	}
	result, err := conf.Translate(conf.Options{Offline: true}, source)
	if err != nil {
		return nil, nil, err
	}
	var out bytes.Buffer
	for _, warning := range result.Warnings {
		fmt.Fprintln(&out, "# warning:", errorText(warning))
	}
	if out.Len() > 0 {
		out.WriteByte('\n')
	}
	text, err = tomlfile.Encode(result.Config)
	return append(out.Bytes(), text...), result.Warnings, err
}
