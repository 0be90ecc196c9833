package management

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestCommandsSayWhatTheyDidOrWhyNot(t *testing.T) {
	r := coretest.New(t, jobsQueue(ordered(2, dq.Park)))
	member := r.Consumer("jobs").Credit(1)
	r.Consumer("two?queue=x")
	r.Consumer("two?queue=y")
	sendKeys(r.Sender("jobs"), "a", "b", "c")
	member.WantAny("it has credit").Reject("app:bad", "no")
	for _, step := range []struct {
		request props
		code    int32
		words   string
	}{
		{props{"operation": "HOLD", "address": ""}, 400, `needs the queue's address`},
		{props{"operation": "HOLD"}, 400, `"key" must be a key or a pattern`},
		{props{"operation": "HOLD", "key": strings.Repeat("k", 2049)}, 400, "but has 2049"},
		{props{"operation": "LANES"}, 400, `"lanes" must be an integer from 0 to 65536`},
		{props{"operation": "LANES", "lanes": 65537}, 400, "from 0 to 65536"},
		{props{"operation": "LANES", "lanes": 1, "direct": "yes"}, 400, `"direct" must be a boolean`},
		{props{"operation": "LANES", "lanes": 1, "force": true}, 400, `needs "direct"`},
		{props{"operation": "HOLD", "key": "a", "address": "nowhere"}, 404, `"nowhere" has no queue`},
		{props{"operation": "HOLD", "key": "a", "queue": "other"}, 404, `no queue "other"; it has ["default"]`},
		{props{"operation": "HOLD", "key": "a", "address": "two"}, 404, `name one of ["x" "y"]`},
		{props{"operation": "HOLD", "key": "a", "address": "two", "queue": "y"}, 409, "not ordered"},
		{props{"operation": "RETRY", "key": "z"}, 409, `no parked or stopped key matches "z"`},
		{props{"operation": "LANES", "lanes": 3, "direct": true}, 409, "needs an empty queue"},
		{props{"operation": "lanes", "lanes": "2", "address": "/jobs"}, 200, "the queue has 2 lanes already"},
		{props{"operation": "LANES", "lanes": 0}, 200, "switching from 2 lanes to a lane for each key, with a stop entry for 2 keys"},
		{props{"operation": "LANES", "lanes": 5}, 409, "still active"},
		{props{"operation": "CLEAR-STOPS"}, 200, "stopped 2 keys"},
		{props{"operation": "RETRY", "key": "b"}, 200, "retrying 1 key"},
		{props{"operation": "SKIP", "key": "*"}, 200, "skipped the first message of 1 key; there is no dead_letter"},
		{props{"operation": "HOLD", "key": "b*"}, 200, "that is 1 key with messages now"},
		{props{"operation": "RESUME", "key": "b*"}, 200, "frees 1 key"},
		{props{"operation": "LANES", "lanes": 1, "direct": true, "force": true}, 200, "changed directly from a lane for each key to 1 lane"},
	} {
		reply := command(t, r, step.request)
		require.Equal(t, step.code, reply.ApplicationProperties["statusCode"], "%v: %v", step.request, reply.ApplicationProperties)
		if step.code == 200 {
			assert.Contains(t, reply.Value.(props)["summary"], step.words)
		} else {
			assert.Contains(t, reply.ApplicationProperties["statusDescription"], step.words)
		}
	}
}

var holdAll = props{"operation": "HOLD", "address": "jobs", "key": "*"}

func takeRequest(t *testing.T, r *coretest.Router) (request core.Request) {
	t.Helper()
	var ok bool
	r.Do(func(c *core.Core, _ time.Time) { request, ok = c.NextRequest() })
	require.True(t, ok, "%s should have a request", r.Config.ID)
	return request
}

func TestChangesAreTakenOnlyFromLoopback(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(2, jobsQueue(ordered(0, dq.Park)))
	r[1].Consumer("jobs")
	for address, answerer := range map[string]*coretest.Router{"$management": r[0], "_topo/0/R2/$management": r[1]} {
		// The clients of these routers are on another machine.
		sent := r[0].Sender(address).SendMessage(coretest.Message{Body: "x", ApplicationProperties: holdAll})
		request := takeRequest(t, answerer)
		reply, fault := Handle(request, Node{Do: answerer.Do})
		require.NotNil(t, fault, "it has no reply-to to tell")
		assert.Nil(t, reply.Forward)
		answerer.Do(func(c *core.Core, now time.Time) { c.Reject(request, fault, now) })
		sent.WantRejected("its sender is not on loopback", wire.UnauthorizedAccess)
	}
	assert.Equal(t, int32(403), answer(t, r[1].Do, encodeRequest(t, "id", holdAll, nil)).ApplicationProperties["statusCode"])
	assert.Empty(t, r[1].Queue("jobs", "").KeyList)
}

func TestACommandIsPassedOnOnce(t *testing.T) {
	w := coretest.NewWorld(t)
	rule := jobsQueue(ordered(0, dq.Park))
	r, _ := w.Chain(2, rule)
	edge := w.NewRouter(rule, coretest.Edge())
	w.Join(edge, r[0])
	r[1].Consumer("jobs")
	w.Converge()

	first, fault := Handle(core.Request{Message: encodeRequest(t, uint64(7), holdAll, nil), From: loopback}, Node{Do: r[0].Do})
	require.Nil(t, fault)
	require.Equal(t, "R2", first.Router)
	assert.Equal(t, int32(503), decode(t, first.Message).ApplicationProperties["statusCode"], "in case R2 is out of reach")

	again, _ := Handle(core.Request{Message: first.Forward, From: loopback}, Node{Do: r[0].Do})
	assert.Nil(t, again.Forward, "two routers that disagree must not pass it to and fro")
	assert.Equal(t, int32(503), decode(t, again.Message).ApplicationProperties["statusCode"])

	last, _ := Handle(core.Request{Message: first.Forward, From: loopback}, Node{Do: r[1].Do})
	assert.Equal(t, "back", last.To)
	assert.Equal(t, uint64(7), decode(t, last.Message).Properties.CorrelationID)
	assert.Len(t, r[1].Queue("jobs", "").KeyList, 1)

	assert.Contains(t, command(t, edge, props{"operation": "CLEAR-STOPS"}).ApplicationProperties["statusDescription"], "ask an interior router")
}
