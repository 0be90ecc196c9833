package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/router"
)

type runFlags struct {
	file, id           string
	listen, http, mesh string
	join               []string
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run a router",
		Long: `Run runs a router. Flags override the file.

With no file and no --listen, it takes AMQP connections on 127.0.0.1:5672, and
serves its console and metrics on http://127.0.0.1:8672.

SIGHUP reloads the file. SIGTERM or SIGINT drains the router, and a second one
ends it at once.

--mesh and --join make it part of a mesh. Beyond this machine that needs a
secret_file or tls under [mesh] in the file.`,
		Example: `  signalbox run
  signalbox run -c router.toml --listen 127.0.0.1:5673
  signalbox run --listen 127.0.0.1:5673 --mesh 127.0.0.1:7673 --join 127.0.0.1:7672`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd.Context(), cmd.ErrOrStderr()) },
	}
	cmd.Flags().StringVarP(&flags.file, "config", "c", "", "read the configuration from this `file`: TOML, or Qpid Dispatch's")
	cmd.Flags().StringVar(&flags.id, "id", "", "the router's `id` (default: the host's name and the first listener's port)")
	cmd.Flags().StringVar(&flags.listen, "listen", "", "the `host:port` of the first listener")
	cmd.Flags().StringVar(&flags.http, "http", "", "serve the console, the API and metrics on this `host:port`")
	cmd.Flags().StringVar(&flags.mesh, "mesh", "", "listen for other routers on this `host:port`")
	cmd.Flags().StringSliceVar(&flags.join, "join", nil, "join the mesh of the router at this `host:port`; may be repeated")
	return cmd
}

func (f runFlags) run(ctx context.Context, log io.Writer) error {
	return service{load: f.load, reloads: f.file != "", options: router.Options{LogOutput: log}}.run(ctx)
}

// load returns the file's configuration, with the flags laid over it.
func (f runFlags) load() (result conf.Result, err error) {
	if f.file == "" {
		if f.listen == "" {
			result.Config.HTTP = &router.HTTPConfig{}
		}
		return f.over(result)
	}
	source, err := readSource(f.file)
	if err != nil {
		return result, err
	}
	if source.IsDispatch() && (f.mesh != "" || len(f.join) > 0) {
		// Such a file trusts every router that it admits, and has no secret for a mesh port.
		return result, errors.New(`--mesh and --join need a TOML file; "signalbox convert" prints one`)
	}
	// First by itself, so that a bad flag is not blamed on a line of a good file.
	if result, err = parse(source, conf.Options{}); err == nil {
		return f.over(result)
	}
	if !source.IsDispatch() {
		// The flags may supply what it lacks, such as somewhere for an edge to dial.
		result, err = parseTOML(source, f.override)
	}
	return result, err
}

// over leaves the defaults unfilled, so that a reload can tell which id was given.
func (f runFlags) over(result conf.Result) (conf.Result, error) {
	f.override(&result.Config)
	_, err := result.Config.Effective()
	return result, err
}

func (f runFlags) override(config *router.Config) {
	if f.id != "" {
		config.Router.ID = f.id
	}
	if f.listen != "" {
		if len(config.Listeners) == 0 {
			config.Listeners = make([]router.ListenerConfig, 1)
		}
		config.Listeners[0].Listen = f.listen
	}
	if f.http != "" {
		config.HTTP = cmp.Or(config.HTTP, &router.HTTPConfig{})
		config.HTTP.Listen = f.http
	}
	if config.Mesh == nil && (f.mesh != "" || len(f.join) > 0) {
		config.Mesh = &router.MeshConfig{}
	}
	if f.mesh != "" {
		config.Mesh.Listen = f.mesh
	}
	if len(f.join) > 0 {
		config.Mesh.Join = f.join
	}
}
