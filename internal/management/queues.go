package management

import (
	"fmt"
	"math"
	"net/url"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// The values of a queue's attribute "state".
const (
	stateServing    = "serving"
	stateNoMember   = "no-member"
	stateFailover   = "failover"
	stateRecovering = "recovering"
	stateNoQuorum   = "no-quorum"
)

func stateOf(q *queue.Info) string {
	switch {
	case q.Members == 0:
		return stateNoMember
	case q.SchedulerRouter == "" || q.OutOfReach:
		return stateFailover
	case q.Recovering:
		return stateRecovering
	case q.NoQuorum:
		return stateNoQuorum
	}
	return stateServing
}

func isScattered(q core.QueueRef) bool {
	members, _ := q.Size()
	return members == 0 && len(q.OtherRouters()) > 0
}

var queues = &queueTable[queue.Info]{
	list: func(_ *core.Core, q core.QueueRef, _ string) batch[queue.Info] {
		return batch[queue.Info]{infos: []queue.Info{q.Info()}, scattered: isScattered(q)}
	},
	schema: partSchema(QueueType, "name",
		of("state", func(q *queue.Info) cell { return text(stateOf(q)) }),
		of("scheduler", func(q *queue.Info) cell { return text(q.Scheduler).when(q.SchedulerRouter != "") }),
		of("scheduler_router", func(q *queue.Info) cell { return textOrNull(q.SchedulerRouter) }),
		of("epoch", func(q *queue.Info) cell { return number(q.Epoch) }),
		of("members", func(q *queue.Info) cell { return number(q.Members) }),
		of("waiting", func(q *queue.Info) cell { return number(q.Waiting) }),
		of("running", func(q *queue.Info) cell { return number(q.Running) }),
		of("pausing", func(q *queue.Info) cell { return number(q.Pausing) }),
		of("linger_left_ms", func(q *queue.Info) cell { return milliseconds(q.LingerLeft).when(q.LingerLeft > 0 && !q.IsStored) }),
		of("status_age_ms", func(q *queue.Info) cell { return milliseconds(q.Age) }),
		of("ordered", func(q *queue.Info) cell { return flag(q.Settings.Ordered) }),
		ifOrdered("lanes", func(q *queue.Info) cell { return number(q.Status.Status.Lanes) }),
		ifOrdered("switch", func(q *queue.Info) cell { return text(q.Switch.String()) }),
		ifOrdered("stop_entries", func(q *queue.Info) cell { return number(q.StopEntries) }),
		ifOrdered("parked_keys", func(q *queue.Info) cell { return number(q.ParkedKeys) }),
		ifOrdered("blocked_keys", func(q *queue.Info) cell { return number(q.BlockedKeys) }),
		ifOrdered("held_keys", func(q *queue.Info) cell { return number(q.HeldKeys) }),
		ifOrdered("set_aside", func(q *queue.Info) cell { return number(q.SetAside) }),
		ifStored("stored", func(q *queue.Info) cell { return number(q.Stored) }),
		ifStored("stored_bytes", func(q *queue.Info) cell { return number(q.StoredBytes) }),
		ifStored("failed", func(q *queue.Info) cell { return number(q.Failed) }),
	),
}

func ifOrdered(name string, get func(*queue.Info) cell) attribute[part[queue.Info]] {
	return of(name, func(q *queue.Info) cell { return get(q).when(q.Settings.Ordered) })
}

// ifStored goes by the tasks too, since another router's rule may store them, or this one's did before.
func ifStored(name string, get func(*queue.Info) cell) attribute[part[queue.Info]] {
	return of(name, func(q *queue.Info) cell { return get(q).when(q.IsStored || q.Stored > 0) })
}

var members = &queueTable[queue.MemberInfo]{
	list: func(_ *core.Core, q core.QueueRef, _ string) batch[queue.MemberInfo] {
		return batch[queue.MemberInfo]{infos: q.Members()}
	},
	suffix: func(m *queue.MemberInfo) string { return url.PathEscape(m.Router) + "/" + fixedWidth(m.ID.Link) },
	schema: partSchema(MemberType, "queue",
		of("name", func(m *queue.MemberInfo) cell { return text(m.Name) }),
		of("router", func(m *queue.MemberInfo) cell { return text(m.Router) }),
		of("link_id", func(m *queue.MemberInfo) cell { return number(m.ID.Link) }),
		of("container", func(m *queue.MemberInfo) cell { return text(m.Container) }),
		of("scheduler", func(m *queue.MemberInfo) cell { return flag(m.IsScheduler) }),
		of("scheduler_weight", func(m *queue.MemberInfo) cell { return number(int(m.Settings.SchedulerWeight)) }),
		of("heartbeat_ms", func(m *queue.MemberInfo) cell { return milliseconds(m.Settings.Heartbeat) }),
		of("activation_ms", func(m *queue.MemberInfo) cell { return milliseconds(m.Settings.Activation) }),
		of("weight", func(m *queue.MemberInfo) cell { return number(int64(m.Settings.Weight)) }),
		of("accept_time_ms", func(m *queue.MemberInfo) cell { return milliseconds(m.Settings.AcceptTime) }),
		of("complete_time_ms", func(m *queue.MemberInfo) cell { return milliseconds(m.Settings.CompleteTime) }),
		of("tasks", func(m *queue.MemberInfo) cell { return number(m.Settings.Tasks) }),
		of("running", func(m *queue.MemberInfo) cell { return number(m.Running).when(m.Known) }),
		of("overdue", func(m *queue.MemberInfo) cell { return number(m.Overdue).when(m.Known) }),
		of("credit", func(m *queue.MemberInfo) cell { return number(m.Credit).when(m.Known) }),
		of("available", func(m *queue.MemberInfo) cell { return flag(m.Available).when(m.Known) }),
	),
}

var tasks = &queueTable[queue.TaskInfo]{
	list: func(_ *core.Core, q core.QueueRef, afterSuffix string) batch[queue.TaskInfo] {
		serial, _ := cutNumber(afterSuffix)
		infos := q.Tasks(serial, rowsPerCopy)
		return batch[queue.TaskInfo]{infos: infos, more: len(infos) == rowsPerCopy}
	},
	suffix: func(t *queue.TaskInfo) string { return fixedWidth(t.Serial) },
	schema: partSchema(TaskType, "queue",
		of("task", func(t *queue.TaskInfo) cell { return text(t.ID) }),
		of("key", func(t *queue.TaskInfo) cell { return textOrNull(t.Key) }),
		of("message_id", func(t *queue.TaskInfo) cell { return textOrNull(t.MessageID) }),
		of("subject", func(t *queue.TaskInfo) cell { return textOrNull(t.Subject) }),
		of("state", func(t *queue.TaskInfo) cell { return text(t.State) }),
		of("member", func(t *queue.TaskInfo) cell { return textOrNull(t.Member) }),
		of("attempts", func(t *queue.TaskInfo) cell { return number(t.Attempts) }),
		of("size_bytes", func(t *queue.TaskInfo) cell { return number(t.Size) }),
		of("stored", func(t *queue.TaskInfo) cell { return flag(t.Stored) }),
		of("age_ms", func(t *queue.TaskInfo) cell { return milliseconds(t.Age) }),
		of("pause_left_ms", func(t *queue.TaskInfo) cell { return milliseconds(t.PauseLeft).when(t.PauseLeft > 0) }),
		of("error", func(t *queue.TaskInfo) cell { return textOrNull(t.Cause) }),
	),
}

var lanes = &queueTable[queue.LaneInfo]{
	list: func(_ *core.Core, q core.QueueRef, _ string) batch[queue.LaneInfo] {
		infos := q.Lanes()
		return batch[queue.LaneInfo]{infos: infos, cutShort: q.HasMoreLanes(len(infos))}
	},
	suffix: func(l *queue.LaneInfo) string {
		if l.Lane < 0 {
			return laneSet(l) + "/key/" + url.PathEscape(l.Key)
		}
		return fmt.Sprintf("%s/%05d", laneSet(l), l.Lane)
	},
	schema: partSchema(LaneType, "queue",
		of("lane", func(l *queue.LaneInfo) cell { return number(l.Lane).when(l.Lane >= 0) }),
		of("set", func(l *queue.LaneInfo) cell { return text(laneSet(l)) }),
		of("key", func(l *queue.LaneInfo) cell { return textOrNull(l.Key) }),
		of("keys", func(l *queue.LaneInfo) cell { return number(l.Keys) }),
		of("waiting", func(l *queue.LaneInfo) cell { return number(l.Waiting) }),
		of("running", func(l *queue.LaneInfo) cell { return number(l.Running) }),
		of("member", func(l *queue.LaneInfo) cell { return textOrNull(l.MemberName) }),
	),
}

func laneSet(l *queue.LaneInfo) string {
	if l.Old {
		return "old"
	}
	return "current"
}

var keys = &queueTable[queue.KeyInfo]{
	list: func(_ *core.Core, q core.QueueRef, _ string) batch[queue.KeyInfo] {
		infos := q.Keys(math.MaxInt)
		return batch[queue.KeyInfo]{infos: infos, cutShort: q.HasMoreKeys(len(infos)), scattered: isScattered(q)}
	},
	suffix: func(k *queue.KeyInfo) string {
		if k.State == queue.StateFailed { // a key may have several
			return k.State + "/" + url.PathEscape(k.Task)
		}
		return k.State + "/" + url.PathEscape(k.Key)
	},
	schema: partSchema(KeyType, "queue",
		of("key", func(k *queue.KeyInfo) cell { return textOrNull(k.Key) }),
		of("state", func(k *queue.KeyInfo) cell { return text(k.State) }),
		of("error", func(k *queue.KeyInfo) cell { return textOrNull(k.Cause) }),
		of("task", func(k *queue.KeyInfo) cell { return textOrNull(k.Task) }),
		of("message_id", func(k *queue.KeyInfo) cell { return textOrNull(k.MessageID) }),
		of("subject", func(k *queue.KeyInfo) cell { return textOrNull(k.Subject) }),
		of("messages", func(k *queue.KeyInfo) cell { return number(k.Messages) }),
		of("since", func(k *queue.KeyInfo) cell { return text(time.Unix(0, int64(k.Since)).UTC().Format(time.RFC3339)) }),
		attribute[part[queue.KeyInfo]]{"age_ms", func(p *part[queue.KeyInfo]) cell { return milliseconds(max(p.now-p.info.Since, 0)) }},
	),
}
