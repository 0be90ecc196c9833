package router

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/ledger/ledgertest"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/stored/storedtest"
)

const (
	storedJobs = `address = [{ prefix = "jobs", queue = { settle = "stored" } }]`

	notStored amqp.ErrCond = "signalbox:not-stored"
)

type diskFault struct{ begin, end func(*ledgertest.Disk) }

func failing(fault ledgertest.Fault) diskFault {
	return diskFault{
		begin: func(d *ledgertest.Disk) { d.SetFault(fault) },
		end:   func(d *ledgertest.Disk) { d.SetFault(ledgertest.None) },
	}
}

func forEachDiskFault(t *testing.T, test func(*testing.T, diskFault)) {
	t.Helper()
	for name, fault := range map[string]diskFault{
		"full":           {(*ledgertest.Disk).Fill, (*ledgertest.Disk).Free},
		"failing syncs":  failing(ledgertest.FailSyncs),
		"failing writes": failing(ledgertest.FailWrites),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, fault)
		})
	}
}

func TestBadDiskStopsCreditUntilItIsMended(t *testing.T) {
	t.Parallel()
	forEachDiskFault(t, func(t *testing.T, fault diskFault) {
		disk := ledgertest.NewDisk(smallDisk)
		r := startOnDisk(t, disk, storedJobs)
		c := r.client()
		early := c.sender("jobs")
		c.store(early, "", "first", "second")

		fault.begin(disk)
		c.wantRejected(early, keyed("", "unlucky"), notStored)
		late := c.sender("jobs")
		assert.Zero(t, r.awaitEntity(management.LinkType, attributes{"link_name": late.LinkName()}).Get("credit"))
		waiting := inBackground(func() error { return late.Send(c.ctx, keyed("", "patient"), nil) })

		member := c.receiver("jobs", 1)
		c.completeTasks(member, "first", "second")
		r.awaitEntity(management.QueueType, attributes{"state": "serving", "stored": int64(0)})
		require.Empty(t, waiting, "the backlog has drained while nothing could be stored")

		fault.end(disk)
		require.NoError(t, await(t, waiting))
		left := disk.PowerCut(nil)
		c.completeTasks(member, "patient")

		c = startOnDisk(t, left, storedJobs).client()
		c.store(c.sender("jobs"), "", "last")
		c.completeTasks(c.receiver("jobs", 1), "patient", "last")
	})
}

func TestDiskThatGoesBadUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	forEachDiskFault(t, func(t *testing.T, fault diskFault) {
		var h storedtest.History
		disk, chance := ledgertest.NewDisk(smallDisk), rand.New(rand.NewPCG(1, 0))
		r := startOnDisk(t, disk, storedtest.Rules)
		clients := r.load(&h)
		require.NoError(t, clients.Work(chance))
		disk.Watch(func() {
			if counts, _ := h.Counts(); counts.Accepted >= tasksPerRound && counts.Rejected == 0 {
				fault.begin(disk)
			}
		})
		require.NoError(t, clients.Send(10*tasksPerRound, chance))
		require.NoError(t, clients.Await(func(c storedtest.Counts) bool { return c.Rejected > 0 }))
		var left *ledgertest.Disk
		h.Freeze(func() { left = disk.PowerCut(nil) })
		clients.Close()
		r.stop() // which a bad disk must not hold up

		fault.end(left)
		err := drainAndCheck(t, &h, left, chance)
		assert.NotErrorIs(t, err, storedtest.ErrLost)
		assert.NotErrorIs(t, err, storedtest.ErrReordered)
	})
}

func TestBacklogThatFilledTheDiskMakesRoomAsItDrains(t *testing.T) {
	t.Parallel()
	disk := ledgertest.NewDisk(smallDisk / 2)
	r := startOnDisk(t, disk, storedJobs)
	c := r.client()
	var backlog []string
	for s := c.sender("jobs"); ; {
		text := strconv.Itoa(len(backlog)) + strings.Repeat(".", 16<<10)
		if err := s.Send(c.ctx, amqp.NewMessage([]byte(text)), nil); err != nil {
			require.ErrorContains(t, err, string(notStored))
			break
		}
		backlog = append(backlog, text)
	}
	assert.Greater(t, len(backlog)*16<<10, smallDisk/4, "most of the disk is for tasks")
	r.stop()

	c = startOnDisk(t, disk, storedJobs).client()
	member := c.receiver("jobs", 1)
	c.completeTasks(member, backlog...)
	c.store(c.sender("jobs"), "", "more")
	c.completeTasks(member, "more")
}
