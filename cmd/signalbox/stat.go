package main

import (
	"fmt"
	"strings"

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
}

var summary = view{"", management.RouterType, []column{
	{"Router", "id"}, {"Version", "version"}, {"Uptime", "uptime_ms"},
	{"Connections", "connections"}, {"Links", "links"}, {"Addresses", "addresses"},
	{"Message memory", "memory_bytes"}, {"Memory limit", "memory_limit_bytes"},
}}

var views = []view{
	{"addresses", management.AddressType, []column{
		{"ADDRESS", "address"}, {"FANOUT", "fanout"}, {"BIAS", "bias"},
		{"SENDERS", "senders"}, {"CONSUMERS", "consumers"}, {"TAPS", "taps"},
		{"IN", "messages_in"}, {"OUT", "messages_out"}, {"WAITING", "waiting"},
		{"UNDELIVERED", "undelivered"}, {"LOST", "lost"}, {"MEMORY", "memory_bytes"},
	}},
	{"connections", management.ConnectionType, []column{
		{"ID", "id"}, {"CONTAINER", "container"}, {"PEER", "peer"}, {"LINKS", "links"}, {"UPTIME", "uptime_ms"},
	}},
	{"links", management.LinkType, []column{
		{"ID", "id"}, {"CONNECTION", "connection_id"}, {"ROLE", "role"}, {"ADDRESS", "address"},
		{"NAME", "name"}, {"GROUP", "group"}, {"CREDIT", "credit"}, {"UNSETTLED", "unsettled"},
		{"WAITING", "waiting"}, {"IN", "messages_in"}, {"OUT", "messages_out"},
	}},
}

func newStatCommand() *cobra.Command {
	var f managementFlags
	var names []string
	for _, v := range views {
		names = append(names, v.name)
	}
	cmd := &cobra.Command{
		Use:   "stat [" + strings.Join(names, "|") + "]",
		Short: "Show a router's addresses, connections or links",
		Long: `Stat lists what a router has now, oldest first. With no argument it prints a
summary of the router. It leaves out its own connection.`,
		Example:   "  signalbox stat\n  signalbox stat addresses\n  signalbox stat links --json",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			v, write := summary, writeRecords
			if len(args) > 0 {
				i := spell.Index(args[0], names)
				if i < 0 {
					return usageError(fmt.Errorf("unknown view %s; %s", spell.Quote(args[0]), spell.Hint(args[0], names)))
				}
				v, write = views[i], writeTable
			}
			return f.manage(cmd, func(m *client.Manager) error {
				entities := m.Query(cmd.Context(), v.entityType)
				if f.json {
					return writeJSONArray(cmd.OutOrStdout(), entities)
				}
				return write(cmd.OutOrStdout(), v.columns, entities)
			})
		},
	}
	f.add(cmd, "print a JSON array of objects, with every attribute")
	return cmd
}
