//go:build !unix

package rabbit

import (
	"errors"
	"os/exec"
)

// startLeader needs process groups, which this system lacks.
func startLeader(*exec.Cmd) error { return errors.ErrUnsupported }

func killGroup(int) {}
