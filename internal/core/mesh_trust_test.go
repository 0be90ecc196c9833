package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestMeshTrustedEdgesClientsManageOtherRouters(t *testing.T) {
	r, _ := chain(t, 2)
	edge, _ := branch(r[0], coretest.Edge(), coretest.ID("E"))
	trust := func(trusts bool) {
		r[1].Do(func(c *core.Core, now time.Time) { c.SetMeshTerms(core.MeshTerms{TrustEdges: trusts}, now) })
	}
	trust(true)
	edge.Sender("_topo/0/R1/$management").Send("request").WantRejected("each router decides for itself", wire.UnauthorizedAccess)
	edge.Sender("_topo/0/R2/$management").Send("request")
	answerRequest(t, r[1], "request", "", "")

	trust(false)
	edge.Sender("_topo/0/R2/$management").Send("request").WantRejected("the trust was withdrawn", wire.UnauthorizedAccess)
}

func TestMeshEventsReachAnEdgeOnlyWhileItIsTrusted(t *testing.T) {
	r, _ := chain(t, 1)
	edge, _ := branch(r[0], coretest.Edge(), coretest.ID("E"))
	watcher := edge.Consumer(core.EventsAddress).Credit(plenty)
	for i, trusts := range []bool{false, true, false} {
		r[0].Do(func(c *core.Core, now time.Time) { c.SetMeshTerms(core.MeshTerms{TrustEdges: trusts}, now) })
		r[0].Consumer(fmt.Sprint("jobs?queue=q", i))
		r[0].Sleep(time.Minute)
		assert.Equal(t, trusts, len(watcher.Take()) > 0, "the events of a new queue")
	}
}
