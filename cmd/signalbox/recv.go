package main

import (
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/Azure/go-amqp"
	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/linkopt"
)

type recvFlags struct {
	clientFlags
	link    linkFlags
	json    bool
	options client.ReceiveOptions
}

func newRecvCommand() *cobra.Command {
	var f recvFlags
	cmd := &cobra.Command{
		Use:   "recv ADDRESS",
		Short: "Receive messages and print them",
		Long: `Recv prints the body of each message on a line, and then accepts the message.

It runs until it is interrupted, or until --count or --timeout ends it. Before
it exits, it prints the messages that were already on their way.`,
		Example: `  signalbox recv greetings
  signalbox recv jobs --group workers --name w1
  signalbox recv orders --tap --json          # watch without consuming
  signalbox recv jobs --queue default --count 1
  signalbox recv '$events'
  signalbox recv replies --count 1 --timeout 5s`,
		Args: addressFirst(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.options.Count, "count", 0, "stop after `N` messages, and fail if fewer come")
	flags.BoolVar(&f.json, "json", false, "print each message as a JSON object, with its properties and annotations")
	f.link.addText(cmd, "name", "this consumer's `name`, in listings and for the bias sorted")
	f.link.addText(cmd, "group", "share the messages with the other consumers of the group with this `name`")
	f.link.addSwitch(cmd, "tap", "watch copies of the messages, without being a consumer")
	f.link.addText(cmd, "waypoint", "take the messages as the address's waypoint number `N`, from 1 to 9")
	f.link.addSwitch(cmd, "fallback", "take the messages only while the address has no other consumer")
	f.link.addMember(cmd, "be a member of the distributed queue with this `name`")
	f.add(cmd, "stop once no message has come for this long (default: never)")
	return cmd
}

func (f *recvFlags) run(cmd *cobra.Command, address string) error {
	f.options.Link = f.link.properties()
	if _, err := linkopt.ParseReceiver("", f.options.Link); err != nil {
		return usageError(err)
	}
	if err := checkCount(cmd, f.options.Count); err != nil {
		return err
	}
	conn, err := f.dial(cmd)
	if err != nil {
		return err
	}
	defer conn.Close()

	// Otherwise a closed pipe would kill the process, and leave its messages in doubt.
	signal.Ignore(syscall.SIGPIPE)
	f.options.Timeout = f.timeout
	out := cmd.OutOrStdout()
	printed, err := conn.Receive(cmd.Context(), address, f.options, printer{out, f.json, isTerminal(out)}.print)

	timedOut := errors.Is(err, client.ErrTimeout)
	switch {
	case timedOut && f.options.Count > 0:
		return fmt.Errorf("timed out with %d of %d messages, as none came for %v; %s", printed, f.options.Count, f.timeout, whyHint(address))
	case timedOut && printed == 0:
		notef(cmd.ErrOrStderr(), "no message came for %v; %s", f.timeout, whyHint(address))
	case timedOut:
	case !errors.Is(err, client.ErrInterrupted):
		return err
	case f.options.Count > 0:
		return fmt.Errorf("interrupted with %d of %d messages", printed, f.options.Count)
	}
	return nil
}

// A printer writes each message at once, unbuffered, since it is accepted next.
type printer struct {
	out            io.Writer
	json, terminal bool
}

func (p printer) print(m *amqp.Message) error {
	format := client.BodyText
	if p.json {
		format = client.MessageJSON
	}
	line, err := format(m)
	if err == nil {
		if p.terminal {
			line = []byte(client.Escape(string(line)))
		}
		_, err = p.out.Write(append(line, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot print: %w; the messages that were not printed were not accepted", err)
	}
	return nil
}
