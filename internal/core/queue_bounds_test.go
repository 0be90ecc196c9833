package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestQueuesThatLingerAreBoundedLikeLinks(t *testing.T) {
	r := coretest.New(t, func(c *coretest.Config) { c.MaxLinks = 2 })
	r.Consumer("a?queue=q").Detach()
	r.Consumer("b?queue=q").Detach()
	refusal := r.Consumer("c?queue=q").WantRefused("two queues linger", wire.ResourceLimitExceeded)
	assert.Contains(t, refusal.Description, "max_links of 2")
	r.Consumer("a?queue=q").WantAttached("that queue exists")
}
