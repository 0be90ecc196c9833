package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

type sendFlags struct {
	clientFlags
	count   int
	options client.SendOptions
}

func newSendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send ADDRESS [BODY...]",
		Short: "Send messages",
		Long: `Send sends one message for each BODY, or else for each line of its input.

It waits until the address has a consumer, and keeps many messages in flight,
in order. It exits with status 0 only if a consumer accepted every one. A queue
accepts a message when its task is complete or, if it is stored, on disk.`,
		Example: `  signalbox send greetings hello
  signalbox send jobs --lb-mode round_robin < jobs.txt
  signalbox send orders --key customer-7 --message-id 'batch-12/{n}' < orders.txt
  signalbox send ticks --count 1000 --presettled tick`,
		Args: addressFirst(cobra.ArbitraryArgs),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0], args[1:]) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.count, "count", 0, "send exactly `N` messages, repeating the bodies if they run out")
	flags.StringVar(&f.options.Mode, "lb-mode", "", "the `mode` that picks consumers: none for all, or a bias for one, such as round_robin, weighted or sorted")
	flags.StringVar(&f.options.Subject, "subject", "", "the subject of each message")
	flags.StringVar(&f.options.Key, "key", "", "the group-id of each message: its key in an ordered queue")
	flags.StringVar(&f.options.MessageID, "message-id", "", "the message-id of each message, by which a queue drops duplicates; {n} in the `ID` stands for the message's number, from 1")
	flags.BoolVar(&f.options.Presettled, "presettled", false, "send at most once, and wait for no outcome")
	f.add(cmd, "give up after waiting this long for credit or for an outcome (default: never)")
	return cmd
}

func (f *sendFlags) check(cmd *cobra.Command, bodies []string) error {
	if f.options.Mode != "" {
		if err := new(fanout.Mode).UnmarshalText([]byte(f.options.Mode)); err != nil {
			return usageError(fmt.Errorf("--lb-mode: %w", err))
		}
	}
	if 0 < f.count && f.count < len(bodies) {
		return usageError(fmt.Errorf("--count %d would leave out some of the %d bodies", f.count, len(bodies)))
	}
	return checkCount(cmd, f.count)
}

func (f *sendFlags) run(cmd *cobra.Command, address string, args []string) error {
	if err := f.check(cmd, args); err != nil {
		return err
	}
	conn, err := f.dial(cmd)
	if err != nil {
		return err
	}
	defer conn.Close()

	total := max(f.count, len(args))
	tally, err := f.send(cmd, conn, address, args, total)
	if errors.Is(err, client.ErrTimeout) {
		awaited := fmt.Sprintf("a consumer of %q", address)
		if tally.Sent > 0 {
			awaited = fmt.Sprintf("%q to take or settle a message", address)
		}
		err = fmt.Errorf("timed out after waiting %v for %s; %s", f.timeout, awaited, whyHint(address))
	}
	if err != nil && tally.Sent+tally.Failed() == 0 {
		return err
	}
	tally.Expect(total)
	return f.verdict(&tally, err, total > 0)
}

// send keeps the user informed meanwhile. A total of 0 is not known.
func (f *sendFlags) send(cmd *cobra.Command, conn *client.Conn, address string, args []string, total int) (client.Tally, error) {
	notes := cmd.ErrOrStderr()
	if len(args) == 0 && isTerminal(cmd.InOrStdin()) {
		notef(notes, "type one message a line, and end with Ctrl-D") // over which no progress is drawn
	} else {
		progress := &sendProgress{total: total, presettled: f.options.Presettled}
		var stop func()
		notes, stop = showProgress(notes, progress.describe)
		defer stop()
		f.options.Progress = progress.update
	}
	f.options.Timeout = f.timeout
	f.options.Waiting = func(started bool) {
		if started {
			notef(notes, "waiting for %q to take and settle messages: its consumers or workers are busy, or have left; %s", address, whyHint(address))
		} else {
			notef(notes, "waiting for a consumer of %q, or for room there; %s", address, whyHint(address))
		}
	}
	return conn.Send(cmd.Context(), address, f.bodies(cmd, args), f.options)
}

// verdict returns nil if all went well, and otherwise one line that accounts for every message.
func (f *sendFlags) verdict(tally *client.Tally, stopped error, totalKnown bool) error {
	failed, goal := tally.Failed(), "accepted"
	if failed == 0 && stopped == nil {
		return nil
	}
	if f.options.Presettled {
		goal = "sent"
	}
	total := failed + tally.Succeeded
	line := fmt.Sprintf("%d %s %s", total, english.PluralWord(total, "message", ""), goal)
	if failed > 0 {
		reasons := make([]string, len(tally.Failures))
		for i, failure := range tally.Failures {
			reasons[i] = fmt.Sprintf("%d %s", failure.Count, failure.Reason)
		}
		line = fmt.Sprintf("%d of %d not %s: %s", failed, total, goal, strings.Join(reasons, "; "))
	}
	switch {
	case stopped == nil:
		return errors.New(line)
	case !totalKnown:
		line += "; any further input was not sent"
	}
	return fmt.Errorf("%w; %s", stopped, line)
}

func (f *sendFlags) bodies(cmd *cobra.Command, args []string) iter.Seq2[[]byte, error] {
	bodies := arguments(args)
	if len(args) == 0 {
		bodies = lines(cmd.InOrStdin())
	}
	if f.count > 0 {
		return exactly(f.count, bodies)
	}
	return bodies
}

func arguments(args []string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, arg := range args {
			if !yield([]byte(arg), nil) {
				return
			}
		}
	}
}

// lines yields lines of any length, without their LF or CRLF. The last needs neither.
func lines(input io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for reader := bufio.NewReader(input); ; {
			switch line, err := reader.ReadBytes('\n'); {
			case errors.Is(err, io.EOF):
				if len(line) > 0 {
					yield(line, nil)
				}
				return
			case err != nil:
				yield(nil, fmt.Errorf("cannot read the input: %w", err))
				return
			case !yield(bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil):
				return
			}
		}
	}
}

// exactly yields n bodies, and goes round them again if there are fewer.
func exactly(n int, bodies iter.Seq2[[]byte, error]) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var seen [][]byte
		for body, err := range bodies {
			if seen = append(seen, body); !yield(body, err) || err != nil || len(seen) == n {
				return
			}
		}
		if len(seen) == 0 {
			yield(nil, usageError(errors.New("--count has nothing to repeat: give a body, or a line of input")))
			return
		}
		for i := len(seen); i < n; i++ {
			if !yield(seen[i%len(seen)], nil) {
				return
			}
		}
	}
}
