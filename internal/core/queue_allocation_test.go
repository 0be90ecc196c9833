package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var taskWorkloads = map[string]workload{
	"unsettled":        {member: "queue=q&tasks=100"},
	"single acks":      {member: "queue=q&tasks=100", singleAcks: true},
	"time limits":      {member: "queue=q&tasks=100&accept-time=1h&complete-time=2h"},
	"10 members":       {member: "queue=q&tasks=10", links: 10},
	"10 queues":        {member: "queue=q&tasks=10", addresses: 10},
	"anonymous":        {member: "queue=q&tasks=100", anonymous: true},
	"a user":           {member: "queue=q&tasks=100", user: true, anonymous: true},
	"annotated":        {member: "queue=q&tasks=100", annotation: "sorted"},
	"waits for credit": {member: "queue=q&tasks=100", lateCredit: true},
	"64 KiB":           {member: "queue=q&tasks=100", size: 64 << 10},
}

func TestQueueAllocatesNothingForTasks(t *testing.T) {
	for name, w := range taskWorkloads {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, w)
			// The average is rounded down, so each run is of many tasks.
			allocations := testing.AllocsPerRun(2, func() {
				for range 3 {
					r.step()
				}
			})
			assert.Zero(t, allocations, "for %d tasks", 3*rigBatch)
			r.verify(t)
		})
	}
}

// A queue's status is flooded, and allocates, four times a second. The runs fall between two such.
func TestQueueAllocatesNothingForTasksAcrossMesh(t *testing.T) {
	for name, w := range taskWorkloads {
		t.Run(name, func(t *testing.T) {
			r := newMeshRig(t, 2, w)
			allocations := testing.AllocsPerRun(2, func() {
				for range 3 {
					r.step()
					r.pass(10 * time.Millisecond)
				}
			})
			assert.Zero(t, allocations, "for %d tasks", 3*rigBatch)
			r.verify(t)
		})
	}
}
