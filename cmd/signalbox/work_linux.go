package main

import "syscall"

// ownProcessGroup also has the command killed if this process is, since its task then goes to another member.
func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
