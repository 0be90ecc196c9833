package management

import (
	"net/http"

	"github.com/signalbox-router/signalbox/addr"
	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// run performs the operation if its requester may ask for it.
func (op operation) run(b []byte, r *request, node Node) ([]byte, *status) {
	needed := access.ManageRead
	if op.changes {
		needed = access.ManageWrite
	}
	var right access.Manage
	var hasUsers bool
	node.Do.inspect(func(c *core.Core) { right, hasUsers = c.MayManage(r.from), c.HasUsers() })
	switch {
	case right >= needed:
		return op.perform(b, r, node)
	case hasUsers:
		return nil, statusf(http.StatusForbidden, "the user %q may not ask for %s: that needs manage = %q", r.from.User, op.name, needed)
	}
	return nil, statusf(http.StatusForbidden,
		"with no [[user]], changes are taken only from loopback, over AMQP: connect to a router from its own machine, as at 127.0.0.1")
}

// checkReplyTo keeps a requester from having the router send where they may not.
func (r *request) checkReplyTo(do Do) (refusal *wire.Error) {
	if r.replyTo != "" {
		do.inspect(func(c *core.Core) { refusal = c.MayBeAnswered(r.from, addr.Normalize(r.replyTo)) })
	}
	return refusal
}
