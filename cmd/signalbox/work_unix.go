//go:build unix

package main

import (
	"os"
	"syscall"
)

// stopGroup asks a command and its children to end.
func stopGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGTERM) }

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // it fails if none is left
}
