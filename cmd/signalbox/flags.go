package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/linkopt"
)

// clientFlags are those of every command that talks to a router through go-amqp.
type clientFlags struct {
	serverFlags
	timeout time.Duration
}

func (f *clientFlags) add(cmd *cobra.Command, timeoutUsage string) {
	cmd.Flags().SortFlags = false
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, timeoutUsage)
	f.serverFlags.add(cmd)
}

// minPatience keeps a short --timeout, meant for messages, from failing the connection or its orderly end.
const minPatience = time.Second

// target checks the flags, and returns what to dial.
func (f *clientFlags) target(cmd *cobra.Command) (client.Server, client.DialOptions, error) {
	options := client.DialOptions{Purpose: cmd.Name()}
	switch {
	case f.timeout < 0:
		return client.Server{}, options, usageError(fmt.Errorf("--timeout must not be negative, but is %v", f.timeout))
	case f.timeout > 0:
		options.Patience = max(f.timeout, minPatience)
	}
	server, err := f.server()
	return server, options, err
}

func (f *clientFlags) dial(cmd *cobra.Command) (*client.Conn, error) {
	server, options, err := f.target(cmd)
	if err != nil {
		return nil, err
	}
	return client.Dial(cmd.Context(), server, options)
}

// managementFlags are those of the commands that ask $management.
type managementFlags struct {
	clientFlags
	json   bool
	router string
}

func (f *managementFlags) add(cmd *cobra.Command, jsonUsage string) {
	cmd.Flags().StringVar(&f.router, "router", "", "ask the router with this `ID`, through the mesh")
	cmd.Flags().BoolVar(&f.json, "json", false, jsonUsage)
	f.clientFlags.add(cmd, "the longest wait for each answer (default 10s)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("router") && f.router == "" {
			return errors.New("--router needs a router's id; 'signalbox stat routers' lists them")
		}
		return nil
	}
}

// manage connects, and calls use with the mesh and with the management of the router that is to be asked.
func (f *managementFlags) manage(cmd *cobra.Command, use func(*client.Mesh, *client.Manager) error) error {
	conn, err := f.dial(cmd)
	if err != nil {
		return err
	}
	defer conn.Close()
	local, err := conn.Manage(cmd.Context(), client.LocalManagement)
	if err != nil {
		return err
	}
	mesh, err := local.Mesh(cmd.Context())
	if err != nil {
		return err
	}
	defer local.Close(cmd.Context())
	return f.ask(cmd.Context(), mesh, local, func(m *client.Manager) error { return use(mesh, m) })
}

// ask calls use with the management of the router that is to be asked.
func (f *managementFlags) ask(ctx context.Context, mesh *client.Mesh, local *client.Manager, use func(*client.Manager) error) error {
	if f.router == "" {
		return use(local)
	}
	return mesh.Ask(ctx, f.router, use)
}

// addressFirst checks that the arguments start with an address, and then as others does.
func addressFirst(others cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs an address", cmd.Name())
		}
		if name, _ := linkopt.Split(args[0]); name == "" {
			return errors.New("the address is empty")
		}
		return others(cmd, args)
	}
}

// checkCount checks the flag --count, whose zero stands for its absence.
func checkCount(cmd *cobra.Command, count int) error {
	if cmd.Flags().Changed("count") && count < 1 {
		return usageError(fmt.Errorf("--count must be at least 1, not %d", count))
	}
	return nil
}
