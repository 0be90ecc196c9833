package router

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/management"
)

// manage answers management requests, one at a time, until none is left.
func (e *engine) manage() {
	inspect := func(look func(*core.Core)) {
		e.do(func(c *core.Core, _ time.Time) { look(c) })
	}
	for {
		var request core.Request
		var ok bool
		inspect(func(c *core.Core) {
			request, ok = c.NextRequest()
			e.managing = ok
		})
		if !ok {
			return
		}
		reply, fault := management.Handle(request.Message, inspect)
		e.do(func(c *core.Core, now time.Time) {
			if fault != nil {
				c.Reject(request, fault, now)
			} else {
				c.Answer(request, reply.To, reply.Message, now)
			}
		})
	}
}
