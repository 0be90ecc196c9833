// Command signalbox runs an AMQP 1.0 message router, and talks to one.
//
// This package only turns flags into calls. Each subcommand has a file of its
// own, and takes its streams and its context from cobra so that tests can run
// it in-process.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/password"
)

// Exit statuses.
const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2 // wrong usage or invalid configuration
)

func main() {
	if isQdrouterd(os.Args[0], os.Args[1:]) {
		os.Exit(qdrouterdMain(os.Args[1:]))
	}
	// The first signal asks the command to finish. It also restores the
	// default handling, so that a second one ends the process at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "signalbox",
		Short:         "An AMQP 1.0 message router",
		Version:       versionText(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("signalbox {{.Version}}\n")
	root.AddCommand(
		newRunCommand(),
		newCheckCommand(),
		newConvertCommand(),
		newSendCommand(),
		newRecvCommand(),
		newWorkCommand(),
		newStatCommand(),
		newWhyCommand(),
		newQueueCommand(),
		newReloadCommand(),
		newDrainCommand(),
		newBenchCommand(),
		newDemoCommand(),
		newPasswdCommand(),
		newVersionCommand(),
	)
	addCompletions(root)
	return root
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return executeRoot(ctx, root, args)
}

func executeRoot(ctx context.Context, root *cobra.Command, args []string) int {
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	addBuiltInCommands(root)

	// Cobra's own errors have no type to tell them by, but all of them arise
	// before a command's RunE is called.
	started := false
	onCommandStart(root, func() { started = true })

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitSuccess
	}
	fmt.Fprintf(root.ErrOrStderr(), "signalbox: %s\n", errorText(err))
	if !started {
		fmt.Fprintf(root.ErrOrStderr(), "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	if _, ok := errors.AsType[badUsageError](err); ok {
		return exitUsage
	}
	return exitFailure
}

// onCommandStart arranges for notify to be called before the RunE of cmd or of any command below it.
func onCommandStart(cmd *cobra.Command, notify func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			notify()
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		onCommandStart(sub, notify)
	}
}

// usageError marks err as wrong usage or invalid configuration, for exit status 2. It keeps nil.
func usageError(err error) error {
	if err == nil {
		return nil
	}
	return badUsageError{err}
}

type badUsageError struct{ error }

func (e badUsageError) Unwrap() error { return e.error }

// urlPassword finds the password of a URL that was given in the wrong place, and so is quoted
// by an error. The quote may have been cut short before the "@".
var urlPassword = regexp.MustCompile(`(?i)(amqps?://[^\s:/@\[]*:)(?:\S*(@)|\S*?("?\.\.\.))`)

// errorText returns err's message with its lines and tabs kept and every other
// control character escaped, since it may quote a file or a peer.
func errorText(err error) string {
	var text strings.Builder
	for _, r := range urlPassword.ReplaceAllString(strings.TrimRight(err.Error(), "\n"), "${1}"+password.Masked+"$2$3") {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return text.String()
}
