package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

// queueViews show the whole mesh, whichever router is asked.
var queueViews = []view{
	{"queues", management.QueueType, []column{
		{"ADDRESS", "address"}, {"NAME", "name"}, {"STATE", "state"}, {"SCHEDULER", "scheduler"}, {"ON", "scheduler_router"}, {"EPOCH", "epoch"},
		{"MEMBERS", "members"}, {"WAITING", "waiting"}, {"RUNNING", "running"},
		{"LANES", "lanes"}, {"SWITCH", "switch"}, {"STOPS", "stop_entries"}, {"PARKED", "parked_keys"}, {"BLOCKED", "blocked_keys"}, {"HELD", "held_keys"},
		{"STORED", "stored"}, {"BYTES", "stored_bytes"}, {"FAILED", "failed"},
	}, []string{"lanes", "switch", "stop_entries", "parked_keys", "blocked_keys", "held_keys", "stored", "stored_bytes", "failed"}},
	{"members", management.MemberType, []column{
		{"ADDRESS", "address"}, {"QUEUE", "queue"}, {"NAME", "name"}, {"ROUTER", "router"},
		{"SCHEDULER", "scheduler"}, {"SCHEDULER-WEIGHT", "scheduler_weight"}, {"WEIGHT", "weight"},
		{"TASKS", "tasks"}, {"CREDIT", "credit"}, {"RUNNING", "running"}, {"OVERDUE", "overdue"}, {"AVAILABLE", "available"},
	}, nil},
	{"tasks", management.TaskType, []column{
		{"ADDRESS", "address"}, {"QUEUE", "queue"}, {"TASK", "task"}, {"KEY", "key"}, {"MESSAGE-ID", "message_id"}, {"STATE", "state"},
		{"MEMBER", "member"}, {"ATTEMPTS", "attempts"}, {"SIZE", "size_bytes"}, {"AGE", "age_ms"}, {"ERROR", "error"},
	}, []string{"key", "message_id", "error"}},
	{"lanes", management.LaneType, []column{
		{"ADDRESS", "address"}, {"QUEUE", "queue"}, {"SET", "set"}, {"LANE", "lane"}, {"KEY", "key"}, {"KEYS", "keys"},
		{"WAITING", "waiting"}, {"RUNNING", "running"}, {"MEMBER", "member"},
	}, []string{"key"}},
	{"keys", management.KeyType, []column{
		{"ADDRESS", "address"}, {"QUEUE", "queue"}, {"KEY", "key"}, {"STATE", "state"}, {"MESSAGES", "messages"},
		{"SINCE", "since"}, {"HEAD", "task"}, {"MESSAGE-ID", "message_id"}, {"ERROR", "error"},
	}, []string{"message_id"}},
}

// promptly is how long the rest of a listing is waited for, so that a router that hangs does not keep back what is known.
const promptly = 2 * time.Second

func (v view) isOfQueues() bool {
	return slices.ContainsFunc(queueViews, func(other view) bool { return other.name == v.name })
}

// chooseQueues returns the queues that the listing is narrowed to.
func (f *statFlags) chooseQueues(v view, args []string) (client.QueueName, error) {
	only := client.QueueName{Name: f.queue}
	if len(args) > 1 {
		if only.Address = args[1]; only.Address == "" {
			return only, usageError(errors.New("the address is empty"))
		}
	}
	if only != (client.QueueName{}) && !v.isOfQueues() {
		return only, usageError(errors.New("an address and --queue narrow only queues, members, tasks, lanes and keys"))
	}
	return only, nil
}

func (f *statFlags) showQueues(ctx context.Context, out io.Writer, q question, mesh *client.Mesh, at *client.Manager) (lacks, err error) {
	listing, err := mesh.QueryQueues(ctx, at, client.QueueQuery{
		Type: q.view.entityType, Only: q.only, OwnTasks: f.router != "", Patience: max(cmp.Or(f.timeout, promptly), minPatience),
	})
	if err != nil {
		return nil, err
	}
	if len(listing.Lacks) > 0 {
		lacks = fmt.Errorf("the listing may not be whole:\n%w", errors.Join(listing.Lacks...))
	}
	return lacks, f.show(out, q.view, listing.All())
}
