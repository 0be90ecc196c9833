package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/management"
)

// ErrReloadRefused says that a router has kept the configuration that it had.
var ErrReloadRefused = errors.New("the reload was refused, and nothing has changed")

// A ControlResult says what a router has done when asked to reload or to drain.
type ControlResult struct {
	Router  string `json:"router"`
	Summary string `json:"summary"`
}

// Reload has the router read its file again. A refusal has a line for each reason.
func (m *Manager) Reload(ctx context.Context) (ControlResult, error) {
	result, err := m.control(ctx, "RELOAD")
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.code == int32(http.StatusConflict) {
		// Each line then starts with its file, so that editors can jump to it.
		reasons := strings.TrimPrefix(refusal.description, "nothing was changed: ")
		err = fmt.Errorf("%w:\n%s", ErrReloadRefused, escapeLines(reasons))
	}
	return result, err
}

// Drain has the router drain and stop. It does not wait until it has.
func (m *Manager) Drain(ctx context.Context) (ControlResult, error) {
	return m.control(ctx, "DRAIN")
}

// impliedReply returns the reply that the end of the connection stands for, or nil.
// A draining router with nothing to wait for closes right after its reply, which go-amqp then may drop.
func (m *Manager) impliedReply(request Request) *amqp.Message {
	if request["operation"] != "DRAIN" || m.relayed || !m.conn.wasForcedShut() {
		return nil
	}
	return &amqp.Message{
		ApplicationProperties: map[string]any{"statusCode": int32(http.StatusOK)},
		Value:                 map[string]any{"summary": "the router has drained, and is stopping"},
	}
}

func (m *Manager) control(ctx context.Context, operation string) (ControlResult, error) {
	body, err := m.call(ctx, map[string]any{"operation": operation, "type": management.RouterType})
	if _, ok := errors.AsType[unansweredError](err); ok {
		err = fmt.Errorf("%w\nthe command may have been carried out all the same: see the router's log", err)
	}
	summary, _ := body["summary"].(string)
	return ControlResult{m.router, summary}, err
}

func (c *Conn) wasForcedShut() bool {
	select {
	case <-c.conn.Done():
		remote := remoteError(c.conn.Err())
		return remote != nil && remote.Condition == amqp.ErrCondConnectionForced
	default:
		return false
	}
}
