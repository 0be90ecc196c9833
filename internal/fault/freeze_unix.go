//go:build unix

package fault

import (
	"os"
	"syscall"
)

// Freeze stops a process and leaves its sockets open. It can still be killed.
func Freeze(p *os.Process) error { return p.Signal(syscall.SIGSTOP) }
