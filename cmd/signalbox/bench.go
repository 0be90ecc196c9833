package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/client"
)

type benchOptions struct {
	target     serverFlags
	receiveURL string
	pids       []int
	load       bench.Load
	runs       int
	json       bool
}

func newBenchCommand() *cobra.Command {
	o := benchOptions{load: bench.DefaultLoad()}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure any AMQP 1.0 server beside a byte relay",
		Long: `Measure any AMQP 1.0 server beside a byte relay.

The relay is a process on this machine that only copies bytes from one sender to
one receiver, which no server can beat by much. Runs against the two take turns,
and each figure is the median of its runs. The command fails if a message is
lost, refused, repeated or reordered.

It loads the server as hard as it can, and consumes whatever is on the address.`,
		Example: `  signalbox bench
  signalbox bench --window 1               # latency, one message at a time
  signalbox bench --receivers 8 --copies   # publish and subscribe`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.addFlags(cmd)
	cmd.AddCommand(&cobra.Command{
		Use:    "relay",
		Short:  "Be the byte relay that bench starts",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return bench.RunRelay(cmd.Context(), nil, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
	return cmd
}

func (o *benchOptions) addFlags(cmd *cobra.Command) {
	flags, load := cmd.Flags(), &o.load
	flags.SortFlags = false
	o.target.add(cmd)
	flags.StringVar(&o.receiveURL, "receive-url", "", "the server that receivers connect to (default --url)")
	flags.StringVar(&load.To, "address", load.To, "the address to send to")
	flags.StringVar(&load.From, "from", "", "the address to receive from (default --address)")
	flags.IntVar(&load.Senders, "senders", load.Senders, "sending connections")
	flags.IntVar(&load.Receivers, "receivers", load.Receivers, "receiving connections")
	flags.BoolVar(&load.Copies, "copies", false, "expect every receiver to get every message, rather than one of them")
	flags.IntVar(&load.Size, "size", load.Size, "body size in bytes, 16 or more")
	flags.IntVar(&load.Window, "window", load.Window, "unsettled messages per sender; 1 measures latency")
	flags.IntVar(&load.Credit, "credit", load.Credit, "link credit per receiver")
	flags.BoolVar(&load.Presettled, "presettled", false, "send at most once")
	flags.BoolVar(&load.SingleAcks, "single-acks", false, "accept with one frame per message, as most libraries do")
	flags.DurationVar(&load.Duration, "duration", load.Duration, "time measured in each run")
	flags.DurationVar(&load.WarmUp, "warm-up", load.WarmUp, "time under load before each measurement")
	flags.DurationVar(&load.Patience, "timeout", load.Patience, "the longest wait for the server")
	flags.IntVar(&o.runs, "runs", 3, "runs against the server, and as many against the relay")
	flags.IntSliceVar(&o.pids, "pid", nil, "the server's process ids, to report its CPU and memory (needs /proc)")
	flags.BoolVar(&o.json, "json", false, "print one JSON object")
}

// server checks the flags, and returns the server that they name.
func (o *benchOptions) server() (server bench.Server, err error) {
	if err := o.load.Validate(); err != nil {
		return server, err
	}
	if o.runs < 1 {
		return server, fmt.Errorf("runs must be at least 1, not %d", o.runs)
	}
	if len(o.pids) > 0 && !bench.UsageKnown() {
		return server, errors.New("--pid needs /proc, which this system lacks")
	}
	server.PIDs = o.pids
	at, err := o.target.server()
	if err != nil {
		return server, err
	}
	server.SendAt = endpointOf(at)
	if o.receiveURL != "" {
		at, err = o.target.serverAt("--receive-url", o.receiveURL)
		server.ReceiveAt = endpointOf(at)
	}
	return server, err
}

func endpointOf(s client.Server) bench.Endpoint {
	return bench.Endpoint{HostPort: s.HostPort, User: s.User, TLS: s.TLS}
}

func (o *benchOptions) run(cmd *cobra.Command) error {
	server, err := o.server()
	if err != nil {
		return usageError(err)
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("finding this program, to run it as the relay: %w", err)
	}
	comparison, err := o.compare(cmd, server, bench.RelayCommand{self, "bench", "relay"})
	if err != nil {
		return o.explain(cmd.Context(), server, err)
	}
	if o.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(comparison)
	}
	return comparison.WriteTable(cmd.OutOrStdout())
}

func (o *benchOptions) compare(cmd *cobra.Command, server bench.Server, relay bench.RelayCommand) (bench.Comparison, error) {
	var done atomic.Int64
	expected := time.Duration(2*o.runs) * (o.load.WarmUp + o.load.Duration)
	notes, stop := showProgress(cmd.ErrOrStderr(), func(elapsed time.Duration) string {
		return fmt.Sprintf("run %d of %d: measuring; %v of about %v have passed",
			min(int(done.Load())+1, o.runs), o.runs, elapsed.Truncate(time.Second), expected.Round(time.Second))
	})
	defer stop()
	return bench.Compare(cmd.Context(), server, relay, o.load, o.runs, func(run int, server, relay bench.Result) {
		done.Store(int64(run))
		fmt.Fprintf(notes, "run %d of %d: server %s, relay %s messages/s\n",
			run, o.runs, bench.FormatRate(server.Rate), bench.FormatRate(relay.Rate))
	})
}

// explain has the other commands' client repeat a connection that failed, as that one can say what to do about it.
func (o *benchOptions) explain(ctx context.Context, server bench.Server, err error) error {
	failed, ok := errors.AsType[*bench.ConnectError](err)
	if !ok || failed.At != server.SendAt && failed.At != server.ReceiveAt || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	at := client.Server{HostPort: failed.At.HostPort, User: failed.At.User, TLS: failed.At.TLS}
	conn, explained := client.Dial(ctx, at, client.DialOptions{Purpose: "bench", Patience: o.load.Patience})
	if explained != nil {
		return explained
	}
	conn.Close()
	return err
}
