package router

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

const (
	defaultQueueName = "default"
	defaultMaxStored = 10 << 30

	maxPackageBytes = 1 << 30
	maxMaxStored    = 1 << 60
)

// resolveQueues returns the queues of the rule with the given pattern, sorted by name.
func resolveQueues(s setting, queues []QueueConfig, pattern string) []QueueConfig {
	var effective []QueueConfig
	taken := make(map[string]setting)
	for i, q := range queues {
		at := s.index(i)
		if isBuiltIn(strings.TrimSuffix(pattern, "."+everyAddress)) {
			at.errorf("the rule %s is for built-in or dynamic addresses, which can have no queue", spell.Quote(pattern))
		}
		q = q.resolve(at)
		if name := at.field("name"); !name.failed() {
			if first, twice := taken[q.Name]; twice {
				name.errorf("the queue %s is called %s too; give each queue of a rule its own name", first.place(), spell.Quote(q.Name))
			} else {
				taken[q.Name] = at
			}
		}
		effective = append(effective, q)
	}
	slices.SortFunc(effective, func(a, b QueueConfig) int { return strings.Compare(a.Name, b.Name) })
	return effective
}

func (q QueueConfig) resolve(s setting) QueueConfig {
	defaults := dq.DefaultSettings()
	q.Name = resolveQueueName(s.field("name"), q.Name)
	q.MaxAttempts = new(amount(s.field("max_attempts"), *cmp.Or(q.MaxAttempts, &defaults.MaxAttempts), math.MaxInt32))
	q.RetryDelay = interval(s.field("retry_delay"), q.RetryDelay, defaults.RetryDelay, time.Millisecond, maxDuration)
	q.DeadLetter = resolveDeadLetter(s.field("dead_letter"), q.DeadLetter)
	q.DedupeWindow = interval(s.field("dedupe_window"), q.DedupeWindow, 0, 0, maxDuration)
	q.Quorum = amount(s.field("quorum"), q.Quorum, math.MaxInt32)
	q.resolveMembers(s)
	q.resolveStorage(s)
	q.resolveOrder(s)
	return q
}

func resolveQueueName(s setting, name string) string {
	if !given(s, name) {
		return defaultQueueName
	}
	if err := checkName(name); err != nil {
		s.errorf("%v", err)
	}
	return name
}

func (q *QueueConfig) resolveMembers(s setting) {
	defaults := dq.DefaultMemberSettings()
	q.SchedulerWeight = count(s.field("scheduler_weight"), q.SchedulerWeight, int(defaults.SchedulerWeight), math.MaxUint16)
	q.Weight = new(amount(s.field("weight"), *cmp.Or(q.Weight, new(int64(defaults.Weight))), math.MaxUint32))
	q.Tasks = count(s.field("tasks"), q.Tasks, defaults.Tasks, math.MaxInt32)

	heartbeat, activation := s.field("heartbeat"), s.field("activation")
	q.Heartbeat = memberTime(heartbeat, q.Heartbeat, defaults.Heartbeat, dq.MaxHeartbeat)
	// The default is what a member with this heartbeat would get. With the longest there is none.
	withHeartbeat, err := dq.MemberOptions{Heartbeat: &q.Heartbeat}.Over(defaults)
	if err != nil {
		heartbeat.errorf("must be less than %s, the longest activation", tomlfile.FormatDuration(dq.MaxHeartbeat))
	}
	q.Activation = memberTime(activation, q.Activation, withHeartbeat.Activation, dq.MaxHeartbeat)
	if q.Activation <= q.Heartbeat && !heartbeat.failed() {
		activation.errorf("%s must be longer than heartbeat (%s)", tomlfile.FormatDuration(q.Activation), tomlfile.FormatDuration(q.Heartbeat))
	}

	accept, complete := s.field("accept_time"), s.field("complete_time")
	q.AcceptTime, q.CompleteTime = timeLimit(accept, q.AcceptTime), timeLimit(complete, q.CompleteTime)
	if q.CompleteTime != 0 && q.AcceptTime >= q.CompleteTime && !complete.failed() {
		accept.errorf("%s must be less than complete_time (%s)", tomlfile.FormatDuration(q.AcceptTime), tomlfile.FormatDuration(q.CompleteTime))
	}
}

