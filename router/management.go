package router

import (
	"context"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/management"
)

// extendManagement installs the extension that the context of [Router.Serve] carries, if any.
func (r *Router) extendManagement(ctx context.Context) {
	e := r.engine
	extension := management.ExtensionFor(ctx, e.node)
	e.inspect(func(*core.Core) { e.node.Extension = extension })
}

// manage answers management requests, one at a time, until none is left.
func (e *engine) manage() {
	for {
		var request core.Request
		var node management.Node
		var ok bool
		e.inspect(func(c *core.Core) {
			request, ok = c.NextRequest()
			e.managing, node = ok, e.node
		})
		if !ok {
			return
		}
		reply, fault := management.Handle(request, node)
		e.do(func(c *core.Core, now time.Time) {
			switch {
			case fault != nil:
				c.Reject(request, fault, now)
			case reply.Forward != nil && c.Forward(request, reply.Router, reply.Forward, now):
			default:
				c.Answer(request, reply.To, reply.Message, now)
			}
		})
		reply.Release() // the core has copied it
	}
}
