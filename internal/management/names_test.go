package management

import (
	"slices"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/compat"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestManagementNames(t *testing.T) {
	var names []string
	for _, op := range operations {
		names = append(names, op.name)
	}
	for _, entity := range entityTypes {
		prefix := entity.typeName() + " "
		names = append(names, entity.typeName())
		names = append(names, compat.Under(prefix, operationsOn(entity))...)
		names = append(names, compat.Under(prefix, entity.attributeNames())...)
	}
	compat.Check(t, "management", names)
}

// The keys of READ and GET-… are attributes and types, which are listed above. Package compat lists those of requests.
func TestManagementReplyNames(t *testing.T) {
	mesh, _ := coretest.NewWorld(t).Chain(2, jobsQueue(ordered(1, dq.Park), storing(1<<20)))
	r := mesh[0]
	member := r.Consumer("jobs")
	sendKeys(mesh[1].Sender("jobs"), "a")
	held := command(t, r, props{"operation": "HOLD", "key": "a"}) // all commands for queues share their reply
	member.Detach()                                               // with a task at another router, that makes a listing partial
	r.Converge()

	names := slices.Concat(
		compat.Under("property ", keysIn(held.ApplicationProperties)),
		compat.Under("queue command body ", keysIn(held.Value)),
		compat.Under("QUERY body ", keysIn(ask(t, r.Do, props{"operation": "QUERY", "type": QueueType}, nil))),
		compat.Under("EXPLAIN body ", keysIn(ask(t, r.Do, props{"operation": "EXPLAIN", "name": "jobs"}, nil))),
	)
	for _, op := range routerOperations {
		body, failed := op.perform(new(request).appendReplyHead(nil, statusOK), nil, Node{Reload: func() error { return nil }, Drain: func() {}})
		require.Nil(t, failed)
		var reply amqp.Message
		require.NoError(t, reply.UnmarshalBinary(body))
		names = append(names, compat.Under(op.name+" body ", keysIn(reply.Value))...)
	}
	compat.Check(t, "management-replies", names)
}

// keysIn returns those of a map and of the maps within it, joined by dots.
func keysIn(value any) (keys []string) {
	switch v := value.(type) {
	case props:
		for key, inner := range v {
			keys = append(append(keys, key), compat.Under(key+".", keysIn(inner))...)
		}
	case []any:
		for _, item := range v {
			keys = append(keys, keysIn(item)...)
		}
	}
	return keys
}
