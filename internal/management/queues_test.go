package management

import (
	"fmt"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
)

// jobsQueue declares the queue "default" on the address "jobs".
func jobsQueue(edits ...func(*core.QueueRule)) coretest.Option {
	return coretest.Rule("jobs", func(r *core.Rule) {
		q := core.QueueRule{Name: "default", Settings: dq.DefaultSettings(), Member: dq.DefaultMemberSettings()}
		for _, edit := range edits {
			edit(&q)
		}
		r.Queues = []core.QueueRule{q}
	})
}

func ordered(lanes int, onError dq.OnError) func(*core.QueueRule) {
	return func(q *core.QueueRule) {
		q.Settings.Ordered, q.Settings.Lanes, q.Settings.OnError = true, lanes, onError
	}
}

func storing(limit int64) func(*core.QueueRule) {
	return func(q *core.QueueRule) { q.Stored, q.MaxStored = true, limit }
}

func sendKeys(s *coretest.Sender, keys ...string) {
	for i, key := range keys {
		s.SendMessage(coretest.Message{Body: "x", GroupID: key, ID: fmt.Sprint("m-", i)})
	}
}

// list pages through the entities of a type as a client would, and also returns the last reply's "partial".
func list(t *testing.T, r *coretest.Router, entityType string, request props) (entities []props, partial any) {
	t.Helper()
	const pageSize = 100
	request["operation"], request["type"], request["count"] = "QUERY", entityType, pageSize
	for {
		reply := ask(t, r.Do, request, nil)
		rows, _ := reply["results"].([]any)
		for _, row := range rows {
			e := props{}
			for i, name := range reply["attributeNames"].([]any) {
				e[name.(string)] = row.([]any)[i]
			}
			entities, request["after"] = append(entities, e), e["id"]
		}
		if len(rows) < pageSize {
			return entities, reply["partial"]
		}
	}
}

func only(t *testing.T, r *coretest.Router, entityType string) props {
	t.Helper()
	entities, _ := list(t, r, entityType, props{})
	require.Len(t, entities, 1, entityType)
	return entities[0]
}

func attributeOf(entities []props, name string) (values []any) {
	for _, e := range entities {
		values = append(values, e[name])
	}
	return values
}

func TestEveryRouterListsAQueueAlike(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(3, jobsQueue(ordered(1, dq.Park)))
	member := r[1].Consumer("jobs?name=w&tasks=2&weight=7").Credit(9)
	sendKeys(r[0].Sender("jobs"), "a", "a", "b")
	member.WantAny("it is first").Reject("app:bad", "no")
	r[0].Sleep(2 * time.Second)
	for _, asked := range r {
		assert.Subset(t, only(t, asked, QueueType), props{
			"address": "jobs", "name": "default", "state": "serving", "scheduler": "w", "scheduler_router": "R2", "members": int64(1),
			"waiting": int64(2), "running": int64(1), "lanes": int64(1), "switch": "inactive", "parked_keys": int64(1), "stored": nil,
		})
		assert.Subset(t, only(t, asked, MemberType), props{
			"queue": "default", "name": "w", "router": "R2", "scheduler": true, "weight": int64(7), "tasks": int64(2), "running": int64(1), "available": true,
		})
		assert.Subset(t, only(t, asked, LaneType), props{"lane": int64(0), "set": "current", "running": int64(1), "member": "w"})
		assert.Subset(t, only(t, asked, KeyType), props{"key": "a", "state": "parked", "error": "app:bad: no", "messages": int64(2), "age_ms": int64(2000)})
	}
	own, _ := list(t, r[0], TaskType, props{})
	assert.Equal(t, []any{"failed", "waiting", "running"}, attributeOf(own, "state"))
	assert.Subset(t, only(t, r[0], KeyType), props{"task": own[0]["task"], "message_id": "m-0"})
	assert.Subset(t, only(t, r[0], AddressType), props{"queues": int64(1), "members": int64(1), "tasks": int64(3), "consumers": int64(0)})
	assert.Subset(t, only(t, r[1], LinkType), props{"role": "member", "queue": "default", "unsettled": int64(1)})
}

