package management

import (
	"net/http"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// rights are what this router lets a requester do.
type rights struct {
	manage    access.Manage
	byUsers   bool
	byDefault bool // so being on loopback decides
}

// rights refuses a request that would have the router send where its requester may not.
func (r *request) rights(inspect Inspect) (granted rights, refusal *wire.Error) {
	inspect(func(c *core.Core) {
		if granted = (rights{c.MayManage(r.from), c.HasUsers(), c.HasDefaultRights()}); r.replyTo != "" {
			refusal = c.MayBeAnswered(r.from, addr.Normalize(r.replyTo))
		}
	})
	return granted, refusal
}

// run performs the operation if its requester may ask for it.
func (op operation) run(b []byte, r *request, granted rights, node Node) ([]byte, *status) {
	needed := access.ManageRead
	if op.changes {
		needed = access.ManageWrite
	}
	switch {
	case granted.manage >= needed:
		return op.perform(b, r, node)
	case granted.byUsers:
		return nil, statusf(http.StatusForbidden, "the user %q may not ask for %s: that needs manage = %q", r.from.User, op.name, needed)
	case !granted.byDefault:
		return nil, statusf(http.StatusForbidden, "%s needs manage = %q, but [router] gives its clients %q", op.name, needed, granted.manage)
	}
	return nil, statusf(http.StatusForbidden,
		"with no [[user]], changes are taken only from loopback, over AMQP: connect to a router from its own machine, as at 127.0.0.1")
}
