package router

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/management"
)

// manage answers management requests, one at a time, until none is left.
func (e *engine) manage() {
	for {
		var request core.Request
		var ok bool
		e.inspect(func(c *core.Core) {
			request, ok = c.NextRequest()
			e.managing = ok
		})
		if !ok {
			return
		}
		reply, fault := management.Handle(request.Message, request.From, e.node)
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
