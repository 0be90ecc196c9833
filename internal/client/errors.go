package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/Azure/go-amqp"
)

var (
	// ErrInterrupted says that the context ended the work.
	ErrInterrupted = errors.New("interrupted")
	// ErrTimeout says that the Timeout of [SendOptions] or [ReceiveOptions] ended the work.
	ErrTimeout = errors.New("timed out")
	// ErrMayNotManage says that the user has no right to ask a router about itself.
	ErrMayNotManage = errors.New("may not inspect or manage this router")
)

// explain rewords an error of go-amqp, met while trying to do something. It keeps nil.
func (c *Conn) explain(err error, action string) error {
	var problem string
	_, connLost := errors.AsType[*amqp.ConnError](err)
	switch remote := remoteError(err); {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return ErrInterrupted
	case remote != nil && connLost:
		problem = fmt.Sprintf("%v closed the connection: %s", c.server, Describe(remote))
	case remote != nil:
		problem = Describe(remote)
	case connLost:
		problem = fmt.Sprintf("the connection to %v was lost (%s); check that the router is running", c.server, Escape(err.Error()))
	case isTimeout(err):
		problem = fmt.Sprintf("%v did not answer within %v; check the router, or raise --timeout", c.server, c.patience)
	default:
		problem = Escape(err.Error())
	}
	return fmt.Errorf("cannot %s: %s", action, problem)
}

func isTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

// remoteError returns the AMQP error in err, if there is one.
func remoteError(err error) *amqp.Error {
	remote, _ := errors.AsType[*amqp.Error](err)
	return remote
}

// Describe words a peer's error as one line.
func Describe(e *amqp.Error) string {
	if e.Description == "" {
		return Escape(string(e.Condition))
	}
	return Escape(fmt.Sprintf("%s (%s)", e.Description, e.Condition))
}

// quote quotes an address, of which a line has room for only so much.
func quote(address string) string {
	const limit = 100
	if len(address) > limit {
		return strconv.Quote(address[:limit]) + "..."
	}
	return strconv.Quote(address)
}

func (s Server) mayNotManage() error {
	const remedy = `that takes manage = "read" or "write" in its [[user]] table`
	switch {
	case s.User != nil:
		return fmt.Errorf("the user %s %w: %s", quote(s.User.Username()), ErrMayNotManage, remedy)
	case s.hasCertificate():
		return fmt.Errorf("the user of --cert %w: %s", ErrMayNotManage, remedy)
	}
	return fmt.Errorf("an anonymous client %w: give a user in --url, or --cert", ErrMayNotManage)
}
