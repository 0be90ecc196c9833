//go:build unix

package rabbit

import (
	"os/exec"
	"syscall"
)

func startLeader(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Start()
}

func killGroup(leader int) {
	_ = syscall.Kill(-leader, syscall.SIGKILL) // it may have exited since
}
