package ledger

import (
	"errors"
	"fmt"
)

// The causes that callers can tell apart, with [errors.Is].
var (
	ErrInUse       = errors.New("the folder is in use")
	ErrNotLedger   = errors.New("the folder is neither empty nor a ledger")
	ErrNewerFormat = errors.New("the format is too new")
	ErrOtherRouter = errors.New("the ledger belongs to another router")
	ErrDamaged     = errors.New("damage found")
	ErrFull        = errors.New("the disk is full")
	ErrNoTask      = errors.New("no such task")
	ErrClosed      = errors.New("already closed")
)

func damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrDamaged, fmt.Errorf(format, args...))
}