// memberTime is in whole milliseconds, like the times that members set themselves.
func memberTime(s setting, d, fallback, most time.Duration) time.Duration {
	return interval(s, d, fallback, time.Millisecond, most).Truncate(time.Millisecond)
}

func timeLimit(s setting, d time.Duration) time.Duration {
	if d == 0 {
		return 0
	}
	return memberTime(s, d, 0, maxDuration)
}

func (q *QueueConfig) resolveStorage(s setting) {
	settle, limit := s.field("settle"), s.field("max_stored")
	q.Settle = word(settle, q.Settle, SettleCompleted, SettleCompleted, SettleStored)
	q.MaxStored = size(limit, q.MaxStored, defaultMaxStored, 1, maxMaxStored)
	if q.MaxStored != defaultMaxStored && q.Settle != SettleStored && !settle.failed() {
		limit.errorf(`has no effect unless the queue is stored; add settle = "stored", or leave the key out`)
	}
}

// resolveOrder needs the effective Settle.
func (q *QueueConfig) resolveOrder(s setting) {
	defaults := dq.DefaultSettings()
	onError := OnErrorBlock
	if q.Settle == SettleStored {
		onError = OnErrorPark
	}
	q.Lanes = amount(s.field("lanes"), q.Lanes, dq.MaxLanes)
	q.PackageMessages = count(s.field("package_messages"), q.PackageMessages, defaults.PackageMessages, math.MaxInt32)
	q.PackageBytes = size(s.field("package_bytes"), q.PackageBytes, int64(defaults.PackageBytes), 1, maxPackageBytes)
	q.PackageWait = interval(s.field("package_wait"), q.PackageWait, 0, 0, maxDuration)
	q.OnError = word(s.field("on_error"), q.OnError, onError, OnErrorBlock, OnErrorPark, OnErrorSkip)
	q.MaxParked = count(s.field("max_parked"), q.MaxParked, defaults.MaxParked, math.MaxInt32)
	if q.Ordered || s.field("ordered").failed() || s.field("settle").failed() {
		return
	}

	// A queue that was printed with its defaults can still be made a stored one by one edit.
	if q.OnError == OnErrorBlock {
		q.OnError = onError
	}
	needsOrder := func(key string, isSet bool) {
		if isSet {
			s.field(key).errorf("has no effect unless the queue is ordered; add ordered = true, or leave the key out")
		}
	}
	needsOrder("lanes", q.Lanes != defaults.Lanes)
	needsOrder("package_messages", q.PackageMessages != defaults.PackageMessages)
	needsOrder("package_bytes", q.PackageBytes != int64(defaults.PackageBytes))
	needsOrder("package_wait", q.PackageWait != defaults.PackageWait)
	needsOrder("on_error", q.OnError != onError)
	needsOrder("max_parked", q.MaxParked != defaults.MaxParked)
}

// checkStorage demands of the table [router] what stored queues need, if there are any.
func (c Config) checkStorage(root setting) {
	for i, rule := range c.Addresses {
		j := slices.IndexFunc(rule.Queues, func(q QueueConfig) bool { return spell.Equal(q.Settle, string(SettleStored)) })
		if j < 0 {
			continue
		}
		router, queue := root.field("router"), root.field("address").index(i).field("queue").index(j)
		if c.Router.DataDir == "" && !router.failed() {
			router.field("data_dir").errorf("must be set, since the queue %s is stored; name a folder for its tasks", queue.place())
		}
		if c.Router.ID == "" && !router.failed() {
			router.field("id").errorf("must be set, here or with run --id, since the queue %s is stored; "+
				"the default would change with the host's name or the port", queue.place())
		}
		return
	}
}
