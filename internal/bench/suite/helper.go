package main

import (
	"context"
	"fmt"
	"os"
)

// Some rows need a process beside the routers. For that the suite runs itself, with one of these roles and one argument.
const (
	relayRole  = "be-relay"  // with the folder of a certificate, or "" for no TLS
	listerRole = "be-lister" // with a router's host and port
)

func helperCommand(role, argument string) ([]string, error) {
	self, err := os.Executable()
	return []string{self, role, argument}, err
}

func runHelper(ctx context.Context, args []string) error {
	switch {
	case len(args) == 2 && args[0] == relayRole:
		return beRelay(ctx, args[1])
	case len(args) == 2 && args[0] == listerRole:
		return beLister(ctx, args[1])
	}
	return fmt.Errorf("unexpected argument %q; -h lists the flags", args[0])
}