func TestListingsOutlastTheScheduler(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(2, jobsQueue(ordered(0, dq.Park)))
	first := r[1].Consumer("jobs?name=first&scheduler-weight=9").Credit(1)
	r[0].Consumer("jobs?name=second")
	sendKeys(r[0].Sender("jobs"), "a", "a")
	first.WantAny("it has credit").Reject("app:bad", "no")
	r[0].Sleep(time.Second)
	r[1].Crash()
	r[0].Converge()
	assert.Subset(t, only(t, r[0], QueueType), props{"state": "failover", "scheduler": "first", "waiting": int64(2), "parked_keys": int64(1)})
	assert.Subset(t, only(t, r[0], KeyType), props{"key": "a", "state": "parked"})
	wantHeldUp(t, `queue "default" is failing over`, r[0])
	assert.Equal(t, int32(503), command(t, r[0], props{"operation": "RETRY", "key": "a"}).ApplicationProperties["statusCode"])

	r[0].Sleep(3 * time.Second)
	assert.Subset(t, only(t, r[0], QueueType), props{"state": "serving", "scheduler": "second", "parked_keys": int64(1)})
}

func TestPagesOfPartsMissNoneAndRepeatNone(t *testing.T) {
	r := coretest.New(t)
	for _, source := range []string{"jobs?queue=x", "idle?queue=x", "jobs?queue=y"} {
		r.Consumer(source)
	}
	const n = rowsPerCopy + 44
	sendKeys(r.Sender("jobs"), make([]string, n)...)
	var want []any
	for i := range 2 * n {
		want = append(want, fmt.Sprint("m-", i%n))
	}
	all, _ := list(t, r, TaskType, props{})
	assert.Equal(t, want, attributeOf(all, "message_id"))

	ofY, _ := list(t, r, TaskType, props{"address": "/jobs", "queue": "y"})
	assert.Equal(t, all[n:], ofY)
	ofIdle, _ := list(t, r, QueueType, props{"address": "idle"})
	assert.Equal(t, []any{"idle"}, attributeOf(ofIdle, "address"))
	assert.Equal(t, []any{[]any{all[n+1]["id"]}},
		ask(t, r.Do, props{"operation": "QUERY", "type": TaskType, "offset": n + 1, "count": 1}, attributes("id"))["results"])
	for entityType, e := range map[string]props{TaskType: all[n-1], QueueType: ofIdle[0]} {
		assert.Equal(t, e, ask(t, r.Do, props{"operation": "READ", "type": entityType, "identity": e["id"]}, nil))
	}
}

func TestAPageOfTasksLocksTheCoreOnlyForItsOwnRows(t *testing.T) {
	r := coretest.New(t)
	r.Consumer("jobs?queue=x")
	sendKeys(r.Sender("jobs"), make([]string, 3*rowsPerCopy)...)
	all, _ := list(t, r, TaskType, props{})
	locks := 0
	ask(t, func(f func(*core.Core, time.Time)) { locks++; r.Do(f) },
		props{"operation": "QUERY", "type": TaskType, "after": all[2*rowsPerCopy]["id"], "count": 9}, nil)
	assert.Equal(t, 2, locks, "once for the requester's rights, and once for the rows")
}

func TestARouterSaysWhatItCannotList(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(2, jobsQueue(ordered(1025, dq.Park), storing(1<<20)))
	member := r[1].Consumer("jobs")
	sendKeys(r[1].Sender("jobs"), "a")
	r[0].Sleep(time.Second)
	gap := props{"address": "jobs", "queue": "default", "scheduler_router": "R2", "cut_short": true, "scattered": false}
	rows, partial := list(t, r[0], LaneType, props{})
	assert.Len(t, rows, 1024)
	assert.Equal(t, []any{gap}, partial)
	rows, partial = list(t, r[1], LaneType, props{})
	assert.Len(t, rows, 1025)
	assert.Nil(t, partial, "the scheduler's router has all")
	_, partial = list(t, r[0], KeyType, props{})
	assert.Nil(t, partial, "only the lanes are too many")

	member.Detach()
	r[0].Converge()
	gap["scheduler_router"], gap["cut_short"], gap["scattered"] = nil, false, true
	rows, partial = list(t, r[0], QueueType, props{})
	assert.Equal(t, []any{gap}, partial)
	assert.Subset(t, rows[0], props{"state": "no-member", "stored": int64(0)})
	assert.Subset(t, only(t, r[1], QueueType), props{"waiting": int64(1), "stored": int64(1)})
}

var loopback = core.Requester{Loopback: true}

func decode(t *testing.T, message []byte) *amqp.Message {
	t.Helper()
	var m amqp.Message
	require.NoError(t, m.UnmarshalBinary(message))
	return &m
}

// command gives one for "jobs" from loopback, and returns the reply.
func command(t *testing.T, r *coretest.Router, request props) *amqp.Message {
	t.Helper()
	if _, ok := request["address"]; !ok {
		request["address"] = "jobs"
	}
	reply, fault := Handle(core.Request{Message: encodeRequest(t, "id", request, nil), From: loopback}, Node{Do: r.Do})
	require.Nil(t, fault)
	return decode(t, reply.Message)
}
