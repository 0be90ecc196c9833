package main

import (
	"errors"
	"syscall"
)

func daemonAttributes(string) (*syscall.SysProcAttr, error) {
	return nil, errors.New("--daemon needs a Unix system; run the router as a service instead")
}

// dieByInterrupt does nothing, since a process here cannot signal itself.
func dieByInterrupt() {}
