package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/router"
)

type runFlags struct {
	file, id string
	listen   string
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run a router",
		Long: `Run runs a router until it gets SIGTERM or SIGINT. Flags override the file.

With no file and no --listen, it takes AMQP connections on 127.0.0.1:5672.`,
		Example: "  signalbox run\n  signalbox run -c router.toml --listen 127.0.0.1:5673",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.config()
			if err != nil {
				return configError(err)
			}
			r, err := router.New(config, &router.Options{LogOutput: cmd.ErrOrStderr()})
			if err != nil {
				return err
			}
			signal.Ignore(syscall.SIGHUP) // a terminal that closes must not end the router unasked
			return r.Serve(cmd.Context())
		},
	}
	cmd.Flags().StringVarP(&flags.file, "config", "c", "", "read the configuration from this TOML `file`")
	cmd.Flags().StringVar(&flags.id, "id", "", "the router's `id` (default: the host's name and the first listener's port)")
	cmd.Flags().StringVar(&flags.listen, "listen", "", "the `host:port` of the first listener")
	return cmd
}

// config returns the effective configuration: the file's, with the flags laid over it.
func (f runFlags) config() (config router.Config, err error) {
	if f.file != "" {
		if config, err = router.LoadConfig(f.file); err != nil {
			return config, err
		}
	}
	if f.id != "" {
		config.Router.ID = f.id
	}
	if f.listen != "" {
		if len(config.Listeners) == 0 {
			config.Listeners = make([]router.ListenerConfig, 1)
		}
		config.Listeners[0].Listen = f.listen
	}
	return config.Effective()
}
