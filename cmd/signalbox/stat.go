package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// A view is what stat shows of an entity type. Its JSON has every attribute.
type view struct {
	name       string
	entityType string
	columns    []column
	optional   []string // attributes whose columns are shown only where they apply
}

var summary = view{"", management.RouterType, []column{
	{"Router", "id"}, {"Version", "version"}, {"Uptime", "uptime_ms"},
	{"Connections", "connections"}, {"Links", "links"}, {"Addresses", "addresses"},
	{"Message memory", "memory_bytes"}, {"Memory limit", "memory_limit_bytes"}, {"Draining", "draining"},
}, []string{"draining"}}

var views = []view{
	{"routers", management.RouteType, []column{
		{"ID", "id"}, {"ROLE", "role"}, {"ZONE", "zone"}, {"REACHABLE", "reachable"}, {"COST", "cost"}, {"NEXT-HOP", "next_hop"},
		{"NEIGHBOUR", "neighbour"}, {"IN-ROSTER", "in_roster"}, {"RULES-DIFFER", "rules_differ"}, {"DRAINING", "draining"},
	}, []string{"draining"}},
	{"addresses", management.AddressType, []column{
		{"ADDRESS", "address"}, {"FANOUT", "fanout"}, {"BIAS", "bias"},
		{"SENDERS", "senders"}, {"CONSUMERS", "consumers"}, {"REMOTE", "remote_consumers"}, {"TAPS", "taps"},
		{"QUEUES", "queues"}, {"MEMBERS", "members"}, {"TASKS", "tasks"},
		{"IN", "messages_in"}, {"OUT", "messages_out"}, {"WAITING", "waiting"},
		{"UNDELIVERED", "undelivered"}, {"LOST", "lost"}, {"MEMORY", "memory_bytes"},
	}, []string{"queues", "members", "tasks"}},
	{"connections", management.ConnectionType, []column{
		{"ID", "id"}, {"CONTAINER", "container"}, {"PEER", "peer"}, {"USER", "user"}, {"AUTH", "auth"}, {"TLS", "tls"},
		{"LINKS", "links"}, {"UPTIME", "uptime_ms"},
	}, nil},
	{"links", management.LinkType, []column{
		{"ID", "id"}, {"CONNECTION", "connection_id"}, {"ROLE", "role"}, {"ADDRESS", "address"},
		{"NAME", "name"}, {"GROUP", "group"}, {"QUEUE", "queue"}, {"CREDIT", "credit"}, {"UNSETTLED", "unsettled"},
		{"WAITING", "waiting"}, {"IN", "messages_in"}, {"OUT", "messages_out"},
	}, []string{"queue"}},
}

var allViews = slices.Concat(views, queueViews)

func viewNames() (names []string) {
	for _, v := range allViews {
		names = append(names, v.name)
	}
	return names
}

func chooseView(args []string) (view, error) {
	if len(args) == 0 {
		return summary, nil
	}
	i := spell.Index(args[0], viewNames())
	if i < 0 {
		return view{}, usageError(fmt.Errorf("unknown view %s; %s", spell.Quote(args[0]), spell.Hint(args[0], viewNames())))
	}
	return allViews[i], nil
}

type statFlags struct {
	managementFlags
	all      bool
	queue    string
	watching bool
	interval time.Duration
}

// A question is what stat's arguments ask.
type question struct {
	view view
	only client.QueueName
}

func newStatCommand() *cobra.Command {
	var f statFlags
	cmd := &cobra.Command{
		Use:   "stat [" + strings.Join(viewNames(), "|") + "] [ADDRESS]",
		Short: "Show the mesh and its queues, or a router's addresses, connections or links",
		Long: `Stat lists what a router has now, oldest first, or the routers that it knows
of. With no argument it prints a summary of the router. It leaves out its own
connection.

Queues, and their members, tasks, lanes and keys, are those of the whole mesh.
An ADDRESS narrows these five to its queues. Keys are the ones that are held up.`,
		Example:           "  signalbox stat\n  signalbox stat routers\n  signalbox stat addresses --all\n  signalbox stat links --router B --json\n  signalbox stat keys orders\n  signalbox stat queues --watch",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: completeArgument(0, viewNames(), cobra.ShellCompDirectiveNoFileComp),
		RunE:              f.run,
	}
	cmd.Flags().BoolVar(&f.all, "all", false, "ask every router of the mesh")
	cmd.Flags().StringVar(&f.queue, "queue", "", "list only the queues with this `name`, or their parts")
	cmd.Flags().BoolVar(&f.watching, "watch", false, "ask again and again: a terminal is redrawn, and anything else appended to")
	cmd.Flags().DurationVar(&f.interval, "interval", time.Second, "the `time` between two rounds of --watch")
	f.add(cmd, "print a JSON array of objects, with every attribute; with --watch, an array a line")
	cmd.MarkFlagsMutuallyExclusive("all", "router")
	return cmd
}

func (f *statFlags) run(cmd *cobra.Command, args []string) (err error) {
	var q question
	if q.view, err = chooseView(args); err != nil {
		return err
	}
	switch q.only, err = f.chooseQueues(q.view, args); {
	case err != nil:
		return err
	case f.interval < minInterval:
		return usageError(fmt.Errorf("--interval must be at least %v, not %v", minInterval, f.interval))
	case f.watching:
		return f.watch(cmd, q)
	case cmd.Flags().Changed("interval"):
		return usageError(errors.New("--interval needs --watch"))
	}
	return f.manage(cmd, func(mesh *client.Mesh, m *client.Manager) error {
		lacks, err := f.answer(cmd.Context(), cmd.OutOrStdout(), q, mesh, m)
		if err != nil || lacks == nil {
			return err
		}
		if f.all {
			return lacks
		}
		notef(cmd.ErrOrStderr(), "%s", errorText(lacks))
		return nil
	})
}

// answer prints what is known, and returns what that lacks, or else why it could not.
func (f *statFlags) answer(ctx context.Context, out io.Writer, q question, mesh *client.Mesh, m *client.Manager) (lacks, err error) {
	switch {
	case q.view.isOfQueues():
		return f.showQueues(ctx, out, q, mesh, m)
	case f.all:
		return f.showAll(ctx, out, q.view, mesh)
	}
	return nil, f.show(out, q.view, m.Query(ctx, q.view.entityType))
}

func (f *statFlags) show(out io.Writer, v view, entities listing) error {
	switch isSummary := v.name == summary.name; {
	case f.json && f.watching:
		return writeJSONArray(out, arrayALine, entities)
	case f.json:
		return writeJSONArray(out, objectALine, entities)
	case isSummary && !f.all:
		return writeRecords(out, v.columns, v.optional, entities)
	case isSummary || !f.all || v.isOfQueues(): // a summary starts with its router already, and a queue is on no one router
		return writeTable(out, v.columns, v.optional, entities)
	}
	return writeTable(out, slices.Concat([]column{{"ROUTER", client.RouterAttribute}}, v.columns), v.optional, entities)
}

func (f *statFlags) showAll(ctx context.Context, out io.Writer, v view, mesh *client.Mesh) (lacks, err error) {
	census, err := mesh.QueryAll(ctx, v.entityType)
	if err != nil {
		return nil, err
	}
	if n := len(census.Failures); n > 0 {
		lacks = fmt.Errorf("the listing lacks %d of %d routers:\n%w", n, census.Routers, errors.Join(census.Failures...))
	}
	return lacks, f.show(out, v, census.All())
}
