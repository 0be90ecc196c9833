//go:build !unix

package fault

import (
	"errors"
	"os"
)

// Freeze needs SIGSTOP, which this system lacks.
func Freeze(*os.Process) error { return errors.ErrUnsupported }
