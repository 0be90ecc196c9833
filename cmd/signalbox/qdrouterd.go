package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/internal/dispatch/logline"
	"github.com/signalbox-router/signalbox/internal/dispatch/vocabulary"
	"github.com/signalbox-router/signalbox/internal/logbook"
	"github.com/signalbox-router/signalbox/router"
)

// This file is the command line of Qpid Dispatch's daemon.

const (
	defaultDispatchConfig = "/etc/qpid-dispatch/qdrouterd.conf"

	// farewell is how long peers get to take their close frame. Dispatch's scripts expect a quick end.
	farewell = 250 * time.Millisecond
)

var qdrouterdFlag = regexp.MustCompile(`^(-[cIdPUT]|--(config|include|daemon|pidfile|user|test-hooks)(=|$))`)

// isQdrouterd reports whether a command line is Dispatch's: by the program's
// name or, since wrappers lose that, by starting with one of its flags and having no command.
func isQdrouterd(program string, args []string) bool {
	if strings.TrimSuffix(filepath.Base(program), ".exe") == "qdrouterd" {
		return true
	}
	if len(args) == 0 || !qdrouterdFlag.MatchString(args[0]) {
		return false
	}
	root := newRootCommand()
	cmd, _, _ := root.Find(args)
	return cmd == root
}

// qdrouterdMain returns the exit status, unless it ends the process by a signal.
func qdrouterdMain(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	context.AfterFunc(ctx, stop)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	context.AfterFunc(ctx, func() { signal.Stop(interrupts) })

	status := executeQdrouterd(ctx, newQdrouterdCommand(), args)
	if signal.Stop(interrupts); len(interrupts) > 0 {
		stop()
		dieByInterrupt()
	}
	return status
}

// executeQdrouterd has one status for every failure.
func executeQdrouterd(ctx context.Context, cmd *cobra.Command, args []string) int {
	cmd.SetArgs(append([]string{}, args...))
	started := false
	onCommandStart(cmd, func() { started = true })
	err := cmd.ExecuteContext(ctx)
	if err == nil {
		return exitSuccess
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "qdrouterd: %s\n", errorText(err))
	if !started {
		fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
	}
	return exitFailure
}

type qdrouterdFlags struct {
	file, pidFile, user string
	daemon              bool
	readyFD             int // of the pipe to the process that detached this one; 0 if none did
}

func newQdrouterdCommand() *cobra.Command {
	var f qdrouterdFlags
	cmd := &cobra.Command{
		Use: "qdrouterd",
		Long: `Signalbox ` + versionText() + `, with the command line of Qpid Dispatch.

With no --config, the configuration comes from $QDROUTERD_CONF, or else from
` + defaultDispatchConfig + `. SIGHUP reloads it.`,
		Version:       vocabulary.Version,
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.SetVersionTemplate("{{.Version}}\n")
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.file, "config", "c", "", "read the configuration from this `file`")
	flags.BoolVarP(&f.daemon, "daemon", "d", false, "run in the background, once the router has started")
	flags.StringVarP(&f.pidFile, "pidfile", "P", "", "with --daemon, write the process id to this `file`")
	flags.StringVarP(&f.user, "user", "U", "", "with --daemon, run as the user with this `name`")
	flags.StringP("include", "I", "", "accepted and ignored: there is no Python `folder`")
	flags.BoolP("test-hooks", "T", false, "accepted and ignored")
	flags.IntVar(&f.readyFD, "ready-fd", 0, "")
	flags.Lookup("ready-fd").Hidden = true
	return cmd
}

func (f qdrouterdFlags) run(cmd *cobra.Command) error {
	if f.daemon {
		return f.detach()
	}
	if f.pidFile != "" || f.user != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: --pidfile and --user have an effect only with --daemon")
	}
	parent, image := openReadyPipe(f.readyFD), conf.ImageFrom(os.LookupEnv)
	err := service{
		load:    func() (conf.Result, error) { return f.load(image) },
		reloads: true,
		options: router.Options{LogOutput: logbook.Styled{Writer: cmd.ErrOrStderr(), Layout: logline.NewHandler}},
		ready: func(r *router.Router) {
			announce(r)
			parent.report(nil)
			context.AfterFunc(cmd.Context(), func() { hurry(r) })
		},
	}.run(cmd.Context())
	parent.report(err)
	return err
}

func (f qdrouterdFlags) load(image conf.Image) (conf.Result, error) {
	users, err := image.Users()
	if err != nil {
		return conf.Result{}, err
	}
	options := conf.Options{Users: users}
	if f.file == "" && image.HasConfig() {
		return image.Translate(options)
	}
	path := cmp.Or(f.file, defaultDispatchConfig)
	source, err := readSource(path)
	if err == nil {
		var result conf.Result
		if result, err = parse(source, options); err == nil {
			return result, nil
		}
	}
	// Scripts look for these words.
	return conf.Result{}, errors.New("Cannot load configuration file " + path + ":\n" + err.Error())
}

func announce(r *router.Router) {
	mode := "standalone"
	if mesh := r.Effective().Mesh; mesh != nil {
		mode = string(mesh.Role)
	}
	logline.Announce(r.Logger(), r.ID(), mode, vocabulary.Version)
}

// hurry cuts off the peers that have not hung up soon after the drain.
func hurry(r *router.Router) {
	ctx, cancel := context.WithTimeout(context.Background(), *r.Effective().Router.DrainTimeout+farewell)
	defer cancel()
	_ = r.Shutdown(ctx) // it can only say that it had to cut them off
}
