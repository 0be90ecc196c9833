package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/Azure/go-amqp"
	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/dq"
	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/linkopt"
)

type workFlags struct {
	serverFlags
	link linkFlags
	rv   string
}

func newWorkCommand() *cobra.Command { return new(workFlags).command() }

func (f *workFlags) command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "work ADDRESS [flags] -- COMMAND...",
		Short: "Join a queue, and run a command for each task",
		Long: `Work joins a distributed queue, and runs COMMAND for each task.

The command reads the task's body on its standard input, and finds
SIGNALBOX_TASK_ID, SIGNALBOX_ATTEMPT, SIGNALBOX_KEY and SIGNALBOX_FENCE in its
environment. Exit status 0 completes the task, 75 asks for a retry, and any
other rejects it, with the last line of standard error as the reason. A command
that a signal kills, or that is stopped at the complete time, is retried.

Work reconnects by itself, unless its credentials are refused. On SIGTERM or
Ctrl-C it leaves the queue, finishes its tasks and exits. A second signal kills
the commands and ends it at once.`,
		Example: `  signalbox work jobs -- ./resize.sh
  signalbox work jobs --tasks 8 --complete-time 30s -- python3 resize.py
  signalbox work --rv '-SBN rv.msg -DQ dq.local, 5, 2000 6000 -QO 50, 5000, 10000' -- cat`,
		Args:              checkWorkArgs,
		ValidArgsFunction: completeWorkArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			return f.run(cmd, args[:dash], args[dash:])
		},
	}
	cmd.Flags().SortFlags = false
	f.link.addText(cmd, "name", "this member's `name`, in listings and in the election")
	f.link.addMember(cmd, "the queue's `name` (default: the only one that the router declares, else \"default\")")
	cmd.Flags().StringVar(&f.rv, "rv", "", "take the address and the options from this `text`, in the syntax of a Rendezvous adapter; flags override it")
	f.add(cmd)
	return cmd
}

func checkWorkArgs(cmd *cobra.Command, args []string) error {
	dash := cmd.ArgsLenAtDash()
	switch {
	case dash < 0 || dash == len(args):
		return errors.New("work needs a command after '--', as in 'signalbox work jobs -- ./resize.sh'")
	case !cmd.Flags().Changed("rv"):
		return addressFirst(cobra.ExactArgs(1))(cmd, args[:dash])
	case dash > 0:
		return fmt.Errorf("--rv names the address, so %q is one too many", args[0])
	}
	return nil
}

// completeWorkArgs leaves what follows the address, which is the command, to the shell.
func completeWorkArgs(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 && !cmd.Flags().Changed("rv") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// membership returns what to join, given the arguments before the command.
func (f *workFlags) membership(args []string) (address string, options worker.Options, err error) {
	var adapter dq.Adapter
	if len(args) > 0 {
		adapter.Address = args[0]
	} else if adapter, err = dq.ParseAdapter(f.rv); err != nil {
		return "", options, usageError(fmt.Errorf("--rv: %w", err))
	}
	_, query := linkopt.Split(adapter.Address)
	link, err := linkopt.ParseReceiver(query, f.link.properties())
	if err != nil {
		return "", options, usageError(err)
	}
	own, rv := link.Member, adapter.Member
	return adapter.Address, worker.Options{
		Name:  link.Name,
		Queue: cmp.Or(link.Queue, adapter.Queue),
		Member: dq.MemberOptions{
			SchedulerWeight: cmp.Or(own.SchedulerWeight, rv.SchedulerWeight),
			Heartbeat:       cmp.Or(own.Heartbeat, rv.Heartbeat),
			Activation:      cmp.Or(own.Activation, rv.Activation),
			Weight:          cmp.Or(own.Weight, rv.Weight),
			AcceptTime:      cmp.Or(own.AcceptTime, rv.AcceptTime),
			CompleteTime:    cmp.Or(own.CompleteTime, rv.CompleteTime),
			Tasks:           cmp.Or(own.Tasks, rv.Tasks),
			ConfirmStart:    own.ConfirmStart,
		},
	}, nil
}

func (f *workFlags) run(cmd *cobra.Command, args, command []string) error {
	address, options, err := f.membership(args)
	if err != nil {
		return err
	}
	server, err := f.server()
	if err != nil {
		return err
	}
	ctx, giveUp := context.WithCancelCause(cmd.Context())
	defer giveUp(nil)
	runner, err := newTaskRunner(command, cmd.OutOrStdout(), cmd.ErrOrStderr(), giveUp)
	if err != nil {
		return usageError(err)
	}
	options.Logger = slog.New(slog.NewTextHandler(runner.stderr, nil))
	options.Connect = (&workDialer{flags: &f.serverFlags, server: server, giveUp: giveUp}).connect

	// The first signal ends ctx. Left to itself, the second would end this process but not the commands.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	left := make(chan error, 1)
	go func() { left <- worker.Run(ctx, address, runner.handle, &options) }()
	for range 2 {
		select {
		case <-signals:
		case err := <-left:
			return workVerdict(address, err, context.Cause(ctx))
		}
	}
	runner.killAll()
	return errors.New("ended by a second signal; the unfinished tasks will be repeated")
}

// workVerdict returns why a worker has ended, unless it was asked to.
func workVerdict(address string, err, cause error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok {
		err = fmt.Errorf("cannot join a queue on %q: %s", address, client.Describe(refusal))
		if refusal.Condition == amqp.ErrCondInvalidField {
			return usageError(err)
		}
	}
	if _, turnedAway := errors.AsType[*client.DialError](cause); err == nil && (turnedAway || errors.Is(cause, errCannotStart)) {
		return cause
	}
	return err
}
