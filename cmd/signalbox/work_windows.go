package main

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// stopGroup ends a command and its children by force: Windows has no request that they all heed.
func stopGroup(leader *os.Process) error {
	return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run()
}

func killGroup(leader *os.Process) {
	// Once a process has been waited for, its id may be another's.
	_ = leader.WithHandle(func(uintptr) { _ = stopGroup(leader) })
}
